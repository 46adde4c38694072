"""A frame as the settings turn it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from edge_mnn.camera.frames import Frame, Pixels
from edge_mnn.camera.motion import View, view_of
from edge_mnn.imaging.pages import Page, page_of
from edge_mnn.imaging.tilt import Tilted
from edge_mnn.records import Box
from edge_mnn.store.settings import CameraSettings


@dataclass(frozen=True)
class Picture:
    """Quarter turns and mirrors cost no copy. A tilt does, so only the pixels that are needed get it."""

    frame: Frame
    camera: CameraSettings

    def upright(self, in_colour: bool) -> Pixels:
        pixels, tilt = self._turned(self.frame.colours() if in_colour and self.frame.colours else self.frame.pixels)
        if not tilt:
            return np.ascontiguousarray(pixels)
        ground = tuple(np.atleast_1d(np.median(pixels[::16, ::16], axis=(0, 1))).astype(int).tolist())
        return np.asarray(Image.fromarray(pixels).rotate(-tilt, Image.Resampling.BICUBIC, fillcolor=ground))

    def view(self, region: Box, rotate: float, long_side: int) -> View:
        """A region of the upright picture in grey, once that is turned by a form's `rotate`."""
        pixels, tilt = self._turned(self.frame.pixels)
        pixels, more = _quarter_turned(pixels, rotate)
        if not tilt + more:
            return view_of(pixels, region, long_side)
        page = Page(Tilted(page_of(np.ascontiguousarray(pixels)), tilt + more))
        return page.grey(region, long_side).astype(np.float32)

    def _turned(self, pixels: Pixels) -> tuple[Pixels, float]:
        camera = self.camera
        pixels, tilt = _quarter_turned(pixels, camera.rotate)
        mirrored = pixels[:: -1 if camera.vflip else 1, :: -1 if camera.hflip else 1]
        return mirrored, -tilt if camera.hflip != camera.vflip else tilt


def _quarter_turned(pixels: Pixels, degrees: float) -> tuple[Pixels, float]:
    """Turned clockwise by the nearest quarter, and the degrees that remain."""
    quarters = round(degrees / 90)
    return np.rot90(pixels, -quarters), degrees - 90 * quarters
