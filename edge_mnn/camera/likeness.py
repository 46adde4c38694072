"""Whether a scene holds writing, and whether a recorded number is still in view: in place, covered or nudged."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.camera.motion import View
from edge_mnn.ocr.morphology import maximum_filter, minimum_filter
from edge_mnn.records import Box

FAINTEST = 0.03  # log of how much darker than its paper a faint pencil is, after blurring
SAME_DIGIT = 0.7  # correlation of a digit's ink with what is in its place now
SAME_WRITING = 0.93  # correlation of a whole number's ink after the best shift and turn
MOST_TURN = 15  # degrees
OTHER_SURFACE = 0.12  # log of the change of brightness that tells a finger from the paper beside it
EDGE = 0.03  # log of the change of brightness per pixel, after blurring, at a hand's or a card's outline


class Writing:
    """A view (height, width), and the boxes of the characters that were read in it."""

    def __init__(self, view: View, boxes: Sequence[Box]) -> None:
        self.box = around(boxes)
        self.whole = _slices(self.box, view.shape)
        characters = [_slices(box, view.shape) for box in boxes]
        self.height = max(rows.stop - rows.start for rows, _ in characters)
        # A point or a minus sign is too small to correlate.
        self.digits = [place for place in characters if 2 * (place[0].stop - place[0].start) >= self.height]
        dark, middle, bright = np.percentile(view[self.whole], [2, 50, 98])
        self.sign = 1 if middle - dark >= bright - middle else -1  # light ink on a dark card
        self.ink, self.paper = self._split(view)

    def has_strokes(self) -> bool:
        """Some character is thin lines on a calm ground. What is read into a table's grain, or a hand, is not."""
        levels = (np.percentile(self.ink[place], [50, 97]) for place in self.digits)
        return any(stroke > 3 * ground + FAINTEST for ground, stroke in levels)

    def _split(self, view: View) -> tuple[View, View]:
        """The ink, and the paper without it, as logarithms: a shadow then changes only the paper."""
        shade = self.sign * np.log(_blurred(view, 0.7) + 8)
        widest_pen = max(5, self.height // 4) | 1
        paper = minimum_filter(maximum_filter(shade, widest_pen), widest_pen)
        return _blurred(paper - shade, max(0.7, self.height / 40)), paper


class Comparison(Writing):
    """The writing in an old view, held against a new view of the same region."""

    def __init__(self, old: View, new: View, boxes: Sequence[Box]) -> None:
        super().__init__(old, boxes)
        self.new_ink, self.new_paper = self._split(new)

    def in_place(self) -> bool:
        """Every digit is where it was, in whatever light."""
        return all(_correlation(self.ink[place], self.new_ink[place]) > SAME_DIGIT for place in self.digits)

    def partly_covered(self) -> bool:
        """Some ink is gone, but only where something else than the paper is to be seen."""
        old, new = self.ink[self.whole], maximum_filter(self.new_ink, 3)[self.whole]
        strokes = old > 0.5 * np.percentile(old, 99)
        kept = (new > 0.4 * old)[strokes]
        if not kept.any() or kept.mean() > 0.95:
            return False
        light = (self.new_paper - self.paper)[self.whole][strokes]
        paper = np.abs(light - np.median(light[kept])) < OTHER_SURFACE
        return bool(0.2 < paper.mean() < 0.97 and kept[paper].mean() > 0.93)

    def has_only_dimmed(self) -> bool:
        """The writing is lit, and its ground is nowhere brighter. A digit that goes out takes its glow along."""
        return bool(self.sign < 0 and np.percentile((self.new_paper - self.paper)[self.whole], 5) > -OTHER_SURFACE)

    def has_other_strokes(self, new_boxes: Sequence[Box]) -> bool:
        """A stroke has come or gone on the same paper: a display's segment, or a digit written after a pause."""
        rows, columns = _slices(around([self.box, *new_boxes]), self.ink.shape)
        old, new = self.ink[rows, columns], self.new_ink[rows, columns]
        stroke, reach = np.percentile(self.ink[self.whole], 99), max(3, self.height // 12) | 1
        gone, come = (
            (one > stroke / 2) & (maximum_filter(other, reach) < one / 3) for one, other in [(old, new), (new, old)]
        )
        light = (self.new_paper - self.paper)[rows, columns]
        is_same_paper = np.abs(light - np.median(light)).max() < OTHER_SURFACE
        return bool(is_same_paper and (gone | come).sum() >= self.height**2 / 150)

    def nudged(self, new_boxes: Sequence[Box]) -> bool:
        """The ink in the new boxes is the old ink, shifted and turned. The same number written again is not."""
        return self.best_match(new_boxes) > SAME_WRITING

    def best_match(self, new_boxes: Sequence[Box]) -> float:
        """The correlation of the old ink with the ink in the new boxes, after the best shift and turn."""
        old, new = self.ink[self.whole], self.new_ink[_slices(around(new_boxes), self.new_ink.shape)]
        width = max(old.shape[1], new.shape[1])
        shape = (max(old.shape[0], new.shape[0]) + width // 4 + 8, width + 8)  # room to turn in
        old, new = (_centred(ink, shape) for ink in (old, new))
        spectrum = np.fft.rfft2(new - new.mean()).conj()

        def match(degrees: float) -> float:
            turned = np.asarray(Image.fromarray(old).rotate(degrees, Image.Resampling.BILINEAR))
            products = np.fft.irfft2(np.fft.rfft2(turned) * spectrum, shape)
            return float(products.max() / (new.size * turned.std() * new.std() + 1e-9))

        roughly = max(range(-MOST_TURN, MOST_TURN + 1, 3), key=match)
        return max(match(roughly + step / 2) for step in range(-3, 4))

    def has_new_outline(self) -> bool:
        """Something large has come into view. Taking a card away only takes outlines away."""
        return bool(_only_in(_edges(self.new_paper), _edges(self.paper)).mean() > 0.004)

    def hidden(self, new_boxes: Sequence[Box]) -> bool:
        """The card has not moved, but something lies on its number, and what was read now is not on its paper."""
        old_edges = _edges(self.paper)
        if _only_in(old_edges, _edges(self.new_paper)).sum() > 0.4 * (old_edges > EDGE).sum():
            return False
        level = np.median(self.paper[self.whole]) + np.median(self.new_paper - self.paper)
        other = np.abs(self.new_paper - level) > OTHER_SURFACE
        read_now = _slices(around(new_boxes), other.shape)
        return other[self.whole].mean() > 0.3 and other[read_now].mean() > 0.2 and self.has_new_outline()


def around(boxes: Sequence[Box], margin: float = 0.0) -> Box:
    """The box that holds all boxes, and a margin, within the page."""
    left, top, right, bottom = zip(*boxes, strict=True)
    return (
        max(min(left) - margin, 0),
        max(min(top) - margin, 0),
        min(max(right) + margin, 1),
        min(max(bottom) + margin, 1),
    )


def _slices(box: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """A box's rows and columns, with some paper around it."""
    left, top, right, bottom = (np.clip(box, 0, 1) * (shape[::-1] * 2)).astype(int)
    margin = 2 + (bottom - top) // 10
    return slice(max(top - margin, 0), bottom + margin), slice(max(left - margin, 0), right + margin)


def _centred(ink: View, shape: tuple[int, int]) -> View:
    spare = np.subtract(shape, ink.shape)
    return np.pad((ink - np.median(ink)).clip(0), [(part // 2, part - part // 2) for part in spare])


def _correlation(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float((first * second).sum() / (np.sqrt((first**2).sum() * (second**2).sum()) + 1e-9))


def _only_in(edges: View, others: View) -> NDArray[np.bool_]:
    return (edges > EDGE) & (maximum_filter(others, 7) < edges / 2)


def _edges(paper: View) -> View:
    return np.hypot(*np.gradient(_blurred(paper, 3)))


def _blurred(plane: View, sigma: float) -> View:
    """A Gaussian blur. Pillow has none for floats, and scipy would add 25 MB to the service."""
    reach = round(2.5 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1, dtype=np.float32) / sigma) ** 2)
    for _ in range(2):
        rows = np.pad(plane, [(reach, reach), (0, 0)], "edge")
        plane = np.einsum("hwk,k->wh", sliding_window_view(rows, len(weights), axis=0), weights / weights.sum())
    return plane
