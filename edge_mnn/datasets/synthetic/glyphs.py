"""Characters as shapes that can be bent and drawn at any size: pen paths, skeletons of real digits, and solid print."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from edge_mnn.nn.network import Floats
from edge_mnn.ocr.digits import extent


@dataclass(frozen=True)
class Glyph:
    """Places are complex numbers, x + iy with y down. A digit spans y = 0..1."""

    places: NDArray[np.complexfloating]  # (2, n): the ends of n pen segments; or (1, n): the pixels of a solid shape
    areas: Floats | None = None  # (n,): the ink in each pixel of a solid shape
    pressure: float = 1.0  # of the pen

    @classmethod
    def from_strokes(cls, strokes: list[Floats]) -> Self:
        """From polylines, each (n, 2) as x, y."""
        paths = [stroke[:, 0] + 1j * stroke[:, 1] for stroke in strokes]
        return cls(np.concatenate([[path[:-1], path[1:]] for path in paths], axis=1))

    @classmethod
    def solid(cls, ink: Floats, top: float | None = None, bottom: float | None = None) -> Self:
        """From ink (h, w) in 0..1. `top` and `bottom` are the rows of y = 0 and 1; by default the ink's own."""
        rows, columns = np.nonzero(ink > 0.08)
        if top is None or bottom is None:
            band = extent(ink > 0.3)[0]
            top, bottom = band.start, band.stop
        places = (columns - columns.min() + 0.5 + 1j * (rows + 0.5 - top)) / (bottom - top)
        return cls(places[None].astype(np.complex64), (ink[rows, columns] / (bottom - top) ** 2).astype(np.float32))

    def moved(self, places: NDArray[np.complexfloating], growth: float = 1.0) -> Self:
        """The same ink at other places, which cover `growth` times the area."""
        return type(self)(places, None if self.areas is None else self.areas * growth, self.pressure)

    def lighter(self, rng: np.random.Generator) -> Self:
        """As often as not with a finer line, as a quick stroke leaves."""
        return replace(self, pressure=min(1, rng.uniform(0.6, 1.4)))

    def fitted(self) -> Self:
        """Pen segments at the full height, unless they would then be more than twice as wide."""
        places = self.places - self.places.real.min() - 1j * self.places.imag.min()
        return type(self)(places / max(places.imag.max(), places.real.max() / 2))


def skeletons(masks: NDArray[np.bool_]) -> list[Glyph]:
    """The middle lines of shapes (N, h, w) that have a free border, as pen segments."""
    thin = _thin(masks)
    # Each pixel moves to the mean of the line's pixels around it, which takes out the staircase.
    rows, columns = np.indices(thin.shape[1:], np.float32)
    weight, x, y = (ndimage.gaussian_filter(thin * plane, (0, 0.9, 0.9)) for plane in (np.float32(1), columns, rows))
    glyphs = []
    for line, places in zip(thin, (x + 1j * y) / (weight + 1e-9), strict=True):
        here, right, below, across = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[1:, 1:]
        links = [
            (here, right, line[here] & line[right]),
            (here, below, line[here] & line[below]),
            (here, across, line[here] & line[across] & ~line[right] & ~line[below]),
            (right, below, line[right] & line[below] & ~line[here] & ~line[across]),
        ]
        ends = np.concatenate([[places[start][linked], places[end][linked]] for start, end, linked in links], axis=1)
        if not ends.size:  # a round blob thins to nothing
            ends = np.array([[0], [1j]])
        glyphs.append(Glyph(ends.astype(np.complex64)).fitted())
    return glyphs


def _thin(masks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Guo and Hall's thinning, of all the shapes at once."""
    thin = masks.copy()
    height, width = thin.shape[1:]
    ring = [(0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0), (0, 0)]  # clockwise from north
    n, ne, e, se, s, sw, w, nw = (thin[:, y : y + height - 2, x : x + width - 2] for y, x in ring)
    inner = thin[:, 1:-1, 1:-1]

    def count(*terms: NDArray[np.bool_]) -> NDArray[np.uint8]:
        return sum((term.view(np.uint8) for term in terms[1:]), terms[0].view(np.uint8))

    while True:
        before = np.count_nonzero(thin)
        for odd in (False, True):
            crossings = count(~n & (ne | e), ~e & (se | s), ~s & (sw | w), ~w & (nw | n))
            sides = np.minimum(count(nw | n, ne | e, se | s, sw | w), count(n | ne, e | se, s | sw, w | nw))
            sheltered = (n | ne | ~se) & e if odd else (s | sw | ~nw) & w
            inner &= ~((crossings == 1) & (sides >= 2) & (sides <= 3) & ~sheltered)
        if np.count_nonzero(thin) == before:
            return thin
