"""A page with its boxes, and the network's inputs, as files for a browser."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from edge_mnn.imaging.pages import Page
from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.records import WHOLE_PAGE, Box

REGION_COLOUR, BOX_COLOUR = "#e08a00", "#3f5bf0"
CLOSE_SIDE, PAGE_SIDE = 640, 1600
SHAPE = 2.6  # a close-up's width over its height, where the page allows
MOST_INPUTS = 24
GAP = 2  # pixels between inputs


def close_up(page: Page, region: Box, boxes: Sequence[Box]) -> str:
    """The field and its writing, with enough around them to show a digit that was missed."""
    shown = [*boxes] if boxes and region == WHOLE_PAGE else [*boxes, region]
    corners = np.reshape(shown, (-1, 2, 2)) * page.size  # (boxes, corner, axis) in pixels
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    margin = np.ptp(corners[..., 1], axis=1).max() * np.array((1.2, 0.3) if region == WHOLE_PAGE else (0.2, 0.2))
    half = (high - low) / 2 + margin + 1
    half = np.maximum(half, (half[1] * SHAPE, half[0] / SHAPE))
    middle = (low + high) / 2
    part = tuple((np.array([middle - half, middle + half]) / page.size).clip(0, 1).ravel().tolist())
    return _marked(page, part, region, boxes)


def whole_page(page: Page) -> str:
    """As a JPEG in base64. The browser draws the fields over it."""
    return _encoded(Image.fromarray(page.grey(WHOLE_PAGE, PAGE_SIDE)), "JPEG")


def input_strip(inputs: Floats) -> str:
    """Inputs (digits, 784) side by side, one pixel each, as a PNG in base64."""
    tiles = (inputs[:MOST_INPUTS].reshape(-1, SIDE, SIDE).clip(0, 1) * 255).astype(np.uint8)
    strip = Image.new("LA", (max(len(tiles) * (SIDE + GAP) - GAP, 1), SIDE))
    for place, tile in enumerate(tiles):
        strip.paste(Image.fromarray(tile).convert("LA"), (place * (SIDE + GAP), 0))
    return _encoded(strip, "PNG")


def _marked(page: Page, part: Box, region: Box, boxes: Sequence[Box]) -> str:
    """That part of the page, with the region and the boxes drawn on it, as a JPEG in base64."""
    picture = Image.fromarray(page.grey(part, CLOSE_SIDE))
    if (zoom := CLOSE_SIDE / max(picture.size)) > 1:  # or the lines would hide a small picture's ink
        picture = picture.resize((round(picture.width * zoom), round(picture.height * zoom)), Image.Resampling.BICUBIC)
    picture = picture.convert("RGB")
    pen = ImageDraw.Draw(picture)
    origin = np.array(part[:2] * 2)
    scale = np.tile(np.divide(picture.size, np.subtract(part[2:], part[:2])), 2)
    marks = [(region, REGION_COLOUR)] * (region != WHOLE_PAGE) + [(box, BOX_COLOUR) for box in boxes]
    for box, colour in marks:
        edges = (np.array(box) - origin) * scale + (-4, -4, 4, 4)
        pen.rectangle(edges.tolist(), outline=colour, width=2)
    return _encoded(picture, "JPEG")


def _encoded(picture: Image.Image, kind: str) -> str:
    file = io.BytesIO()
    picture.save(file, kind, quality=82, subsampling=0)
    return base64.b64encode(file.getvalue()).decode()
