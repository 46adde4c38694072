"""Read the number in one part of a page, and say how far the reading can be trusted."""

from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from edge_mnn.networks.network import NOT_A_DIGIT, SIDE, Floats, Network
from edge_mnn.reading.characters import Sign, read_line
from edge_mnn.reading.spelling import Spelling, disown_fragments, spell
from edge_mnn.records import WHOLE_PAGE, Box, Character
from edge_mnn.vision.digits import as_inputs, extent
from edge_mnn.vision.ink import SURE, Indices
from edge_mnn.vision.lines import find_lines
from edge_mnn.vision.page import Page
from edge_mnn.vision.paper import ink_tones
from edge_mnn.vision.strips import straighten
from edge_mnn.vision.views import View, Viewer

MIN_CONFIDENCE = 0.9
SETTLED = 0.97  # a first look that is this sure needs no second
DETAILS = (0.7, 1.5)  # the sizes of the further looks
FEED_ERROR = 0.038  # of a page's short side, or 8 mm of A4: how far outside its region a number is followed
SMALL_PRINT = 0.45  # of the main line's height
MOST_PIECES = 3000  # of ink; more is a scene or a page of prose


@dataclass(frozen=True)
class Guess:
    text: str = ""  # empty if there is no number
    confidence: float = 1.0  # the chance that the whole text is right
    doubt: str | None = None  # a reason not to act on it, however confident it is
    characters: tuple[Character, ...] = ()
    inputs: Floats = field(default_factory=lambda: np.empty((0, SIDE * SIDE)))  # (digits in the text, 784)
    chances: Floats = field(default_factory=lambda: np.empty((0, NOT_A_DIGIT)))  # (digits in the text, 10)


NO_INK = Guess()


def read_number(page: Page, network: Network, region: Box = WHOLE_PAGE, digits_only: bool = False) -> Guess:
    """Look once, and if that does not settle it, at other sizes too. The looks then vote by their confidence."""
    viewer = Viewer(page, _widened(region, page))

    def look(light_ink: bool, detail: float = 1.0) -> Guess:
        return _read_view(viewer.view(light_ink, detail), network, region, viewer.box, digits_only)

    light_ink, *others = ink_tones(viewer.overview)
    first = look(light_ink)
    if others and _strength(first) < SETTLED and _strength(other := look(others[0])) > max(0.7, _strength(first) + 0.3):
        first, light_ink = other, others[0]
    if _strength(first) >= SETTLED or first is NO_INK:
        return first
    return _vote([first, *(look(light_ink, detail) for detail in DETAILS)])


def _strength(guess: Guess) -> float:
    return guess.confidence * (0.0 if not guess.text else 0.9 if guess.doubt else 1.0)


def _vote(guesses: list[Guess]) -> Guess:
    def support(guess: Guess) -> tuple[float, float]:
        total = sum(other.confidence for other in guesses if other.text == guess.text)
        return total if guess.text else 0.3 * total, _strength(
            guess
        )  # a bad look loses a number more easily than it finds one

    best = max(guesses, key=support)
    agreeing = [guess for guess in guesses if guess.text == best.text]
    doubts = [guess.doubt for guess in agreeing if guess.doubt]
    confidence = sum(guess.confidence for guess in agreeing) / len(guesses)
    return replace(best, confidence=confidence, doubt=doubts[0] if 2 * len(doubts) >= len(agreeing) else None)


def digit_inputs(page: Page) -> Floats | None:
    """The (784,) inputs of the one character on a page, or None if there is no ink."""
    viewer = Viewer(page, WHOLE_PAGE)
    ink = viewer.view(ink_tones(viewer.overview)[0]).ink
    if not (lines := find_lines(ink)):
        return None
    strip = straighten(ink, max(lines, key=lambda line: ink.masses[line].sum()))
    return as_inputs(strip.ink[extent(strip.ink > SURE * strip.ink.max())])


def _widened(region: Box, page: Page) -> Box:
    across, down = (FEED_ERROR * min(page.size) / side for side in page.size)
    return max(region[0] - across, 0), max(region[1] - down, 0), min(region[2] + across, 1), min(region[3] + down, 1)


@dataclass(frozen=True)
class _Candidate:
    spelling: Spelling
    height: float
    weight: float  # its ink
    is_whole: bool  # neither cut by the picture's top or bottom, nor mostly outside the region


def _read_view(view: View, network: Network, region: Box, searched: Box, digits_only: bool) -> Guess:
    def read(pieces: Indices) -> _Candidate:
        strip = straighten(view.ink, pieces)
        line = read_line(strip, network)
        disown_fragments(line.signs, lambda sign: sign.box[0] < 1 or sign.box[2] > view.ink.labels.shape[1] - 1)
        spelling = spell(line, digits_only, lambda sign: _inside(view.on_page(sign.box), region) > 0.3)
        boxes = view.ink.boxes[pieces]
        cut = (boxes[:, 1] < 1) | (boxes[:, 3] > len(view.ink.labels) - 1)
        inside = max(_inside(box, region) for box in view.on_page(boxes))
        return _Candidate(spelling, strip.height, view.ink.masses[pieces].sum(), inside > 0.5 and not cut.all())

    if not len(view.ink.numbers):
        return NO_INK
    if len(view.ink.numbers) > MOST_PIECES:
        return Guess(confidence=0.5)
    candidates = [read(pieces) for pieces in find_lines(view.ink)]
    numbers = [candidate for candidate in candidates if candidate.spelling.text]
    if not numbers:
        return Guess()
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
    return Guess(
        "\n".join(spelling.text for spelling in kept),
        prod(spelling.confidence for spelling in kept),
        next(filter(None, doubts), None),
        characters,
        np.array([sign.inputs for sign in digits]),
        np.array([sign.chances for sign in digits]),
    )


def _character(sign: Sign, view: View) -> Character:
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
    gap = float((boxes[1:, 0] - boxes[:-1, 2]).max(initial=0.001))
    for side, outwards, room in (0, -1, gap), (1, -1, 0.001), (2, 1, gap), (3, 1, 0.001):
        sticks_out = (outline[side] - region[side]) * outwards > 0
        if sticks_out and 0 < searched[side] < 1 and abs(outline[side] - searched[side]) < room:
            return True
    return outline[2] - outline[0] > 1.1 * (region[2] - region[0])
