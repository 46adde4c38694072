"""Cut a line out of its picture as a level, upright strip of fixed height."""

from dataclasses import dataclass, replace
from math import ceil, floor

import numpy as np
from PIL import Image

from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import HEIGHT
from edge_mnn.ocr.lines import Line, Places
from edge_mnn.ocr.segmentation import Segmentation

BAND = 20  # pixels: the height that the writing is given, as in MNIST
MARGIN = 16  # pixels before and after it, where the recogniser may find what the segmenter missed
SHARP = 26  # pixels of the page, as the height of writing
MOST_SLANT = 0.9
WIDTH_STEP = 8  # strips of one width share a batch


@dataclass(frozen=True)
class Strip:
    pixels: Floats  # (32, width, 2): the segmenter's ink, and the darkness of everything; a stroke is near 1 in both
    origin: complex  # its top left corner in the picture
    step: complex  # one pixel along it, in the picture
    slant: float = 0.0  # that was taken out: how far the writing leaned to the right for each pixel up
    is_sharp: bool = False  # whether the page has so many pixels here that no point can have been lost

    def to_picture(self, places: Places) -> Places:
        return self.origin + self.step * (places - self.slant * (places.imag - HEIGHT / 2))

    def from_picture(self, places: Places) -> Places:
        level = (places - self.origin) / self.step
        return level + self.slant * (level.imag - HEIGHT / 2)

    def upside_down(self) -> "Strip":
        corner = self.origin + self.step * complex(self.pixels.shape[1], HEIGHT)
        return replace(self, pixels=self.pixels[::-1, ::-1], origin=corner, step=-self.step)


def cut_strip(segmentation: Segmentation, line: Line, zoom: float = 1.0) -> Strip:
    """`zoom` is the scale at which the page was segmented."""
    is_sharp = line.height / zoom > SHARP
    scale = line.height / BAND
    width = ceil((line.length / scale + 2 * MARGIN) / WIDTH_STEP) * WIDTH_STEP
    is_level = abs(line.direction.imag) * line.length < 0.15 * line.height  # then turning it would only blur it
    step = scale * (1 + 0j if is_level else line.direction)
    origin = line.middle - step * complex(width, HEIGHT) / 2
    ink, darkness = (_resampled(plane, origin, step, width) for plane in (segmentation.ink, segmentation.darkness))
    # Shrinking makes a fine pen pale, so both planes are brought back to the strength of their strokes.
    squares = ink * ink
    mass = float(squares.sum()) + 1e-3
    coverage = max(1.4 * mass / (float(ink.sum()) + 1e-3), min(0.8, 1 / scale))
    pen = 1.3 * float(squares.ravel() @ darkness.ravel()) / mass + 0.004
    pixels = np.empty((HEIGHT, width, 2), np.float32)
    pixels[..., 0], pixels[..., 1] = ink / min(coverage, 1), darkness / pen
    np.clip(pixels, 0, 1.5, out=pixels)
    # One digit has a slant of its own, which is part of its shape. Only a longer line tells how the hand leans.
    if (trust := min(line.length / line.height - 0.9, 0.9)) > 0.1:
        slant = trust * slant_of(ink)
        return Strip(_sheared(pixels, slant), origin, step, slant, is_sharp)
    return Strip(pixels, origin, step, 0.0, is_sharp)


def slant_of(ink: Floats) -> float:
    """Along a stroke that leans by s, the ink changes s times as fast downwards as across."""
    rising, falling = (ink[1:, 1:] - ink[:-1, :-1]).ravel(), (ink[:-1, 1:] - ink[1:, :-1]).ravel()
    across, down = rising + falling, rising - falling
    return min(max(float(across @ down) / (float(across @ across) + 1e-3), -MOST_SLANT), MOST_SLANT)


def _sheared(pixels: Floats, slant: float) -> Floats:
    """Pixels (32, width, 2) with each row moved so as to take out the slant."""
    width = pixels.shape[1]
    padded = np.zeros((HEIGHT, width + HEIGHT + 1, 2), np.float32)
    padded[:, HEIGHT // 2 : HEIGHT // 2 + width] = pixels
    rest, whole = np.modf(HEIGHT // 2 - slant * (np.arange(HEIGHT, dtype=np.float32) + 0.5 - HEIGHT / 2))
    shifts = np.ndarray((HEIGHT, HEIGHT + 1, width + 1, 2), np.float32, padded, strides=(padded.strides[0], 8, 8, 4))
    rows = shifts[np.arange(HEIGHT), whole.astype(int)]
    return rows[:, :-1] + (rows[:, 1:] - rows[:, :-1]) * rest[:, None, None]


def _resampled(plane: Floats, origin: complex, step: complex, width: int) -> Floats:
    """(32, width) of a plane (h, w), with zeros beyond its edges."""
    picture, scale = Image.fromarray(plane), abs(step)
    size = ceil(width * scale) + 1, ceil(HEIGHT * scale) + 1
    if step.imag:
        cos, sin = step.real / scale, step.imag / scale
        turn = (cos, -sin, origin.real, sin, cos, origin.imag)
        picture, x, y = picture.transform(size, Image.Transform.AFFINE, turn, Image.Resampling.BILINEAR), 0.0, 0.0
    else:
        left, top = floor(origin.real), floor(origin.imag)
        picture, x, y = picture.crop((left, top, left + size[0], top + size[1])), origin.real - left, origin.imag - top
    box = (x, y, x + width * scale, y + HEIGHT * scale)
    return np.asarray(picture.resize((width, HEIGHT), Image.Resampling.BICUBIC, box))
