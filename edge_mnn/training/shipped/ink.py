"""Teach the segmenter which pixels are writing."""

from collections.abc import Iterator

import numpy as np

from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.scenes import make_scene
from edge_mnn.nn.layers import sigmoid
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.paper import features
from edge_mnn.training.fit import Batch

# The shapes of pictures, and how many of each make a batch.
SHAPES = [
    ((128, 128), 5),
    ((160, 120), 4),
    ((112, 152), 5),
    ((96, 96), 9),
    ((64, 64), 18),
    ((56, 168), 9),
    ((96, 224), 4),
]
INK_WEIGHT = 3.0  # a lost stroke does more harm than a kept speck


def make_batch(rng: np.random.Generator, alphabet: Alphabet) -> Batch:
    """Features (N, h, w, 3) and true ink (N, h, w, 1), at half precision to save memory."""
    shape, count = SHAPES[rng.integers(len(SHAPES))]
    scenes = [make_scene(rng, alphabet, shape) for _ in range(count)]
    inputs = np.array([features(scene.grey)[0] for scene in scenes], np.float16)
    return inputs, np.array([scene.ink for scene in scenes], np.float16)[..., None]


def replay(batches: list[Batch], rng: np.random.Generator) -> Iterator[Batch]:
    """The batches over and over, mirrored at random."""
    while True:
        for index in rng.permutation(len(batches)):
            down, across = rng.choice([1, -1], 2)
            inputs, ink = (array[:, ::down, ::across].astype(np.float32) for array in batches[index])
            yield inputs, ink


def ink_loss(odds: Floats, ink: Floats) -> tuple[float, Floats]:
    """Cross-entropy, in which a picture with little ink counts for more, so that a small digit is not given up."""
    chance = sigmoid(odds)
    weights = (1 + (INK_WEIGHT - 1) * ink) / (ink.mean((1, 2, 3), keepdims=True) + 0.03) / ink.size
    loss = weights * (np.maximum(odds, 0) - odds * ink - np.log(np.maximum(chance, 1 - chance)))
    return float(loss.sum()), weights * (chance - ink)
