"""One look at a page: read each line, and decide which of them are the number and which are headings or clutter."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np

from edge_mnn.nn.network import Floats
from edge_mnn.ocr.decoding import Decoded, disown_fragments, spell
from edge_mnn.ocr.lines import find_lines
from edge_mnn.ocr.morphology import Indices
from edge_mnn.ocr.recognition import Line, Symbol
from edge_mnn.ocr.strips import Strip, straighten
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.ocr.views import View
from edge_mnn.records import WHOLE_PAGE, Box, Character

SMALL_PRINT = 0.45  # of the main line's height
MOST_PIECES, MOST_LINES = 2000, 80  # more is a scene or a page of prose


@dataclass(frozen=True)
class _Candidate:
    spelling: Decoded
    height: float
    weight: float  # its ink
    is_whole: bool  # neither cut by the picture's top or bottom, nor mostly outside the region


def read_view(
    view: View, recognise: Callable[[Strip], Line], region: Box, searched: Box, digits_only: bool, size: float = 1.0
) -> Transcript:
    """`searched` is the region with its margin, and `size` that of the writing in the strips."""

    def read(pieces: Indices) -> _Candidate:
        strip = straighten(view.ink, pieces, size)
        line = recognise(strip)
        disown_fragments(line.signs, lambda sign: sign.box[0] < 1 or sign.box[2] > view.ink.labels.shape[1] - 1)
        spelling = spell(line, digits_only, lambda sign: _inside(view.on_page(sign.box), region) > 0.3)
        boxes = view.ink.boxes[pieces]
        cut = (boxes[:, 1] < 1) | (boxes[:, 3] > len(view.ink.labels) - 1)
        inside = max(_inside(box, region) for box in view.on_page(boxes))
        return _Candidate(spelling, strip.height, view.ink.masses[pieces].sum(), inside > 0.5 and not cut.all())

    if len(view.ink.numbers) > MOST_PIECES or len(lines := find_lines(view.ink)) > MOST_LINES:
        return Transcript(confidence=0.5)
    candidates = [read(pieces) for pieces in lines]
    numbers = [candidate for candidate in candidates if candidate.spelling.text]
    if not numbers:
        return Transcript()
    main = max(numbers, key=lambda line: line.weight * line.spelling.confidence * (1 if line.is_whole else 0.3))
    kept, doubts = [], []
    for line in candidates:
        spelling = line.spelling
        beside_the_point = line.height < SMALL_PRINT * main.height or (main.is_whole and not line.is_whole)
        is_noise = len(spelling.text) <= 2 and spelling.confidence < 0.6 * main.spelling.confidence
        if line is main or (spelling.text and not beside_the_point and not is_noise):
            kept.append(spelling)
            doubts.append(spelling.doubt)
        elif not beside_the_point and (spelling.text or spelling.scrawled):
            doubts.append("there is other writing that may be part of the number")
    signs = [sign for spelling in kept for sign in spelling.signs]
    characters = tuple(_character(sign, view) for sign in signs)
    if _runs_out(np.array([character.box for character in characters]), region, searched):
        doubts.append("the number runs out of its region")
    digits = [sign for sign in signs if sign.text.isdigit()]
    return Transcript(
        "\n".join(spelling.text for spelling in kept),
        prod(spelling.confidence for spelling in kept),
        next(filter(None, doubts), None),
        characters,
        np.array([sign.inputs for sign in digits]),
    )


def _character(sign: Symbol, view: View) -> Character:
    left, top, right, bottom = view.on_page(sign.box).clip(0, 1).tolist()
    return Character(sign.text, sign.chance, (left, top, right, bottom))


def _inside(box: Floats, region: Box) -> float:
    """The share of a box (4,) that lies in the region."""
    left, top, right, bottom = box.tolist()
    width, height = min(right, region[2]) - max(left, region[0]), min(bottom, region[3]) - max(top, region[1])
    return max(width, 0) * max(height, 0) / ((right - left) * (bottom - top))


def _runs_out(boxes: Floats, region: Box, searched: Box) -> bool:
    """Whether characters (n, 4) are more than the region can hold, or may go on beyond what was searched."""
    if region == WHOLE_PAGE:
        return False
    outline = [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)]
    gap = float(np.sort(np.append(boxes[1:, 0] - boxes[:-1, 2], 0.001))[len(boxes) // 2])  # the usual one
    for side, outwards, room in (0, -1, gap), (1, -1, 0.001), (2, 1, gap), (3, 1, 0.001):
        sticks_out = (outline[side] - region[side]) * outwards > 0
        if sticks_out and 0 < searched[side] < 1 and abs(outline[side] - searched[side]) < room:
            return True
    return outline[2] - outline[0] > 1.1 * (region[2] - region[0])
