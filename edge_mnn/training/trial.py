"""How a model that has learnt compares with the one before it, and whether it may take its place."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge_mnn.nn.network import NOT_A_DIGIT, Calibration, Floats
from edge_mnn.ocr.recognition import combine_scores
from edge_mnn.ocr.transcript import MIN_CONFIDENCE

FORGOTTEN = 0.01  # the share of the general digits that may be lost

Outcome = tuple[bool, bool]  # right, ok


@dataclass(frozen=True)
class Tally:
    count: int
    right: int
    ok: int
    wrong_ok: int

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> Self:
        right, ok = np.array(list(outcomes), bool).reshape(-1, 2).T
        return cls(len(right), int(right.sum()), int(ok.sum()), int((ok & ~right).sum()))

    @classmethod
    def of_scores(cls, scores: Floats, labels: np.ndarray, calibration: Calibration) -> Self:
        """For single characters' scores (10, N). What is no digit is right when it is not `ok`."""
        chances = combine_scores(scores, np.ones((len(labels), NOT_A_DIGIT + 1)), calibration)[:, :NOT_A_DIGIT]
        ok = chances.max(axis=1) >= MIN_CONFIDENCE
        return cls.of(zip(np.where(labels == NOT_A_DIGIT, ~ok, scores.argmax(axis=0) == labels), ok, strict=True))


@dataclass(frozen=True)
class Change:
    before: Tally
    after: Tally


@dataclass(frozen=True)
class Trial:
    examples: int
    left_out: list[str]  # each with its cause
    doubted: list[str]  # examples whose labels look wrong; they are neither learnt nor counted
    held_back: Change  # whole readings of the examples, each by a model that had not seen it
    general: Change  # drawn digits
    blanks: Change  # drawn letters and signs

    def objection(self) -> str | None:
        """Why the new model must not be put in use, if it must not."""
        before, after = self.held_back.before, self.held_back.after
        if self.general.after.right < self.general.before.right - FORGOTTEN * self.general.before.count:
            return "it has forgotten general digits"
        if (after.right, after.ok - after.wrong_ok) <= (before.right, before.ok - before.wrong_ok):
            return "it reads held-back pictures no better"
        if any(change.after.wrong_ok > change.before.wrong_ok for change in (self.held_back, self.general)):
            return "it calls more wrong readings ok"
        if self.blanks.after.wrong_ok > self.blanks.before.wrong_ok:
            return "it calls more letters and signs ok"
        return None
