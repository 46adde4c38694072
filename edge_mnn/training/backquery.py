"""A picture of what a book network takes each digit to look like."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from PIL.PngImagePlugin import PngInfo

from edge_mnn.disk import writing_whole
from edge_mnn.nn.book import NeuralNetwork, book_targets
from edge_mnn.nn.network import SIDE
from edge_mnn.records import EdgeMnnError

TILE, MARGIN, COLUMNS = 6 * SIDE, 16, 5  # the first two in pixels
TITLE = "edge-mnn backquery"


def save_backqueries(network: NeuralNetwork, path: Path) -> None:
    """It replaces only a picture of its own, as a reader may well name the photo of a digit here."""
    if path.is_file() and path.stat().st_size and TITLE.encode() not in path.read_bytes():
        raise EdgeMnnError(f"{path} exists and would be lost: backquery writes this file, so give a new name")
    texts = PngInfo()
    texts.add_text("Title", TITLE)
    with writing_whole(path) as file:
        _drawn(network).save(file, "PNG", pnginfo=texts)


def _drawn(network: NeuralNetwork) -> Image.Image:
    """0 to 4 above 5 to 9, dark where ink speaks for the digit."""
    step = TILE + 2 * MARGIN
    sheet = Image.new("L", (COLUMNS * step, 2 * step), 255)
    for digit, inputs in enumerate(network.backquery(book_targets(range(10))).T):
        left, top = digit % COLUMNS * step + MARGIN, digit // COLUMNS * step + MARGIN
        ink = Image.fromarray(np.rint(255 * inputs).astype(np.uint8).reshape(SIDE, SIDE))
        sheet.paste(ImageOps.invert(ink).resize((TILE, TILE), Image.Resampling.NEAREST), (left, top))
        ImageDraw.Draw(sheet).text((left + TILE // 2 - 3, top + TILE + 2), str(digit), 0)
    return sheet
