"""Share a strip's ink out among its characters, and turn one character's ink into 784 inputs."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from edge_mnn.nn.network import SIDE, Floats, scale_pixels
from edge_mnn.ocr.morphology import Indices, label_pieces
from edge_mnn.ocr.strips import BAND

PixelBox = tuple[int, int, int, int]

TRACE = 0.2  # the ink from which a pixel belongs to a stroke
NOBODY = -1
FIT = 20  # as in MNIST, a digit is fitted into 20 x 20 pixels and centred by its mass,
STROKE = 0.11  # and its strokes are about this share of its size


def cut_out(
    ink: Floats, characters: Sequence[float], marks: Sequence[float], wanted: Sequence[bool]
) -> list[tuple[PixelBox, Floats | None]]:
    """The box of each character and then of each mark in a strip's ink (32, width), with its inputs if `wanted`."""
    if not wanted:
        return []
    owners, cuts = assign_pixels(ink, characters, marks), []
    for index, (middle, is_wanted) in enumerate(zip([*characters, *marks], wanted, strict=True)):
        left = max(0, int(middle) - BAND)
        own = ink[:, left : left + 2 * BAND] * (owners[:, left : left + 2 * BAND] == index)
        # Where the segmenter saw nothing, the recogniser's word stands, with a box of the usual height.
        rows, columns = (
            extent(own > 0)
            if own.any()
            else (slice(6, 6 + BAND), slice(int(middle) - left - 1, int(middle) - left + 2))
        )
        box = left + columns.start, rows.start, left + columns.stop, rows.stop
        cuts.append((box, as_inputs(own[rows, columns]) if is_wanted else None))
    return cuts


def whole_as_inputs(ink: Floats) -> Floats | None:
    """All the ink of a strip (32, width) as one character's inputs (784,); None if there is none."""
    return as_inputs(ink[extent(ink > TRACE)]) if ink.max() > TRACE else None


def assign_pixels(ink: Floats, characters: Sequence[float], marks: Sequence[float]) -> Indices:
    """The owner (32, width) of each pixel of a strip, given the x of each character and of each mark.

    Characters count from 0, and marks go on from there. Paper and ink far from them all is NOBODY's.
    """
    traced = ink > TRACE
    if len(characters) == 1 and not marks:
        return np.where(traced & (np.abs(np.arange(ink.shape[1]) - characters[0]) < 0.8 * BAND), 0, NOBODY)
    labels, boxes = label_pieces(traced)
    count, width = len(boxes), ink.shape[1]
    cells = labels * np.intp(width) + np.arange(width)
    profiles = np.bincount(cells.ravel(), ink.ravel(), (count + 1) * width).reshape(-1, width)[1:]
    centres = np.array(characters)
    near = profiles @ (np.abs(np.arange(width)[:, None] - centres) < 0.2 * BAND)  # (pieces, characters)
    claims = near > 0.45 * near.max(axis=0, initial=0) + 1e-6

    owners = np.full((count + 1, width), NOBODY)
    for piece, ((left, top, right, bottom), claimed) in enumerate(zip(boxes.tolist(), claims.tolist(), strict=True)):
        claimants = [index for index, claims_it in enumerate(claimed) if claims_it]
        to_marks = [abs((left + right) / 2 - mark) for mark in marks]
        if claimants:
            owners[piece + 1] = claimants[0]
            for before, after in pairwise(claimants):
                owners[piece + 1, _cut(profiles[piece], characters[before], characters[after]) :] = after
        elif bottom - top < 0.6 * BAND and min(to_marks, default=np.inf) < 0.1 * BAND + (right - left) / 2:
            owners[piece + 1] = len(characters) + to_marks.index(min(to_marks))
        elif characters:
            # A loose stroke, such as the bar of a 5, mostly trails off to the right of its digit.
            distances = [abs(centre - (0.75 * left + 0.25 * right)) for centre in characters]
            if min(distances) < 0.55 * BAND:
                owners[piece + 1] = distances.index(min(distances))
    return owners.take(cells)


def _cut(profile: Floats, before: float, after: float) -> int:
    """The column between two centres that has little ink, and is near the middle."""
    columns = np.arange(int(before), int(after) + 1)
    off_middle = (columns - (before + after) / 2) / (after - before + 1)
    return int(columns[np.argmin(profile[columns] + BAND * off_middle**2)])


def extent(mask: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold the true pixels of a mask (h, w), which has some."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def stroke_width(ink: Floats) -> float:
    """Twice the area over the outline, in pixels."""
    outline = np.abs(ink[1:] - ink[:-1]).sum() + np.abs(ink[:, 1:] - ink[:, :-1]).sum()
    return float(2.5 * ink.sum() / (outline + 1))  # steps along the axes overstate an outline by a quarter


def as_inputs(ink: Floats) -> Floats:
    """One character's ink (h, w), cropped close, as (784,) inputs in the manner of MNIST."""
    size = max(ink.shape)
    growth = STROKE * size - stroke_width(ink)
    # Growing by shifted copies keeps the ink inside the crop, and is quicker than a filter at this size.
    while growth > 0.3:
        grown, share = np.zeros((ink.shape[0] + 1, ink.shape[1] + 1), np.float32), min(growth, 1)
        grown[:-1, :-1] = ink
        np.maximum(grown[1:, :-1], share * ink, out=grown[1:, :-1])
        np.maximum(grown[:, 1:], share * grown[:, :-1], out=grown[:, 1:])
        ink, growth = grown, growth - 1
    height, width = (max(1, round(side * FIT / max(ink.shape))) for side in ink.shape)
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
