"""A picture of what was read: each page with its boxes, and the 28x28 inputs that the network saw."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from edge_mnn.disk import write_whole
from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.ocr.sheets import Result
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import WHOLE_PAGE, Box, EdgeMnnError, Status
from edge_mnn.text import confidence_text

MAX_FIELDS = 40  # drawn in one explanation
WIDTH, GAP, LINE, TILE = 800, 12, 18, 2 * SIDE
MARGIN = 0.02  # of the page, shown around a region
COLOURS = {Status.OK: "#08803c", Status.UNSURE: "#d05a00", Status.EMPTY: "#40a0d0"}
REGION_COLOUR = "#2060d0"
SOFTWARE = "edge-mnn read --explain"


def check_target(target: Path) -> None:
    """Refuse to overwrite anything but an earlier explanation: `--explain *.png` would take the first picture."""
    if target.suffix.lower() != ".png":
        raise EdgeMnnError(f"--explain writes a PNG file: give a new name that ends in .png, not {target}")
    if target.is_file():
        with target.open("rb") as file:
            head = file.read(200)
        if head and SOFTWARE.encode() not in head:
            raise EdgeMnnError(f"{target} exists and is no earlier explanation: give --explain a new name")


class Explanation:
    """Draws the first MAX_FIELDS results, a page at a time, since pages are not kept."""

    def __init__(self) -> None:
        self.panels: list[Image.Image] = []
        self.drawn = 0
        self._page: list[Result] = []

    def add(self, result: Result) -> None:
        if self._page and self._page[0].page is not result.page:
            self._draw_page()
        if max(self.drawn, len(self.panels) // 2) < MAX_FIELDS:
            self._page.append(result)

    def save(self, target: Path) -> bool:
        """Whether there was anything to draw."""
        self._draw_page()
        if self.panels:
            note, content = PngImagePlugin.PngInfo(), io.BytesIO()
            note.add_text("Software", SOFTWARE)
            _stacked(self.panels).save(content, "PNG", pnginfo=note)
            write_whole(target, content.getvalue())
        return bool(self.panels)

    def _draw_page(self) -> None:
        """A page of several fields is shown whole, and that says enough of its blank cells."""
        results, self._page = self._page, []
        if len(results) > 1:
            marks = [(result.reading.place.region, COLOURS[result.reading.status]) for result in results]
            self.panels.append(_view(results[0], WHOLE_PAGE, marks))
            results = [each for each in results if each.reading.status != Status.EMPTY or not each.field.optional]
        for result in results[: MAX_FIELDS - self.drawn]:
            self.panels.append(_panel(result))
            self.drawn += 1


def _panel(result: Result) -> Image.Image:
    reading, colour = result.reading, COLOURS[result.reading.status]
    caption = Image.new("RGB", (WIDTH, 2 * LINE), "white")
    title = f"{Path(reading.source).name}, page {reading.page}, {reading.field}"
    verdict = f"{reading.text!r}  {reading.status}  {confidence_text(reading.confidence)}  {reading.reason or ''}"
    for top, text, ink in (0, title, "black"), (LINE, verdict, colour):
        ImageDraw.Draw(caption).text((0, top), text.encode("ascii", "replace").decode(), ink)  # its font is Latin
    marks = [(reading.place.region, REGION_COLOUR), *((character.box, colour) for character in reading.characters)]
    boxes = np.array([box for box, _ in marks])
    low, high = np.maximum(boxes[:, :2].min(axis=0) - MARGIN, 0), np.minimum(boxes[:, 2:].max(axis=0) + MARGIN, 1)
    parts = [caption, _view(result, (low[0], low[1], high[0], high[1]), marks)]
    if result.shown and result.shown[0] is not result.page:
        parts.append(Image.fromarray(result.shown[0].grey(long_side=WIDTH)))
    return _stacked([*parts, _tiles(result.transcript)] if reading.text else parts, margin=0)


def _view(result: Result, part: Box, marks: list[tuple[Box, str]]) -> Image.Image:
    """A part of the result's page, upright, with boxes in their colours."""
    view = Image.fromarray(result.page.grey(part, WIDTH)).convert("RGB")
    if (zoom := WIDTH // 2 // max(view.size)) > 1:
        view = view.resize((view.width * zoom, view.height * zoom), Image.Resampling.NEAREST)
    draw, (low, high) = ImageDraw.Draw(view), np.reshape(part, (2, 2))
    for box, colour in sorted(marks, key=lambda mark: mark[1] != COLOURS[Status.EMPTY]):  # the blank ones lie below
        if box != WHOLE_PAGE:
            corners = (np.reshape(box, (2, 2)) - low) / (high - low) * view.size
            draw.rectangle(corners.ravel().tolist(), outline=colour, width=1 + (colour != COLOURS[Status.EMPTY]))
    return view.rotate(-result.reading.place.turn, expand=True)


def _tiles(transcript: Transcript) -> Image.Image:
    """Each digit's inputs, over what was made of them."""
    digits = [character for character in transcript.characters if character.text.isdigit()]
    across, row_height = WIDTH // (TILE + GAP), TILE + LINE + 4
    sheet = Image.new("RGB", (WIDTH, row_height * -(-len(digits) // across)), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (digit, inputs) in enumerate(zip(digits, transcript.inputs, strict=False)):
        left, top = index % across * (TILE + GAP), index // across * row_height
        sheet.paste(_tile(inputs), (left, top))
        draw.text((left, top + TILE + 2), f"{digit.text}  {confidence_text(digit.confidence)}", "black")
    return sheet


def _tile(inputs: Floats) -> Image.Image:
    pixels = (inputs.reshape(SIDE, SIDE).clip(0, 1) * 255).astype(np.uint8)
    return Image.fromarray(pixels).resize((TILE, TILE), Image.Resampling.NEAREST)


def _stacked(parts: list[Image.Image], margin: int = GAP) -> Image.Image:
    whole = Image.new("RGB", (WIDTH + 2 * margin, sum(part.height + GAP for part in parts) + margin), "white")
    top = margin
    for part in parts:
        whole.paste(part, (margin, top))
        top += part.height + GAP
    return whole
