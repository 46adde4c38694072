"""The stages that make the shipped model. Each replaces one of its networks, and builds on those before it."""

import logging
from functools import partial
from math import ceil
from pathlib import Path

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
from edge_mnn.training.fit import cross_entropy
from edge_mnn.training.made_up import made_up_samples
from edge_mnn.training.shipped import digits, recogniser, segmenter
from edge_mnn.training.shipped.parallel import make, train

SEGMENTER_BATCHES, SEGMENTER_STEPS = 14_000, 70_000
MADE_UP_LINES, REAL_LINES, DISPLAY_LINES, RECOGNISER_STEPS = 250_000, 70_000, 6_000, 80_000
FINISHING_STEPS, BY_TEXT = 72_000, 0.7
CUT_SHARE, DIGIT_STEPS = 0.25, 40_000
CALIBRATION_LINES = 3_000

log = logging.getLogger(__name__)


def train_segmenter(model: Network, data: Path, effort: float) -> Network:
    batches = make(SEGMENTER_BATCHES * effort, 1, partial(segmenter.make_batches, alphabet=training_alphabet(data)))
    layers = new_part("segmenter", np.random.default_rng(1))
    layers.parameters()[-1].value[:-1] -= 3  # nearly every pixel is paper
    train(layers, partial(segmenter.replay, batches), segmenter.loss, SEGMENTER_STEPS * effort, 0.003, 0.03)
    model.parts = {**model.parts, "segmenter": layers}
    return model


def train_recogniser(model: Network, data: Path, effort: float) -> Network:
    made_up, real = _line_samples(Engine(model, {}), data, effort, seed=2)
    layers = new_part("recogniser", np.random.default_rng(2))
    train(layers, partial(recogniser.replay, made_up + real), strips.loss, RECOGNISER_STEPS * effort, 0.003)
    model.parts = {**model.parts, "recogniser": layers}
    return model


def finish_reader(model: Network, data: Path, effort: float) -> Network:
    """On new lines: the network behind `query`, from what the recogniser cuts out; then the recogniser again, gently.

    Places teach it faster, but a text alone leaves it more freedom.
    """
    made_up, real = _line_samples(Engine(model, {}), data, effort, seed=5, by_text=BY_TEXT)
    layers = model.parts["recogniser"]
    network = ConvNetwork.new(np.random.default_rng(8), digits.WIDTHS)
    network.parts = model.parts
    cuts = [digits.cut_digits(some, layers)[0] for some in (made_up[: ceil(len(made_up) * CUT_SHARE)], real)]
    sets: list[tuple[Digits, int]] = [(read_mnist(data / "mnist", "train"), 24), (cuts[0], 48), (cuts[1], 24)]
    replay = partial(digits.replay, [each for each in sets if len(each[0])])
    train(network.layers, replay, cross_entropy, DIGIT_STEPS * effort, 0.003)
    network.score = read_mnist(data / "mnist", "test").accuracy(network)
    log.info("%.2f%% on MNIST's test part", 100 * network.score)
    train(layers, partial(recogniser.replay, made_up + real), strips.loss, FINISHING_STEPS * effort, 0.0015)
    return network


def calibrate(model: Network, data: Path, effort: float) -> Network:
    """How far to believe `query` and the recogniser, measured on lone characters by writers that neither has seen.

    In made-up lines so many digits are badly cut that `query` would count for less than it deserves on real ones.
    """
    count, rng = ceil(CALIBRATION_LINES * effort), np.random.default_rng(9)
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


def _line_samples(
    engine: Engine, data: Path, effort: float, seed: int, by_text: float = 0.0
) -> tuple[list[strips.Sample], list[strips.Sample]]:
    made_up = partial(
        made_up_samples, alphabet=training_alphabet(data), segmenter=engine.parts["segmenter"], by_text=by_text
    )
    real = partial(recogniser.real_samples, sets=recogniser.real_sets(data), engine=engine)
    shown = partial(recogniser.display_samples, sources=load_sources(data), engine=engine)
    return (
        make(MADE_UP_LINES * effort, seed, made_up),
        make(REAL_LINES * effort, seed + 1, real) + make(DISPLAY_LINES * effort, seed + 2, shown),
    )
