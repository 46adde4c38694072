"""Train a new network on DATA, scoring it after each epoch."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.download import fetch, missing_files
from edge_mnn.datasets.folders import has_test_part
from edge_mnn.nn.network import Network
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.training.epochs import Advance, Recipe
from edge_mnn.training.sets import ScoringSet, Warn, load_digits, names_of, scoring_set


@dataclass(frozen=True)
class Epoch:
    number: int
    training_score: float
    test_score: float


@dataclass(frozen=True)
class Training:
    digits: Digits
    source: str
    test: ScoringSet

    @classmethod
    def load(cls, home: Home, data: Sequence[Path], test: Sequence[Path], say: Warn) -> Self:
        """With no data, MNIST. With no test data, the test part of the data, else drawn digits."""
        data = data or [_cached_mnist(home, say)]
        test = test or [path for path in data if has_test_part(path)]
        return cls(load_digits(data, "train", say), names_of(data), scoring_set(test, say))

    def run(self, recipe: Recipe, advance: Advance) -> Iterator[tuple[Epoch, Network]]:
        """Each finished epoch, with a copy of the network as it then was."""
        for number, (network, training_score) in enumerate(recipe.train(self.digits, advance), 1):
            if not all(abs(array).max() < 1e30 for array in network.arrays().values()):
                raise EdgeMnnError(f"the weights blew up in epoch {number}: use a lower --learning-rate")
            snapshot = deepcopy(network)
            snapshot.score = self.test.digits.accuracy(snapshot)
            snapshot.origin = (
                f"trained on {len(self.digits):,} digits of {self.source} "
                f"(epoch {number} of {recipe.epochs}, {recipe}); scored on {self.test}"
            )
            yield Epoch(number, training_score, snapshot.score), snapshot


def _cached_mnist(home: Home, say: Warn) -> Path:
    folder = home.root / "mnist"
    if missing := missing_files(folder):
        say(f"Downloading MNIST (11 MB) into {folder}")
        home.create()
        fetch(folder, missing)
    return folder
