"""Teach the two networks that read displays, on rendered ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from edge_mnn.datasets.synthetic.displays import Shown, Sources, display_scene, load_sources
from edge_mnn.datasets.synthetic.paper import spread
from edge_mnn.nn.layers import sigmoid
from edge_mnn.nn.locator import ANSWERS, CELL, LOG_HEIGHT, LOG_PITCH, OFFSET, ON_LINE, USUAL_SIZE
from edge_mnn.nn.network import Floats, Network
from edge_mnn.nn.recogniser import MARK_HEAD, POINT
from edge_mnn.ocr.display_lines import overview
from edge_mnn.training.fit import Batch
from edge_mnn.training.rendered import display_samples
from edge_mnn.training.shipped.parallel import make, train
from edge_mnn.training.shipped.stages import new_part
from edge_mnn.training.strips import Sample, Target, distorted, groups, loss

DISPLAY_LINES, DISPLAY_STEPS = 160_000, 34_000
HARD_LINES, HARD_STEPS = 140_000, 19_000
LOCATOR_WINDOWS, LOCATOR_STEPS = 50_000, 14_000
BATCH_COLUMNS, BATCH_CELLS = 3000, 3000
TURNED_SHARE = 0.03
SMALLEST = 6.5  # pixels: digits that are less tall are left to a closer view
LARGEST_WINDOW = 56, 128  # pixels, down and across
MARK_WEIGHT = 2.0  # a point is a few pixels, and counts as much as all the digits
GEOMETRY_WEIGHT = 6.0
UNKNOWN = -1

Window = tuple[Floats, Floats]  # the locator's inputs (h, w, 2), and its targets (h / 4, w / 4, 4)


def train_display(model: Network, data: Path, effort: float) -> Network:
    """It is finished gently, on harder pictures: what is left to learn is faint displays behind dirty glass."""
    layers, render = new_part("display", np.random.default_rng(5)), partial(display_samples, sources=load_sources(data))
    samples = make(DISPLAY_LINES * effort, 5, render)
    train(layers, partial(replay_strips, samples), strip_loss, DISPLAY_STEPS * effort, 0.0035)
    samples = make(HARD_LINES * effort, 7, partial(render, hardships=(0.5, 1.25)))
    train(layers, partial(replay_strips, samples), strip_loss, HARD_STEPS * effort, 0.001)
    model.parts = {**model.parts, "display": layers}
    return model


def train_locator(model: Network, data: Path, effort: float) -> Network:
    layers = new_part("locator", np.random.default_rng(6))
    windows = make(LOCATOR_WINDOWS * effort, 6, partial(locator_windows, sources=load_sources(data)))
    train(layers, partial(replay_windows, windows), locator_loss, LOCATOR_STEPS * effort, 0.004, 0.03)
    model.parts = {**model.parts, "locator": layers}
    return model


def replay_strips(samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[Batch]:
    for group in groups(samples, BATCH_COLUMNS, rng):
        chosen = [each.turned() if _shows_its_way_up(each) and rng.random() < TURNED_SHARE else each for each in group]
        yield distorted(chosen, rng, strength=rng.choice([0, 0.7]))


def _shows_its_way_up(sample: Sample) -> bool:
    """Most digits of seven segments are digits upside down too."""
    return bool(set(sample.text) & {"3", "4", "7", POINT})


def strip_loss(logits: Floats, targets: Sequence[Target]) -> tuple[float, Floats]:
    error, gradient = loss(logits, targets, emphasis=np.zeros(MARK_HEAD.stop, np.float32))
    gradient[..., MARK_HEAD] *= MARK_WEIGHT
    return error, gradient


def locator_windows(count: int, rng: np.random.Generator, sources: Sources) -> list[Window]:
    """Half are close crops, seen whole; the others are parts of wider views."""
    windows = []
    for _ in range(count):
        is_close = rng.random() < 0.5
        room = rng.choice([0.25, 0.5, 1]) if is_close else spread(rng, 1, 3.5)
        scene = display_scene(rng, sources, 22 if is_close else 18, room, rng.uniform(0, 1))
        shape = np.array(scene.grey.shape)
        shrink = shape.min() / rng.choice([24, 24, 32]) if is_close else 18 / spread(rng, 4.5, 23)
        inputs = overview(Image.fromarray(scene.grey).convert("F"), shrink)
        targets = _targets(scene.numbers, inputs.shape[:2] / shape, (len(inputs) // CELL, inputs.shape[1] // CELL))
        rows, columns = (_window(rng, *each) for each in zip(targets.shape, LARGEST_WINDOW, (2, 4), strict=False))
        pixels = inputs[rows.start * CELL : rows.stop * CELL, columns.start * CELL : columns.stop * CELL]
        windows.append((pixels.astype(np.float16), targets[rows, columns].astype(np.float16)))
    return windows


def _window(rng: np.random.Generator, cells: int, most_pixels: int, step: int) -> slice:
    length = min(cells // step * step or cells, most_pixels // CELL)
    start = int(rng.integers(cells - length + 1))
    return slice(start, start + length)


def _targets(numbers: Sequence[Shown], scale: Floats, shape: tuple[int, int]) -> Floats:
    """For a picture that was scaled by so much, down and across."""
    targets = np.zeros((*shape, len(ANSWERS)), np.float32)
    y, x = (np.indices(shape) + 0.5) * CELL / scale[:, None, None]
    for number in numbers:
        height, pitch = number.height * scale[0], number.pitch * scale[1]
        line = number.end - number.start
        offset = (number.start.imag + line.imag / line.real * (x - number.start.real) - y) / number.height
        beyond = np.maximum(number.start.real - x, x - number.end.real) / number.pitch
        reach = max(0.22, 0.55 * CELL / height)
        is_on = (np.abs(offset) < reach) & (beyond < 0.1)
        if number.text and height > 0.8 * SMALLEST:
            targets[(np.abs(offset) < reach + 0.12) & (beyond < 0.35), ON_LINE] = UNKNOWN
        if number.text and height > SMALLEST:
            targets[is_on, ON_LINE], targets[is_on, OFFSET] = 1, offset[is_on]
            targets[is_on, LOG_HEIGHT], targets[is_on, LOG_PITCH] = np.log(np.array([height, pitch]) / USUAL_SIZE)
    return targets


def replay_windows(windows: Sequence[Window], rng: np.random.Generator) -> Iterator[Batch]:
    by_shape = defaultdict(list)
    for window in windows:
        by_shape[window[1].shape].append(window)
    while True:
        batches = [
            [alike[index] for index in part]
            for (rows, columns, _), alike in by_shape.items()
            for part in np.array_split(rng.permutation(len(alike)), -(-len(alike) * rows * columns // BATCH_CELLS))
        ]
        for index in rng.permutation(len(batches)):
            inputs, targets = (np.array(each, np.float32) for each in zip(*batches[index], strict=True))
            yield inputs * rng.choice(np.array([-1, 1], np.float32), (len(inputs), 1, 1, 1)), targets


def locator_loss(answers: Floats, targets: Floats) -> tuple[float, Floats]:
    """Cross-entropy of being on a line, and there Huber's loss of the line's place and size."""
    wanted = targets[..., ON_LINE]
    errors = GEOMETRY_WEIGHT * np.clip(answers - targets, -0.15, 0.15) * (wanted == 1)[..., None]
    errors[..., ON_LINE] = (sigmoid(answers[..., ON_LINE]) - wanted) * (wanted != UNKNOWN)
    return float(np.square(errors).sum()) / BATCH_CELLS, errors / BATCH_CELLS
