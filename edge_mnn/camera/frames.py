"""A frame, and what gives frames."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # (height, width), grey


class Frame(NamedTuple):
    pixels: Pixels
    seconds: float  # on a clock that never jumps
    focusing: bool = False  # the lens is moving


class Source(Protocol):
    timeout: float  # the seconds after which `frame` gives up

    def frame(self) -> Frame: ...

    def close(self) -> None: ...
