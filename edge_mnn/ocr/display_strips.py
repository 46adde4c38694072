"""Cut a line of a display's digits out as a strip."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np
from PIL import Image

from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import HEIGHT
from edge_mnn.ocr.display_lines import NOISE, REACH, DisplayLine, smoothed
from edge_mnn.ocr.lines import Places
from edge_mnn.ocr.strips import WIDTH_STEP, Strip

DIGIT_HEIGHT = 23  # pixels in a strip
DIGIT_ROWS = slice(6, HEIGHT - 6)
LONGEST = 640  # pixels of a strip: some thirty digits
OUTSIDE = -1000  # a grey that marks what is beyond the picture


@dataclass(frozen=True)
class DisplayStrip(Strip):
    """A strip that may be stretched and sheared."""

    step_down: complex = 1j  # one pixel down it, in the picture
    contrast: float = 0.0  # how far the digits' rows are from their mean, on average, in grey levels

    def to_picture(self, places: Places) -> Places:
        return self.origin + self.step * places.real + self.step_down * places.imag

    def from_picture(self, places: Places) -> Places:
        along = (places - self.origin).real / self.step.real
        return along + 1j * (places - self.origin - self.step * along).imag / self.step_down.imag


def cut_display_strip(picture: Image.Image, line: DisplayLine) -> DisplayStrip:
    """From a picture in mode F."""
    down = DIGIT_HEIGHT / line.height
    across = down * 0.98 * (line.height / line.pitch) ** 0.55  # wide digits are squeezed, and narrow ones widened
    left = max(0, floor(line.start.real - REACH * line.pitch))
    right = min(picture.width, max(left + 1, ceil(line.end.real + REACH * line.pitch)))
    across = min(across, LONGEST / (right - left))
    slope = (line.end - line.start).imag / (line.end - line.start).real
    middle = line.start.imag + slope * ((left + right) / 2 - line.start.real)
    reach = HEIGHT / 2 / down + abs(slope) * (right - left) / 2
    top = min(max(0, floor(middle - reach)), picture.height - 1)
    bottom = min(picture.height, max(top + 1, ceil(middle + reach)))
    size = max(1, round((right - left) * across)), max(1, round((bottom - top) * down))
    across, down = size[0] / (right - left), size[1] / (bottom - top)
    part = picture.resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom))

    # Columns are slid up or down to make the line level. That slants the digits a little, as displays do anyway.
    width, rise = ceil((size[0] + 6) / WIDTH_STEP) * WIDTH_STEP, slope * down / across
    x = (size[0] - width) // 2
    y = (middle - top) * down - HEIGHT / 2 + rise * (x - size[0] / 2)
    level = part.transform(
        (width, HEIGHT), Image.Transform.AFFINE, (1, 0, x, rise, 1, y), Image.Resampling.BICUBIC, fillcolor=OUTSIDE
    )
    origin, step = complex(left + x / across, top + y / down), complex(1 / across, rise / down)
    digits = slice(max(0, int((line.start.real - origin.real) * across)), ceil((line.end.real - origin.real) * across))
    pixels, contrast = _channels(np.asarray(level), digits)
    return DisplayStrip(pixels, origin, step, step_down=1j / down, contrast=contrast)


def _channels(grey: Floats, digits: slice) -> tuple[Floats, float]:
    """A strip's pixels (32, width, 2) from its grey, in which the number takes about those columns; and its contrast.

    The first is the ink, at full strength however faint it is there. The second is everything, at one contrast, by
    which a ghost segment is told from a real one. Beyond the picture both are 0.
    """
    inside = (grey > OUTSIDE).astype(np.float32)
    counted = inside[DIGIT_ROWS].sum(axis=0, keepdims=True)
    weights = smoothed(counted, 1, 10) + 1e-3

    def mean_nearby(plane: Floats) -> Floats:
        return smoothed(plane[DIGIT_ROWS].sum(axis=0, keepdims=True), 1, 10) / weights

    detail = (grey - mean_nearby(grey * inside)) * inside
    nearby = mean_nearby(np.abs(detail))
    usual = float(np.abs(detail[DIGIT_ROWS, digits]).sum() / (counted[:, digits].sum() + 1)) + NOISE
    ink = detail / (nearby + 0.3 * usual)
    core = ink[DIGIT_ROWS, digits].clip(-3, 3)
    tone = 1 if (core * core * core).sum() > 0 else -1  # the digits are what is rare and far from the mean
    pixels = np.stack([0.45 * tone * ink, (0.6 + 0.17 * tone / usual * detail) * inside], axis=-1)
    return np.clip(pixels, 0, 1.5, out=pixels), usual - NOISE
