"""A picture of what was read: each page with its boxes, and the 28x28 inputs that the network saw."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from edge_mnn.disk import write_whole
from edge_mnn.imaging.pages import Page, open_pages
from edge_mnn.nn.network import SIDE, Floats, Network
from edge_mnn.ocr.files import guess_field
from edge_mnn.ocr.numbers import Guess
from edge_mnn.ocr.status import judge
from edge_mnn.records import WHOLE_PAGE, Box, EdgeMnnError, Field, Form, PictureError, Status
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


def explain(paths: Iterable[str], network: Network, form: Form, target: Path) -> int:
    """Draw the first MAX_FIELDS fields of these files into one PNG. Returns how many were drawn."""
    panels = list(islice(_panels(paths, network, form), MAX_FIELDS))
    if panels:
        note, content = PngImagePlugin.PngInfo(), io.BytesIO()
        note.add_text("Software", SOFTWARE)
        _stacked(panels).save(content, "PNG", pnginfo=note)
        write_whole(target, content.getvalue())
    return len(panels)


def _panels(paths: Iterable[str], network: Network, form: Form) -> Iterator[Image.Image]:
    for path in paths:
        with suppress(PictureError):  # its reading has said so
            for page in open_pages(path, form.every, form.rotate):
                for field in form.fields:
                    yield _panel(Path(path).name, page, field, guess_field(page, network, field))


def _panel(name: str, page: Page, field: Field, guess: Guess) -> Image.Image:
    status, reason = judge(guess, field)
    caption = Image.new("RGB", (WIDTH, 2 * LINE), "white")
    draw = ImageDraw.Draw(caption)
    # Pillow's own font has only Latin letters.
    draw.text((0, 0), f"{name}, page {page.number}, {field.name}".encode("ascii", "replace").decode(), "black")
    verdict = f"{guess.text!r}  {status}  {confidence_text(guess.confidence)}  {reason or ''}"
    draw.text((0, LINE), verdict.encode("ascii", "replace").decode(), COLOURS[status])
    parts = [caption, _view(page, field, guess, COLOURS[status])]
    return _stacked([*parts, _tiles(guess)] if guess.text else parts, margin=0)


def _view(page: Page, field: Field, guess: Guess, colour: str) -> Image.Image:
    """The field and a little around it, with a box on each character."""
    boxes = np.array([field.region, *(character.box for character in guess.characters)])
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
    for character in guess.characters:
        outline(character.box, colour)
    return view


def _tiles(guess: Guess) -> Image.Image:
    """Each digit's inputs, over what was made of them."""
    digits = [character for character in guess.characters if character.text.isdigit()]
    across, row_height = WIDTH // (TILE + GAP), TILE + LINE + 4
    sheet = Image.new("RGB", (WIDTH, row_height * -(-len(digits) // across)), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (digit, inputs) in enumerate(zip(digits, guess.inputs, strict=True)):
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
