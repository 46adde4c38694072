"""Fine-tuning a network on a few digits, without the data that it was first trained on.

Beside the new digits it is shown drawn ones, wildly distorted, and is taught to answer those just as it did before.
That holds on to what it knew far better than their true labels would.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

import numpy as np

from edge_mnn.networks.book import USUAL_RATE, NeuralNetwork, book_targets
from edge_mnn.networks.conv import ConvNetwork
from edge_mnn.networks.network import SIDE, Floats, Network
from edge_mnn.records import EdgeMnnError
from edge_mnn.training.digits import Digits
from edge_mnn.training.epochs import SOFT_TARGETS
from edge_mnn.training.fit import cross_entropy, fit

NEW, OLD = 24, 40  # samples of each kind in a batch
NEW_STRENGTH, OLD_STRENGTH = 1.1, 1.7  # of their distortion
LEAST_STEPS, MOST_STEPS = 100, 1500
CONV_RATE = 0.0008


def require_adaptable(network: Network) -> None:
    if not isinstance(network, ConvNetwork | NeuralNetwork):
        raise EdgeMnnError(f"{network.name} can only be run, not trained: run `edge-mnn models use default` first")


def adapt(base: Network, new: Digits, drawn: Digits, rng: np.random.Generator) -> Network:
    """A copy of `base` that has learnt the new digits."""
    network = deepcopy(base)
    steps = int(np.clip(len(new), LEAST_STEPS, MOST_STEPS))
    if isinstance(network, ConvNetwork):
        batches = (
            (inputs.reshape(-1, SIDE, SIDE, 1), np.vstack([SOFT_TARGETS[labels], _with_rest(before)]))
            for inputs, labels, before in _batches(base, new, drawn, rng)
        )
        for _ in fit(network.layers, batches, cross_entropy, steps, CONV_RATE, decay=0):
            pass
    elif isinstance(network, NeuralNetwork):
        steps *= 2  # they cost less, and achieve less
        for step, (inputs, labels, before) in enumerate(islice(_batches(base, new, drawn, rng), steps)):
            network.lr, order = USUAL_RATE * (1 - step / steps), rng.permutation(len(inputs))
            network.train(inputs[order], np.vstack([book_targets(labels), before])[order])
        network.lr = USUAL_RATE
    return network


def _batches(
    base: Network, new: Digits, drawn: Digits, rng: np.random.Generator
) -> Iterator[tuple[Floats, np.ndarray, Floats]]:
    """Inputs (NEW + OLD, 784), the labels (NEW,) of the first, and the scores (OLD, 10) that `base` gives the rest."""
    while True:
        chosen = new[rng.integers(len(new), size=NEW)]
        old = drawn[rng.integers(len(drawn), size=OLD)].distorted_inputs(rng, OLD_STRENGTH)
        yield np.vstack([chosen.distorted_inputs(rng, NEW_STRENGTH), old]), chosen.labels, base.query(old).T


def _with_rest(scores: Floats) -> Floats:
    """Scores (N, 10) as chances (N, 11), the last for "not a digit"."""
    return np.column_stack([scores, (1 - scores.sum(axis=1)).clip(0)])
