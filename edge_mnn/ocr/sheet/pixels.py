"""Small operations on grey pictures and on points."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mnn.imaging.page import Page
from edge_mnn.records import WHOLE_PAGE, Box

Pixels = NDArray[Any]  # (h, w) of uint8
Mask = NDArray[Any]  # (h, w) of bool
Points = NDArray[Any]  # (..., 2) as x, y, counted from the outer corner of the first pixel
Matrix = NDArray[Any]  # (3, 3), a homography


def whole_page(page: Page, long_side: int) -> Pixels:
    """The whole page with that long side, enlarged if need be."""
    side = max(page.size)
    halved = side >> max(0, (side // long_side).bit_length() - 1)  # a JPEG comes at such a size for nothing
    return resized(page.grey(WHOLE_PAGE, halved if halved < 1.5 * long_side else long_side), long_side)


def resized(pixels: Pixels, long_side: int) -> Pixels:
    scale = long_side / max(pixels.shape)
    size = [max(1, round(side * scale)) for side in pixels.shape[::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR)


def size_of(pixels: Pixels) -> Points:
    return np.array(pixels.shape[1::-1])


def darkness(grey: Pixels, reach: int, black: int = 0) -> Pixels:
    """The share of the paper's light that marks narrower than `reach` take, as 0..255, whatever the lighting.

    Where the ground itself is darker than `black`, as in a printed bar, there is only noise, and the share is 0.
    """
    paper = cv2.blur(closed(grey, reach, reach), (3, 3))
    return cv2.divide(cv2.subtract(paper, grey), cv2.threshold(paper, black, 0, cv2.THRESH_TOZERO)[1], scale=255)


def quantiles(tones: Pixels, *shares: float) -> list[int]:
    """The tones below which those shares of the pixels lie. Counting is many times as fast as numpy's percentile."""
    return np.searchsorted(np.bincount(tones.ravel()).cumsum(), np.multiply(shares, tones.size), "right").tolist()


def grown(pixels: Pixels, width: int, height: int | None = None) -> Pixels:
    return _filtered(pixels, cv2.MORPH_DILATE, width, height or width)


def opened(pixels: Pixels, width: int, height: int) -> Pixels:
    """Only what a rectangle of that size fits into."""
    return _filtered(pixels, cv2.MORPH_OPEN, width, height)


def closed(pixels: Pixels, width: int, height: int) -> Pixels:
    return _filtered(pixels, cv2.MORPH_CLOSE, width, height)


def _filtered(pixels: Pixels, operation: int, width: int, height: int) -> Pixels:
    return cv2.morphologyEx(pixels.view(np.uint8), operation, _rectangle(width, height)).view(pixels.dtype)


@cache
def _rectangle(width: int, height: int) -> Pixels:
    return np.ones((height | 1, width | 1), np.uint8)  # an even side would shift the picture


def components(mask: Mask) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Labels (h, w), and for each its box (n, 4) in pixels and its area (n,). Label 0 is the ground, with neither."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    # Walking the outlines is several times as fast as OpenCV's own statistics, which visit all the bare paper.
    boxes = np.zeros((count, 4), int)
    contours, family = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for contour, parent in zip(contours, family[0, :, 3].tolist() if contours else (), strict=True):
        if parent < 0:
            left, top, width, height = cv2.boundingRect(contour)
            boxes[labels[contour[0, 0, 1], contour[0, 0, 0]]] = left, top, left + width, top + height
    return labels, boxes, np.bincount(labels[mask], minlength=count)


def corners_of(box: Iterable[Any]) -> Points:
    """(4, 2), clockwise from the top left."""
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def box_around(points: Points) -> Box:
    """Of points in fractions of a page, and within it."""
    left, top = np.clip(points.reshape(-1, 2).min(axis=0), 0, 0.999).tolist()
    right, bottom = np.clip(points.reshape(-1, 2).max(axis=0), (left + 0.001, top + 0.001), 1).tolist()
    return left, top, right, bottom


def side_lengths(corners: Points) -> Points:
    """The mean width and height of quadrilaterals (..., 4, 2)."""
    sides = np.linalg.norm(corners - np.roll(corners, -1, axis=-2), axis=-1)
    return (sides[..., :2] + sides[..., 2:]) / 2


def homography(corners: Points, onto: Points) -> Matrix:
    return cv2.getPerspectiveTransform(corners.astype(np.float32), onto.astype(np.float32))


def mapped(points: Points, matrix: Matrix) -> Points:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2).astype(float), matrix).reshape(points.shape)


def translation(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def scaling(x: float, y: float) -> Matrix:
    return np.diag([x, y, 1.0])


def sampled(pixels: Pixels, matrix: Matrix, size: Points, beyond: int | None = None) -> Pixels:
    """A picture of that size, whose points the matrix takes to those of `pixels`. Past their edge it is `beyond`."""
    by_centres = translation(-0.5, -0.5) @ matrix @ translation(0.5, 0.5)
    border = cv2.BORDER_REPLICATE if beyond is None else cv2.BORDER_CONSTANT
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(pixels, by_centres, (int(size[0]), int(size[1])), None, flags, border, (beyond or 0,))


def best_shift(pixels: Pixels, pattern: Pixels, reluctance: float) -> tuple[tuple[float, float], float]:
    """How far from the middle of `pixels` a smaller pattern fits best, and its correlation there.

    A shift to the edge must gain `reluctance`, so that a pattern does not slide along a line, or jump to the next.
    """
    scores = cv2.matchTemplate(pixels, pattern, cv2.TM_CCOEFF_NORMED)
    reach = len(scores) // 2
    y, x = divmod(int((scores - _bowl(reach, reluctance)).argmax()), len(scores))
    return (x - reach + _summit(scores[y], x), y - reach + _summit(scores[:, x], y)), scores.item(y, x)


@cache
def _bowl(reach: int, depth: float) -> NDArray[Any]:
    cost = depth * (np.arange(-reach, reach + 1, dtype=np.float32) / reach) ** 2
    return cost + cost[:, None]


def _summit(values: NDArray[Any], at: int) -> float:
    """Where between the samples a peak lies, by a parabola."""
    if not 0 < at < len(values) - 1:
        return 0.0
    before, peak, after = values[at - 1 : at + 2].tolist()
    return min(max((after - before) / max(2 * (2 * peak - before - after), 1e-3), -0.5), 0.5)
