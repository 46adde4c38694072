"""A page's fields, found by the form's template or by the ruling, and cut out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edge_mnn.forms.form import Table
from edge_mnn.imaging.pages import Page
from edge_mnn.ocr.sheet.cutouts import MISFIT, Layout, cut_out
from edge_mnn.ocr.sheet.grids import Nodes, cell_corners, find_grid
from edge_mnn.ocr.sheet.guesses import SIDE, Overview
from edge_mnn.ocr.sheet.pixels import Points, darkness, side_lengths, size_of, whole_page
from edge_mnn.ocr.sheet.registration import MATCHES, Fit, register, turn_of
from edge_mnn.ocr.sheet.tables import block_within, cells_of, cropped, nearest_block
from edge_mnn.ocr.sheet.template import TemplatePage, template_of
from edge_mnn.ocr.targets import Placing, Target
from edge_mnn.ocr.views import FEED_ERROR

__all__ = ["by_ruling", "by_template", "template_of"]

GRID_SIDE = 1400  # the pixels along a page at which a grid is sought
CELL_HEIGHT = 44  # the pixels at which its cells are cut out


def by_template(page: Page, templates: list[TemplatePage], after_a_scan: bool) -> list[Placing]:
    """The ways in which a page may lie, the likeliest first; none if it clearly is no page of the template.

    After a scanned page that matched, another scanned page needs no search for a sheet that is far off or askew.
    """
    overview = Overview.of(whole_page(page, SIDE))
    fits = register(overview, templates, quick=after_a_scan and overview.is_scan)
    doubt = None
    if fits and fits[0].score < MATCHES:
        doubt = "the page only nearly matches the template"
    elif len(numbers := sorted({fit.template.number for fit in fits})) > 1:
        doubt = f"pages {' and '.join(map(str, numbers))} of the template look the same"
        fits = [fit for fit in fits if fit.template.number == numbers[0]]
    return [
        Placing(partial(_aligned, page, fit), fit.template.number, turn_of(fit), doubt, overview.is_scan)
        for fit in fits
    ]


def by_ruling(page: Page, table: Table) -> list[Placing]:
    """The ways in which a table may lie on a page that has no template; none if its grid is not found."""
    dark = darkness(whole_page(page, min(GRID_SIDE, 2 * max(page.size))), 21)
    size, shift = size_of(dark), FEED_ERROR * min(dark.shape)
    region = np.reshape(table.region, (2, 2)) * size
    part, origin = cropped(dark, region, np.full(2, shift * (6 if table.rows else 1)))
    if (nodes := find_grid(part)) is None:
        return []
    nodes = nodes + origin
    if not table.rows or not table.columns:
        if (whole := block_within(nodes, region)) is None:
            return []
        turned = {turn: np.rot90(whole, -turn // 90) for turn in (0, 180, 90, 270)}
        return [Placing(partial(_ruled, page, table, each / size), turn=turn) for turn, each in turned.items()]
    if len(nodes) <= table.rows or nodes.shape[1] <= table.columns:
        return []
    block, distances = nearest_block(nodes, table, size)
    is_sure = len(distances) == 1 or distances[0] < shift < distances[1] - shift
    doubt = None if is_sure else "its rows and columns could be others of the grid: give the form a template"
    turns = (0, 180) if len(distances) == 1 else (0,)
    return [Placing(partial(_ruled, page, table, np.rot90(block, turn // 90) / size), 1, turn, doubt) for turn in turns]


def _aligned(page: Page, fit: Fit) -> Iterator[Target]:
    if layout := fit.template.layout:
        for area, target in zip(layout.areas, cut_out(page, layout, fit.on_page), strict=True):
            is_held = fit.share_near(area.corners.mean(axis=0) / size_of(layout.printed)) > 0.3
            yield target if is_held or target.doubt else replace(target, doubt=MISFIT)


def _ruled(page: Page, table: Table, nodes: Nodes) -> Iterator[Target]:
    """`nodes` are in fractions of the page. The ruling that they stand for serves as the template."""
    usual = np.median(side_lengths(cell_corners(nodes * page.size)).min(axis=-1))
    size: Points = np.rint(np.multiply(page.size, min(CELL_HEIGHT / usual, 2, 4000 / max(page.size)))).astype(int)
    nodes, printed = nodes * size, np.zeros(size[::-1], np.uint8)
    lines = [np.rint(16 * (line - 0.5)).astype(np.int32) for line in (*nodes, *nodes.swapaxes(0, 1))]
    cv2.polylines(printed, lines, False, (255,), 2, cv2.LINE_AA, shift=4)
    return cut_out(page, Layout(cells_of(table, nodes), printed, is_exact=True), lambda points: points)
