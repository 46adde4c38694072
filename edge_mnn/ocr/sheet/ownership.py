"""Which of the writing around a field is its own."""

import numpy as np

from edge_mnn.ocr.sheet.pixels import Mask, components

STRADDLES = "there is writing on its edge, which may belong to another field"
RUNS_ON = "the number may run on beyond its place"


def own_ink(ink: Mask, region: tuple[int, int, int, int], others: Mask) -> tuple[Mask, str | None]:
    """The strokes that lie mostly in the region, whole, and any doubt about them. `others` covers the other fields."""
    left, top, right, bottom = region
    labels, boxes, areas = components(ink)
    inside = np.bincount(labels[top:bottom, left:right].ravel(), minlength=len(areas))
    elsewhere = np.bincount(labels[others], minlength=len(areas))
    share = inside / np.maximum(areas, 1)
    heights = boxes[:, 3] - boxes[:, 1]
    is_large = heights > 0.3 * min(bottom - top, 70)
    # A stroke that is taller than a row is two digits that touch, and is parted at the line.
    rows_inside = np.minimum(boxes[:, 3], bottom) - np.maximum(boxes[:, 1], top)
    is_joined = (heights > 1.25 * (bottom - top)) & (elsewhere > 0.25 * areas) & (rows_inside > 0.5 * (bottom - top))
    is_own = (share > 0.5) | ((share > 0.25) & (elsewhere == 0) & is_large) | is_joined
    is_own[0] = is_large[0] = is_joined[0] = False
    is_torn = is_large & ~is_joined & (share > 0.35) & (elsewhere > 0.35 * areas)
    doubt = STRADDLES if is_torn.any() else None

    # A small piece, such as the bar of a 5, goes with the digit that it is nearest to.
    large = np.flatnonzero(is_large & ~is_joined)
    for piece in np.flatnonzero(~is_large)[1:] if len(large) and len(areas) < 200 else ():
        gaps = np.maximum(boxes[large, :2] - boxes[piece, 2:], boxes[piece, :2] - boxes[large, 2:]).max(axis=1)
        nearest = large[gaps.argmin()]
        if gaps.min() < 0.25 * heights[nearest]:
            is_own[piece] = is_own[nearest]

    # A number that was begun in its field is followed out of it, unless it runs into another.
    while (is_own & is_large).any():
        ours = boxes[is_own & is_large]
        (first, high), (last, low) = ours[:, :2].min(axis=0), ours[:, 2:].max(axis=0)
        height = np.median(ours[:, 3] - ours[:, 1])
        gaps = np.maximum(boxes[:, 0] - last, first - boxes[:, 2]) / height
        level = np.minimum(boxes[:, 3], low) - np.maximum(boxes[:, 1], high) > 0.6 * heights
        beside = ~is_own & is_large & level & (heights > 0.5 * height) & (gaps > -0.2)
        is_taken = elsewhere > 0.5 * areas
        if (beside & is_taken & (gaps < 0.25)).any():
            doubt = doubt or RUNS_ON
        if not (follows := beside & ~is_taken & (gaps < 0.6)).any():
            if first <= 0 or last >= ink.shape[1]:
                doubt = doubt or RUNS_ON
            break
        is_own |= follows

    own = is_own[labels]
    if is_joined.any():
        own &= ~(is_joined[labels] & others)
    return own, doubt
