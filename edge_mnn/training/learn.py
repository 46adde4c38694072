"""Learning from examples, with a trial on each of them by a model that has not seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.drawn import draw_digits, draw_non_digits
from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.forms.form import Field
from edge_mnn.nn.network import NOT_A_DIGIT, Network
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import EdgeMnnError
from edge_mnn.training.adapt import adapt, require_adaptable
from edge_mnn.training.calibrate import calibrate
from edge_mnn.training.examples import NO_DIGITS, Example, cut_digits, cut_samples, digits_of
from edge_mnn.training.made_up import made_up_samples
from edge_mnn.training.rendered import display_samples
from edge_mnn.training.strips import Sample
from edge_mnn.training.trial import Change, Outcome, Tally, Trial, general_displays, general_pictures, outcome
from edge_mnn.training.tune import steps_for, tune

FOLDS = 3  # each example is held back once, from one of this many trial models
LEAST_EXAMPLES = 3  # in which writing was found
MOST_DOUBTED = 0.1  # of the examples; beyond that it is no slip of the finger
MOST_REPLAYED = 2000
RECOGNISERS = "recogniser", "display"  # the parts that read handwriting, and displays
SEED = 11


@dataclass(frozen=True, eq=False)
class _Case:
    example: Example
    field: Field
    digits: Digits
    samples: list[Sample]
    text_before: str
    before: Outcome


class _Learner:
    """Makes models that have learnt some of the cases, and tells how far it has come with all its rounds."""

    def __init__(self, engine: Engine, rounds: Sequence[Sequence[_Case]], progress: Callable[[float], object]) -> None:
        steps = {part: sum(steps_for(len(_samples(cases, part))) for cases in rounds) for part in RECOGNISERS}
        self._engine, self._steps, self._progress, self._done = engine, sum(steps.values()), progress, 0
        self._rng = rng = np.random.default_rng(SEED)
        letters = Digits.from_inputs(draw_non_digits(80, rng), np.full(80, NOT_A_DIGIT))
        self._drawn = Digits.join([Digits.from_inputs(*draw_digits(600, rng)), letters])
        lines, displays = (min(steps[part] // 2, MOST_REPLAYED) for part in RECOGNISERS)
        self._replayed = {
            "recogniser": made_up_samples(lines, rng, Alphabet(), engine.parts["segmenter"]),
            "display": display_samples(displays, rng),
        }

    def learn(self, cases: Sequence[_Case]) -> Engine:
        model = adapt(self._engine.model, Digits.join([case.digits for case in cases]), self._drawn, self._rng)
        for part, replayed in self._replayed.items():
            for recogniser in tune(self._engine.parts[part], _samples(cases, part), replayed, self._rng):
                model.parts = {**model.parts, part: recogniser}
                self._done += 1
                self._progress(self._done / self._steps)
        if not all(case.field.display for case in cases):
            calibrate(model)
        return self._engine.with_model(model)


def _samples(cases: Sequence[_Case], part: str) -> list[Sample]:
    """Those for one of the RECOGNISERS."""
    return [sample for case in cases if RECOGNISERS[case.field.display] == part for sample in case.samples]


def learn(base: Network, examples: Sequence[Example], progress: Callable[[float], object]) -> tuple[Network, Trial]:
    """A model that has learnt all the examples, and how it compares with `base`. `progress` is told of 0 to 1."""
    require_adaptable(base)
    engine = Engine(base)
    cases, left_out = _cases(engine, examples)
    folds = [cases[start::FOLDS] for start in range(FOLDS)]
    others = [[case for index, case in enumerate(cases) if index % FOLDS != start] for start in range(FOLDS)]
    learner = _Learner(engine, [*others, cases], progress)

    after: dict[_Case, Outcome] = {}
    doubted = []
    for fold, rest in zip(folds, others, strict=True):
        stranger = learner.learn(rest)
        for case in fold:
            (transcript,) = stranger.read_fields([case.example.open()])
            after[case] = outcome(case.example.text, transcript, case.field.point)
            # Two witnesses: the old model, and one that has learnt the other examples. Both may miss a faint mark.
            is_disputed = after[case] == (False, True) and transcript.text == case.text_before
            if is_disputed and digits_of(transcript.text) != digits_of(case.example.text):
                doubted.append(case)
    if len(doubted) > max(1, MOST_DOUBTED * len(cases)):
        doubted = []
    trusted = [case for case in cases if case not in doubted]
    learnt = learner.learn(trusted)

    held_back = Change(Tally.of(case.before for case in trusted), Tally.of(after[case] for case in trusted))
    makers = [general_displays if display else general_pictures for display in {case.field.display for case in cases}]
    made = [make(np.random.default_rng(SEED + 1)) for make in makers]
    general, blanks = (Change.on(list(chain(*some)), engine, learnt) for some in zip(*made, strict=True))
    return learnt.model, Trial(
        len(cases), left_out, [case.example.name for case in doubted], held_back, general, blanks
    )


def _cases(engine: Engine, examples: Sequence[Example]) -> tuple[list[_Case], list[str]]:
    """The examples that can be opened, in an order that deals each label evenly to the folds; and the others."""
    cases: dict[int, _Case] = {}
    left_out = []
    for index, example in enumerate(examples):
        try:
            page, field = example.open()
            (transcript,) = engine.read_fields([(page, field)])
        except EdgeMnnError as error:
            left_out.append(f"{example.name}: {error}")
            continue
        # Of a picture that comes twice the later label counts; else it would also vouch for itself when held back.
        cases[_fingerprint(transcript) or index] = _Case(
            example,
            field,
            NO_DIGITS if field.display else cut_digits(example.text, transcript),
            cut_samples(example, transcript),
            transcript.text,
            outcome(example.text, transcript, field.point),
        )
    usable = sum(len(case.digits) + len(case.samples) > 0 for case in cases.values())
    if usable < LEAST_EXAMPLES:
        cause = f" ({left_out[0]})" if left_out else ""
        raise EdgeMnnError(
            f"learning takes {LEAST_EXAMPLES} different pictures whose writing can be found, and has only "
            f"{usable} of {len(examples)}{cause}: correct more readings, or give more pictures"
        )
    return sorted(cases.values(), key=lambda case: (not case.samples, case.example.text)), left_out


def _fingerprint(transcript: Transcript) -> int:
    return hash(b"".join(strip.pixels.tobytes() for strip in transcript.strips))
