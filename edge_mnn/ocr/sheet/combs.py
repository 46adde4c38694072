"""A comb: a row of printed boxes, each for one digit."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mnn.ocr.sheet.pixels import Mask, Pixels, closed, components, grown, opened
from edge_mnn.ocr.sheet.separation import Print

DIGIT, CROSS, BLANK = "0", "x", " "
SLANTS = np.radians(np.arange(22, 76, 4))  # of a cross's strokes, from the level


def boxes_of(printed: Print, region: tuple[int, int, int, int]) -> list[tuple[int, int]]:
    """The left and right edge of each box in a region; none if it is no comb."""
    left, top, right, bottom = region
    if not printed.down[top:bottom, left + printed.slack : right - printed.slack].any():
        return []
    labels, boxes, _ = components(grown(printed.down, 3, 1))
    on_a_line = np.bincount(labels[opened(grown(printed.ink, 1, 3), 25, 1)], minlength=len(boxes)) > 0
    inside = np.minimum(boxes[:, 3], bottom) - np.maximum(boxes[:, 1], top)
    middles = (boxes[:, 0] + boxes[:, 2]) // 2
    reach = printed.height / 4
    is_divider = on_a_line & (inside > reach) & (middles > left - reach) & (middles < right + reach)
    solid = boxes[:, 2] - boxes[:, 0] > reach  # a black bar bounds a box with its edge
    edges = np.sort(np.r_[middles[1:][(is_divider & ~solid)[1:]], [edge for edge in (left, right) if solid[1:].any()]])
    widths = np.diff(edges)
    if len(widths) < 2 or widths.max() > 1.6 * printed.height:
        return []
    found = [
        (int(edge), int(edge + width)) for edge, width in zip(edges, widths, strict=False) if width > 0.7 * widths.max()
    ]
    return found if len(found) > 1 and sum(b - a for a, b in found) > 0.55 * (right - left) else []


class Contents(NamedTuple):
    kinds: str  # DIGIT, CROSS or BLANK for each box
    no_digit: Mask  # the crosses, and scraps of the boxes' sides
    crosses: list[Pixels]  # the darkness of each, cropped close


def contents_of(boxes: list[tuple[int, int]], own: Mask, writing: Pixels, height: int) -> Contents:
    labels, pieces, _ = components(own)
    middles, (widths, heights) = (pieces[:, 0] + pieces[:, 2]) / 2, (pieces[:, 2:] - pieces[:, :2]).T
    aside = np.abs(middles[:, None] - np.ravel(boxes)).min(axis=1) / np.ptp(boxes[0])
    is_scrap = (aside < 0.2) & (widths < 3 + heights / 8) & (heights > 2 * widths)
    kinds, crosses = "", []
    no_digit = is_scrap & ((middles < boxes[0][0]) | (middles >= boxes[-1][1]))
    for left, right in boxes:
        within = (middles >= left) & (middles < right) & (heights > 0)
        if np.any(within & ~is_scrap & (heights > 0.25 * height)):  # else a scrap may be the box's 1
            no_digit |= within & is_scrap
            within &= ~is_scrap
        if not within.any() or heights[within].max() < 0.14 * height:
            kinds += BLANK
            continue
        within &= heights > heights[within].max() / 4
        (x, y), (end_x, end_y) = pieces[within, :2].min(axis=0), pieces[within, 2:].max(axis=0)
        ink, dark = np.take(within, labels[y:end_y, x:end_x]), writing[y:end_y, x:end_x]
        kinds += CROSS if is_cross(ink & (dark >= 0.45 * dark[ink].max())) else DIGIT
        if kinds.endswith(CROSS):
            no_digit |= within
            crosses.append(dark * grown(ink, 3))
    return Contents(kinds, np.take(no_digit, labels), crosses)


def gap_in(kinds: str) -> str | None:
    return "a box between its digits is empty" if set(kinds.strip(BLANK + CROSS)) - {DIGIT} else None


def is_cross(ink: Mask) -> bool:
    """Whether ink is two straight, slanting strokes through each other, as clerks put in the boxes they do not need."""
    points = np.argwhere(ink)[:, ::-1]
    size = np.ptp(points, axis=0).max() + 1
    near = 0.08 * size + len(points) / (5 * size)  # the second part is about half a stroke's width
    if not _has_four_notches(ink, 0.08 * size, 3.5 * near):
        return False
    on_rising, on_falling = (_near_a_line(points - points.mean(axis=0), sign * SLANTS, near) for sign in (1, -1))
    return bool(np.mean(on_rising | on_falling) >= 0.95)


def _has_four_notches(ink: Mask, depth: float, spread: float) -> bool:
    """Whether its outline is notched from above, from below and from either side, all towards one spot."""
    contours = cv2.findContours(closed(np.pad(ink, 2), 3, 3).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    outline = max(contours, key=len)
    hull = np.sort(cv2.convexHull(outline, returnPoints=False), axis=0)
    defects = cv2.convexityDefects(outline, hull) if len(hull) > 3 else None
    if defects is None or any(cv2.contourArea(other) > 4 for other in contours if other is not outline):
        return False
    notches: Any = defects.reshape(-1, 4)
    starts, ends, deepest = outline.reshape(-1, 2)[notches[notches[:, 3] > 256 * depth, :3].T]
    sides = np.rint(np.arctan2(*((starts + ends) / 2 - deepest).T) / (np.pi / 2)) % 4
    return len(sides) == len(set(sides)) == 4 and bool(np.ptp(deepest, axis=0).max() < spread)


def closed_up(ink: Mask, widest_gap: int) -> NDArray[Any]:
    """The columns to keep, so that digits in wide boxes stand together as one number."""
    inked = np.atleast_1d(ink.any(axis=0))
    between = np.maximum.accumulate(inked) & np.maximum.accumulate(inked[::-1])[::-1]
    return np.flatnonzero(grown(inked[None], widest_gap, 1)[0] | ~between)


def _near_a_line(points: NDArray[Any], slants: NDArray[Any], near: float) -> Mask:
    """Those of the points (n, 2) that are near the line, at one of the slants, which passes most of them."""
    off = np.abs((points @ (np.sin(slants), np.cos(slants)))[:, :, None] - np.linspace(-2, 2, 9) * near)
    off = off.reshape(len(points), -1)
    return off[:, np.maximum(1 - (off / near) ** 2, 0).sum(axis=0).argmax()] < near
