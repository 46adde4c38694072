"""A picture of what was read: each page with its boxes, and the 28x28 inputs that the network saw."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from edge_mnn.disk import write_whole
from edge_mnn.forms.form import Field
from edge_mnn.imaging.pages import Page
from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.ocr.files import Result
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import WHOLE_PAGE, Box, EdgeMnnError, Status
from edge_mnn.text import confidence_text

MAX_FIELDS = 40  # drawn in one explanation
WIDTH, GAP, LINE, TILE = 800, 12, 18, 2 * SIDE
MARGIN = 0.02  # of the page, shown around a region
COLOURS = {Status.OK: "#08803c", Status.UNSURE: "#d05a00", Status.EMPTY: "#606060"}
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
    """Draws the first MAX_FIELDS results as they come, since their pages are not kept."""

    def __init__(self) -> None:
        self.panels: list[Image.Image] = []

    def add(self, result: Result) -> None:
        if len(self.panels) < MAX_FIELDS:
            self.panels.append(_panel(result))

    def save(self, target: Path) -> None:
        note, content = PngImagePlugin.PngInfo(), io.BytesIO()
        note.add_text("Software", SOFTWARE)
        _stacked(self.panels).save(content, "PNG", pnginfo=note)
        write_whole(target, content.getvalue())


def _panel(result: Result) -> Image.Image:
    page, field, transcript = result.page, result.field, result.transcript
    name, status, reason = Path(result.reading.source).name, result.reading.status, result.reading.reason
    caption = Image.new("RGB", (WIDTH, 2 * LINE), "white")
    draw = ImageDraw.Draw(caption)
    # Pillow's own font has only Latin letters.
    draw.text((0, 0), f"{name}, page {page.number}, {field.name}".encode("ascii", "replace").decode(), "black")
    verdict = f"{transcript.text!r}  {status}  {confidence_text(transcript.confidence)}  {reason or ''}"
    draw.text((0, LINE), verdict.encode("ascii", "replace").decode(), COLOURS[status])
    parts = [caption, _view(page, field, transcript, COLOURS[status])]
    return _stacked([*parts, _tiles(transcript)] if transcript.text else parts, margin=0)


def _view(page: Page, field: Field, transcript: Transcript, colour: str) -> Image.Image:
    """The field and a little around it, with a box on each character."""
    boxes = np.array([field.region, *(character.box for character in transcript.characters)])
    low, high = np.maximum(boxes[:, :2].min(axis=0) - MARGIN, 0), np.minimum(boxes[:, 2:].max(axis=0) + MARGIN, 1)
    view = Image.fromarray(page.grey((low[0], low[1], high[0], high[1]), WIDTH)).convert("RGB")
    if (zoom := WIDTH // 2 // max(view.size)) > 1:
        view = view.resize((view.width * zoom, view.height * zoom), Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(view)

    def outline(box: Box, colour: str) -> None:
        corners = (np.reshape(box, (2, 2)) - low) / (high - low) * view.size
        draw.rectangle(corners.ravel().tolist(), outline=colour, width=2)

    if field.region != WHOLE_PAGE:
        outline(field.region, REGION_COLOUR)
    for character in transcript.characters:
        outline(character.box, colour)
    return view


def _tiles(transcript: Transcript) -> Image.Image:
    """Each digit's inputs, over what was made of them."""
    digits = [character for character in transcript.characters if character.text.isdigit()]
    across, row_height = WIDTH // (TILE + GAP), TILE + LINE + 4
    sheet = Image.new("RGB", (WIDTH, row_height * -(-len(digits) // across)), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (digit, inputs) in enumerate(zip(digits, transcript.inputs, strict=True)):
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
