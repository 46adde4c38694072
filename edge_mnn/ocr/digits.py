"""Share a strip's ink out among its characters, and turn one character's ink into 784 inputs."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from edge_mnn.nn.network import SIDE, Floats, scale_pixels
from edge_mnn.ocr.morphology import Indices, label_pieces
from edge_mnn.ocr.segmentation import SURE, TRACE
from edge_mnn.ocr.strips import BAND, stroke_width

NOBODY = -1
FIT = 20  # as in MNIST, a digit is fitted into 20 x 20 pixels and centred by its mass,
STROKE = 0.11  # and its strokes are about this share of its size


def assign_pixels(ink: Floats, characters: Sequence[float], marks: Sequence[float]) -> Indices:
    """The owner (64, width) of each pixel of a strip, given the x of each character and of each mark.

    Characters count from 0, and marks go on from there. Paper and ink far from them all is NOBODY's.
    """
    labels, boxes = label_pieces(ink > TRACE)
    count, width = len(boxes), ink.shape[1]
    cells = labels * np.intp(width) + np.arange(width)
    profiles = np.bincount(cells.ravel(), ink.ravel(), (count + 1) * width).reshape(-1, width)[1:]
    centres = np.array(characters)
    near = profiles @ (np.abs(np.arange(width)[:, None] - centres) < 0.2 * BAND)  # (pieces, characters)
    claims = near > 0.45 * near.max(axis=0, initial=0) + 1e-6

    owners = np.full((count + 1, width), NOBODY)
    for piece, (left, top, right, bottom) in enumerate(boxes.tolist()):
        claimants = np.flatnonzero(claims[piece]).tolist()
        to_marks = [abs((left + right) / 2 - mark) for mark in marks]
        is_small = bottom - top < 0.6 * BAND
        if is_small and not claimants and min(to_marks, default=np.inf) < 0.1 * BAND + (right - left) / 2:
            owners[piece + 1] = len(characters) + to_marks.index(min(to_marks))
        elif claimants:
            owners[piece + 1] = claimants[0]
            for before, after in pairwise(claimants):
                owners[piece + 1, _cut(profiles[piece], centres[before], centres[after]) :] = after
        elif len(characters) and ink[top:bottom, left:right].max() > SURE:
            # A loose stroke, such as the bar of a 5, mostly trails off to the right of its digit.
            distances = np.abs(centres - (0.75 * left + 0.25 * right))
            if distances.min() < 0.55 * BAND:
                owners[piece + 1] = distances.argmin()
    return owners.take(cells)


def _cut(profile: Floats, before: float, after: float) -> int:
    """The column between two centres that has little ink, and is near the middle."""
    columns = np.arange(int(before), int(after) + 1)
    off_middle = (columns - (before + after) / 2) / (after - before + 1)
    return int(columns[np.argmin(profile[columns] + BAND * off_middle**2)])


def extent(mask: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold the true pixels of a mask (h, w), which has some."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def as_inputs(ink: Floats) -> Floats:
    """One character's ink (h, w), cropped close, as (784,) inputs in the manner of MNIST."""
    size = max(ink.shape)
    growth = max(0, round(STROKE * size - stroke_width(ink)))
    # Growing by shifted copies keeps the ink inside the crop, and is quicker than a filter at this size.
    for _ in range(growth):
        grown = np.zeros((ink.shape[0] + 1, ink.shape[1] + 1), np.float32)
        grown[:-1, :-1] = ink
        np.maximum(grown[1:, :-1], ink, out=grown[1:, :-1])
        np.maximum(grown[:, 1:], grown[:, :-1].copy(), out=grown[:, 1:])
        ink = grown
    height, width = (max(1, round(side * FIT / (size + growth))) for side in ink.shape)
    small = _resampler(ink.shape[0], height) @ ink @ _resampler(ink.shape[1], width).T
    mass = small.sum() + 1e-6
    top = min(max(round(SIDE / 2 - small.sum(axis=1) @ np.arange(height) / mass), 0), SIDE - height)
    left = min(max(round(SIDE / 2 - small.sum(axis=0) @ np.arange(width) / mass), 0), SIDE - width)
    pixels = np.zeros((SIDE, SIDE))
    pixels[top : top + height, left : left + width] = np.clip(small * (270 / (small.max() + 1e-6)), 0, 255)
    return scale_pixels(pixels).ravel()


@lru_cache(512)
def _resampler(old: int, new: int) -> Floats:
    """The matrix (new, old) that resizes a row with a Hamming window. At this size it is quicker than Pillow."""
    reach = max(old / new, 1)
    offsets = ((np.arange(new)[:, None] + 0.5) * old / new - np.arange(old) - 0.5) / reach
    weights = np.sinc(offsets) * (0.54 + 0.46 * np.cos(np.pi * offsets)) * (np.abs(offsets) < 1)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
