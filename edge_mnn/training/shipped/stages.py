"""The whole run, on two cores: the segmenter first, since the other two networks learn from what it finds."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.datasets.synthetic.sources import held_out_alphabet, training_alphabet
from edge_mnn.nn.conv import ConvNetwork
from edge_mnn.nn.files import write_weights
from edge_mnn.nn.layers import Chain, Residual, softmax
from edge_mnn.nn.network import Arrays, Calibration, Floats
from edge_mnn.nn.recogniser import CHARACTERS, new_recogniser
from edge_mnn.nn.segmenter import load_segmenter, new_segmenter
from edge_mnn.ocr.recognition import digit_opinions, find_peaks
from edge_mnn.ocr.strips import BAND
from edge_mnn.training.calibrate import best_calibration
from edge_mnn.training.fit import Batch, Loss, cross_entropy, fit
from edge_mnn.training.shipped import digits, ink, line

INK_BATCHES, INK_STEPS = 6_000, 36_000
LINES, LINE_STEPS = 120_000, 66_000
DIGIT_STEPS = 36_000
CALIBRATION_LINES = 2_500
JOBS = 20  # into which the making of samples is split, each with its own seed

Made = TypeVar("Made")
log = logging.getLogger(__name__)
_alphabet = cache(training_alphabet)  # once in each process


def train_segmenter(data: Path, folder: Path, effort: float) -> None:
    parts = _on_both_cores(partial(_ink_batches, data, _scaled(INK_BATCHES / JOBS, effort)))
    rng = np.random.default_rng(1)
    segmenter = _started(new_segmenter(), rng)
    segmenter.parameters()[-1].value -= 3  # nearly every pixel is paper
    batches = ink.replay([batch for part in parts for batch in part], rng)
    _fit("ink", segmenter, batches, ink.ink_loss, _scaled(INK_STEPS, effort), rate=0.003, decay=0.03)
    write_weights(folder / "ink.npz", {"kind": "ink"}, _halved(segmenter))


def train_readers(data: Path, folder: Path, effort: float) -> None:
    """The line network and the digit network, for the segmenter that is in `folder`."""
    parts = _on_both_cores(partial(_line_samples, data, folder, _scaled(LINES / JOBS, effort)))
    with ProcessPoolExecutor(1) as other_core:
        digit_arrays = other_core.submit(_train_digits, data, Digits.join([cut for _, cut in parts]), effort)
        rng = np.random.default_rng(2)
        spotter = _started(new_recogniser(), rng)
        batches = line.replay([sample for samples, _ in parts for sample in samples], rng)
        _fit("line", spotter, batches, line.frame_loss, _scaled(LINE_STEPS, effort), rate=0.004, decay=0.05)
    write_weights(folder / "line.npz", {"kind": "line"}, _halved(spotter))

    network = ConvNetwork.from_arrays(digit_arrays.result())
    network.label, network.origin = "default", "shipped with the package; scored on MNIST's test part"
    network.calibration = joint_calibration(data, load_segmenter(folder), spotter, network, effort)
    network.score = read_mnist(data / "mnist", "test").accuracy(network)
    write_weights(folder / "default.npz", network.header(), digit_arrays.result())
    log.info("%s: %.2f%% on MNIST's test part, %s", network.name, 100 * network.score, network.calibration)


def joint_calibration(data: Path, segmenter: Chain, spotter: Chain, network: ConvNetwork, effort: float) -> Calibration:
    """How far to believe each of the two networks, measured on lines by writers that neither has seen."""
    rng, alphabet = np.random.default_rng(3), held_out_alphabet(data)
    found: list[Digits] = []
    opinions: list[Floats] = []
    for _ in range(_scaled(CALIBRATION_LINES, effort)):
        sample, strip = line.make_sample(rng, alphabet, segmenter)
        middles, spotted, _ = find_peaks(softmax(spotter(strip.inputs()[None])[0, 0, :, CHARACTERS]))
        cut, places = line.cut_digits(sample, strip)
        for middle, opinion in zip(middles, digit_opinions(spotted), strict=True):
            if len(near := np.flatnonzero(np.abs(places - middle) < 0.15 * BAND)):
                found.append(cut[near[:1]])
                opinions.append(opinion)
    if not found:  # a trial run too short for the line network to spot anything
        return Calibration()
    together = Digits.join(found)
    return best_calibration(together.scores(network), together.labels, np.array(opinions))


def _ink_batches(data: Path, count: int, job: int) -> list[Batch]:
    rng = np.random.default_rng([1, job])
    return [ink.make_batch(rng, _alphabet(data)) for _ in range(count)]


def _line_samples(data: Path, folder: Path, count: int, job: int) -> tuple[list[line.Sample], Digits]:
    rng, segmenter = np.random.default_rng([2, job]), load_segmenter(folder)
    samples, cut = [], []
    for index in range(count):
        sample, strip = line.make_sample(rng, _alphabet(data), segmenter)
        samples.append(sample)
        if index % 2 == 0:
            cut.append(line.cut_digits(sample, strip)[0])
        elif index % 4 == 1:
            cut.append(line.merged_pair(sample, strip, rng))
    return samples, Digits.join(cut)


def _train_digits(data: Path, cut: Digits, effort: float) -> Arrays:
    rng = np.random.default_rng(4)
    network = ConvNetwork.new(rng, digits.WIDTHS)
    sets = [(read_mnist(data / "mnist", "train"), 32), (digits.real_digits(data), 16), (cut, 48)]
    _fit("digits", network.layers, digits.replay(sets, rng), cross_entropy, _scaled(DIGIT_STEPS, effort), 0.003, 0.05)
    return _halved(network.layers)


def _on_both_cores(job: Callable[[int], Made]) -> list[Made]:
    with ProcessPoolExecutor(2) as pool:
        return list(pool.map(job, range(JOBS)))


def _fit(name: str, layers: Chain, batches: Iterator[Batch], loss: Loss, steps: int, rate: float, decay: float) -> None:
    losses = fit(layers, batches, loss, steps, rate, decay, muon=True)
    while part := list(islice(losses, max(1, steps // 10))):
        log.info("%s: loss %.4f", name, np.mean(part))


def _started(layers: Chain, rng: np.random.Generator) -> Chain:
    layers.randomise(rng)
    for layer in layers.walk():
        if isinstance(layer, Residual):  # start near doing nothing, or the sums grow with each one
            layer.parameters()[-2].value *= 0.3
    layers.parameters()[-2].value *= 0.1
    return layers


def _halved(layers: Chain) -> Arrays:
    """Half precision halves the files and changes no reading to speak of."""
    return {name: array.astype(np.float16) for name, array in layers.arrays().items()}


def _scaled(count: float, effort: float) -> int:
    return max(1, round(count * effort))
