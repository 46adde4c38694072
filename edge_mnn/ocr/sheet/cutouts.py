"""From a field's place on a page to a picture of its own writing, upright and on clean paper."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.forms.form import Field
from edge_mnn.imaging.pages import Page, page_of
from edge_mnn.imaging.tones import to_grey
from edge_mnn.ocr.sheet import combs
from edge_mnn.ocr.sheet.ownership import own_ink
from edge_mnn.ocr.sheet.pixels import (
    Mask,
    Matrix,
    Pixels,
    Points,
    best_shift,
    box_around,
    components,
    corners_of,
    darkness,
    grown,
    homography,
    mapped,
    quantiles,
    sampled,
    scaling,
    side_lengths,
    size_of,
    translation,
)
from edge_mnn.ocr.sheet.separation import SLACK, Print, Separation
from edge_mnn.ocr.targets import Target
from edge_mnn.records import WHOLE_PAGE, Box

TALLEST = 90  # pixels: a field that is higher is roomy, and its writing no larger for that
MISFIT = "the print around it does not fit the template"
ON_A_LINE = "a stroke lies along a printed line"
BEYOND = "it is not all within the picture"


@dataclass(frozen=True)
class Area:
    field: Field
    corners: Points  # (4, 2), clockwise from its top left
    is_cell: bool = False


@dataclass(frozen=True)
class Layout:
    """A page as it should be: its fields, and the darkness of its print, in the same pixels."""

    areas: Sequence[Area]
    printed: Pixels
    is_exact: bool = False  # whether it was taken from the very page that is read, so that it needs no fitting


def cut_out(page: Page, layout: Layout, on_page: Callable[[Points], Points]) -> Iterator[Target]:
    """Each area's writing. `on_page` takes points (n, 2) from fractions of the layout to fractions of the page."""
    corners = np.array([area.corners for area in layout.areas])
    windows = [_Window.around(area) for area in layout.areas]
    outlines = np.array([mapped(corners_of((0, 0, *window.size)), window.to_layout) for window in windows])
    places = on_page(outlines.reshape(-1, 2) / size_of(layout.printed)).reshape(-1, 4, 2)
    fineness = np.median(side_lengths(outlines) / side_lengths(places * page.size))
    part = _Part(page, places, fineness)
    low, high = corners.min(axis=1), corners.max(axis=1)
    for index, (area, window) in enumerate(zip(layout.areas, windows, strict=True)):
        near = np.all((high > outlines[index].min(axis=0)) & (low < outlines[index].max(axis=0)), axis=1)
        near[index] = False
        to_page = homography(corners_of((0, 0, *window.size)), places[index])
        yield _cut(area, window, layout, corners[near], part, to_page)


@dataclass(frozen=True)
class _Window:
    """A field with its surroundings, as an upright rectangle of about the layout's pixels."""

    size: Points
    region: tuple[int, int, int, int]
    to_layout: Matrix

    @classmethod
    def around(cls, area: Area) -> Self:
        width, height = np.maximum(np.rint(side_lengths(area.corners)), 4).astype(int).tolist()
        across, down = (max(12, int(share * min(height, TALLEST))) for share in (0.75, 0.55))
        region = across, down, across + width, down + height
        return cls(
            np.array([width + 2 * across, height + 2 * down]), region, homography(corners_of(region), area.corners)
        )

    @property
    def height(self) -> int:
        return self.region[3] - self.region[1]

    @property
    def inner(self) -> tuple[slice, slice]:
        return np.s_[self.region[1] : self.region[3], self.region[0] : self.region[2]]

    def mask_of(self, quadrilaterals: Points) -> Mask:
        """Where other fields (n, 4, 2) of the layout are, outside this one."""
        mask = np.zeros(self.size[::-1], np.uint8)
        for corners in quadrilaterals:
            cv2.fillConvexPoly(mask, np.rint(mapped(corners, np.linalg.inv(self.to_layout))).astype(np.int32), (1,))
        mask[self.inner] = 0
        return mask.view(bool)


class _Part:
    """The part of a page around some places (..., 2), which are fractions of it, no finer than it is needed."""

    def __init__(
        self, page: Page, places: Points, fineness: float, convert: Callable[[Image.Image], Pixels] = to_grey
    ) -> None:
        self.page, self.fineness = page, fineness
        edges = np.rint(np.multiply(box_around(np.array([places - 0.015, places + 0.015])), page.size * 2))
        low, high = edges[:2] / page.size, np.maximum(edges[2:], edges[:2] + 1) / page.size
        long_side = max((high - low) * page.size) * (1 if fineness > 0.6 else 1.15 * fineness)
        self.pixels = page.pixels((*low, *high), int(long_side) + 1, convert)
        self.from_page = scaling(*size_of(self.pixels) / (high - low)) @ translation(*-low)

    def sampled(self, to_page: Matrix, size: Points) -> Pixels:
        return sampled(self.pixels, self.from_page @ to_page, size)


