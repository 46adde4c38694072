"""The characters of one line: the line network says where they stand, and the digit network says which they are."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from edge_mnn.nn.layers import Layer, softmax
from edge_mnn.nn.network import NOT_A_DIGIT, Calibration, Floats, Network
from edge_mnn.nn.recogniser import CHARACTERS, MARKS, STEP
from edge_mnn.ocr.digits import NOBODY, as_inputs, assign_pixels, extent
from edge_mnn.ocr.segmentation import SURE
from edge_mnn.ocr.strips import BAND, FINE, Strip

SCRAWL_SIGN, PRINT_SIGN = "?", "A"
FRAME = FINE * STEP  # a frame's width in a strip's pixels
NEAREST = 2.5  # frames: two characters never stand closer
UNSEEN_POINT = 0.02  # the line network gives this to any gap, as some points in its training were too faint to see
TINY = 1e-7  # about the least that float32 can tell from 0 or 1


@dataclass
class Symbol:
    """A digit, `.`, `-`, SCRAWL_SIGN or PRINT_SIGN. Lengths along the line are in heights of the writing."""

    text: str
    chance: float  # that it is just that
    middle: float
    start: float
    end: float
    box: Floats  # (4,), in the picture's pixels
    inputs: Floats | None = None  # (784,), for all but marks


@dataclass(frozen=True)
class Line:
    signs: list[Symbol]  # from left to right
    character_clarity: Floats  # (frames,): their product is the chance that no character was missed or made up
    mark_clarity: Floats  # (frames,): the same for marks
    stray_ink: float  # that belongs to no sign, in squares of the writing's height


def read_line(strip: Strip, recogniser: Layer, network: Network) -> Line:
    logits = recogniser(strip.inputs()[None])[0, 0]
    middles, opinions, character_clarity = find_peaks(softmax(logits[:, CHARACTERS]))
    mark_middles, mark_opinions, mark_clarity = find_peaks(softmax(logits[:, MARKS]))
    mark_clarity = np.minimum(mark_clarity + UNSEEN_POINT, 1)
    owners = assign_pixels(strip.ink, middles, mark_middles)

    signs = []
    for index, middle in enumerate(middles + mark_middles):
        own = owners == index
        rows, columns = (
            extent(own)
            if own.any()
            else (slice(BAND // 4, BAND + BAND // 4), slice(max(0, int(middle) - 2), int(middle) + 2))
        )
        corners = strip.to_picture @ [[columns.start, columns.stop] * 2, [rows.start] * 2 + [rows.stop] * 2, [1] * 4]
        box = np.concatenate([corners.min(axis=1), corners.max(axis=1)])
        inputs = as_inputs(strip.ink[rows, columns] * own[rows, columns]) if index < len(middles) else None
        signs.append(Symbol("", 0.0, middle / BAND, columns.start / BAND, columns.stop / BAND, box, inputs))
    if middles:
        _name_characters(signs[: len(middles)], opinions, network)
    for sign, opinion in zip(signs[len(middles) :], mark_opinions, strict=True):
        sign.text, sign.chance = ".-"[opinion.argmax()], float(opinion.max())
    stray_ink = float(np.count_nonzero((owners == NOBODY) & (strip.ink > SURE))) / BAND**2
    return Line(sorted(signs, key=lambda sign: sign.middle), character_clarity, mark_clarity, stray_ink)


def find_peaks(chances: Floats) -> tuple[list[float], Floats, Floats]:
    """Find things in each frame's chances (frames, classes + 1), of which the last is "nothing here".

    Gives each thing's x in the strip, its chances (things, classes), and how clear each frame is (frames,).
    """
    presence = 1 - chances[:, -1]
    runs: list[tuple[int, int]] = []
    start = 0
    for winner, frames in groupby(np.where(presence > 0.5, chances[:, :-1].argmax(axis=1), -1).tolist()):
        stop = start + len(list(frames))
        if winner >= 0:
            same = runs and (start + stop - sum(runs[-1])) / 2 < NEAREST  # a change of mind about one character
            runs.append((runs.pop()[0] if same else start, stop))
        start = stop
    along = (np.arange(len(presence)) + 0.5) * FRAME
    middles = [float(presence[a:b] @ along[a:b] / presence[a:b].sum()) for a, b in runs]
    opinions = np.reshape([presence[a:b] @ chances[a:b, :-1] for a, b in runs], (len(runs), chances.shape[1] - 1))
    # A peak that is not quite there, or a dip that is not quite a gap, could have gone the other way.
    steps = np.concatenate([presence[:1], presence[1:] - presence[:-1], -presence[-1:]])
    clarity = np.where(steps[:-1] * steps[1:] < 0, np.maximum(presence, 1 - presence), 1)
    return middles, opinions / opinions.sum(axis=1, keepdims=True), clarity


def combine_scores(scores: Floats, opinions: Floats, calibration: Calibration) -> Floats:
    """The chances (N, 11) of the digits and of "no digit", from a network's scores and the line network's opinions.

    Scores are (10, N), as `query` gives them; opinions are (N, 11).
    """
    scores = np.clip(scores.T.astype(float), TINY, 1 - TINY)
    odds = np.full(opinions.shape, calibration.floor)
    odds[:, :NOT_A_DIGIT] = calibration.sharpness * np.log(scores / (1 - scores))
    return softmax(odds + calibration.line_vote * np.log(opinions + TINY))


def digit_opinions(opinions: Floats) -> Floats:
    """The line network's twelve classes (N, 12) with both kinds of letter as one (N, 11)."""
    return np.column_stack([opinions[:, :NOT_A_DIGIT], opinions[:, NOT_A_DIGIT:].sum(axis=1)])


def _name_characters(signs: list[Symbol], opinions: Floats, network: Network) -> None:
    merged = digit_opinions(opinions)
    # Among digits, an odd shape is more often a digit than a letter. Its low chance still makes the number unsure.
    letter_from = 0.97 if merged[:, NOT_A_DIGIT].mean() < 0.55 else 0.7
    weighed = combine_scores(network.query(np.array([sign.inputs for sign in signs])), merged, network.calibration)
    for sign, chances, opinion, (scrawl, printed) in zip(
        signs, weighed, merged, opinions[:, NOT_A_DIGIT:], strict=True
    ):
        digit = int(chances[:NOT_A_DIGIT].argmax())
        # A network that has never seen a letter is sure of a digit everywhere, so its word has a limit.
        overruled = printed > 0.9 or (opinion[NOT_A_DIGIT] > 0.995 and not network.rejects_non_digits)
        if opinion[NOT_A_DIGIT] > letter_from and (overruled or chances[digit] < 0.5):
            sign.text, sign.chance = PRINT_SIGN if printed > scrawl else SCRAWL_SIGN, float(opinion[NOT_A_DIGIT])
        else:
            # Where the line network has no vote, it still has a veto: it knows letters, and how digits touch.
            veto = 1.0 if network.rejects_non_digits else float(opinion[digit])
            sign.text, sign.chance = str(digit), min(float(chances[digit]), veto)
