"""Group pieces of ink into lines of writing."""

import numpy as np

from edge_mnn.nn.network import Floats
from edge_mnn.ocr.morphology import Indices
from edge_mnn.ocr.segmentation import Ink

MAJOR = 0.45  # a piece this tall, against the writing, can carry a line; smaller ones are marks and loose strokes
SLOPES = np.tan(np.radians(np.arange(-20, 21, 2)))


def find_lines(ink: Ink) -> list[Indices]:
    """The pieces of each line, top line first. Specks far from any line are in none."""
    if len(ink.numbers) < 2:
        return [np.array([0])] * len(ink.numbers)
    height = ink.typical_height()
    is_major = ink.heights >= MAJOR * height
    majors = np.flatnonzero(is_major)
    left, top, right, bottom = ink.boxes.T
    across = (left + right) / 2
    rise = _slope(across[majors], (top + bottom)[majors] / 2, height) * across
    level = np.stack([left, top - rise, right, bottom - rise], axis=1)  # the boxes, were the page straight

    lines = _join_strays(_chain(level, majors[np.argsort(across[majors])]), level, height)
    carriers = np.concatenate(lines)
    line_of = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    minors = np.flatnonzero(~is_major)
    for piece in minors:
        beside, over = _gaps(level[carriers], level[piece])
        distance = np.hypot(np.maximum(beside, 0) / 1.3, np.maximum(over, 0) / 0.5) / height
        nearest = distance.argmin()
        if distance[nearest] < 1 and not (over[nearest] > 0 and _is_print(level[minors], level[piece], height)):
            lines[line_of[nearest]].append(piece)
    return sorted(map(np.array, lines), key=lambda line: level[line, 1::2].mean())


def _gaps(boxes: Floats, box: Floats) -> tuple[Floats, Floats]:
    """The gaps across and down between boxes (..., 4) and one box. An overlap is a negative gap."""
    gaps = np.maximum(boxes[..., :2], box[:2]) - np.minimum(boxes[..., 2:], box[2:])
    return gaps[..., 0], gaps[..., 1]


def _is_print(minors: Floats, box: Floats, height: float) -> bool:
    """Whether a small piece is a word of a caption, or a letter with others beside it, and so no comma or loose bar."""
    beside, over = _gaps(minors, box)
    in_a_row = np.count_nonzero((beside < 0.3 * height) & (over < -0.05 * height)) > 1
    return bool(in_a_row) or bool(box[2] - box[0] > 0.9 * height and box[3] - box[1] > 0.22 * height)


def _slope(across: Floats, down: Floats, height: float) -> float:
    """The slope along which most of these centres line up with their near neighbours."""
    if len(across) < 2:
        return 0.0
    run, rise = across[:200, None] - across[:200], down[:200, None] - down[:200]
    near = (run > 0) & (run < 8 * height) & (np.abs(rise) < 3 * height)
    misses = (rise[near] - SLOPES[:, None] * run[near]) / (0.3 * height)
    support = (np.exp(-(misses**2)).sum(axis=1) + 0.1) * (1 - SLOPES**2)
    return float(SLOPES[support.argmax()])


def _chain(boxes: Floats, pieces: Indices) -> list[list[int]]:
    """From left to right, give each piece to the line whose end it overlaps most in height."""
    lines: list[list[int]] = []
    ends: list[tuple[float, float]] = []  # each line's recent top and bottom
    for piece in pieces.tolist():
        top, bottom = boxes[piece, 1::2].tolist()
        overlaps = [(min(bottom, low) - max(top, high)) / min(bottom - top, low - high) for high, low in ends]
        if max(overlaps, default=0) < 0.25:
            lines.append([piece])
            ends.append((top, bottom))
        else:
            best = overlaps.index(max(overlaps))
            lines[best].append(piece)
            ends[best] = ((ends[best][0] + top) / 2, (ends[best][1] + bottom) / 2)
    return lines


def _join_strays(lines: list[list[int]], boxes: Floats, height: float) -> list[list[int]]:
    """Join lines that a small or low digit has split, and very short ones that are half of a broken digit."""

    def band(line: list[int]) -> Floats:
        """Its usual top and bottom."""
        edges = boxes[line, 1::2]
        weights = (edges[:, 1] - edges[:, 0]) ** 2
        return weights @ edges / weights.sum()

    joined: list[tuple[list[int], Floats]] = []
    for line in sorted(lines, key=len, reverse=True) if len(lines) > 1 else ():
        top, bottom = band(line)
        for other, (high, low) in joined:
            beside, over = _gaps(boxes[other], boxes[line[0]])
            is_half = len(line) <= 2 and np.any((beside < 0.2 * height) & (over < 0.15 * height))
            if is_half or min(bottom, low) - max(top, high) > 0.3 * min(bottom - top, low - high):
                other.extend(line)
                break
        else:
            joined.append((line, np.array([top, bottom])))
    return [line for line, _ in joined] or lines
