"""Which of the writing around a field is its own."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mnn.ocr.sheet.pixels import Mask, components

NEXT_DIGIT = 0.6  # the widest gap within a number, in heights of its digits
TOUCHING = 5  # pixels: the gap that a line leaves in a stroke
MOST_PIECES = 100  # more is dirt, and not worth placing one by one
STRADDLES = "there is writing on its edge, which may belong to another field"
RUNS_ON = "the number may run on beyond its place"


def own_ink(ink: Mask, region: tuple[int, int, int, int], others: Mask) -> tuple[Mask, str | None]:
    """The strokes that lie mostly in the region, whole, and any doubt about them. `others` covers the other fields."""
    left, top, right, bottom = region
    inner, row = np.s_[top:bottom, left:right], bottom - top
    labels, boxes, areas = components(ink)
    inside, elsewhere = (
        np.bincount(some, minlength=len(areas)) / np.maximum(areas, 1)
        for some in (labels[inner][ink[inner]], labels[others & ink])
    )
    is_large = boxes[:, 3] - boxes[:, 1] > 0.3 * min(row, 70)
    rows_inside = np.minimum(boxes[:, 3], bottom) - np.maximum(boxes[:, 1], top)
    rows_outside = np.maximum(top - boxes[:, 1], boxes[:, 3] - bottom)
    # A stroke that fills much of two rows is two digits that touch, and is parted at the line.
    is_joined = (np.minimum(rows_inside, rows_outside) > 0.5 * row) & (np.minimum(inside, elsewhere) > 0.1)
    is_torn = is_large & ~is_joined & (np.minimum(inside, elsewhere) > 0.3)
    is_own = (inside > 0.5) | ((inside > 0.25) & (elsewhere == 0) & is_large) | is_joined

    is_firm = is_large & ~is_joined & ~is_torn
    if len(set(is_own[1:])) > 1 or is_torn.any():
        for piece in np.flatnonzero(is_torn | ~is_large)[1:MOST_PIECES]:
            digits = _continued(piece, boxes, is_firm) if is_torn[piece] else _served(piece, labels, boxes, is_firm)
            if len(owners := set(is_own[digits])) == 1:
                is_own[piece], is_torn[piece] = owners.pop(), False
    doubt = _follow(is_own, is_large, elsewhere > 0.5, boxes, ink.shape[1])
    reaches_in = is_large & (inside > 0.15) & (rows_inside > 0.45 * row) & (rows_outside > 0.2 * row)
    if is_torn.any() or (reaches_in.any() and not is_own.any()):
        doubt = STRADDLES
    own = np.take(is_own, labels)
    return own & ~(np.take(is_joined, labels) & others) if is_joined.any() else own, doubt


def _continued(piece: int, boxes: NDArray[Any], is_firm: Mask) -> Mask:
    """The digits that a piece stands next to, as in one number."""
    across, down = np.maximum(boxes[:, :2] - boxes[piece, 2:], boxes[piece, :2] - boxes[:, 2:]).T
    heights = boxes[:, 3] - boxes[:, 1]
    return is_firm & (across < NEXT_DIGIT * heights) & (down < -0.5 * heights[piece])


def _served(piece: int, labels: NDArray[Any], boxes: NDArray[Any], is_firm: Mask) -> list[int]:
    """The digit, if any, that a small piece is a part of, such as a 5's bar, or that it follows as a point."""
    height = int((boxes[:, 3] - boxes[:, 1])[is_firm].max(initial=0))
    left, top, right, bottom = boxes[piece]
    reach = max(height // 3, TOUCHING)
    around = labels[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
    distances = cv2.distanceTransform((around != piece).view(np.uint8), cv2.DIST_L2, 3)
    could_be = is_firm
    if right - left < height / 3:  # a point or a comma is at the foot of its number, never above it
        could_be = is_firm & (boxes[:, 1] + boxes[:, 3] < top + bottom)
    near = could_be[around] | (is_firm[around] & (distances <= TOUCHING))
    return [around[near][distances[near].argmin()]] if near.any() else []


def _follow(is_own: Mask, is_large: Mask, is_taken: Mask, boxes: NDArray[Any], width: int) -> str | None:
    """Add to `is_own` the digits that go on beyond the region, unless they are in another field; then say so."""
    heights = boxes[:, 3] - boxes[:, 1]
    while len(ours := boxes[is_own & is_large]):
        (first, high), (last, low) = ours[:, :2].min(axis=0), ours[:, 2:].max(axis=0)
        height = np.mean(ours[:, 3] - ours[:, 1])
        gaps = np.maximum(boxes[:, 0] - last, first - boxes[:, 2]) / height
        is_level = np.minimum(boxes[:, 3], low) - np.maximum(boxes[:, 1], high) > 0.6 * heights
        beside = ~is_own & is_large & is_level & (heights > 0.5 * height) & (gaps > -0.2)
        if not (follows := beside & ~is_taken & (gaps < NEXT_DIGIT)).any():
            return RUNS_ON if first <= 0 or last >= width or (beside & (gaps < 0.4)).any() else None
        is_own |= follows
    return None
