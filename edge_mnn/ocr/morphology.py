"""The few functions of `scipy.ndimage` that reading needs, with the same results.

Importing scipy would add 25 MB to the idle service, and double the time to the first reading.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


def label_pieces(mask: NDArray[np.bool_]) -> tuple[NDArray[np.int32], Indices]:
    """Number the pieces of a mask (h, w) from 1, in reading order. Pixels that touch at a corner belong together.

    Returns the labels (h, w), 0 outside the mask, and each piece's left, top, right and bottom (pieces, 4).
    """
    height, width = mask.shape
    stride = width + 1  # a blank pixel after each row keeps the rows' runs apart
    flat = np.zeros(height * stride + 1, bool)
    flat[1:].reshape(height, stride)[:, :width] = mask
    edges = np.flatnonzero(flat[1:] != flat[:-1])
    starts, stops = edges[::2].copy(), edges[1::2].copy()
    roots = _first_runs(starts, stops, stride)
    is_root = roots == np.arange(len(roots))
    numbers = np.cumsum(is_root, dtype=np.int32)[roots]
    labels = np.zeros((height, width), np.int32)
    labels[mask] = np.repeat(numbers, stops - starts)

    order = np.argsort(roots, kind="stable")
    rows, lefts = np.divmod(starts[order], stride)
    firsts = np.flatnonzero(is_root[order])
    boxes = np.empty((len(firsts), 4), np.intp)
    boxes[:, 0], boxes[:, 1] = np.minimum.reduceat(lefts, firsts), rows[firsts]
    boxes[:, 2] = np.maximum.reduceat(lefts + (stops - starts)[order], firsts)
    boxes[:, 3] = np.maximum.reduceat(rows, firsts) + 1
    return labels, boxes


def maximum_filter(plane: NDArray[Any], size: int) -> NDArray[Any]:
    """The largest value in the square of this size around each pixel of a plane (h, w)."""
    return _spread(np.maximum, _spread(np.maximum, plane, size).T, size).T


def minimum_filter(plane: NDArray[Any], size: int) -> NDArray[Any]:
    """The smallest value in the square of this size around each pixel of a plane (h, w)."""
    return _spread(np.minimum, _spread(np.minimum, plane, size).T, size).T


def _first_runs(starts: Indices, stops: Indices, stride: int) -> Indices:
    """For each run of pixels, the index of the first run of its piece."""
    # The runs from `first` up to `last` lie in the row above, and touch this one.
    first, last = stops.searchsorted(starts - stride), starts.searchsorted(stops - stride, "right")
    roots = np.where(first < last, first, np.arange(len(starts)))
    # A run below several others joins each of them to the next.
    forks = np.flatnonzero(last - first > 1)
    counts = (last - first)[forks] - 1
    one = np.repeat(last[forks] - 1 - np.cumsum(counts), counts) + np.arange(counts.sum())
    other = one + 1
    while True:
        while ((further := roots[roots[roots]]) != roots).any():
            roots = further[further]
        one, other = roots[one], roots[other]
        apart = one != other
        if not apart.any():
            return roots
        one, other = one[apart], other[apart]
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))


def _spread(choose: np.ufunc, plane: NDArray[Any], size: int) -> NDArray[Any]:
    """Choose among each `size` rows, doubling the reach at every step."""
    plane = plane.take(np.arange(-(size // 2), len(plane) + (size - 1) // 2), axis=0, mode="clip")
    reach = 1
    while reach < size:
        step = min(reach, size - reach)
        plane = choose(plane[:-step], plane[step:])
        reach += step
    return plane
