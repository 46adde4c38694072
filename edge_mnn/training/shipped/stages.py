"""The stages that make the shipped model. Each replaces one of its networks, and builds on those before it."""

import logging
import multiprocessing
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.datasets.synthetic.displays import load_sources
from edge_mnn.datasets.synthetic.sources import held_out_alphabet, training_alphabet
from edge_mnn.nn.conv import ConvNetwork
from edge_mnn.nn.files import write_weights
from edge_mnn.nn.layers import Chain, Residual
from edge_mnn.nn.network import Network
from edge_mnn.nn.parts import PARTS
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.symbols import digit_classes
from edge_mnn.training import strips
from edge_mnn.training.calibrate import best_calibration
from edge_mnn.training.fit import Batch, Loss, cross_entropy, fit
from edge_mnn.training.made_up import made_up_samples
from edge_mnn.training.shipped import digits, recogniser, segmenter

SEGMENTER_BATCHES, SEGMENTER_STEPS = 8_000, 30_000
MADE_UP_LINES, REAL_LINES, DISPLAY_LINES, RECOGNISER_STEPS = 250_000, 64_000, 8_000, 60_000
NEW_LINES = 0.44  # times as many, for the digit network and the finish
CUT_LINES, DIGIT_STEPS, FINISHING_STEPS = 60_000, 27_000, 26_000
CALIBRATION_LINES = 3_000
JOBS = 20  # into which the making of samples is split, each with its own seed

Made = TypeVar("Made")
log = logging.getLogger(__name__)
_job: Callable[[np.random.Generator], list[Any]]  # what the forked workers run


def train_segmenter(model: Network, data: Path, effort: float) -> Network:
    alphabet, count = training_alphabet(data), _scaled(SEGMENTER_BATCHES / JOBS, effort)
    batches = _on_all_cores(1, lambda rng: [segmenter.make_batch(rng, alphabet) for _ in range(count)])
    rng = np.random.default_rng(1)
    layers = new_part("segmenter", rng)
    layers.parameters()[-1].value[:-1] -= 3  # nearly every pixel is paper
    train(layers, segmenter.replay(batches, rng), segmenter.loss, _scaled(SEGMENTER_STEPS, effort), 0.0035, 0.03)
    model.parts = {**model.parts, "segmenter": layers}
    return model


def train_recogniser(model: Network, data: Path, effort: float) -> Network:
    made_up, real = _line_samples(Engine(model, {}), data, effort)
    rng = np.random.default_rng(2)
    layers = new_part("recogniser", rng)
    train(layers, recogniser.replay(made_up + real, rng), strips.loss, _scaled(RECOGNISER_STEPS, effort), 0.004, 0.05)
    model.parts = {**model.parts, "recogniser": layers}
    return model


def train_digits(model: Network, data: Path, effort: float) -> Network:
    """The network behind `query`, on what the recogniser cuts out."""
    made_up, real = _line_samples(Engine(model, {}), data, effort * NEW_LINES, seed=5)
    rng, layers = np.random.default_rng(8), model.parts["recogniser"]
    network = ConvNetwork.new(rng, digits.WIDTHS)
    network.parts = model.parts
    cuts = [digits.cut_digits(some[: _scaled(CUT_LINES, effort)], layers)[0] for some in (made_up, real)]
    sets: list[tuple[Digits, int]] = [(read_mnist(data / "mnist", "train"), 24), (cuts[0], 48), (cuts[1], 24)]
    batches = digits.replay([each for each in sets if len(each[0])], rng)
    train(network.layers, batches, cross_entropy, _scaled(DIGIT_STEPS, effort), 0.003, 0.05)
    network.score = read_mnist(data / "mnist", "test").accuracy(network)
    log.info("%.2f%% on MNIST's test part", 100 * network.score)
    return network


