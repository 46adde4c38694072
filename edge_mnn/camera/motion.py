"""Whether anything has moved. This runs on every frame, so it works on thumbnails."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.ocr.morphology import maximum_filter, minimum_filter
from edge_mnn.records import Box

View = NDArray[np.float32]  # (height, width), 0..255: the watched part of a frame, reduced

THUMBNAIL_SIDE = 160
LIGHT_STEP = 1.4  # a scene whose light has changed by this factor is looked at again
SHADE = 1.25  # a soft shadow of up to this factor is no change
CONTRAST = 0.08  # of a pixel's brightness; smaller changes are flicker
FEWEST_PIXELS = 5


def view_of(pixels: NDArray[np.uint8], region: Box, long_side: int) -> View:
    """A region of a frame (height, width), reduced by a whole factor to at most `long_side`."""
    height, width = pixels.shape
    left, top, right, bottom = region
    part = pixels[int(top * height) : math.ceil(bottom * height), int(left * width) : math.ceil(right * width)]
    factor = math.ceil(max(part.shape) / long_side)
    if factor >= 8:  # a quarter of the pixels evens out the noise well enough
        part, factor = part[::2, ::2], math.ceil(factor / 2)
    return np.asarray(Image.fromarray(np.ascontiguousarray(part)).reduce(factor), np.float32)


def gain(old: View, new: View) -> float:
    """What makes the new view as bright as the old."""
    return float((old.mean() + 1) / (new.mean() + 1))


def differ(old: View, new: View) -> bool:
    """Whether two thumbnails differ by more than noise, light, a soft shadow or a tremble of one pixel."""
    if old.shape != new.shape:
        return True
    new = new * gain(old, new)
    change = new - old
    noise = float(np.median(np.abs(np.diff(change[::8]))))  # between neighbours, so that a large change is no noise
    margin = CONTRAST * old + (3 * noise + 3)
    if np.count_nonzero(np.abs(change) > margin) < FEWEST_PIXELS:
        return False
    light = (_light(old) + 1) / (_light(new) + 1)
    new *= light.clip(1 / SHADE, SHADE)
    return bool((_stands_out(old, new, margin) | _stands_out(new, old, margin)).sum() >= FEWEST_PIXELS)


def has_changed(old: View, new: View) -> bool:
    """Whether two thumbnails show another scene, or the same in quite another light."""
    return not 1 / LIGHT_STEP < gain(old, new) < LIGHT_STEP or differ(old, new)


def _light(view: View) -> View:
    picture = Image.fromarray(view)
    return np.asarray(picture.reduce(12).resize(picture.size, Image.Resampling.BILINEAR))


def _stands_out(view: View, other: View, margin: View) -> NDArray[np.bool_]:
    """Where a view is darker, or brighter, than all of the other's pixels around that place."""
    darkest, brightest = minimum_filter(other, 3), maximum_filter(other, 3)
    margin = margin + (brightest - darkest) / 2  # a thin line is paler when it falls between two pixels
    return (view < darkest - margin) | (view > brightest + margin)


class Rest:
    """How long the scene has been as it is. Frames are held to the first, so that a creeping hand counts too."""

    def __init__(self) -> None:
        self.first: View | None = None
        self.since = self.seconds = 0.0
        self.frames = 0

    def see(self, thumbnail: View, now: float) -> None:
        if self.first is None or has_changed(self.first, thumbnail):
            self.first, self.since, self.frames = thumbnail, now, 0
        self.seconds, self.frames = now - self.since, self.frames + 1
