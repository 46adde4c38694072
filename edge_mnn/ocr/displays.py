"""Read a field that shows a display or a counter: find its line, recognise it, and decode it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from math import prod

import numpy as np

from edge_mnn.forms.form import Field
from edge_mnn.imaging.page import Page
from edge_mnn.nn.layers import Layer
from edge_mnn.nn.network import SIDE, Floats, Network, scale_pixels
from edge_mnn.nn.recogniser import CHARACTERS, DISPLAY, HEIGHT, MARKS, POINT, TURNED, UPRIGHT
from edge_mnn.ocr.decoding import decode
from edge_mnn.ocr.display_lines import DisplayLine
from edge_mnn.ocr.display_strips import DIGIT_HEIGHT, DisplayStrip, cut_display_strip
from edge_mnn.ocr.display_views import LIKELY, DisplayView, find_displays
from edge_mnn.ocr.layout import KIND_DOUBTS
from edge_mnn.ocr.recognition import Findings, recognise
from edge_mnn.ocr.strips import Strip
from edge_mnn.ocr.symbols import Symbol
from edge_mnn.ocr.transcript import MIN_CONFIDENCE, Transcript
from edge_mnn.records import Character

SHORT_SIDES = (24, 52, 112, 240)  # pixels: the views that the locator gets, until it finds digits
CLOSE_SIDE = 32  # and the view of just the digits that it found in a roomy one
CLOSE_ROOMS = 8, 3.5  # pitches beside them, in turn: from afar the locator may have seen only a part of the number
UNLIKELY = 0.15  # the probability below which a line is not read
CONVINCING = 0.7  # and that from which no smaller one is sought
LEGIBLE = 0.75  # the mean probability of a line's characters, which the grain and the ruling of paper stay below
CAUTION = 3  # the power of a confidence: the recogniser is surer of real displays than it should be
GHOST = 0.4  # of the first digit's contrast: an 8 before it that is fainter is unlit
PLAIN, DIM = 0.2, 20  # contrasts of a strip: of one that holds nothing, and of segments that may all be unlit
TOP, BOTTOM = (HEIGHT - DIGIT_HEIGHT) // 2, (HEIGHT + DIGIT_HEIGHT + 1) // 2


@dataclass(frozen=True)
class DisplayReader:
    locator: Layer
    recogniser: Layer
    model: Network  # its `query` scores each digit, but it knows handwriting, and has no say

    def read(self, fields: Sequence[tuple[Page, Field]]) -> list[Transcript]:
        """What each field's region shows. Smaller digits are sought only if there are no larger ones."""
        transcripts, best = [Transcript()] * len(fields), [-1.0] * len(fields)
        waiting = list(range(len(fields)))
        for side in SHORT_SIDES:
            wide = find_displays([(fields[index][0], fields[index][1].region) for index in waiting], side, self.locator)
            for index, first in zip(waiting, wide, strict=True):
                if first.lines[0].probability < UNLIKELY and first.is_reduced and side != SHORT_SIDES[-1]:
                    continue
                view = self._from_close(first)
                strip, findings = self._recognise(view)
                transcript = self._transcript(view, strip, findings, fields[index][1], first.has_rival)
                shows = any(peak.is_there for peak in findings.character_peaks)  # a number, or a message
                merit = shows * view.lines[0].probability * (1 + transcript.confidence ** (0.5 / CAUTION)) / 2
                if merit > 1.1 * best[index]:
                    transcripts[index], best[index] = transcript, merit
            waiting = [i for i, view in zip(waiting, wide, strict=True) if best[i] < CONVINCING and view.is_reduced]
            if not waiting:
                break
        return transcripts

    def recheck_empty(self, fields: Sequence[tuple[Page, Field]], transcripts: list[Transcript]) -> list[Transcript]:
        """Transcripts of handwriting, with a doubt for each that is empty though its region is mostly a display."""
        checked = list(transcripts)
        empty = {
            index: (page, field.region)
            for index, ((page, field), each) in enumerate(zip(fields, transcripts, strict=True))
            if each.is_empty and not (each.strips and each.confidence >= MIN_CONFIDENCE)  # as a printed /20 is
        }
        for index, view in zip(empty, find_displays(list(empty.values()), SHORT_SIDES[0], self.locator), strict=True):
            if view.lines[0].probability > LIKELY and self._is_legible(view):
                checked[index] = Transcript(confidence=0.0, doubt=KIND_DOUBTS[DISPLAY])
        return checked

    def _is_legible(self, view: DisplayView) -> bool:
        seen = self._transcript(view, *self._recognise(view), Field(display=True), has_rival=False)
        may_be_boxes = set(seen.text) <= set("0 ") and seen.confidence < 0.5  # an empty box looks much like a 0
        probabilities = [character.confidence for character in seen.characters]
        return len(probabilities) > 1 and sum(probabilities) > LEGIBLE * len(probabilities) and not may_be_boxes

    def _from_close(self, view: DisplayView) -> DisplayView:
        """The view, or a closer one if its digits fill little of it."""
        for pitches in CLOSE_ROOMS if view.is_roomy else ():
            (view,) = find_displays([(view.page, view.around_line(pitches))], CLOSE_SIDE, self.locator)
        return view

    def _recognise(self, view: DisplayView) -> tuple[DisplayStrip, Findings]:
        """The first line, followed for as long as there are characters beyond its ends."""
        line: DisplayLine | None = view.lines[0]
        while line:
            strip = cut_display_strip(view.picture, line)
            (findings,) = recognise([strip.pixels], self.recogniser)
            middles = [peak.middle for peak in findings.character_peaks if peak.is_there]
            line = line.extended(strip.to_picture(np.array(middles, complex)).real.tolist(), view.picture.width)
        return strip, _without_ghosts(strip, findings)

    def _transcript(
        self, view: DisplayView, strip: DisplayStrip, findings: Findings, field: Field, has_rival: bool
    ) -> Transcript:
        symbols = _symbols(strip, findings, view.lines[0].pitch / strip.step.real)
        words = decode(symbols, findings, field)
        spelled = [symbol for word in words for symbol in word.spelled]
        confidence = prod(word.confidence for word in words)
        inputs = np.array([symbol.inputs for symbol in spelled if symbol.inputs is not None])
        probability = view.lines[0].probability
        if not len(inputs) or strip.contrast < PLAIN:
            return Transcript("", confidence, strips=(strip,))
        if probability + confidence < UNLIKELY:  # neither network believes in it: it is the grain of a blank display
            return Transcript("", 1 - probability, strips=(strip,))
        doubts = [word.doubt for word in words]
        if findings.kinds.argmax() == TURNED:
            doubts.insert(0, "it seems to be upside down: set the form's rotate")
        if strip.contrast < DIM and {symbol.text for symbol in spelled} <= {"8", *MARKS}:
            doubts.append("it shows only faint eights, as a display does that is off")
        if has_rival:
            doubts.append("there is more than one number: give each its own region")
        scores = iter(self.model.query(inputs).T.tolist())
        corners = strip.to_picture(np.array([symbol.box for symbol in spelled], float).view(complex)).tolist()
        characters = tuple(
            Character(
                symbol.text,
                symbol.probability,
                view.box_on_page(*pair),
                None if symbol.inputs is None else tuple(next(scores)),
            )
            for symbol, pair in zip(spelled, corners, strict=True)
        )
        text = " ".join(word.text for word in words if word.spelled)
        confidence *= float(findings.kinds[UPRIGHT]) * min(1, 2 * probability)
        doubt = next(filter(None, doubts), None)
        return Transcript(text, confidence**CAUTION, doubt, characters, inputs, strips=(strip,))