def finish_recogniser(model: Network, data: Path, effort: float) -> Network:
    """A gentler run on new lines. Places teach faster, but a text alone leaves it more freedom."""
    made_up, real = _line_samples(Engine(model, {}), data, effort * NEW_LINES, seed=5, by_text=0.7)
    batches = recogniser.replay(made_up + real, np.random.default_rng(5))
    train(model.parts["recogniser"], batches, strips.loss, _scaled(FINISHING_STEPS, effort), 0.0012, 0.05)
    return model


def calibrate(model: Network, data: Path, effort: float) -> Network:
    """How far to believe `query` and the recogniser, measured on lone characters by writers that neither has seen.

    In made-up lines so many digits are badly cut that `query` would count for less than it deserves on real ones.
    """
    count, rng = _scaled(CALIBRATION_LINES, effort), np.random.default_rng(9)
    lines = made_up_samples(count, rng, held_out_alphabet(data), model.parts["segmenter"])
    lone = [line for line in lines if len(line.text) == 1]
    lone += recogniser.real_samples(count, rng, recogniser.held_out_sets(data), Engine(model, {}))
    found, classes = digits.cut_digits(lone, model.parts["recogniser"])
    if len(found):  # else a trial run was too short for the recogniser to find anything
        model.calibration = best_calibration(found.scores(model), found.labels, digit_classes(classes))
    log.info("%s", model.calibration)
    return model


def untrained_model() -> Network:
    return ConvNetwork(digits.WIDTHS)


def save(model: Network, path: Path) -> None:
    """At half precision, which `train` has rounded the weights to."""
    model.label, model.origin = "default", "shipped with the package; scored on MNIST's test part"
    write_weights(path, model.header(), {name: array.astype(np.float16) for name, array in model.all_arrays().items()})


def new_part(name: str, rng: np.random.Generator) -> Chain:
    layers = PARTS[name]()
    layers.randomise(rng)
    for layer in layers.walk():
        if isinstance(layer, Residual):  # start near doing nothing, or the sums grow with each one
            layer.parameters()[-2].value *= 0.3
    layers.parameters()[-2].value *= 0.1
    return layers


def train(layers: Chain, batches: Iterator[Batch], loss: Loss, steps: int, rate: float, decay: float) -> None:
    losses = fit(layers, batches, loss, steps, rate, decay, muon=True)
    while part := list(islice(losses, max(1, steps // 10))):
        log.info("loss %.4f", np.mean(part))
    # Half precision halves the file and changes no reading to speak of.
    layers.load({name: array.astype(np.float16) for name, array in layers.arrays().items()})


def _line_samples(
    engine: Engine, data: Path, effort: float, seed: int = 2, by_text: float = 0.0
) -> tuple[list[strips.Sample], list[strips.Sample]]:
    alphabet, sets = training_alphabet(data), recogniser.real_sets(data)
    sources = load_sources(data)
    made_up, real, shown = (_scaled(count / JOBS, effort) for count in (MADE_UP_LINES, REAL_LINES, DISPLAY_LINES))
    return (
        _on_all_cores(seed, lambda rng: made_up_samples(made_up, rng, alphabet, engine.parts["segmenter"], by_text)),
        _on_all_cores(seed + 1, lambda rng: recogniser.real_samples(real, rng, sets, engine))
        + _on_all_cores(seed + 2, lambda rng: recogniser.display_samples(shown, rng, sources, engine)),
    )


def _on_all_cores(seed: int, job: Callable[[np.random.Generator], list[Made]]) -> list[Made]:
    """What JOBS runs of the job make. Forked workers share what it needs, which is large."""
    global _job
    _job = job
    with multiprocessing.get_context("fork").Pool() as pool:
        return [made for part in pool.imap(_run_job, [(seed, index) for index in range(JOBS)]) for made in part]


def _run_job(seed: tuple[int, int]) -> list[Any]:
    return _job(np.random.default_rng(seed))


def _scaled(count: float, effort: float) -> int:
    return max(1, round(count * effort))
