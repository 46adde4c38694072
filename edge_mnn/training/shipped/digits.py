"""Teach the default digit network: MNIST as it is, and the digits that the front end cuts out of other writing."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.distort import distort
from edge_mnn.datasets.synthetic.sources import ink_of, pictures
from edge_mnn.nn.network import NOT_A_DIGIT, SIDE, scale_pixels
from edge_mnn.ocr.digits import as_inputs, extent
from edge_mnn.training.fit import Batch

WIDTHS = (32, 64, 96, 160)
SMOOTHING = 0.01  # some labels are wrong, and some synthetic digits illegible


def real_digits(data: Path) -> Digits:
    inputs, labels = [], []
    for name in "scans-train", "scans-train", "bhmsds", "chen", "printed":  # the European hands count twice
        for folder in sorted((data / name).iterdir()):
            for ink in map(ink_of, pictures(folder)):
                if ink.max() > 0.5:
                    inputs.append(as_inputs(ink[extent(ink > 0.3)]))
                    labels.append(int(folder.name))
    return Digits.from_inputs(inputs, labels)


def replay(sets: list[tuple[Digits, int]], rng: np.random.Generator) -> Iterator[Batch]:
    """Distorted batches that hold the given number of samples of each set."""
    while True:
        batch = Digits.join([digits[rng.integers(len(digits), size=count)] for digits, count in sets])
        pixels = distort(batch.pixels.astype(np.float32), rng, strength=rng.uniform(0.3, 1.1))
        targets = np.eye(NOT_A_DIGIT + 1)[batch.labels] * (1 - SMOOTHING) + SMOOTHING / (NOT_A_DIGIT + 1)
        yield scale_pixels(pixels).astype(np.float32).reshape(-1, SIDE, SIDE, 1), targets
