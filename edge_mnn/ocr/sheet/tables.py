"""Where the cells of a table are, given its region and perhaps its size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.forms.form import Form, Table
from edge_mnn.ocr.sheet.cutouts import Area
from edge_mnn.ocr.sheet.grids import (
    Lines,
    Nodes,
    cell_corners,
    crossings,
    find_grid,
    trace_lines,
)
from edge_mnn.ocr.sheet.pixels import Pixels, Points, corners_of, size_of
from edge_mnn.records import FormError


def cells_of(table: Table, nodes: Nodes) -> list[Area]:
    corners = cell_corners(nodes)
    return [
        Area(table.cell(row + 1, column + 1), corners[row, column], True)
        for row, column in np.ndindex(corners.shape[:2])
    ]


def nodes_on_template(dark: Pixels, table: Table, form: Form) -> Nodes:
    """By the ruling; and evenly, across or down, where there is none."""
    region = np.reshape(table.region, (2, 2)) * size_of(dark)
    counts = np.array([table.columns or 10, table.rows or 10])
    cell = (region[1] - region[0]) / counts
    part, origin = cropped(dark, region, 0.6 * cell)
    place = f"tables.{table.name} in {form.reference}"
    if not table.rows:
        if (grid := find_grid(part)) is None or (grid := block_within(grid, region - origin)) is None:
            raise FormError(f"{place}: no ruled grid is found; correct its `region`, or give `rows` and `columns`")
        return grid + origin
    (left, top), (right, bottom) = np.rint(region - origin).astype(int)
    ruled_rows = trace_lines(part[:, left:right], cell)
    ruled_columns = trace_lines(part[top:bottom].T, cell[::-1])
    rows, columns = _edges(ruled_rows, top, bottom, counts[1]), _edges(ruled_columns, left, right, counts[0])
    if rows is not None and columns is not None and len(ruled_rows) + len(ruled_columns) > 2:
        return crossings(rows - top, columns - left) + origin + (left, top)
    grid = find_grid(part)  # a sample may be a photo, in which the table is askew
    if grid is not None and grid.shape[1::-1] == tuple(counts + 1):
        return grid + origin
    if rows is not None and columns is not None:
        return crossings(rows - top, columns - left) + origin + (left, top)
    kind, lines, ends = (
        ("rows", ruled_rows, (top, bottom)) if rows is None else ("columns", ruled_columns, (left, right))
    )
    found = len(_between(lines, *ends)) + 1
    raise FormError(f"{place}: the ruling shows {found} {kind}, not {getattr(table, kind)}; correct that or `region`")


def cropped(dark: Pixels, region: Points, margin: Points) -> tuple[Pixels, Points]:
    """A region (2, 2) in pixels with a margin, and where that part starts."""
    left, top = origin = np.maximum(region[0] - margin, 0).astype(int)
    right, bottom = np.ceil(region[1] + margin).astype(int)
    return np.ascontiguousarray(dark[top:bottom, left:right]), origin


def block_within(nodes: Nodes, region: Points) -> Nodes | None:
    """The rows and columns of a grid that have a cell's middle in a region (2, 2)."""
    middles = cell_corners(nodes).mean(axis=2)
    rows, columns = np.nonzero(np.all((middles > region[0]) & (middles < region[1]), axis=2))
    return nodes[rows.min() : rows.max() + 2, columns.min() : columns.max() + 2] if len(rows) else None


def nearest_block(nodes: Nodes, table: Table, size: Points) -> tuple[Nodes, NDArray[Any]]:
    """The table's cells among those of a grid that is no smaller, and how far each such block is from its region."""
    rows, columns = table.rows or 0, table.columns or 0
    corners = np.stack(
        [nodes[:-rows, :-columns], nodes[:-rows, columns:], nodes[rows:, columns:], nodes[rows:, :-columns]], 2
    )
    distances = np.linalg.norm(corners - corners_of(table.region) * size, axis=3).mean(axis=2)
    row, column = np.unravel_index(distances.argmin(), distances.shape)
    return nodes[row : row + rows + 1, column : column + columns + 1], np.sort(distances, axis=None)


def _between(lines: Lines, first: int, last: int) -> Lines:
    """The lines that are not just the region's own edges, drawn a little off."""
    places = lines.mean(axis=1)
    slack = 0.45 * (np.diff(places).min() if len(places) > 2 else (last - first) / 2.5)
    return lines[(places > first + slack) & (places < last - slack)]


def _edges(lines: Lines, first: int, last: int, count: int) -> Lines | None:
    """The count + 1 edges of rows that lie from `first` to `last`; None if the ruling contradicts that count."""
    even = np.repeat(np.linspace(first, last, count + 1)[:, None], lines.shape[1], axis=1)
    inner, pitch = _between(lines, first, last), (last - first) / count

    def snapped(edge: NDArray[Any], reach: float) -> NDArray[Any]:
        distances = np.abs(lines.mean(axis=1) - edge.mean())
        return lines[distances.argmin()] if len(lines) and distances.min() < reach else edge

    if len(inner) == count - 1:
        gaps = np.diff([first, *inner.mean(axis=1), last])
        return np.array([snapped(even[0], 0.6 * gaps[0]), *inner, snapped(even[-1], 0.6 * gaps[-1])])
    # No ruling, or a line only after every few rows.
    if 2 * len(inner) < count and all(np.abs(even.mean(axis=1) - line.mean()).min() < pitch / 4 for line in inner):
        return np.array([snapped(edge, pitch / 4) for edge in even])
    return None
