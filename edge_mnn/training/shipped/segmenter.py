"""Teach the segmenter which pixels are writing, and where its lines run."""

from collections.abc import Iterator

import numpy as np

from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.scenes import Scene, make_scene
from edge_mnn.nn.layers import sigmoid
from edge_mnn.nn.network import Floats
from edge_mnn.nn.segmenter import CORE, INK, LOG_HEIGHT, MULTIPLE, USUAL_HEIGHT
from edge_mnn.ocr.lines import CORE_SHARE
from edge_mnn.ocr.paper import features
from edge_mnn.training.fit import Batch

# The shapes of pictures, and how many of each make a batch.
SHAPES = [
    ((128, 128), 5),
    ((160, 120), 4),
    ((112, 152), 5),
    ((96, 96), 9),
    ((64, 64), 18),
    ((72, 64), 16),
    ((64, 80), 16),
    ((168, 80), 6),
    ((40, 120), 16),
    ((56, 96), 14),
    ((56, 168), 9),
    ((96, 224), 4),
]
INK_WEIGHT = 3.0  # a lost stroke does more harm than a kept speck
CORE_WEIGHT, HEIGHT_WEIGHT = 1.5, 4.0
MIRRORED = 0.25  # of the batches, each way


def make_batches(count: int, rng: np.random.Generator, alphabet: Alphabet) -> list[Batch]:
    return [_make_batch(rng, alphabet) for _ in range(count)]


def _make_batch(rng: np.random.Generator, alphabet: Alphabet) -> Batch:
    """Features (N, h, w, 3) and targets (N, h / 2, w / 2, 6), at half precision to save memory."""
    shape, count = SHAPES[rng.integers(len(SHAPES))]
    # Real pictures are seldom a multiple of the network's step, and are padded.
    sizes = np.subtract(shape, 2 * rng.integers(MULTIPLE // 2, size=(count, 2))).tolist()
    scenes = [make_scene(rng, alphabet, (height, width)) for height, width in sizes]
    inputs = np.array([features(scene.grey)[0] for scene in scenes], np.float16)
    return inputs, np.array([targets_of(scene) for scene in scenes], np.float16)


def targets_of(scene: Scene) -> Floats:
    """(h / 2, w / 2, 6), in the order of the segmenter's outputs, with probabilities in place of log-odds."""
    ink = np.pad(scene.ink, [(0, -side % MULTIPLE) for side in scene.ink.shape])
    height, width = (side // 2 for side in ink.shape)
    targets = np.zeros((height, width, LOG_HEIGHT + 1), np.float32)
    targets[..., INK] = ink.reshape(height, 2, width, 2).swapaxes(1, 2).reshape(height, width, 4)
    places = 2 * (np.arange(width) + 1j * np.arange(height)[:, None]) + 1 + 1j
    for line in (row.line for row in scene.rows):
        local = line.local(places)
        inside = np.minimum(
            max(line.length / 2, 0.2 * line.height, 1.5) - np.abs(local.real),
            max(CORE_SHARE * line.height / 2, 1.2) - np.abs(local.imag),
        )
        core = np.clip(0.5 + inside / 2, 0, 1)
        targets[core > targets[..., CORE], LOG_HEIGHT] = np.log(line.height / USUAL_HEIGHT)
        targets[..., CORE] = np.maximum(targets[..., CORE], core)
    return targets


def replay(batches: list[Batch], rng: np.random.Generator) -> Iterator[Batch]:
    """The batches over and over, mirrored at random."""
    while True:
        for index in rng.permutation(len(batches)):
            down, across = np.where(rng.random(2) < MIRRORED, -1, 1)
            inputs, targets = (array[:, ::down, ::across].astype(np.float32) for array in batches[index])
            targets[..., INK] = targets[..., np.arange(4).reshape(2, 2)[::down, ::across].ravel()]
            yield inputs, targets


def loss(outputs: Floats, targets: Floats) -> tuple[float, Floats]:
    """Cross-entropy for ink and core, and Huber's loss for the height within the core.

    A picture with little writing counts for more, so that a small digit is not given up.
    """
    ink, core = targets[..., INK], targets[..., CORE, None]
    core_share = core.mean((1, 2, 3), keepdims=True)
    weights = np.concatenate(
        [
            (1 + (INK_WEIGHT - 1) * ink) / (4 * ink.mean((1, 2, 3), keepdims=True) + 0.12),
            CORE_WEIGHT * (1 + core) / (core_share + 0.02),
            HEIGHT_WEIGHT * core / (core_share + 0.005),
        ],
        axis=-1,
    ) / np.float32(core.size)
    errors = sigmoid(outputs) - targets
    errors[..., LOG_HEIGHT] = np.clip(5 * (outputs[..., LOG_HEIGHT] - targets[..., LOG_HEIGHT]), -1, 1)
    gradient = weights * errors
    # The weighted squared error shows progress as well as the loss itself, and costs no logarithms.
    return float(gradient.ravel() @ errors.ravel()), gradient
