"""The symbols of a line: the recogniser says where they stand, and the model's `query` says which digits they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_mnn.nn.layers import softmax
from edge_mnn.nn.network import NOT_A_DIGIT, Calibration, Floats, Network
from edge_mnn.nn.recogniser import CHARACTERS, HALF, LETTER, MARKS, SLASH, STRUCK
from edge_mnn.ocr.digits import cut_out
from edge_mnn.ocr.recognition import Findings
from edge_mnn.ocr.strips import Strip

TINY = 1e-7  # about the least that float32 can tell from 0 or 1
CLEARLY_NO_DIGIT = 0.9  # anything less is given as its likeliest digit, whose low probability makes the number unsure
CLEARLY_NO_ONE = 0.99  # for a slash that starts a line: /20 is empty, so a 120 that is taken for it is lost unseen


@dataclass(frozen=True)
class Symbol:
    """A character or a mark, as the recogniser names them. Places are a strip's pixels."""

    text: str
    probability: float  # that it is just that, given that something stands there
    middle: float
    box: tuple[int, int, int, int]
    classes: Floats  # (characters,) or (marks,): the recogniser's probabilities
    inputs: Floats | None = None  # (784,), of what may be a digit
    scores: Floats | None = None  # (10,): what `query` made of them


def find_symbols(strip: Strip, findings: Findings) -> list[Symbol]:
    """From left to right, as the recogniser alone names them."""
    characters, marks = (
        [peak for peak in some if peak.is_there] for some in (findings.character_peaks, findings.mark_peaks)
    )
    names = [CHARACTERS[peak.classes.argmax()] for peak in characters] + [
        MARKS[peak.classes.argmax()] for peak in marks
    ]
    wanted = [name.isdigit() or name in LETTER + HALF + SLASH for name in names]
    cuts = cut_out(strip.pixels[..., 0], [peak.middle for peak in characters], [peak.middle for peak in marks], wanted)
    symbols = [
        Symbol(name, float(peak.classes.max()), peak.middle, box, peak.classes, inputs)
        for name, peak, (box, inputs) in zip(names, characters + marks, cuts, strict=True)
    ]
    return sorted(symbols, key=lambda symbol: symbol.middle)


def name_digits(lines: Sequence[list[Symbol]], model: Network) -> list[list[Symbol]]:
    """The same symbols, with the digits of all the lines named by one `query`."""
    asked = [symbol for line in lines for symbol in line if symbol.inputs is not None]
    if not asked:
        return list(lines)
    scores = model.query(np.array([symbol.inputs for symbol in asked]))
    seconds = _digit_classes(np.array([symbol.classes for symbol in asked]))
    answers = zip(scores.T, combine_scores(scores, seconds, model.calibration), strict=True)
    return [
        [
            symbol if symbol.inputs is None else _named(symbol, *next(answers), model, symbol is line[0])
            for symbol in line
        ]
        for line in lines
    ]


def _named(symbol: Symbol, scores: Floats, combined: Floats, model: Network, is_first: bool) -> Symbol:
    digit = int(combined[:NOT_A_DIGIT].argmax())
    # A network that has never seen a letter is sure of a digit everywhere, so the recogniser has a veto over it.
    probability = float(combined[digit] if model.rejects_non_digits else min(combined[digit], symbol.classes[digit]))
    probability = min(probability, 1 - float(symbol.classes[CHARACTERS.index(STRUCK)]))  # `query` knows no strikes
    if symbol.text == SLASH:  # to `query` it is a 1
        is_other = symbol.probability > (CLEARLY_NO_ONE if is_first else CLEARLY_NO_DIGIT)
    else:
        no_digit = combined[NOT_A_DIGIT] if model.rejects_non_digits else symbol.probability
        is_other = symbol.text == HALF or (symbol.text == LETTER and no_digit > CLEARLY_NO_DIGIT)
    if is_other:
        return replace(symbol, scores=scores)
    return replace(symbol, text=str(digit), probability=probability, scores=scores)


def _digit_classes(classes: Floats) -> Floats:
    """The recogniser's probabilities (N, characters) as those of the ten digits and of "no digit" (N, 11)."""
    return np.column_stack([classes[:, :NOT_A_DIGIT], classes[:, NOT_A_DIGIT:].sum(axis=1)])


def combine_scores(scores: Floats, recognised: Floats, calibration: Calibration) -> Floats:
    """The probabilities (N, 11) of the digits and of "no digit", from `query`'s scores and the recogniser's.

    Scores are (10, N), as `query` gives them; the recogniser's are (N, 11).
    """
    scores = np.clip(scores.T.astype(float), TINY, 1 - TINY)
    odds = np.full(recognised.shape, calibration.floor)
    odds[:, :NOT_A_DIGIT] = calibration.sharpness * np.log(scores / (1 - scores))
    return softmax(odds + calibration.line_vote * np.log(recognised + TINY))
