"""The stages that make the shipped model. Each replaces one of its networks, and builds on those before it."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.datasets.synthetic.displays import load_sources
from edge_mnn.datasets.synthetic.sources import training_alphabet
from edge_mnn.nn.conv import ConvNetwork
from edge_mnn.nn.files import write_weights
from edge_mnn.nn.layers import Chain, Residual
from edge_mnn.nn.network import Calibration, Network
from edge_mnn.nn.parts import PARTS
from edge_mnn.ocr.engine import Engine
from edge_mnn.training import strips
from edge_mnn.training.fit import cross_entropy
from edge_mnn.training.made_up import made_up_samples
from edge_mnn.training.shipped import digits, recogniser, segmenter
from edge_mnn.training.shipped.parallel import make, train

SEGMENTER_BATCHES, SEGMENTER_STEPS = 14_000, 70_000
MADE_UP_LINES, REAL_LINES, DISPLAY_LINES, RECOGNISER_STEPS = 250_000, 70_000, 6_000, 80_000
FINISHING_STEPS, BY_TEXT = 72_000, 0.7
CUT_LINES, DIGIT_STEPS = 60_000, 70_000
# How far to believe `query` and the recogniser. It is set by real numbers: a fit to made-up ones, which are so often
# cut badly, gives `query` half the weight that it deserves.
CALIBRATION = Calibration(sharpness=0.3, floor=-0.8, line_vote=0.8)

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


def finish_recogniser(model: Network, data: Path, effort: float, rate: float = 0.0015, seed: int = 5) -> Network:
    """A gentler run on new lines. Places teach faster, but a text alone leaves it more freedom."""
    made_up, real = _line_samples(Engine(model, {}), data, effort, seed, BY_TEXT)
    replay = partial(recogniser.replay, made_up + real)
    train(model.parts["recogniser"], replay, strips.loss, FINISHING_STEPS * effort, rate)
    return model


def polish_recogniser(model: Network, data: Path, effort: float) -> Network:
    """Shorter and gentler still, and then halfway back, as the mean of two near networks is steadier than either.

    Run alone, it adapts the shipped weights to a change in the synthetic writing.
    """
    layers = model.parts["recogniser"]
    before = layers.arrays()
    finish_recogniser(model, data, effort / 4, rate=0.0004, seed=11)
    layers.load({name: ((before[name] + after) / 2).astype(np.float16) for name, after in layers.arrays().items()})
    return model


def train_digits(model: Network, data: Path, effort: float) -> Network:
    """The network behind `query`, on what the recogniser cuts out."""
    engine, alphabet, sets = Engine(model, {}), training_alphabet(data), recogniser.real_sets(data)

    def cut(seed: int, samples: Callable[[int, np.random.Generator], list[strips.Sample]]) -> Digits:
        layers, count = engine.parts["recogniser"], CUT_LINES * effort
        return Digits.join(make(count, seed, lambda some, rng: [digits.cut_digits(samples(some, rng), layers)]))

    made_up = cut(8, partial(made_up_samples, alphabet=alphabet, segmenter=engine.parts["segmenter"]))
    real = cut(9, partial(recogniser.real_samples, sets=sets, engine=engine))
    shares = [(read_mnist(data / "mnist", "train"), 36), (made_up, 36), (real, 24)]
    network = ConvNetwork.new(np.random.default_rng(8), digits.WIDTHS)
    replay = partial(digits.replay, [each for each in shares if len(each[0])])
    train(network.layers, replay, cross_entropy, DIGIT_STEPS * effort, 0.002)
    network.parts, network.calibration = model.parts, CALIBRATION
    network.score = read_mnist(data / "mnist", "test").accuracy(network)
    log.info("%.2f%% on MNIST's test part", 100 * network.score)
    return network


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
