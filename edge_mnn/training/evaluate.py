"""How well a model reads labelled pictures, or 28x28 digits."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.folders import NO_NUMBER, LabelledPicture
from edge_mnn.forms.form import Field, Form
from edge_mnn.nn.network import NOT_A_DIGIT, SIDE, Network
from edge_mnn.ocr.batch import read_files
from edge_mnn.ocr.status import judge
from edge_mnn.ocr.symbols import combine_scores
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import Reading, Status

CLASSES = [*"0123456789", NO_NUMBER]


@dataclass(frozen=True)
class Outcome:
    """What was read in one sample. `label` and `text` are as they are compared."""

    source: str
    label: str
    text: str
    status: Status
    confidence: float
    reason: str | None = None
    pixels: NDArray[np.uint8] | None = None  # (28, 28), of a sample that is no file

    @property
    def right(self) -> bool:
        return self.text == self.label and self.status != Status.FAILED

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "pixels"} | {"right": self.right}


@dataclass(frozen=True)
class Evaluation:
    outcomes: Sequence[Outcome]

    @property
    def mistakes(self) -> list[Outcome]:
        """The most harmful first: those that were `ok`, and then the most confident."""
        wrong = (outcome for outcome in self.outcomes if not outcome.right)
        return sorted(wrong, key=lambda outcome: (outcome.status != Status.OK, -outcome.confidence))

    def figures(self) -> dict[str, Any]:
        """Counts, and shares in 0..1. `ok_wrong_share` is a share of those that are `ok`."""
        count, right = len(self.outcomes), sum(outcome.right for outcome in self.outcomes)
        statuses = Counter(outcome.status for outcome in self.outcomes)
        ok_wrong = sum(outcome.status == Status.OK for outcome in self.mistakes)
        return {
            "count": count,
            "right": right,
            "accuracy": right / count,
            **{status.value: statuses[status] for status in Status},
            "ok_share": statuses[Status.OK] / count,
            "ok_wrong": ok_wrong,
            "ok_wrong_share": ok_wrong / max(1, statuses[Status.OK]),
        }

    def summary(self) -> str:
        """`figures` in words."""
        figures = self.figures()
        words = (
            "{accuracy:.2%} read exactly ({right} of {count}), {ok_share:.2%} ok,"
            " {ok_wrong_share:.2%} of those wrong ({ok_wrong} of {ok})"
        )
        return (words + (", {failed} failed" if figures["failed"] else "")).format(**figures)

    def confusion(self) -> NDArray[np.integer]:
        """(11, 11): how often each of CLASSES (row) was read as each (column)."""
        counts = np.zeros((len(CLASSES), len(CLASSES)), int)
        for outcome in self.outcomes:
            if outcome.status != Status.FAILED:
                for pair in _paired(_digits(outcome.label), _digits(outcome.text)):
                    counts[pair] += 1
        return counts

    def confusions(self) -> list[dict[str, Any]]:
        """The cells of `confusion` that are mistakes, the commonest first."""
        cells = sorted(np.ndenumerate(self.confusion()), key=lambda cell: -cell[1])
        return [
            {"label": CLASSES[row], "text": CLASSES[column], "count": int(count)}
            for (row, column), count in cells
            if count and row != column
        ]


def picture_outcomes(pictures: Sequence[LabelledPicture], model: Path, form: Form) -> Iterator[Outcome]:
    """Each picture read as `read` reads it."""
    digits_only = all(field.digits_only for field in (*form.fields, *form.tables))
    files = read_files([str(picture.path) for picture in pictures], model, form)
    for picture, readings in zip(pictures, files, strict=True):
        yield picture_outcome(picture, readings, digits_only)


def picture_outcome(picture: LabelledPicture, readings: Iterable[Reading], digits_only: bool = False) -> Outcome:
    """Several fields or pages count as the lines of one text, which is as doubtful as the worst of them."""
    readings = list(readings) or [Reading(str(picture.path), status=Status.EMPTY)]  # a page that has no fields
    rank = [Status.FAILED, Status.UNSURE, Status.OK, Status.EMPTY]
    worst = min(readings, key=lambda reading: (rank.index(reading.status), reading.confidence))
    text = "\n".join(reading.text for reading in readings if reading.text)
    label, text = (_digits(each) if digits_only else each.replace(" ", "") for each in (picture.text, text))
    return Outcome(str(picture.path), label, text, worst.status, worst.confidence, worst.reason)


def digit_outcomes(digits: Digits, name: str, network: Network, field: Field) -> Iterator[Outcome]:
    """Each sample given to the network as it is. The answer is the highest score, as in the book."""
    scores = digits.scores(network)
    # There is no line to ask for a second opinion, so the network's own stands in for it.
    recognised = np.vstack([scores, 1 - scores.max(axis=0)]).T
    probabilities = combine_scores(scores, recognised, network.calibration)
    for index, (label, answer) in enumerate(zip(digits.labels.tolist(), scores.argmax(axis=0).tolist(), strict=True)):
        no_digit = label == NOT_A_DIGIT
        text = "" if no_digit and scores[answer, index] < 0.5 else str(answer)
        transcript = Transcript(text, round(float(probabilities[index, answer]), 5))
        status, reason = judge(transcript, field)
        pixels = digits.pixels[index].reshape(SIDE, SIDE)
        yield Outcome(
            f"{name}#{index + 1}", "" if no_digit else str(label), text, status, transcript.confidence, reason, pixels
        )


def _digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def _paired(label: str, text: str) -> Iterator[tuple[int, int]]:
    """Which digit was read as which. A digit that was dropped, or made up, is paired with NOT_A_DIGIT."""
    spans = [(label, text)]
    if len(label) != len(text):
        steps = SequenceMatcher(None, label, text, autojunk=False).get_opcodes()
        spans = [(label[start:stop], text[first:last]) for _, start, stop, first, last in steps]
    elif not label:
        yield NOT_A_DIGIT, NOT_A_DIGIT
    for wanted, found in spans:
        yield from zip_longest(map(int, wanted), map(int, found), fillvalue=NOT_A_DIGIT)
