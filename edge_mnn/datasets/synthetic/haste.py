"""What speed does to a pen's path: corners turn into loops or curves, and the pen drags between strokes."""

import numpy as np
from scipy import ndimage

from edge_mnn.datasets.synthetic.glyphs import Glyph

STEP = 0.03  # heights, from one point of the path to the next


def hasty(glyph: Glyph, rng: np.random.Generator) -> Glyph:
    """For a glyph whose segments are in the order of the pen."""
    starts, ends = glyph.places
    arrival, departure = complex(-0.4, rng.uniform(0.3, 1)), complex(ends.real.max() + 0.4, rng.uniform(0, 0.8))
    # Between each two segments the pen is in the air, mostly for no distance at all.
    corners = np.concatenate([[arrival], np.column_stack([starts, ends]).ravel(), [departure]])
    way = np.concatenate([[0], np.cumsum(np.abs(np.diff(corners)))])
    along = np.arange(0, way[-1], STEP)
    leg = np.searchsorted(way, along, "right") - 1
    legs = np.diff(way)
    drags = rng.exponential(0.09, (2, len(legs))) * (rng.random((2, len(legs))) < 0.4)  # at each leg's start and end
    drags[0, 0] = drags[1, -1] = 0
    if rng.random() < 0.25:  # it is not lifted at all on a short way to the next stroke
        drags[0, 1:-1] += 9 * (legs[1:-1] < 0.75)
    is_down = (leg % 2 == 1) | (along - way[leg] < drags[0, leg]) | (way[leg + 1] - along < drags[1, leg])
    # The fingers move the pen down, and the wrist across. Where one lags behind the other, a cusp opens into a loop.
    lag = np.clip(rng.normal(0, 0.045), -0.09, 0.09)
    path = np.array([np.interp(along + lag, way, corners.real), np.interp(along - lag, way, corners.imag)])
    x, y = ndimage.gaussian_filter1d(path, 0.1 + rng.uniform(0, 0.06) / STEP, mode="nearest")
    points = x + 1j * y
    return Glyph(np.array([points[:-1], points[1:]])[:, is_down[:-1] & is_down[1:]]).fitted()
