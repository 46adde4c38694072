"""Fine-tuning a network on a few digits, without the data that it was first trained on.

Beside the new digits it is shown drawn ones, wildly distorted, and is taught to answer those just as it did before.
That holds on to what it knew far better than their true labels would.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.nn.book import NeuralNetwork, book_targets
from edge_mnn.nn.conv import ConvNetwork
from edge_mnn.nn.network import NOT_A_DIGIT, SIDE, Floats, Network
from edge_mnn.records import EdgeMnnError
from edge_mnn.training.fit import cross_entropy, fit

NEW, OLD = 24, 40  # samples of each kind in a batch
LETTER_SCORE = 0.75  # of what it was: learning also makes the network warier of letters
LEAST_STEPS, MOST_STEPS = 100, 1500
CONV_RATE, BOOK_RATE = 0.0007, 0.02
# The distortion of the new and of the old samples. The book's network is too simple to take much.
CONV_STRENGTHS, BOOK_STRENGTHS = (1.3, 1.7), (0.5, 1.1)


def require_adaptable(network: Network) -> None:
    if not isinstance(network, ConvNetwork | NeuralNetwork):
        raise EdgeMnnError(f"{network.name} can only be run, not trained: run `edge-mnn models use default` first")


def adapt(base: Network, new: Digits, drawn: Digits, rng: np.random.Generator) -> Network:
    """A copy of `base` that has learnt the new digits."""
    network = deepcopy(base, {id(part): part for part in base.parts.values()})  # which it shares, unchanged
    if not len(new):
        return network
    steps = int(np.clip(len(new), LEAST_STEPS, MOST_STEPS))
    if isinstance(network, ConvNetwork):
        batches = (
            (inputs.reshape(-1, SIDE, SIDE, 1), np.vstack([np.eye(NOT_A_DIGIT + 1)[labels], _with_rest(before)]))
            for inputs, labels, before in _batches(base, new, drawn, CONV_STRENGTHS, rng)
        )
        for _ in fit(network.layers, batches, cross_entropy, steps, CONV_RATE, decay=0):
            pass
    elif isinstance(network, NeuralNetwork):
        rate = network.lr
        steps *= 2  # they cost less, and achieve less
        for step, (inputs, labels, before) in enumerate(islice(_batches(base, new, drawn, BOOK_STRENGTHS, rng), steps)):
            network.lr, order = BOOK_RATE * (1 - step / steps), rng.permutation(len(inputs))
            network.train(inputs[order], np.vstack([book_targets(labels), before])[order])
        network.lr = rate
    return network


def _batches(
    base: Network, new: Digits, drawn: Digits, strengths: tuple[float, float], rng: np.random.Generator
) -> Iterator[tuple[Floats, np.ndarray, Floats]]:
    """Inputs (NEW + OLD, 784), the labels (NEW,) of the first, and the scores (OLD, 10) wanted for the rest."""
    while True:
        chosen = new[rng.integers(len(new), size=NEW)]
        old = drawn[rng.integers(len(drawn), size=OLD)]
        inputs = np.vstack([chosen.distorted_inputs(rng, strengths[0]), old.distorted_inputs(rng, strengths[1])])
        before = base.query(inputs[NEW:]).T
        before[old.labels == NOT_A_DIGIT] *= LETTER_SCORE
        yield inputs, chosen.labels, before


def _with_rest(scores: Floats) -> Floats:
    """Scores (N, 10) as probabilities (N, 11), the last for "not a digit"."""
    return np.column_stack([scores, (1 - scores.sum(axis=1)).clip(0)])
