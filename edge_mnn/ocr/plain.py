"""The easy case: one shape on a plain ground, as in a drawing or a clean scan. It needs no segmenter."""

import numpy as np
from numpy.typing import NDArray

from edge_mnn.nn.network import Floats
from edge_mnn.ocr.digits import as_inputs
from edge_mnn.ocr.morphology import label_pieces
from edge_mnn.ocr.paper import Grey
from edge_mnn.records import Box

CONTRAST = 60  # grey levels from the ground, at the least
NOTICEABLE = 0.16  # of that contrast: anything more counts as a shape
MOST_SPECKS = 12  # crumbs of the shape's own strokes, and dust that is too small and faint to be a mark
TURNS = np.exp(1j * np.radians(np.arange(-45, 45, 5)))[:, None]
SMALLEST, WIDEST = 14, 1.2  # pixels tall, and heights wide


def lone_shape(grey: Grey) -> tuple[Floats, Box] | None:
    """Its inputs (784,) and its box; or None if there is more in the picture, or the shape reaches its edge."""
    height, width = grey.shape
    relief = np.abs(np.subtract(grey, grey[0].mean(), dtype=np.float32))
    contrast = float(relief.max())
    if contrast < CONTRAST or not 0 < len(boxes := label_pieces(relief > NOTICEABLE * contrast)[1]) < MOST_SPECKS:
        return None
    *specks, (left, top, right, bottom) = sorted(boxes.tolist(), key=lambda box: box[3] - box[1])
    size = bottom - top
    if size < SMALLEST or right - left > WIDEST * size or min(left, top, width - right, height - bottom) == 0:
        return None
    for x0, y0, x1, y1 in specks:
        is_crumb = left <= x0 and x1 <= right and top <= y0 and y1 <= bottom and max(x1 - x0, y1 - y0) < 0.3 * size
        if not is_crumb and (max(x1 - x0, y1 - y0) > 0.08 * size or relief[y0:y1, x0:x1].max() > 0.5 * contrast):
            return None
    ink = np.clip(relief[top:bottom, left:right] * (1.7 / contrast) - NOTICEABLE, 0, 1)
    if _is_box(ink > 0):
        return None
    return as_inputs(ink), (left / width, top / height, right / width, bottom / height)


def _is_box(mask: NDArray[np.bool_]) -> bool:
    """Whether a shape's outline fills its tightest rectangle, as printed boxes do. A 0 or an 8 fills about 0.8."""
    left, right = mask.argmax(axis=1), mask.shape[1] - mask[:, ::-1].argmax(axis=1)
    rows = 1j * np.arange(len(mask))
    outline = np.concatenate([left + rows, right + rows]) * TURNS
    sides = np.ptp(outline.real, axis=1), np.ptp(outline.imag, axis=1)
    tightest = np.argmin(sides[0] * sides[1])
    short, long = sorted(side[tightest] for side in sides)
    return bool(short > 0.25 * long and (right - left).sum() > 0.87 * short * long)
