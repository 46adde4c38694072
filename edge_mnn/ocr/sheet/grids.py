"""Finding a ruled grid, and the corners of its cells."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mnn.ocr.sheet.pixels import (
    Pixels,
    Points,
    closed,
    corners_of,
    grown,
    homography,
    mapped,
    opened,
    sampled,
    side_lengths,
    translation,
)

Nodes = NDArray[Any]  # (rows + 1, columns + 1, 2): where the lines cross
Lines = NDArray[Any]  # (lines, length): how far across each line lies, at each pixel along it

INK = 20  # the darkness from which a faint line counts
SMALLEST_CELL = 9  # pixels
STEP = 12  # pixels along a line, in which it may bend by one
COVERED = 0.55  # the share of its length over which a line must show


def closed_cells(dark: Pixels) -> list[Points]:
    """The outlines of the cells in the largest mesh of lines."""
    ink = closed(dark > max(INK, 3 * np.median(dark[::7, ::7])), 3, 3)
    contours, family = cv2.findContours(ink.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    meshes: dict[int, list[tuple[float, Points]]] = {}
    for contour, parent in zip(contours, family[0, :, 3].tolist() if contours else (), strict=True):
        if parent >= 0 and (area := cv2.contourArea(contour)) > SMALLEST_CELL**2:
            width, height = cv2.minAreaRect(contour)[1]
            hull = cv2.convexHull(contour)
            if min(width, height) >= SMALLEST_CELL and 0.78 * width * height < cv2.contourArea(hull) < 2 * area:
                meshes.setdefault(parent, []).append((area, hull.reshape(-1, 2)))

    def lesser_areas(cells: list[tuple[float, Points]]) -> list[float]:
        return sorted(area for area, _ in cells)[:-1]  # the paper's edge encloses one huge cell, which must not count

    cells = max(meshes.values(), key=lambda cells: sum(lesser_areas(cells)), default=[])
    if not (areas := lesser_areas(cells)):
        return []
    usual = areas[np.searchsorted(np.cumsum(areas), sum(areas) / 2)]
    return [hull for area, hull in cells if usual / 12 < area < 25 * usual]


def four_corners(points: Points) -> Points | None:
    """The quadrilateral around whole-numbered points, clockwise from its top left. A corner may be missing."""
    hull = cv2.convexHull(points)
    starts = cv2.approxPolyDP(hull, 0.006 * cv2.arcLength(hull, True), True).reshape(-1, 2) + 0.5
    edges = np.roll(starts, -1, axis=0) - starts
    lengths, angles = np.hypot(*edges.T), np.arctan2(edges[:, 1], edges[:, 0])
    tilt = np.angle(np.sum(lengths * np.exp(4j * angles))) / 4
    sides = np.rint((angles - tilt) / (np.pi / 2)) % 4  # top, right, bottom, left
    if len(set(sides)) < 4:
        return None
    longest = [np.argmax(lengths * (sides == side)) for side in range(4)]
    lines = np.cross(*(np.c_[ends[longest], np.ones(4)] for ends in (starts, starts + edges)))
    crossings = np.cross(np.roll(lines, 1, axis=0), lines)
    if not np.all(crossings[:, 2]):
        return None
    corners = crossings[:, :2] / crossings[:, 2:]
    return corners if cv2.contourArea(corners.astype(np.float32)) < 1.5 * cv2.contourArea(hull) else None


def find_grid(dark: Pixels) -> Nodes | None:
    """The largest ruled grid in a picture, at any angle or perspective."""
    if not (cells := closed_cells(dark)) or (corners := four_corners(np.concatenate(cells))) is None:
        return None
    size = np.rint(side_lengths(corners))
    flatten = homography(corners, corners_of((0, 0, *size)))
    cell = np.percentile([np.ptp(mapped(hull, flatten), axis=0) for hull in cells], 30, axis=0)
    margin = np.rint(np.minimum(3 * cell, max(dark.shape) / 3))  # for outer cells that are open, or broken
    to_picture = np.linalg.inv(flatten) @ translation(*-margin)
    flat = sampled(dark, to_picture, size + 2 * margin, 0)
    (left, top), (right, bottom) = margin.astype(int), (margin + size).astype(int)
    rows = _extended(trace_lines(flat[:, left:right], cell), left, flat.shape[1])
    columns = _extended(trace_lines(flat[top:bottom].T, cell[::-1]), top, len(flat))
    rows, columns = (
        _joined(rows, columns, flat, top, bottom, cell.min()),
        _joined(columns, rows, flat.T, left, right, cell.min()),
    )
    if min(len(rows), len(columns)) < 2 or len(rows) + len(columns) < 6 or size.max() < max(dark.shape) / 12:
        return None
    return mapped(crossings(rows, columns), to_picture)


def trace_lines(dark: Pixels, cell: Points) -> Lines:
    """The lines that run from left to right, also if they bend. `cell` is the least width and height of a cell."""
    height, width = dark.shape
    dark = np.ascontiguousarray(dark)
    # Nothing that is written in a cell is as long as the cell is wide.
    long = opened(grown(dark, 5, 3), int(np.clip(cell[0], 15, max(15, min(width / 2, 90)))), 1)
    steps = max(2, width // STEP)
    shown = cv2.resize(np.minimum(long, cv2.blur(dark, (1, 3))), (steps, height), interpolation=cv2.INTER_AREA).T
    shown = shown - np.median(shown).astype(np.float32)
    gain = np.clip(shown / (INK / 2) - 0.3, 0, 1) + shown / 500  # any line counts, and its darkest row a little more
    # The best path from the left and from the right to each point, as in Viterbi's algorithm.
    onward, backward = _best_paths(gain), _best_paths(gain[::-1])[::-1]
    middle = steps // 2
    through = onward[middle] + backward[middle] - gain[middle]
    apart = max(4, int(0.4 * cell[1]))
    peaks = np.flatnonzero(
        (through >= np.maximum(np.roll(through, 1), np.roll(through, -1))) & (through > COVERED * steps)
    )
    paths: list[NDArray[Any]] = []
    for peak in peaks[np.argsort(-through[peaks])]:
        if all(abs(peak - path[middle]) >= apart for path in paths):
            path = np.r_[_followed(onward[middle::-1], peak)[:0:-1], _followed(backward[middle:], peak)]
            is_own = all(np.abs(path - other).min() >= apart / 2 for other in paths)
            if is_own and np.minimum(gain[np.arange(steps), path], 1).mean() > COVERED:
                paths.append(path)
    along = (np.arange(steps) + 0.5) * width / steps
    lines = [np.interp(np.arange(width), along, _smoothed(path + 0.5)) for path in sorted(paths, key=np.mean)]
    near = grown(dark, 1, 3)

    def is_ruled(line: NDArray[Any]) -> bool:
        """A column of digits may add up to a line, but it has no bare paper along both its sides."""
        y, x, aside = line.astype(int), np.arange(width), max(5, int(0.15 * cell[1]))
        flanks = np.maximum(dark[np.maximum(y - aside, 0), x], dark[np.minimum(y + aside, height - 1), x])
        return bool(np.mean(flanks < near[y, x] / 2) > 0.5)

    return np.reshape(list(filter(is_ruled, lines)), (-1, width))


def crossings(rows: Lines, columns: Lines) -> Nodes:
    x = np.tile(columns.mean(axis=1), (len(rows), 1))
    for _ in range(2):
        y = np.take_along_axis(rows, x.astype(int).clip(0, rows.shape[1] - 1), axis=1)
        x = np.take_along_axis(columns, y.T.astype(int).clip(0, columns.shape[1] - 1), axis=1).T
    return np.stack([x, y], axis=-1)


def cell_corners(nodes: Nodes) -> Points:
    """(rows, columns, 4, 2)"""
    return np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], axis=2)


def _best_paths(gain: NDArray[Any]) -> NDArray[Any]:
    totals = gain.copy()
    for before, now in pairwise(totals):
        best = before.copy()
        best[1:] = np.maximum(best[1:], before[:-1] - 0.02)
        best[:-1] = np.maximum(best[:-1], before[1:] - 0.02)
        now += best
    return totals


def _followed(totals: NDArray[Any], start: int) -> list[int]:
    path = [start]
    for column in totals[1:]:
        at = path[-1]
        near = range(max(at - 1, 0), min(at + 2, len(column)))
        path.append(max(near, key=lambda row: column[row] - 0.02 * (row != at)))
    return path


def _smoothed(path: NDArray[Any]) -> NDArray[Any]:
    return np.convolve(np.pad(path, 2, "edge"), np.ones(5) / 5, "valid")


def _extended(lines: Lines, before: int, length: int) -> Lines:
    return np.pad(lines, ((0, 0), (before, length - before - lines.shape[1])), "edge")


def _joined(lines: Lines, others: Lines, dark: Pixels, first: int, last: int, cell: float) -> Lines:
    """The lines as far as the others, which cross them, run on; and an edge where those end in the open."""
    if not len(lines) or not len(others):
        return lines[:0]
    down = np.arange(len(dark))
    near = grown(dark, 7, 3)
    runs = np.mean(near[down, others.astype(int).clip(0, dark.shape[1] - 1)] > INK, axis=0) > 0.6
    runs[first:last] = True
    gaps = np.r_[-1, np.flatnonzero(~runs), len(runs)]
    start, end = gaps[gaps < first].max() + 1, gaps[gaps >= last].min()
    places, slack = lines.mean(axis=1), max(0.8 * cell, 12)
    kept = list(lines[(places > start - 4 - cell / 8) & (places < end + 4 + cell / 8)])
    if kept and start > 0 and kept[0].mean() - start > slack:
        kept.insert(0, kept[0] - kept[0].mean() + start)
    if kept and end < len(runs) and end - kept[-1].mean() > slack:
        kept.append(kept[-1] - kept[-1].mean() + end)
    return np.array(kept)
