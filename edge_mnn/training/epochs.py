"""Training either network on a set of digits, an epoch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.digits import CHUNK, PIXELS, Digits, are_right
from edge_mnn.nn.book import USUAL_RATE, NeuralNetwork, book_targets
from edge_mnn.nn.conv import ConvNetwork, Widths
from edge_mnn.nn.layers import keep_freed_memory
from edge_mnn.nn.network import NOT_A_DIGIT, SIDE, Floats, Network
from edge_mnn.training.fit import Batch, cross_entropy, fit

Advance = Callable[[int], object]  # is told how many more samples are done

BATCH = 64
GROUP = 2  # batches that are distorted at once
DECAY = 0.05
LAST_STRENGTH = 0.3  # of the distortion, which fades so that training ends on digits much like the real ones
FULL_PASSES = 6  # over the set; a shorter run has no time to learn from the full distortion
LEAST_STEPS = 50  # in an epoch of the conv network, which goes through a small set several times


@dataclass(frozen=True)
class Samples:
    """The digits as they are learnt. With an angle, each is followed by its two turned copies, made when asked for."""

    digits: Digits
    degrees: float = 0

    def __len__(self) -> int:
        return len(self.digits) * (3 if self.degrees else 1)

    def __getitem__(self, indices: NDArray[np.integer]) -> Digits:
        if not self.degrees:
            return self.digits[indices]
        return self.digits[indices // 3].turned(np.array([0, self.degrees, -self.degrees])[indices % 3])


@dataclass(frozen=True)
class BookRecipe:
    epochs: int = 5
    rate: float = USUAL_RATE
    hidden: int = 200
    init: str = "fan-in"
    seed: int = 1
    rotate: float = 0

    def __str__(self) -> str:
        return f"{self.hidden} hidden, rate {self.rate:g}, {self.init}, seed {self.seed}{_turns(self.rotate)}"

    def epoch_size(self, digits: Digits) -> int:
        return len(Samples(digits, self.rotate))

    def train(self, digits: Digits, advance: Advance) -> Iterator[tuple[Network, float]]:
        """After each epoch: the network, and the share of samples that it had right just before learning them."""
        keep_freed_memory(16)
        network = NeuralNetwork(PIXELS, self.hidden, 10, self.rate, init=self.init, seed=self.seed)
        samples = Samples(digits, self.rotate)
        for _ in range(self.epochs):
            right = 0
            for start in range(0, len(samples), CHUNK):
                chunk = samples[np.arange(start, min(start + CHUNK, len(samples)))]
                right += int(are_right(network.train(chunk.inputs(), book_targets(chunk.labels)), chunk.labels).sum())
                advance(len(chunk))
            yield network, right / len(samples)


@dataclass(frozen=True)
class Tuning:
    widths: Widths
    rate: float
    smoothing: float  # the share of each target that is spread over all classes


# In a single epoch, narrow first layers and a high rate get further, and sooner.
ONE_EPOCH, LONGER = Tuning((12, 16, 48, 64), 0.012, 0.1), Tuning((16, 24, 32, 64), 0.006, 0.05)


@dataclass(frozen=True)
class ConvRecipe:
    epochs: int = 9
    rate: float | None = None
    seed: int = 0
    rotate: float = 0

    @property
    def tuning(self) -> Tuning:
        usual = ONE_EPOCH if self.epochs == 1 else LONGER
        return replace(usual, rate=self.rate or usual.rate)

    def __str__(self) -> str:
        return f"rate {self.tuning.rate:g}, seed {self.seed}{_turns(self.rotate)}"

    def epoch_size(self, digits: Digits) -> int:
        return max(LEAST_STEPS, len(Samples(digits, self.rotate)) // BATCH) * BATCH

    def train(self, digits: Digits, advance: Advance) -> Iterator[tuple[Network, float]]:
        """After each epoch: the network, and the share of distorted samples that it had right before learning them."""
        rng = np.random.default_rng(self.seed)
        network = ConvNetwork.new(rng, self.tuning.widths)
        smoothing, classes = self.tuning.smoothing, NOT_A_DIGIT + 1
        soft_targets = np.eye(classes, dtype=np.float32) * (1 - smoothing) + smoothing / classes
        steps_each = self.epoch_size(digits) // BATCH
        steps = steps_each * self.epochs
        right = 0

        def loss(logits: Floats, labels: NDArray[Any]) -> tuple[float, Floats]:
            nonlocal right
            right += int((logits.reshape(BATCH, -1).argmax(axis=1) == labels).sum())
            return cross_entropy(logits, soft_targets[labels])

        batches = conv_batches(Samples(digits, self.rotate), steps, rng)
        losses = fit(network.layers, batches, loss, steps, self.tuning.rate, DECAY, muon=True)
        for _ in range(self.epochs):
            right = 0
            for _ in islice(losses, steps_each):
                advance(BATCH)
            yield network, right / (steps_each * BATCH)


Recipe = BookRecipe | ConvRecipe


def _turns(degrees: float) -> str:
    return f", also turned by {degrees:g} degrees" if degrees else ""


def conv_batches(samples: Samples, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Shuffled and distorted batches of inputs (BATCH, 28, 28, 1) and labels (BATCH,)."""
    order = np.empty(0, np.intp)
    passes = steps * BATCH / len(samples)
    fading = min(1.0, passes / FULL_PASSES) * (1 - LAST_STRENGTH)
    size = GROUP * BATCH
    for step in range(0, steps, GROUP):
        while len(order) < size:
            order = np.concatenate([order, rng.permutation(len(samples))])
        group, order = samples[order[:size]], order[size:]
        inputs = group.distorted_inputs(rng, LAST_STRENGTH + fading * (1 - (step / steps) ** 2))
        batches = zip(inputs.reshape(GROUP, BATCH, SIDE, SIDE, 1), group.labels.reshape(GROUP, BATCH), strict=True)
        yield from islice(batches, steps - step)
