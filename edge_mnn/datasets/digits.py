"""A set of labelled 28x28 digits, kept as bytes so that all of MNIST takes 47 MB."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mnn.datasets.distort import distort, turn
from edge_mnn.nn.network import NOT_A_DIGIT, SIDE, Floats, Network, scale_pixels
from edge_mnn.records import EdgeMnnError

PIXELS = SIDE * SIDE
CHUNK = 512  # samples turned into inputs at a time
MAX_DIGITS = 1_000_000  # in one file; EMNIST, the largest set of this form, has 280,000 digits


def require_bearable(count: int, source: object) -> None:
    if count > MAX_DIGITS:
        raise EdgeMnnError(f"{source} holds more than {MAX_DIGITS:,} digits: use a part of it")


def unscale(inputs: ArrayLike) -> Floats:
    """Undo `scale_pixels`."""
    return (np.asarray(inputs) - 0.01) * (255 / 0.99)


@dataclass(frozen=True)
class Digits:
    pixels: NDArray[np.uint8]  # (N, 784), ink high
    labels: NDArray[np.integer]  # (N,), 0..9 or NOT_A_DIGIT

    @classmethod
    def from_inputs(cls, inputs: ArrayLike, labels: ArrayLike) -> Self:
        pixels = np.rint(unscale(inputs)).clip(0, 255).astype(np.uint8)
        return cls(pixels.reshape(-1, PIXELS), np.asarray(labels, np.uint8))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.pixels for part in parts]), np.concatenate([part.labels for part in parts]))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Any) -> Self:
        return type(self)(self.pixels[chosen], self.labels[chosen])

    def inputs(self) -> Floats:
        """(N, 784), at eight times the memory: for a chunk, not for a large set."""
        return scale_pixels(self.pixels)

    def distorted_inputs(self, rng: np.random.Generator, strength: float = 1.0) -> Floats:
        """(N, 784) in float32, each digit warped at random."""
        return scale_pixels(distort(self.pixels, rng, strength))

    def turned(self, degrees: Floats) -> Self:
        """Each digit turned anticlockwise by its own angle (N,)."""
        return type(self)(np.rint(turn(self.pixels, degrees)).astype(np.uint8), self.labels)

    def chunks(self, size: int = CHUNK) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def scores(self, network: Network) -> Floats:
        """(10, N)."""
        return np.hstack([network.query(chunk.inputs()) for chunk in self.chunks()])

    def accuracy(self, network: Network) -> float:
        return float(are_right(self.scores(network), self.labels).mean())


def are_right(scores: Floats, labels: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Whether each column of scores (10, N) has its label on top, or is all low for what is no digit."""
    return np.where(labels == NOT_A_DIGIT, scores.max(axis=0) < 0.5, scores.argmax(axis=0) == labels)
