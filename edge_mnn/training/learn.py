"""Learning from examples, with a trial on each of them by a model that has not seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.drawn import draw_digits, draw_non_digits
from edge_mnn.forms.form import Field
from edge_mnn.nn.network import NOT_A_DIGIT, Network
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.status import judge
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import EdgeMnnError, PictureError, Status
from edge_mnn.training.adapt import adapt, require_adaptable
from edge_mnn.training.calibrate import best_calibration
from edge_mnn.training.examples import Example, cut_digits
from edge_mnn.training.trial import Change, Outcome, Tally, Trial

FOLDS = 3  # each example is held back once, from one of this many trial models
LEAST_EXAMPLES = 3  # in which digits were found
MOST_DOUBTED = 0.1  # of the examples; beyond that it is no slip of the finger
MOST_COMPARED = 1500  # of the examples' digits, in the search for the most similar ones
SEED = 11


@dataclass(frozen=True, eq=False)
class _Case:
    example: Example
    digits: Digits
    before: Outcome


def learn(base: Network, examples: Sequence[Example], say: Callable[[str], object]) -> tuple[Network, Trial]:
    """A network that has learnt all the examples, and how it compares with `base`."""
    require_adaptable(base)
    engine = Engine(base)
    say(f"Reading {len(examples):,} examples with {base.name}.")
    cases, left_out = _cases(engine, examples)
    say("Learning, and trying it on held-back examples.")
    rng = np.random.default_rng(SEED)
    drawn = Digits.join([Digits.from_inputs(*draw_digits(600, rng)), _letters(80, rng)])
    general, letters = Digits.from_inputs(*draw_digits(400, rng)), _letters(120, rng)

    def without(held_back: set[_Case]) -> Network:
        return adapt(base, Digits.join([case.digits for case in cases if case not in held_back]), drawn, rng)

    strangers: dict[_Case, Network] = {}
    for start in range(FOLDS):
        strangers |= dict.fromkeys(cases[start::FOLDS], without(set(cases[start::FOLDS])))
    doubted = _mislabelled(strangers, drawn)
    network = without(set(doubted))
    trusted = [case for case in cases if case not in doubted]
    _calibrate(network, [(general, network), (letters[:40], network), *((c.digits, strangers[c]) for c in trusted)])
    _be_as_careful(network, base, [general, letters])

    outcomes = []
    for case in trusted:
        strangers[case].calibration = network.calibration
        (transcript,) = engine.with_model(strangers[case]).read_fields([(case.example.open(), case.example.field)])
        outcomes.append(_outcome(case.example, transcript))
    held_back = Change(Tally.of(case.before for case in trusted), Tally.of(outcomes))
    on_general, on_letters = (Change(_tally(base, digits), _tally(network, digits)) for digits in (general, letters))
    names = [case.example.name for case in doubted]
    return network, Trial(len(cases), left_out, names, held_back, on_general, on_letters)


def _cases(engine: Engine, examples: Sequence[Example]) -> tuple[list[_Case], list[str]]:
    """The examples that can be opened, in an order that deals each label evenly to the folds; and the others."""
    cases: dict[bytes | int, _Case] = {}
    left_out = []
    for index, example in enumerate(examples):
        try:
            page = example.open()
            (transcript,) = engine.read_fields([(page, example.field)])
            digits = cut_digits(example, page, engine, transcript)
        except PictureError as error:
            left_out.append(f"{example.name}: {error}")
            continue
        # Of a picture that comes twice the later label counts; else it would also vouch for itself when held back.
        cases[digits.pixels.tobytes() or index] = _Case(example, digits, _outcome(example, transcript))
    usable = sum(len(case.digits) > 0 for case in cases.values())
    if usable < LEAST_EXAMPLES:
        cause = f" ({left_out[0]})" if left_out else ""
        raise EdgeMnnError(
            f"learning takes {LEAST_EXAMPLES} different pictures whose digits can be found, and has only "
            f"{usable} of {len(examples)}{cause}: correct more readings, or give more pictures"
        )
    return sorted(cases.values(), key=lambda case: (len(case.digits) == 0, case.example.text)), left_out


def _outcome(example: Example, transcript: Transcript) -> Outcome:
    """Judged without the field's rules, which would hide the network's mistakes."""
    return "".join(transcript.text.split()) == "".join(example.text.split()), judge(transcript, Field())[0] == Status.OK


def _mislabelled(strangers: dict[_Case, Network], drawn: Digits) -> list[_Case]:
    """The cases with a label that two witnesses deny: a network that never saw it, and the digits most like it."""
    own = Digits.join([case.digits for case in strangers])
    known = Digits.join([drawn, own[:: 1 + len(own) // MOST_COMPARED]])

    def is_denied(digit: np.ndarray, label: int, scores: np.ndarray) -> bool:
        chances = np.append(scores, 1 - scores.max())
        if chances[label] > 0.05 or chances.max() < 0.7:
            return False
        distances = np.square(known.pixels - digit.astype(np.float32)).sum(axis=1)
        nearest = known.labels[np.argsort(np.where(distances > 0, distances, np.inf))[:3]]  # but not itself
        return label not in nearest and chances.argmax() in nearest

    doubted = [
        case
        for case, stranger in strangers.items()
        if len(case.digits)
        and any(map(is_denied, case.digits.pixels, case.digits.labels, case.digits.scores(stranger).T))
    ]
    return doubted if len(doubted) <= max(1, MOST_DOUBTED * len(strangers)) else []


def _calibrate(network: Network, unseen: Sequence[tuple[Digits, Network]]) -> None:
    """Calibrate on sets of digits, each scored by a network that did not learn from it."""
    if not network.rejects_non_digits:  # else it was calibrated together with the line network, and stays so
        scores = np.hstack([digits.scores(scorer) for digits, scorer in unseen if len(digits)])
        network.calibration = best_calibration(scores, np.concatenate([digits.labels for digits, _ in unseen]))


def _be_as_careful(network: Network, base: Network, sets: Sequence[Digits]) -> None:
    """Raise the bar for `ok`, within limits, until it lets no more mistakes through than `base` does."""
    for digits in sets:
        scores, allowed = digits.scores(network), _tally(base, digits).wrong_ok
        for _ in range(10):
            if Tally.of_scores(scores, digits.labels, network.calibration).wrong_ok <= allowed:
                break
            network.calibration = replace(network.calibration, floor=network.calibration.floor + 0.2)


def _tally(network: Network, digits: Digits) -> Tally:
    return Tally.of_scores(digits.scores(network), digits.labels, network.calibration)


def _letters(count: int, rng: np.random.Generator) -> Digits:
    return Digits.from_inputs(draw_non_digits(count, rng), np.full(count, NOT_A_DIGIT))
