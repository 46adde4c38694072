"""A frame as the settings turn it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edge_mnn.camera.frames import Pixels
from edge_mnn.camera.motion import View, view_of
from edge_mnn.imaging.pages import Page, page_of
from edge_mnn.imaging.tilt import Tilted
from edge_mnn.records import WHOLE_PAGE, Box
from edge_mnn.store.settings import CameraSettings


@dataclass(frozen=True)
class Picture:
    """Quarter turns and mirrors cost no copy. The tilt does, so it is left until the pixels are needed."""

    pixels: Pixels
    tilt: float = 0  # the degrees clockwise that are still to be turned

    @classmethod
    def of(cls, pixels: Pixels, camera: CameraSettings) -> Self:
        pixels, tilt = _quarter_turned(pixels, camera.rotate)
        pixels = pixels[:: -1 if camera.vflip else 1, :: -1 if camera.hflip else 1]
        return cls(pixels, -tilt if camera.hflip != camera.vflip else tilt)

    def upright(self) -> Pixels:
        if self.tilt:
            return _tilted(self.pixels, self.tilt, WHOLE_PAGE, max(self.pixels.shape))
        return np.ascontiguousarray(self.pixels)

    def view(self, region: Box, rotate: float, long_side: int) -> View:
        """A region of the upright picture, once that is turned by a form's `rotate`."""
        pixels, tilt = _quarter_turned(self.pixels, rotate)
        if tilt := tilt + self.tilt:
            return _tilted(pixels, tilt, region, long_side).astype(np.float32)
        return view_of(pixels, region, long_side)


def _tilted(pixels: Pixels, degrees: float, region: Box, long_side: int) -> Pixels:
    """The frame keeps its shape, even where two tilts add up to nearly a quarter turn."""
    return Page(Tilted(page_of(np.ascontiguousarray(pixels)), degrees)).grey(region, long_side)


def _quarter_turned(pixels: Pixels, degrees: float) -> tuple[Pixels, float]:
    quarters = round(degrees / 90)
    return np.rot90(pixels, -quarters), degrees - 90 * quarters
