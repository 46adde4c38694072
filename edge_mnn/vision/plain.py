"""The easy case: one shape on a plain ground, as in a drawing or a clean scan. It needs no segmenter."""

import numpy as np

from edge_mnn.networks.network import Floats
from edge_mnn.records import Box
from edge_mnn.vision.digits import as_inputs
from edge_mnn.vision.morphology import label_pieces
from edge_mnn.vision.paper import Grey

CONTRAST = 60  # grey levels from the ground, at the least
NOTICEABLE = 0.16  # of that contrast: anything more counts as a shape, be it a faint point or a speck
SMALLEST, WIDEST = 14, 1.2  # pixels tall, and heights wide


def lone_shape(grey: Grey) -> tuple[Floats, Box] | None:
    """Its inputs (784,) and its box; or None if there is more in the picture, or the shape reaches its edge."""
    height, width = grey.shape
    relief = np.abs(np.subtract(grey, grey[0].mean(), dtype=np.float32))
    contrast = float(relief.max())
    noticeable = relief > NOTICEABLE * contrast
    if contrast < CONTRAST or noticeable[:: max(height - 1, 1)].any() or noticeable[:, :: max(width - 1, 1)].any():
        return None
    _, boxes = label_pieces(noticeable)
    left, top, right, bottom = boxes[0].tolist()
    if len(boxes) > 1 or bottom - top < SMALLEST or right - left > WIDEST * (bottom - top):
        return None
    ink = np.clip(relief[top:bottom, left:right] * (1.7 / contrast) - NOTICEABLE, 0, 1)
    return as_inputs(ink), (left / width, top / height, right / width, bottom / height)
