"""A form's template or sample, made ready once: what to align pages by, where the fields are, and what is print."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from edge_mnn.forms.form import Form
from edge_mnn.imaging.pages import Page, open_pages
from edge_mnn.ocr.sheet.cutouts import Area, Layout
from edge_mnn.ocr.sheet.guesses import SIDE, Overview
from edge_mnn.ocr.sheet.pixels import (
    Mask,
    Pixels,
    Points,
    closed,
    components,
    corners_of,
    darkness,
    grown,
    opened,
    resized,
    side_lengths,
    size_of,
    whole_page,
)
from edge_mnn.ocr.sheet.tables import cells_of, nodes_on_template
from edge_mnn.records import FormError, PictureError

MAX_PAGES = 100
PATCH = 32  # pixels of print around an anchor
ANCHORS = 80  # about so many are spread over a page
FINE_SIDES = 1500, 2800  # the least and the most pixels along a page, when fields are cut out
FIELD_HEIGHT = 36  # pixels that the lowest field should get


@dataclass(frozen=True)
class TemplatePage:
    number: int
    overview: Overview  # of its print alone
    layout: Layout | None = None  # None for a page without fields
    is_filled: bool = False  # a sample, whose writing no other sheet has

    @cached_property
    def _near_fields(self) -> Pixels:
        """1 in and around the fields, at half the size of `overview`."""
        mask = np.zeros([-(-side // 2) for side in self.overview.dark.shape], np.uint8)
        if self.layout:
            scale = max(mask.shape) / max(self.layout.printed.shape)
            for area in self.layout.areas:
                cv2.fillConvexPoly(mask, (area.corners * scale).astype(np.int32), (1,))
        return grown(mask, 9)

    @cached_property
    def is_in_a_field(self) -> Mask:
        """For each anchor, whether writing is to be expected around it."""
        return self._near_fields[self.anchors[:, 1] // 2, self.anchors[:, 0] // 2] > 0

    @cached_property
    def anchors(self) -> Points:
        """Corners of the print (n, 2), spread over the page, in whole pixels of `overview`."""
        small = cv2.pyrDown(self.overview.smooth)
        # A watermark may lie elsewhere on the next print run, or not show at all.
        small *= grown(small > 0.45 * small.max(), 5)
        spread = 0.8 * np.sqrt(np.count_nonzero(grown(small > 20, 9)) / ANCHORS)
        near_fields = self._near_fields
        close = min(spread, 0.8 * np.sqrt(np.count_nonzero(near_fields) / 30))  # there they matter most
        found = [
            cv2.goodFeaturesToTrack(small, 2 * ANCHORS, quality, max(apart, 7), mask=mask, blockSize=5)
            for mask, apart, quality in ((near_fields, close, 0.1), (1 - near_fields, spread, 0.02))
        ]
        return 2 * np.concatenate(
            [np.empty((0, 2)), *(each.reshape(-1, 2) for each in found if each is not None)]
        ).astype(int)

    @cached_property
    def patches(self) -> list[Pixels]:
        return _around(self.anchors, self.overview.smooth)

    @cached_property
    def pitches(self) -> list[Points]:
        """The steps from one cell of its tables to the next, in pixels of `overview`."""
        if not self.layout or not (cells := [area.corners for area in self.layout.areas if area.is_cell]):
            return []
        width, height = np.median(side_lengths(np.array(cells)), axis=0) * SIDE / max(self.layout.printed.shape)
        return list(np.array([(0, height), (0, -height), (width, 0), (-width, 0)]))

    @cached_property
    def is_distinct(self) -> Mask:
        """For each anchor, whether it is more than ruling, which looks the same one row further on."""
        ink = self.overview.dark > 60
        ruling = grown(opened(grown(ink, 1, 3), 41, 1) | opened(grown(ink, 3, 1), 1, 41), 3)
        return np.array([patch.sum() > PATCH for patch in _around(self.anchors, ink & ~ruling)], bool)


def template_of(form: Form) -> list[TemplatePage]:
    """Raises FormError. A file that has changed is loaded again."""
    path, kind = form.reference or Path(), "template" if form.template else "sample"
    try:
        status = path.stat()
        return _load(form, path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
    except (OSError, PictureError) as error:
        cause = f"{error.strerror}: put it there, or correct its name" if isinstance(error, OSError) else error
        raise FormError(f"the {kind} {path} cannot be read: {cause}") from error


@lru_cache(maxsize=2)
def _load(form: Form, path: Path, version: object) -> list[TemplatePage]:
    pages = []
    for page in islice(open_pages(path, rotate=form.rotate), MAX_PAGES + 1):
        if page.pages_in_file > MAX_PAGES:
            raise FormError(f"{path} has more than {MAX_PAGES} pages: keep only those of one sheet")
        pages.append(_prepared(page, form))
        if pages[-1].layout and (min(pages[-1].overview.dark.shape) < PATCH or len(pages[-1].anchors) < 4):
            raise FormError(f"page {page.number} of {path} has too little print to align by: take it out of the form")
    for field in (*form.fields, *form.tables):
        if field.page > len(pages):
            raise FormError(f"{field.name} is on page {field.page}, but {path} has only {len(pages)}: correct `page`")
    return pages


def _prepared(page: Page, form: Form) -> TemplatePage:
    fields = [field for field in form.all_fields if field.page == page.number]
    tables = [table for table in form.tables if table.page == page.number]
    if not fields and not tables:
        return TemplatePage(page.number, Overview.of(whole_page(page, SIDE)), None, bool(form.sample))
    lowest = min(field.region[3] - field.region[1] for field in (*fields, *tables)) * page.size[1] / max(page.size)
    grey = whole_page(page, int(min(np.clip(FIELD_HEIGHT / lowest, *FINE_SIDES), 2 * max(page.size))))
    dark = darkness(grey, 25)
    solid = 255 * (grey < np.median(grey[::9, ::9]) // 3).view(np.uint8)  # bars are too wide to have a darkness
    areas = [Area(field, corners_of(field.region) * size_of(grey)) for field in form.fields if field in fields]
    for table in tables:
        areas += cells_of(table, nodes_on_template(dark, table, form))
    changing = [area for area in areas if form.sample or area.field.display]
    if changing:
        writing = _writing(dark | solid, changing)
        grey, dark, solid = np.where(writing, closed(grey, 25, 25), grey), dark * ~writing, solid * ~writing
    return TemplatePage(page.number, Overview.of(resized(grey, SIDE)), Layout(areas, dark | solid), bool(form.sample))


def _writing(dark: Pixels, areas: list[Area]) -> Mask:
    """What on a filled sheet may be writing in these areas: all that reaches into them but their ruling."""
    ink = dark > 50
    height = int(np.median([side_lengths(area.corners)[1] for area in areas]))
    across = opened(grown(ink, 3), min(int(1.2 * height), 91), 1)
    down = opened(grown(ink, 3), 1, min(int(0.8 * height), 61))
    # A line between boxes meets a line at both ends, which a 1 rarely does.
    labels, boxes, _ = components(down)
    rows, _ = np.nonzero(meets := down & across)
    high = (rows < boxes[labels[meets], 1] + height / 4, rows > boxes[labels[meets], 3] - height / 4)
    is_held = np.logical_and(*(np.bincount(labels[meets][end], minlength=len(boxes)) > 0 for end in high))
    ruling = across | (is_held | (boxes[:, 3] - boxes[:, 1] > 1.5 * height))[labels] & down
    within = np.zeros_like(dark)
    for area in areas:
        cv2.fillConvexPoly(within, area.corners.astype(np.int32), (1,))
    labels = components(ink & ~ruling)[0]
    reaches_in = np.bincount(labels[within > 0], minlength=labels.max() + 1) > 0
    reaches_in[0] = False
    return (grown(reaches_in[labels], 5) | (within > 0)) & ~ruling


def _around(points: Points, pixels: Pixels) -> list[Pixels]:
    padded = np.pad(pixels, PATCH // 2)
    return [padded[y : y + PATCH, x : x + PATCH] for x, y in points.tolist()]
