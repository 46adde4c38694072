"""A picture in memory, and parts of it at any size."""

import math
from collections.abc import Callable, Iterable

from PIL import Image

from edge_mnn.imaging import limits
from edge_mnn.imaging.page import Size
from edge_mnn.imaging.tones import band_rows, flattener
from edge_mnn.records import Box

Bands = Callable[[int], Iterable[Image.Image]]  # a picture from the top down, in heights that are multiples of a number


class Decoded:
    """A picture that is in memory, in any mode."""

    def __init__(self, image: Image.Image) -> None:
        self.image, self.size = image, image.size
        self.flatten = flattener(image)

    def part(self, region: Box, size: Size) -> Image.Image:
        width, height = self.image.size
        return self.resized((region[0] * width, region[1] * height, region[2] * width, region[3] * height), size)

    def resized(self, box: Box, size: Size) -> Image.Image:
        """A box in pixels at the given size, in mode L or RGB."""
        left, top = min(int(box[0]), self.image.width - 1), min(int(box[1]), self.image.height - 1)
        right, bottom = max(math.ceil(box[2]), left + 1), max(math.ceil(box[3]), top + 1)
        step = max(1, int(min((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1])))
        part = self._reduced((left, top, right, bottom), step)
        if abs(box[2] - box[0] - size[0]) <= 0.5 and abs(box[3] - box[1] - size[1]) <= 0.5:
            x, y = min(round(box[0]) - left, part.width - size[0]), min(round(box[1]) - top, part.height - size[1])
            return part if part.size == size else part.crop((x, y, x + size[0], y + size[1]))  # sharp, as stored
        within = (box[0] - left) / step, (box[1] - top) / step, (box[2] - left) / step, (box[3] - top) / step
        return part.resize(size, Image.Resampling.HAMMING, within)

    def _reduced(self, box: tuple[int, int, int, int], step: int) -> Image.Image:
        """The mean of each square of `step` pixels."""
        left, top, right, bottom = box
        if box == (0, 0, *self.image.size) and (self.flatten is None or bottom <= band_rows(right)):
            flat = self.flatten(self.image) if self.flatten else self.image
            return flat if step == 1 else flat.reduce(step)
        if self.flatten is None:
            return self.image.reduce(step, box)
        rows = band_rows(right - left, step)
        bands = (self.image.crop((left, y, right, min(y + rows, bottom))) for y in range(top, bottom, rows))
        return _stacked((self.flatten(band).reduce(step) for band in bands), math.ceil((bottom - top) / step))


def pixel_bytes(mode: str) -> int:
    """What Pillow keeps for one pixel."""
    return 1 if mode in ("1", "L", "P") else 2 if mode.startswith("I;16") else 4


def reduction(mode: str, size: Size) -> int:
    """How many times smaller a picture must be made to be held."""
    return math.ceil((size[0] * size[1] * pixel_bytes(mode) / limits.REDUCED_BYTES) ** 0.5)


def from_bands(bands: Bands, mode: str, size: Size) -> Image.Image:
    """A picture that is too large to hold, reduced as it is decoded."""
    step = reduction(mode, size)
    reduced = (band.reduce(step) for band in bands(step))
    return _stacked(reduced, math.ceil(size[1] / step))


def _stacked(bands: Iterable[Image.Image], height: int) -> Image.Image:
    whole, top = None, 0
    for band in bands:
        if band.height == height:
            return band
        whole = whole or Image.new(band.mode, (band.width, height))
        whole.paste(band, (0, top))
        top += band.height
    if whole is None or top < height:
        raise EOFError("rows are missing")
    return whole