def _cut(area: Area, window: _Window, layout: Layout, others: Points, part: _Part, to_page: Matrix) -> Target:
    height = min(window.height, TALLEST)
    slack = max(SLACK, height // 8 if area.is_cell else height // 6)
    printed = Print(sampled(layout.printed, window.to_layout, window.size, 0), window.height, slack)
    reach = 0 if layout.is_exact else 2 * max(2, height // (10 if area.is_cell else 6))
    grey = part.sampled(to_page @ translation(-reach, -reach), window.size + 2 * reach)
    dark = darkness(grey, max(15, height // 2))
    x, y = _local_shift(dark, printed.dark) + reach if reach else (0, 0)
    grey, dark = (pixels[y : y + window.size[1], x : x + window.size[0]] for pixels in (grey, dark))
    to_page = to_page @ translation(x - reach, y - reach)

    outline = mapped(corners_of(window.region), to_page)
    overhang = np.maximum(-outline, outline - 1).max(axis=0) / np.ptp(outline, axis=0)
    doubt = BEYOND if overhang.max() > 0.15 else None
    target = Target(area.field, box_around(outline), doubt=doubt)
    inner, inner_to_page = grey[window.inner], to_page @ translation(*window.region[:2])
    if area.field.display:  # its segments may differ from their ground in colour alone
        in_colour = _Part(part.page, outline, part.fineness, np.asarray)
        return _showing(target, in_colour.sampled(inner_to_page, size_of(inner)), inner_to_page)
    if _is_light_on_dark(inner, printed.ink[window.inner]):
        return _showing(target, inner, inner_to_page)

    dark = cv2.subtract(dark, np.full_like(dark, _grain(dark)))
    if not layout.is_exact and printed.shows_in(dark) < 0.6:
        doubt = doubt or MISFIT
    marks = Separation(dark, printed)
    on_a_line = ON_A_LINE if marks.unclear()[window.inner].sum() > 0.6 * height else None
    if not marks.sure[window.inner].any():
        return replace(target, doubt=doubt or on_a_line)
    writing, ink = marks.writing()
    own, shared = own_ink(ink, window.region, window.mask_of(others))
    kept = np.zeros_like(own)
    kept[window.inner] = True  # with all that is too faint to be sure of, for the engine to judge
    writing *= (kept & ~grown(ink & ~own, 5)) | grown(own, 3)
    if boxes := [] if area.is_cell else combs.boxes_of(printed, window.region):
        kinds, no_digit, crosses = combs.contents_of(boxes, own, writing, height)
        own, writing = own & ~no_digit, writing * ~grown(no_digit, 5)
        target = replace(target, filled_boxes=kinds.count(combs.DIGIT), crosses=tuple(map(_alone, crosses)))
        shared = shared or combs.gap_in(kinds)
        on_a_line = on_a_line if combs.BLANK in kinds else None  # with every box taken, it is no lost digit
    has_stubs = bool((own & ~marks.sure).any()) and not _has_dot(own, marks.fringe)
    return _trimmed(
        replace(target, doubt=doubt or shared or on_a_line, has_stubs=has_stubs), own, writing, height, to_page
    )


def _local_shift(dark: Pixels, printed: Pixels) -> NDArray[Any]:
    """In whole pixels, how far the print lies from where the fit of the whole page puts it."""
    if printed.max() < 60:
        return np.zeros(2, int)
    shift, score = best_shift(cv2.pyrDown(np.minimum(dark, 90)), cv2.pyrDown(np.minimum(printed, 90)), 0.08)
    return np.rint(np.multiply(shift, 2 * (score > 0.3))).astype(int)


def _grain(dark: Pixels) -> int:
    """The darkness that noise and the paper's texture alone come to."""
    return min(int(1.5 * quantiles(dark[::4, ::4], 0.5)[0]), 60)


def _is_light_on_dark(grey: Pixels, printed: Mask) -> bool:
    tones = grey[::2, ::2][~printed[::2, ::2]]
    if len(tones) < 50:
        return False
    darkest, usual, lightest = quantiles(tones, 0.01, 0.5, 0.99)
    return lightest - usual > max(60, 3 * (usual - darkest))


def _has_dot(own: Mask, printed: Mask) -> bool:
    """Whether there is a small, loose piece, most of which is clear of the print."""
    labels, pieces, areas = components(own)
    sizes = (pieces[:, 2:] - pieces[:, :2]).max(axis=1)
    is_clear = np.bincount(labels[own & ~printed], minlength=len(areas)) > areas / 2
    return bool(np.any(is_clear & (sizes < 0.45 * sizes.max())))


def _trimmed(target: Target, own: Mask, writing: Pixels, height: int, to_page: Matrix) -> Target:
    """With the writing and an even margin as its picture; with none if there are only specks."""
    pieces = components(grown(own, 3))[1][1:]
    if not len(pieces) or (pieces[:, 2:] - pieces[:, :2]).max() < 0.17 * height + 2:
        return target
    tallest = int((pieces[:, 3] - pieces[:, 1]).max())
    left, top, width, tall = cv2.boundingRect((own | (cv2.blur(writing, (3, 3)) > 0.2 * writing.max())).view(np.uint8))
    across, down = int(0.5 * max(tallest, height / 2)), int(0.3 * max(tallest, height / 2))
    picture = np.pad(writing[top : top + tall, left : left + width], ((down, down), (across, across)))
    columns = np.arange(picture.shape[1])
    if target.filled_boxes:
        columns = combs.closed_up(picture > 0.25 * picture.max(), max(3, int(0.35 * tallest)))
    return _showing(target, 255 - picture[:, columns], to_page @ translation(left - across, top - down), columns)


def _alone(dark: Pixels) -> Page:
    return page_of(255 - np.pad(dark, len(dark) // 3))


def _showing(target: Target, picture: Pixels, to_page: Matrix, columns: NDArray[Any] | None = None) -> Target:
    """`columns` are those of the window that the picture's columns came from."""

    def on_page(box: Box) -> Box:
        corners = corners_of(box) * size_of(picture)
        if columns is not None:
            corners[:, 0] = np.interp(corners[:, 0], np.arange(len(columns)), columns)
        return box_around(mapped(corners, to_page))

    shown = page_of(np.ascontiguousarray(picture)), replace(target.field, region=WHOLE_PAGE)
    return replace(target, shown=shown, on_page=on_page)
