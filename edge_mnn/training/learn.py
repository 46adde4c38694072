"""Learning from examples, with a trial on each of them by a model that has not seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.drawn import draw_digits, draw_non_digits
from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.nn.network import NOT_A_DIGIT, Network
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import EdgeMnnError
from edge_mnn.training.adapt import adapt, require_adaptable
from edge_mnn.training.calibrate import calibrate
from edge_mnn.training.examples import Example, cut_digits, cut_samples
from edge_mnn.training.made_up import made_up_samples
from edge_mnn.training.strips import Sample
from edge_mnn.training.trial import Change, Outcome, Tally, Trial, general_pictures, outcome
from edge_mnn.training.tune import steps_for, tune

FOLDS = 3  # each example is held back once, from one of this many trial models
LEAST_EXAMPLES = 3  # in which writing was found
MOST_DOUBTED = 0.1  # of the examples; beyond that it is no slip of the finger
MOST_REPLAYED = 2000
SEED = 11


@dataclass(frozen=True, eq=False)
class _Case:
    example: Example
    digits: Digits
    samples: list[Sample]
    text_before: str
    before: Outcome


class _Learner:
    """Makes models that have learnt some of the cases, and tells how far it has come with so many steps."""

    def __init__(self, engine: Engine, steps: int, progress: Callable[[float], object]) -> None:
        self._engine, self._steps, self._progress, self._done = engine, steps, progress, 0
        self._rng = rng = np.random.default_rng(SEED)
        letters = Digits.from_inputs(draw_non_digits(80, rng), np.full(80, NOT_A_DIGIT))
        self._drawn = Digits.join([Digits.from_inputs(*draw_digits(600, rng)), letters])
        self._replayed = made_up_samples(min(steps // 2, MOST_REPLAYED), rng, Alphabet(), engine.parts["segmenter"])

    def learn(self, cases: Sequence[_Case]) -> Engine:
        model = adapt(self._engine.model, Digits.join([case.digits for case in cases]), self._drawn, self._rng)
        samples = [sample for case in cases for sample in case.samples]
        for recogniser in tune(self._engine.parts["recogniser"], samples, self._replayed, self._rng):
            model.parts = {**model.parts, "recogniser": recogniser}
            self._done += 1
            self._progress(self._done / self._steps)
        calibrate(model)
        return self._engine.with_model(model)


def learn(base: Network, examples: Sequence[Example], progress: Callable[[float], object]) -> tuple[Network, Trial]:
    """A model that has learnt all the examples, and how it compares with `base`. `progress` is told of 0 to 1."""
    require_adaptable(base)
    engine = Engine(base)
    cases, left_out = _cases(engine, examples)
    folds = [cases[start::FOLDS] for start in range(FOLDS)]
    others = [[case for index, case in enumerate(cases) if index % FOLDS != start] for start in range(FOLDS)]
    steps = sum(steps_for(sum(len(case.samples) for case in some)) for some in [*others, cases])
    learner = _Learner(engine, steps, progress)

    after: dict[_Case, Outcome] = {}
    doubted = []
    for fold, rest in zip(folds, others, strict=True):
        stranger = learner.learn(rest)
        for case in fold:
            (transcript,) = stranger.read_fields([case.example.open()])
            after[case] = outcome(case.example.text, transcript)
            # Two witnesses: the old model, and one that has learnt the other examples.
            if after[case] == (False, True) and transcript.text == case.text_before:
                doubted.append(case)
    if len(doubted) > max(1, MOST_DOUBTED * len(cases)):
        doubted = []
    trusted = [case for case in cases if case not in doubted]
    learnt = learner.learn(trusted)

    held_back = Change(Tally.of(case.before for case in trusted), Tally.of(after[case] for case in trusted))
    general, blanks = (Change.on(some, engine, learnt) for some in general_pictures(np.random.default_rng(SEED + 1)))
    return learnt.model, Trial(
        len(cases), left_out, [case.example.name for case in doubted], held_back, general, blanks
    )


def _cases(engine: Engine, examples: Sequence[Example]) -> tuple[list[_Case], list[str]]:
    """The examples that can be opened, in an order that deals each label evenly to the folds; and the others."""
    cases: dict[int, _Case] = {}
    left_out = []
    for index, example in enumerate(examples):
        try:
            (transcript,) = engine.read_fields([example.open()])
        except EdgeMnnError as error:
            left_out.append(f"{example.name}: {error}")
            continue
        # Of a picture that comes twice the later label counts; else it would also vouch for itself when held back.
        cases[_fingerprint(transcript) or index] = _Case(
            example,
            cut_digits(example.text, transcript),
            cut_samples(example, transcript),
            transcript.text,
            outcome(example.text, transcript),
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
