"""Draw glyphs into pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.nn.network import Floats

Shape = tuple[int, int]  # height, width
FINEST = 1.5  # pixels: a finer pen is drawn this wide, and should be given less darkness instead


def draw(glyphs: Sequence[Glyph], shape: Shape, pen: float, swell: float = 0.0, phase: float = 0.0) -> Floats:
    """The coverage (h, w) in 0..1 of glyphs whose places are pixels. The pen's width varies by the share `swell`."""
    coverage = np.zeros(shape, np.float32)
    if strokes := [glyph for glyph in glyphs if glyph.areas is None]:
        starts, ends = np.concatenate([glyph.places for glyph in strokes], axis=1)
        pressures = np.repeat([glyph.pressure for glyph in strokes], [glyph.places.shape[1] for glyph in strokes])
        lengths = np.abs(ends - starts)
        counts = np.ceil(lengths + 1e-6).astype(int)  # a sample at least every pixel
        segment = np.repeat(np.arange(len(counts)), counts)
        along = (np.arange(len(segment)) - (np.cumsum(counts) - counts)[segment] + 0.5) / counts[segment]
        places = starts[segment] + along * (ends - starts)[segment]
        pen = max(pen, FINEST)
        # A nib is wider in one direction, and pressure comes and goes.
        swelling = np.sin(2 * np.angle(ends - starts) + phase)[segment] + np.sin((places.real + places.imag) / pen / 4)
        weights = (pressures * lengths / counts)[segment] * (1 + swell * swelling / 2)
        # A blurred line falls to half of its peak at half of the pen's width.
        sigma = max((pen / 2.355) ** 2 - 1 / 6, 0.1) ** 0.5
        ridge = (
            ndimage.gaussian_filter(_splat(places, weights, shape), sigma, truncate=3, mode="constant") * 1.064 * pen
        )
        coverage = np.clip(0.5 + (ridge - 0.5) * max(1.05, pen / 1.4), 0, 1)
    if solids := [glyph for glyph in glyphs if glyph.areas is not None]:
        areas = np.concatenate([glyph.areas for glyph in solids])
        spread = _splat(np.concatenate([glyph.places[0] for glyph in solids]), areas, shape)
        if (pixel := areas.max() ** 0.5) > 0.8:  # enlarged: fill the gaps between the shape's own pixels
            spread = ndimage.gaussian_filter(spread, 0.5 * pixel)
        coverage = np.maximum(coverage, np.minimum(spread, 1))
    return coverage.astype(np.float32)


def _splat(places: NDArray[np.complexfloating], weights: Floats, shape: Shape) -> Floats:
    """Share each weight among the four pixels around its place."""
    height, width = shape
    x, y = places.real + 0.5, places.imag + 0.5  # in a canvas with a border of one pixel
    seen = (x > 0) & (x < width + 1) & (y > 0) & (y < height + 1)
    (right, column), (down, row), weights = np.modf(x[seen]), np.modf(y[seen]), weights[seen]
    corner = row.astype(int) * (width + 2) + column.astype(int)
    cells = np.concatenate([corner, corner + 1, corner + width + 2, corner + width + 3])
    shares = np.stack([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down]) * weights
    canvas = np.bincount(cells, shares.ravel(), (height + 2) * (width + 2))
    return canvas.reshape(height + 2, width + 2)[1:-1, 1:-1].astype(np.float32)
