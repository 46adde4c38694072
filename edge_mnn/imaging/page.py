"""A page as the rest of the package sees it: upright, grey, and decoded only as finely as is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.imaging.tones import to_grey
from edge_mnn.records import WHOLE_PAGE, Box

Size = tuple[int, int]  # width, height

ORIENTATION_TAG = 274
# EXIF's orientations, as whether to mirror and then how many quarter turns to make clockwise.
ORIENTATIONS = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 3), 6: (False, 1), 7: (True, 1), 8: (False, 3)}


class Stored(Protocol):
    """A page as its file holds it, which may be on its side."""

    size: Size

    def part(self, region: Box, size: Size) -> Image.Image:
        """That region at that size, in mode L or RGB."""


@dataclass(frozen=True)
class Page:
    stored: Stored
    number: int = 1
    mirrored: bool = False  # whether to swap left and right, before turning
    turns: int = 0  # the quarter turns clockwise that bring it upright
    pages_in_file: int = 1
    _last: dict[tuple[Box, int], NDArray[np.uint8]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def size(self) -> Size:
        """The upright width and height in the file's own pixels. A PDF page that is rendered counts as 300 dpi."""
        width, height = self.stored.size
        return (height, width) if self.turns % 2 else (width, height)

    def grey(self, region: Box = WHOLE_PAGE, long_side: int = 256) -> NDArray[np.uint8]:
        """A region as pixels (height, width), reduced so that no side is over `long_side`, and never enlarged."""
        asked = (region[0], region[1], region[2], region[3]), long_side
        if asked not in self._last:
            self._last.clear()
            self._last[asked] = self.pixels(*asked, to_grey)
        return self._last[asked]

    def pixels(self, region: Box, long_side: int, convert: Callable[[Image.Image], NDArray[Any]]) -> NDArray[Any]:
        """As `grey`, with another way from the part in mode L or RGB to its pixels (height, width)."""
        left, top, right, bottom = (min(max(float(edge), 0.0), 1.0) for edge in region)
        for _ in range(self.turns % 4):
            left, top, right, bottom = top, 1 - right, bottom, 1 - left
        if self.mirrored:
            left, right = 1 - right, 1 - left
        width, height = (right - left) * self.stored.size[0], (bottom - top) * self.stored.size[1]
        scale = long_side / max(width, height, long_side)
        size = max(1, round(width * scale)), max(1, round(height * scale))
        pixels = convert(self.stored.part((left, top, right, bottom), size))
        if self.mirrored:
            pixels = pixels[:, ::-1]
        return np.ascontiguousarray(np.rot90(pixels, -self.turns)) if self.turns or self.mirrored else pixels
