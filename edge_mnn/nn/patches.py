"""Gather the patches that a convolution's kernel sees, so that the convolution is one matrix product."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from edge_mnn.nn.network import Floats

Pair = tuple[int, int]  # down, across
Shape = tuple[int, ...]


class Layout(NamedTuple):
    """Where a kernel's patches lie in a batch of pictures."""

    padded: Shape
    inside: tuple[slice, ...]  # the pictures, in the padded ones
    windows: Shape  # (batch, rows, columns, kernel height, kernel width, channels)
    strides: Shape  # of those, in the padded pictures
    run: np.dtype  # as much of a patch as is in one piece: to copy that as one item is up to twice as fast
    runs: Shape
    patch: int
    is_picture: bool  # whether the patches are just the padded pictures


def gather(inputs: Floats, kernel: Pair, stride: Pair, padding: Pair, dilation: int) -> tuple[Floats, Layout]:
    """From pictures (batch, height, width, channels), one row (kernel height * kernel width * channels) a patch."""
    layout = _layout(inputs.shape, inputs.itemsize, kernel, stride, padding, dilation)
    if layout.padded == inputs.shape:
        padded = np.ascontiguousarray(inputs)
    else:
        padded = np.zeros(layout.padded, inputs.dtype)
        padded[layout.inside] = inputs
    runs = np.ndarray(layout.runs, layout.run, padded, strides=layout.strides[: len(layout.runs)])
    return np.ascontiguousarray(runs).view(inputs.dtype).reshape(-1, layout.patch), layout


@lru_cache(512)
def _layout(shape: Shape, item: int, kernel: Pair, stride: Pair, padding: Pair, dilation: int) -> Layout:
    (count, height, width, channels), (top, left) = shape, padding
    padded = count, height + 2 * top, width + 2 * left, channels
    rows, columns = ((padded[1 + axis] - (kernel[axis] - 1) * dilation - 1) // stride[axis] + 1 for axis in (0, 1))
    down, across = padded[2] * channels * item, channels * item
    windows, axes = (count, rows, columns, *kernel, channels), 4 if dilation == 1 else 5
    return Layout(
        padded,
        np.s_[:, top : top + height, left : left + width],
        windows,
        (padded[1] * down, down * stride[0], across * stride[1], down * dilation, across * dilation, item),
        np.dtype((np.void, prod(windows[axes:]) * item)),
        windows[:axes],
        prod(windows[3:]),
        kernel == padded[1:3] or kernel == stride == (1, 1),
    )
