"""Find the lines of a display's digits in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import numpy as np
from PIL import Image

from edge_mnn.nn.layers import Layer, batched, sigmoid
from edge_mnn.nn.locator import CELL, LOG_HEIGHT, LOG_PITCH, OFFSET, ON_LINE, USUAL_SIZE
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.morphology import label_pieces

BATCH_PIXELS = 60_000
REACH = 1.6  # pitches before and after a line, in which the recogniser may find a sign or a digit that was missed
WIDEST_GAP = 2.2  # pitches between the parts of one line
NOISE = 0.6  # grey levels; what varies less is not amplified


@dataclass(frozen=True)
class DisplayLine:
    """Places and sizes are a picture's pixels, with places as x + iy."""

    start: complex  # of its middle line
    end: complex
    height: float
    pitch: float  # from one digit to the next
    probability: float = 1.0

    @property
    def prominence(self) -> float:
        """The main number of a display is the tallest, rather than the longest."""
        return self.probability**2 * self.height * (abs(self.end - self.start) / self.pitch) ** 0.3

    def extended(self, found: Sequence[float], width: int) -> "DisplayLine | None":
        """A longer line, if characters were found at some x beyond this one's ends, and the picture goes on there."""
        step = (self.end - self.start) / (self.end - self.start).real * self.pitch
        before = min(found, default=width) < self.start.real and self.start.real > REACH * self.pitch
        after = max(found, default=0) > self.end.real and self.end.real < width - REACH * self.pitch
        return (
            replace(self, start=self.start - 2 * before * step, end=self.end + 2 * after * step)
            if before or after
            else None
        )

    def scaled(self, across: float, down: float) -> "DisplayLine":
        start, end = (complex(place.real * across, place.imag * down) for place in (self.start, self.end))
        return DisplayLine(start, end, self.height * down, self.pitch * across, self.probability)


def locate(pictures: Sequence[Image.Image], shrink: Sequence[float], locator: Layer) -> list[list[DisplayLine]]:
    """The lines of each picture, the most prominent first. There is always one, however unlikely."""
    inputs = [overview(picture, by) for picture, by in zip(pictures, shrink, strict=True)]
    return [
        [line.scaled(picture.width / small.shape[1], picture.height / len(small)) for line in _lines(answers)]
        for picture, small, answers in zip(pictures, inputs, batched(locator, inputs, BATCH_PIXELS), strict=True)
    ]


def overview(picture: Image.Image, shrink: float) -> Floats:
    """The locator's inputs (h, w, 2): detail over the contrast nearby, and over that of the whole picture."""
    width, height = (CELL * max(1, round(side / shrink / CELL)) for side in picture.size)
    grey = np.asarray(picture.resize((width, height), Image.Resampling.HAMMING))
    detail = grey - smoothed(grey, 8, 8)
    size = np.abs(detail)
    usual = size.mean() + NOISE
    return np.tanh(np.stack([detail / (3 * smoothed(size, 8, 12) + 0.4 * usual), detail / (4 * usual)], axis=-1)) * 2


def smoothed(plane: Floats, down: int, across: int) -> Floats:
    """A plane (h, w), shrunk by so much and enlarged again."""
    (fewer_rows, more_rows), (fewer_columns, more_columns) = _blur(len(plane), down), _blur(plane.shape[1], across)
    return more_rows @ (fewer_rows @ plane @ fewer_columns.T) @ more_columns.T


@lru_cache(64)
def _blur(size: int, by: int) -> tuple[Floats, Floats]:
    """The matrices that shrink a row (coarse, size) and enlarge it again (size, coarse), both linearly."""
    coarse = ceil(size / by)
    offsets = (np.arange(size, dtype=np.float32) + 0.5) * coarse / size - np.arange(coarse, dtype=np.float32)[:, None]
    weights = np.maximum(0, 1 - np.abs(offsets - 0.5))
    return weights / weights.sum(axis=1, keepdims=True), (weights / weights.sum(axis=0)).T


def _lines(answers: Floats) -> list[DisplayLine]:
    """From the locator's answers (rows, columns, 4)."""
    probabilities = sigmoid(answers[..., ON_LINE]) + 1e-6
    likely = probabilities >= 0.45 * probabilities.max()
    (rows, columns), found = np.nonzero(likely), answers[likely]
    heights, pitches = USUAL_SIZE * np.exp(found[:, LOG_HEIGHT : LOG_PITCH + 1].clip(-1.2, 1.6)).T
    x, y = (columns + 0.5) * CELL, (rows + 0.5) * CELL + found[:, OFFSET] * heights
    cells = np.array([x, y, heights, pitches, probabilities[likely]])
    present = set(columns.tolist())
    is_one_band = rows[-1] - rows[0] < 3 and len(present) > max(present) - min(present)
    if is_one_band:  # as in most close crops
        return [_fitted(cells)]
    pieces = label_pieces(likely)[0][likely]
    ranks = np.bincount(pieces, cells[4] * heights)
    parts = [cells[:, pieces == piece] for piece in np.argsort(-ranks)[: min(12, len(ranks) - 1)]]
    lines = []
    while parts:
        joined, rest = parts[0], []
        line = _fitted(joined)
        for part in parts[1:]:
            if _continues(line, _fitted(part)):
                line = _fitted(joined := np.hstack([joined, part]))
            else:
                rest.append(part)
        lines.append(line)
        parts = rest
    return sorted(lines, key=lambda line: -line.prominence)


def _fitted(cells: Floats) -> DisplayLine:
    """Through cells (5, n) of x, y, height, pitch and probability."""
    weights = cells[4] ** 2 / (cells[4] @ cells[4])
    x, y, height, pitch, probability = (cells @ weights).tolist()
    along = cells[0] - x
    slope = float(weights @ (along * (cells[1] - y)) / (weights @ along**2 + 0.1 * height**2))  # short lines stay level
    start, end = (complex(x + far, y + slope * far) for far in (along.min() - CELL / 2, along.max() + CELL / 2))
    return DisplayLine(start, end, height, pitch, probability)


def _continues(line: DisplayLine, other: DisplayLine) -> bool:
    direction = (line.end - line.start) / abs(line.end - line.start)
    off_line = (((other.start + other.end) / 2 - line.start) / direction).imag
    gap = max(other.start.real - line.end.real, line.start.real - other.end.real)
    return abs(off_line) < 0.4 * line.height and gap < WIDEST_GAP * line.pitch
