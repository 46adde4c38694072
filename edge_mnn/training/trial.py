"""How a model that has learnt compares with the one before it, and whether it may take its place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.displays import built_in_sources, display_scene
from edge_mnn.datasets.synthetic.scenes import make_scene
from edge_mnn.forms.form import Field
from edge_mnn.imaging.page import Page
from edge_mnn.imaging.pages import page_of
from edge_mnn.nn.recogniser import LETTER
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.status import judge, with_point
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import Status

# The share of the general numbers that may be lost. So many are barely legible that sound learning loses up to 0.035.
FORGOTTEN = 0.05
USUAL_RISK = 0.005  # the share of `ok` readings that is wrong even with a good model
GENERAL_COUNT = 400
ANY_NUMBER, ANY_DISPLAY = Field(decimals=9), Field(display=True)

Outcome = tuple[bool, bool]  # right, ok
Picture = tuple[Page, Field, str]  # and its text, or "" if it holds no number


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


@dataclass(frozen=True)
class Change:
    before: Tally
    after: Tally

    @classmethod
    def on(cls, pictures: Sequence[Picture], before: Engine, after: Engine) -> Self:
        fields, texts = [(page, field) for page, field, _ in pictures], [text for _, _, text in pictures]
        return cls(*(Tally.of(map(outcome, texts, engine.read_fields(fields))) for engine in (before, after)))

    @property
    def is_riskier(self) -> bool:
        """Whether a larger share of what is `ok` is wrong, by more than chance would give."""
        expected = max(self.before.wrong_ok / max(self.before.ok, 1), USUAL_RISK) * self.after.ok
        return self.after.wrong_ok > max(self.before.wrong_ok, expected + 2 * expected**0.5)


@dataclass(frozen=True)
class Trial:
    examples: int
    left_out: list[str]  # each with its cause
    doubted: list[str]  # examples whose labels look wrong; they are neither learnt nor counted
    held_back: Change  # the examples, each read by a model that had not seen it
    general: Change  # made-up numbers
    blanks: Change  # made-up letters and signs

    def objection(self) -> str | None:
        """Why the new model must not be put in use, if it must not."""
        before, after = self.held_back.before, self.held_back.after
        if self.general.after.right < self.general.before.right - FORGOTTEN * self.general.before.count:
            return "it has forgotten general numbers"
        if (after.right, after.ok - after.wrong_ok) <= (before.right, before.ok - before.wrong_ok):
            return "it reads held-back pictures no better"
        if self.held_back.is_riskier or self.general.is_riskier:
            return "it calls more wrong readings ok"
        if self.blanks.after.ok > self.blanks.before.ok + 1:
            return "it calls more letters and signs ok"
        return None


def outcome(text: str, transcript: Transcript, point: int | None = None) -> Outcome:
    """Judged without a field's rules, which would hide the networks' mistakes."""
    transcript = with_point(transcript, point)
    is_ok = judge(transcript, ANY_NUMBER)[0] == Status.OK
    return "".join(transcript.text.split()) == "".join(text.split()), is_ok


def general_pictures(rng: np.random.Generator) -> tuple[list[Picture], list[Picture]]:
    """Made-up photos of one number each; and of letters and signs."""
    numbers: list[Picture] = []
    letters: list[Picture] = []
    while len(numbers) < GENERAL_COUNT:
        scene = make_scene(rng, Alphabet())
        text = "".join(scene.rows[0].symbols) if len(scene.rows) == 1 and not scene.sideways else ""
        if text.removeprefix("-").replace(".", "", 1).isdigit() and text.strip(".") == text:
            numbers.append((page_of(scene.grey), ANY_NUMBER, text))
        elif LETTER in text:
            letters.append((page_of(scene.grey), ANY_NUMBER, ""))
    return numbers, letters


def general_displays(rng: np.random.Generator) -> tuple[list[Picture], list[Picture]]:
    """The same of displays: those that show a number; and those that show a message, or nothing."""
    numbers: list[Picture] = []
    others: list[Picture] = []
    while len(numbers) < GENERAL_COUNT:
        scene = display_scene(rng, built_in_sources(), 26, 0.4, hardship=0.4)
        text = scene.numbers[0].text
        is_number = LETTER not in text and bool(text.strip("-."))
        (numbers if is_number else others).append((page_of(scene.grey), ANY_DISPLAY, text * is_number))
    return numbers, others
