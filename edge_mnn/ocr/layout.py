"""From the words of a view to a field's transcript: which are its number, and which are headings or neighbours."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from edge_mnn.nn.recogniser import DISPLAY, LETTER, PRINT, TURNED
from edge_mnn.ocr.decoding import Word
from edge_mnn.ocr.lines import Line
from edge_mnn.ocr.recognition import Findings
from edge_mnn.ocr.strips import Strip
from edge_mnn.ocr.symbols import Symbol
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.ocr.views import LEGIBLE, View
from edge_mnn.records import WHOLE_PAGE, Box, Character

CLEARLY_EMPTY = 0.7
BLUR_CAUTION = 1.8  # the power of a confidence, where so few pixels may have lost a point or a loop without a trace
SMALL_PRINT = 0.45  # of the main line's height
KIND_DOUBTS = {
    TURNED: "it seems to be upside down or on its side",
    DISPLAY: "it seems to be a display: read it with the field's `display`, or --display",
}
OTHER_WRITING = "there is other writing that may be part of the number"


@dataclass(frozen=True)
class ReadLine:
    line: Line
    strip: Strip
    findings: Findings
    words: list[Word]

    @property
    def has_number(self) -> bool:
        return any(word.spelled for word in self.words)

    @property
    def is_caption(self) -> bool:
        """Small print in which the odd letter, such as an S or an l, is taken for a digit."""
        texts = [symbol.text for word in self.words for symbol in word.symbols]
        return self.line.height < LEGIBLE and texts.count(PRINT) > 3 * sum(map(str.isdigit, texts))

    @property
    def confidence(self) -> float:
        """Of its numbers, or that it has none. A faint line without any is likely no writing, whichever way up."""
        kinds = self.findings.kinds.tolist()
        # Tidy digits in boxes look a little like a counter, which does not make them wrong.
        other_kinds = (kinds[TURNED] + kinds[DISPLAY] ** 2) * (1 if self.has_number else self.line.weight)
        caution = BLUR_CAUTION if self.has_number and not self.strip.is_sharp else 1
        return (1 - other_kinds) * prod(word.confidence for word in self.words) ** caution

    @property
    def doubt(self) -> str | None:
        kind = KIND_DOUBTS.get(int(self.findings.kinds.argmax()))
        return kind or next(filter(None, (word.doubt for word in self.words)), None)


def transcribe(view: View, lines: list[ReadLine], region: Box) -> Transcript:
    lines, outside = _in_region(view, [each for each in lines if not each.is_caption] or lines, region)
    numbers = [each for each in lines if each.has_number]
    if not numbers:
        confidence = prod(each.confidence for each in lines)
        causes = (each.doubt for each in lines if each.doubt)
        doubt = next(causes, "there is writing that may be a number") if confidence < CLEARLY_EMPTY else None
        largest = sorted(lines, key=lambda each: -each.line.size)[:1]
        return Transcript("", confidence, doubt, other_writing=outside, strips=tuple(each.strip for each in largest))

    main = max(numbers, key=lambda each: each.line.size * each.confidence**0.5)
    kept, confidence, doubts = [], 1.0, []
    for each in lines:
        is_small = each.line.height < SMALL_PRINT * main.line.height
        if each is main or (
            each.has_number
            and not is_small
            and each.line.weight * each.confidence**0.3 > 0.5 * main.line.weight * main.confidence**0.3
        ):
            kept.append(each)
            confidence *= each.confidence
            doubts.append(each.doubt)
        elif each.has_number:  # left out, at the risk that it is part of the number
            confidence *= 1 - each.line.weight * (each.confidence if is_small else each.confidence**0.3)
        if not is_small and each.line.weight > 0.5 and any(_is_scrawl(word) for word in each.words):
            doubts.append(OTHER_WRITING)

    rows = _rows(kept, main.line)
    text = "\n".join(" ".join(word.text for each in row for word in each.words if word.spelled) for row in rows)
    spelled = [(each.strip, symbol) for row in rows for each in row for word in each.words for symbol in word.spelled]
    characters = tuple(_character(view, strip, symbol) for strip, symbol in spelled)
    if region != WHOLE_PAGE and _runs_out([character.box for character in characters], region, view.crop.box):
        doubts.append("the number runs out of its region")
    inputs = np.array([symbol.inputs for _, symbol in spelled if symbol.text.isdigit()])
    strips = tuple(each.strip for row in rows for each in row)
    is_literal = all(word.is_literal for each in kept for word in each.words)
    doubt = next(filter(None, doubts), None)
    return Transcript(text, confidence, doubt, characters, inputs, outside, strips, is_literal)


def _is_scrawl(word: Word) -> bool:
    return not word.spelled and any(symbol.text == LETTER for symbol in word.symbols)


def _in_region(view: View, lines: list[ReadLine], region: Box) -> tuple[list[ReadLine], tuple[Box, ...]]:
    """The lines with just the words of which some symbol is in the region; and the boxes of the other numbers."""
    if region == WHOLE_PAGE:
        return lines, ()
    inside, outside = [], []
    for each in lines:
        words = []
        for word in each.words:
            boxes = [_box(view, each.strip, symbol) for symbol in word.spelled or word.symbols]
            if any(_share_inside(box, region) > 0.4 for box in boxes):
                words.append(word)
            elif word.spelled:
                outside.append(_outline(boxes))
        if words:
            inside.append(ReadLine(each.line, each.strip, each.findings, words))
    return inside, tuple(outside)


def _rows(lines: list[ReadLine], main: Line) -> list[list[ReadLine]]:
    """From top to bottom, and each from left to right."""
    rows: list[list[ReadLine]] = []
    for each in sorted(lines, key=lambda each: ((each.line.middle - main.middle) / main.direction).imag):
        if rows and each.line.is_level_with(rows[-1][-1].line):
            rows[-1].append(each)
        else:
            rows.append([each])
    return [sorted(row, key=lambda each: each.line.middle.real) for row in rows]


def _character(view: View, strip: Strip, symbol: Symbol) -> Character:
    scores = tuple(symbol.scores.tolist()) if symbol.scores is not None and symbol.text.isdigit() else None
    return Character(symbol.text, symbol.probability, _box(view, strip, symbol), scores)


def _box(view: View, strip: Strip, symbol: Symbol) -> Box:
    left, top, right, bottom = symbol.box
    return view.crop.box_on_page(
        strip.to_picture(np.array([complex(x, y) for x in (left, right) for y in (top, bottom)]))
    )


def _outline(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _share_inside(box: Box, region: Box) -> float:
    left, top, right, bottom = box
    width, height = min(right, region[2]) - max(left, region[0]), min(bottom, region[3]) - max(top, region[1])
    return max(width, 0) * max(height, 0) / ((right - left) * (bottom - top) + 1e-12)


def _runs_out(boxes: list[Box], region: Box, searched: Box) -> bool:
    """Whether characters are more than the region can hold, or may go on beyond what was searched."""
    outline = _outline(boxes)
    gap = sorted([0.001, *(after[0] - before[2] for before, after in pairwise(boxes))])[len(boxes) // 2]
    for side, outwards, room in (0, -1, gap), (1, -1, 0.001), (2, 1, gap), (3, 1, 0.001):
        sticks_out = (outline[side] - region[side]) * outwards > 0
        if sticks_out and 0 < searched[side] < 1 and abs(outline[side] - searched[side]) < max(room, 0.001):
            return True
    return outline[2] - outline[0] > 1.1 * (region[2] - region[0])
