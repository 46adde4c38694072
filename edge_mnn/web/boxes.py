"""Where boxes and their texts go on the picture of a page."""

from edge_mnn.records import Box

GAP, LINE = 0.01, 0.06  # of the page


def upright(box: Box, turn: int) -> Box:
    """Where a box lies once its page is turned clockwise by 0, 90, 180 or 270 degrees."""
    left, top, right, bottom = box
    for _ in range(turn // 90):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return left, top, right, bottom


def free_side(box: Box, width: float, boxes: list[Box]) -> str:
    """Where a text of this width cannot be taken for another box's: `right`, `below`, `left`, or else `inside`."""
    left, top, right, bottom = box
    middle = (top + bottom) / 2
    places = {
        "right": (right + GAP, middle, right + width, middle),
        "below": (right - width, bottom + GAP, right, bottom + LINE),
        "left": (left - width, middle, left - GAP, middle),
    }
    for side, place in places.items():
        if min(place) >= 0 and max(place) <= 1 and not any(_overlap(place, each) for each in boxes if each != box):
            return side
    return "inside"


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
