"""Boxes on a page that came in on its side or upside down."""

from edge_mnn.records import Box


def upright(box: Box, turn: int) -> Box:
    """Where a box lies once its page is turned clockwise by 0, 90, 180 or 270 degrees."""
    left, top, right, bottom = box
    for _ in range(turn // 90):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return left, top, right, bottom
