"""The engine: from the fields of a page to their transcripts."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Self

import numpy as np

from edge_mnn.forms.form import Field
from edge_mnn.imaging.page import Page
from edge_mnn.nn.header import SHIPPED
from edge_mnn.nn.layers import Layer, keep_freed_memory
from edge_mnn.nn.load import load_reader
from edge_mnn.nn.network import Floats, Network
from edge_mnn.nn.recogniser import load_recogniser
from edge_mnn.nn.segmenter import load_segmenter
from edge_mnn.ocr.digits import as_inputs, extent
from edge_mnn.ocr.layout import read_view
from edge_mnn.ocr.lines import find_lines
from edge_mnn.ocr.paper import Grey, ink_tones
from edge_mnn.ocr.plain import lone_shape
from edge_mnn.ocr.recognition import Line, combine_scores, read_line
from edge_mnn.ocr.segmentation import SURE, Ink, find_ink
from edge_mnn.ocr.strips import Strip, straighten
from edge_mnn.ocr.transcript import MIN_CONFIDENCE, Transcript
from edge_mnn.ocr.views import View, Viewer
from edge_mnn.records import WHOLE_PAGE, Box, Character

SETTLED = 0.95  # a first look that is this sure needs no second
SETTLED_WITH_MARKS = 0.985  # for a number that may hold a point, which one look can miss without a doubt
OBVIOUS = 0.96  # the score from which a lone shape is a digit without more ado
FURTHER_LOOKS = ((1.35, 0.91), (0.8, 0.95))  # how large the segmenter and the line network see the writing
BUSY = 300  # pieces of ink, in which further looks would take long and settle nothing
FEED_ERROR = 0.038  # of a page's short side, or 8 mm of A4: how far outside its region a number is followed


class Engine:
    """Holds every network that reads. Each stage takes and returns plain data, and `read_fields` chains them."""

    def __init__(self, model: Network, segmenter: Layer | None = None, recogniser: Layer | None = None) -> None:
        keep_freed_memory(4)
        self.model = model
        self.segmenter = segmenter or load_segmenter(SHIPPED)
        self.recogniser = recogniser or load_recogniser(SHIPPED)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> Self:
        """From a model file; with no path, from the shipped model."""
        return cls(load_reader(path))

    def with_model(self, model: Network) -> Self:
        """An engine for another model, which shares the networks that need no loading again."""
        return type(self)(model, self.segmenter, self.recogniser)

    @property
    def name(self) -> str:
        return self.model.name

    def segment(self, grey: Grey) -> Ink:
        """The ink in a picture (h, w) of dark writing."""
        return find_ink(grey, self.segmenter)

    def recognise(self, strip: Strip) -> Line:
        """The symbols along a straightened line, each digit with its 784 inputs."""
        return read_line(strip, self.recogniser, self.model)

    def read_fields(self, fields: Sequence[tuple[Page, Field]]) -> list[Transcript]:
        """What is written in each field's region of its page. Give all the fields of a sheet at once."""
        return [self._read_field(page, field.region, field.digits_only) for page, field in fields]

    def _read_field(self, page: Page, region: Box, digits_only: bool) -> Transcript:
        """Look once, and if that does not settle it, at other sizes too. The looks then vote by their confidence."""
        viewer = Viewer(page, _widened(region, page), self.segment)
        if region == WHOLE_PAGE and (obvious := self._obvious_digit(viewer.overview)):
            return obvious

        def read(view: View, size: float = 1.0) -> Transcript:
            return read_view(view, self.recognise, region, viewer.box, digits_only, size)

        light_ink, *other_tones = ink_tones(viewer.overview)
        first = read(view := viewer.view(light_ink))
        if other_tones and not _is_settled(first, digits_only):
            other = read(other_view := viewer.view(not light_ink))
            if _strength(other) > max(0.7, _strength(first) + 0.3):
                first, view, light_ink = other, other_view, not light_ink
        if _is_settled(first, digits_only) or not 0 < len(view.ink.numbers) < BUSY:
            return first
        guesses = [first]
        for detail, size in FURTHER_LOOKS:
            guesses.append(read(viewer.view(light_ink, detail), size))
            if guesses[-1].text == first.text:
                break
        return _vote(guesses)

    def digit_inputs(self, page: Page) -> Floats | None:
        """The (784,) inputs of the one character on a page, or None if there is no ink."""
        viewer = Viewer(page, WHOLE_PAGE, self.segment)
        ink = viewer.view(ink_tones(viewer.overview)[0]).ink
        if not (lines := find_lines(ink)):
            return None
        strip = straighten(ink, max(lines, key=lambda line: ink.masses[line].sum()))
        return as_inputs(strip.ink[extent(strip.ink > SURE * strip.ink.max())])

    def _obvious_digit(self, grey: Grey) -> Transcript | None:
        """One digit on a plain ground, at a third of the cost, for a network that knows letters and touching digits."""
        if not self.model.rejects_non_digits or not (shape := lone_shape(grey)):
            return None
        inputs, box = shape
        scores = self.model.query(inputs)
        digit = int(scores.argmax())
        if scores[digit, 0] < OBVIOUS:
            return None
        own_opinion = np.append(scores, max(0, 1 - scores.sum()))[None]
        confidence = float(combine_scores(scores, own_opinion, self.model.calibration)[0, digit])
        return Transcript(str(digit), confidence, None, (Character(str(digit), confidence, box),), inputs[None])


def _is_settled(guess: Transcript, digits_only: bool) -> bool:
    """A sheet of many digits is less sure than one number by their count alone, which no further look can mend."""
    if guess.doubt and len(guess.characters) > 2:  # it stays unsure, and only its digits could be bettered
        return guess.confidence >= MIN_CONFIDENCE
    bar = SETTLED if digits_only or len(guess.characters) == 1 else SETTLED_WITH_MARKS
    return _strength(guess) >= bar ** max(1, len(guess.characters) / 8)


def _strength(guess: Transcript) -> float:
    return guess.confidence * (0.0 if not guess.text else 0.9 if guess.doubt else 1.0)


def _vote(guesses: list[Transcript]) -> Transcript:
    def support(guess: Transcript) -> tuple[float, float]:
        total = sum(other.confidence for other in guesses if other.text == guess.text)
        weight = 1.0 if guess.text else 0.3  # a bad look loses a number more easily than it finds one
        return weight * total, _strength(guess)

    best = max(guesses, key=support)
    agreeing = [guess for guess in guesses if guess.text == best.text]
    doubts = [guess.doubt for guess in agreeing if guess.doubt]
    confidence = sum(guess.confidence for guess in agreeing) / len(guesses)
    return replace(best, confidence=confidence, doubt=doubts[0] if 2 * len(doubts) >= len(agreeing) else None)


def _widened(region: Box, page: Page) -> Box:
    across, down = (FEED_ERROR * min(page.size) / side for side in page.size)
    return max(region[0] - across, 0), max(region[1] - down, 0), min(region[2] + across, 1), min(region[3] + down, 1)
