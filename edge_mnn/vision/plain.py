"""The easy case: one shape on a plain ground, as in a drawing or a clean scan. It needs no segmenter."""

import numpy as np

from edge_mnn.networks.network import Floats
from edge_mnn.records import Box
from edge_mnn.vision.digits import as_inputs
from edge_mnn.vision.morphology import label_pieces
from edge_mnn.vision.paper import Grey

CONTRAST = 60  # grey levels from the ground, at the least
NOTICEABLE = 0.16  # of that contrast: anything more counts as a shape
MOST_SPECKS = 12  # crumbs of the shape's own strokes, and dust that is too small and faint to be a mark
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
    near, far = slice(size // 14), slice(-(size // 14), None)
    if all(ink[rows, columns].any() for rows in (near, far) for columns in (near, far)) and right - left > 0.3 * size:
        return None  # square corners: printed boxes, two of which look like an 8
    return as_inputs(ink), (left / width, top / height, right / width, bottom / height)
