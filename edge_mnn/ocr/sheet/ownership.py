"""Which of the writing around a field is its own."""

import numpy as np

from edge_mnn.ocr.sheet.pixels import Mask, components

NEXT_DIGIT = 0.6  # the widest gap within a number, in heights of its digits
STRADDLES = "there is writing on its edge, which may belong to another field"
RUNS_ON = "the number may run on beyond its place"


def own_ink(ink: Mask, region: tuple[int, int, int, int], others: Mask) -> tuple[Mask, str | None]:
    """The strokes that lie mostly in the region, whole, and any doubt about them. `others` covers the other fields."""
    left, top, right, bottom = region
    labels, boxes, areas = components(ink)
    inside = np.bincount(labels[top:bottom, left:right][ink[top:bottom, left:right]], minlength=len(areas))
    elsewhere = np.bincount(labels[others & ink], minlength=len(areas))
    share = inside / np.maximum(areas, 1)
    heights = boxes[:, 3] - boxes[:, 1]
    is_large = heights > 0.3 * min(bottom - top, 70)
    # A stroke that fills much of two rows is two digits that touch, and is parted at the line.
    rows_inside = np.minimum(boxes[:, 3], bottom) - np.maximum(boxes[:, 1], top)
    rows_outside = np.maximum(top - boxes[:, 1], boxes[:, 3] - bottom)
    is_joined = (np.minimum(rows_inside, rows_outside) > 0.5 * (bottom - top)) & (
        np.minimum(inside, elsewhere) > 0.1 * areas
    )
    is_own = (share > 0.5) | ((share > 0.25) & (elsewhere == 0) & is_large) | is_joined
    is_own[0] = is_large[0] = is_joined[0] = False
    is_torn = is_large & ~is_joined & (share > 0.3) & (elsewhere > 0.3 * areas)

    # A digit on the line goes with the number that it continues, and a small piece, such as a 5's bar, with its digit.
    firm = np.flatnonzero(is_large & ~is_joined & ~is_torn)
    loose = np.flatnonzero(is_torn | ~is_large)[1:]
    for piece in loose if len(firm) and len(loose) < 200 else ():
        across, down = np.maximum(boxes[firm, :2] - boxes[piece, 2:], boxes[piece, :2] - boxes[firm, 2:]).T
        gaps = np.maximum(across, down) / heights[firm]
        if is_torn[piece]:
            owners = set(is_own[firm[(gaps < NEXT_DIGIT) & (down < -0.5 * heights[piece])]])
            if len(owners) == 1:
                is_own[piece], is_torn[piece] = owners.pop(), False
        elif gaps.min() < 0.25:
            is_own[piece] = is_own[firm[gaps.argmin()]]
    doubt = STRADDLES if is_torn.any() else None

    # A number that was begun in its field is followed out of it, unless it runs into another.
    while (is_own & is_large).any():
        ours = boxes[is_own & is_large]
        (first, high), (last, low) = ours[:, :2].min(axis=0), ours[:, 2:].max(axis=0)
        height = np.median(ours[:, 3] - ours[:, 1])
        gaps = np.maximum(boxes[:, 0] - last, first - boxes[:, 2]) / height
        level = np.minimum(boxes[:, 3], low) - np.maximum(boxes[:, 1], high) > 0.6 * heights
        beside = ~is_own & is_large & level & (heights > 0.5 * height) & (gaps > -0.2)
        is_taken = elsewhere > 0.5 * areas
        if (beside & is_taken & (gaps < 0.4)).any():
            doubt = doubt or RUNS_ON
        if not (follows := beside & ~is_taken & (gaps < NEXT_DIGIT)).any():
            if first <= 0 or last >= ink.shape[1]:
                doubt = doubt or RUNS_ON
            break
        is_own |= follows

    own = np.take(is_own, labels)
    if is_joined.any():
        own &= ~(is_joined[labels] & others)
    if not own.any() and np.any(
        is_large
        & (inside > 0.15 * areas)
        & (rows_outside > 0.2 * (bottom - top))
        & (rows_inside > 0.45 * (bottom - top))
    ):
        doubt = STRADDLES
    return own, doubt
