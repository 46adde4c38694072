"""From the segmenter's cores to lines of writing. Places are complex numbers, x + iy in pixels with y down."""

from dataclasses import dataclass
from math import exp, hypot

import numpy as np
from numpy.typing import NDArray

from edge_mnn.nn.layers import sigmoid
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.morphology import label_pieces
from edge_mnn.ocr.segmentation import Segmentation

Places = NDArray[np.complexfloating]

CORE_SHARE = 0.44  # of a line's height: how thick its core is drawn in training
FAINTEST_CORE = -0.5  # log-odds; a false line costs only time, since the recogniser finds nothing in it
WIDEST_GAP = 2.5  # heights: cores that follow each other more closely are one line
MOST_CORES = 1000  # more are not joined, as they will not be read


@dataclass(frozen=True)
class Line:
    middle: complex
    direction: complex  # of length 1
    length: float
    height: float
    weight: float = 1.0  # how much of a whole core the segmenter found, 0..1

    @property
    def size(self) -> float:
        """How much of the picture it fills, for telling the main line."""
        return self.weight * self.height * max(self.length, self.height)

    def local(self, places: Places | complex) -> Places:
        """Places as how far they are along the line and below it, from its middle."""
        return np.subtract(places, self.middle) / self.direction

    def covers(self, other: "Line") -> bool:
        """Whether the other is smaller, and has its middle within this one's writing."""
        place = (other.middle - self.middle) / self.direction
        return other.size < self.size and abs(place.real) < self.length / 2 and abs(place.imag) < self.height / 2

    def is_level_with(self, other: "Line") -> bool:
        """Whether the two stand in one row."""
        longer, shorter = (self, other) if self.length > other.length else (other, self)
        return abs(((shorter.middle - longer.middle) / longer.direction).imag) < 0.5 * max(self.height, other.height)


def find_lines(segmentation: Segmentation) -> list[Line]:
    """In no particular order."""
    found = segmentation.core > FAINTEST_CORE
    labels, boxes = label_pieces(found)
    if not len(boxes):
        return []
    rows, columns = np.nonzero(found)
    x, y, weights = 2.0 * columns + 1, 2.0 * rows + 1, sigmoid(segmentation.core[found])
    terms = np.array([np.ones(len(x)), x, y, x * x, x * y, segmentation.log_heights[found]]) * weights
    order = np.argsort(labels[found], kind="stable")
    sums = np.add.reduceat(terms[:, order], np.searchsorted(labels[found][order], np.arange(len(boxes)) + 1), axis=1)
    cores = [_Core(each, 2.0 * box[0], 2.0 * box[2]) for each, box in zip(sums.T, boxes.tolist(), strict=True)]
    if len(cores) > MOST_CORES:
        return [core.line for core in cores]
    lines = [core.line for core in _joined(cores)]
    # A tall digit may get a core for its head and one for the whole, and would be read twice.
    return [line for line in lines if not any(other.covers(line) for other in lines)]


class _Core:
    """Pixels of core, kept as weighted sums (6,) of 1, x, y, xx, xy and log height, so that two cores simply add."""

    def __init__(self, sums: Floats, left: float, right: float) -> None:
        self.sums, self.left, self.right = sums, left, right
        mass = float(sums[0])
        x, y, xx, xy, log_height = (sums[1:] / mass).tolist()
        height = exp(min(log_height, 7))
        # The core of one digit is a blob without a direction, so short lines are drawn towards the level.
        slope = (xy - x * y) / (xx - x * x + 0.03 * height**2)
        middle, stretch = (left + right) / 2, hypot(1, slope)
        length = (right - left) * stretch
        weight = min(1, 4 * mass / (CORE_SHARE * height * max(length, height / 2)))
        self.line = Line(complex(middle, y + slope * (middle - x)), complex(1, slope) / stretch, length, height, weight)


def _joined(cores: list[_Core]) -> list[_Core]:
    """Digits that stand far apart may each have their own core."""
    joined: list[_Core] = []
    for core in sorted(cores, key=lambda core: core.left):
        for index, last in enumerate(joined):
            low, high = sorted((core.line.height, last.line.height))
            if core.left - last.right < WIDEST_GAP * high and high < 2 * low and core.line.is_level_with(last.line):
                joined[index] = _Core(last.sums + core.sums, last.left, max(last.right, core.right))
                break
        else:
            joined.append(core)
    return joined