def _without_ghosts(strip: Strip, findings: Findings) -> Findings:
    """The unused places of an LED display show as faint eights, too far from a lit digit for the recogniser to tell."""
    peaks = findings.character_peaks
    eights = list(takewhile(lambda peak: CHARACTERS[peak.classes.argmax()] == "8", peaks))
    if not eights:
        return findings
    cells = (slice(max(0, int(peak.middle) - 6), int(peak.middle) + 7) for peak in peaks[: len(eights) + 1])
    contrasts = [float(np.ptp(strip.pixels[TOP + 2 : BOTTOM - 2, cell, 1])) for cell in cells]
    ghosts = list(takewhile(lambda contrast: contrast <= GHOST * max(contrasts), contrasts[: len(eights)]))
    return replace(findings, character_peaks=peaks[len(ghosts) :])


def _symbols(strip: Strip, findings: Findings, pitch: float) -> list[Symbol]:
    """From left to right. A character's box is its cell, since loose segments do not make a shape."""
    peaks, width, symbols = [peak for peak in findings.character_peaks if peak.is_there], strip.pixels.shape[1], []
    steps = sorted(after.middle - before.middle for before, after in pairwise(peaks))
    reach = min(0.48 * (min(steps[len(steps) // 2], 1.2 * pitch) if steps else pitch), SIDE / 2 - 1)
    for peak in peaks:
        left, right = max(0, int(peak.middle - reach)), min(width, int(peak.middle + reach) + 1)
        text, box = CHARACTERS[peak.classes.argmax()], (left, TOP, right, BOTTOM)
        inputs = _as_inputs(strip.pixels[:, left:right, 0]) if text.isdigit() else None
        symbols.append(Symbol(text, float(peak.classes.max()), peak.middle, box, peak.classes, inputs))
    for peak in (peak for peak in findings.mark_peaks if peak.is_there):
        text = MARKS[peak.classes.argmax()]
        half, y = (2, BOTTOM - 2) if text == POINT else (round(reach), HEIGHT // 2)
        box = int(peak.middle) - half, y - 2, int(peak.middle) + half, y + 2
        symbols.append(Symbol(text, float(peak.classes.max()), peak.middle, box, peak.classes))
    return sorted(symbols, key=lambda symbol: symbol.middle)


def _as_inputs(cell: Floats) -> Floats:
    """A digit's ink (32, at most 28), which has about the height of MNIST's already, as (784,) inputs."""
    pixels, top, left = np.zeros((SIDE, SIDE), np.float32), (HEIGHT - SIDE) // 2, (SIDE - cell.shape[1]) // 2
    pixels[:, left : left + cell.shape[1]] = np.minimum(255 * cell[top : top + SIDE], 255)
    return scale_pixels(pixels).ravel()
