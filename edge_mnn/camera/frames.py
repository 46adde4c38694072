"""A frame, and what gives frames."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from edge_mnn.imaging.pages import open_page
from edge_mnn.records import WHOLE_PAGE

Pixels = NDArray[np.uint8]  # grey (height, width), or RGB (height, width, 3)


class Frame(NamedTuple):
    pixels: Pixels  # grey
    seconds: float  # on a clock that never jumps
    focusing: bool = False  # the lens is moving
    colours: Callable[[], Pixels] | None = None  # made only when needed: a red digit may be as bright as its ground


def frame_of_file(content: bytes, long_side: int, seconds: float) -> Frame:
    """Raises PictureError."""
    grey = open_page(content).grey(WHOLE_PAGE, long_side)
    return Frame(grey, seconds, colours=lambda: open_page(content).pixels(WHOLE_PAGE, long_side, np.asarray))


class Source(Protocol):
    timeout: float  # the seconds after which `frame` gives up

    def frame(self) -> Frame: ...

    def close(self) -> None: ...
