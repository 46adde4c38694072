"""Teach the line network where characters stand, on strips that the real front end makes from synthetic scenes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.scenes import Scene, make_scene
from edge_mnn.nn.layers import Layer, softmax
from edge_mnn.nn.network import NOT_A_DIGIT, Floats
from edge_mnn.nn.recogniser import CHARACTERS, CLASSES, HEIGHT, MARKS, NO_CHARACTER, NO_MARK, POINT, SCRAWL, STEP
from edge_mnn.ocr.digits import as_inputs, assign_pixels, extent
from edge_mnn.ocr.lines import find_lines
from edge_mnn.ocr.segmentation import find_ink
from edge_mnn.ocr.strips import BAND, FINE, Strip, straighten
from edge_mnn.training.fit import Batch

LEVELS = 170  # a strip is stored as bytes, with 1 at this value
BATCH_COLUMNS = 1500
WIDEST = 260  # pixels


@dataclass(frozen=True)
class Sample:
    pixels: NDArray[np.uint8]  # (32, width, 2)
    classes: NDArray[np.intp]  # (characters,)
    middles: Floats  # (characters,), in pixels
    widths: Floats  # (characters,)


def make_sample(rng: np.random.Generator, alphabet: Alphabet, segmenter: Layer) -> tuple[Sample, Strip]:
    while True:
        scene = make_scene(rng, alphabet)
        strip = _main_strip(scene, segmenter)
        if strip is None or strip.ink.shape[1] > FINE * WIDEST:
            continue
        from_picture = np.linalg.inv(np.vstack([strip.to_picture, [0, 0, 1]]))
        rows = []
        for kind, places in zip(scene.classes, scene.places, strict=True):
            x, y, _ = from_picture @ np.stack([places.real, places.imag, np.ones(len(places))]) / FINE
            middle = (x.mean() + (x.min() + x.max()) / 2) / 2
            if 0 < middle < strip.ink.shape[1] / FINE and -1 < y.mean() < HEIGHT + 1:
                rows.append((kind, middle, np.ptp(x)))
        classes, middles, widths = np.reshape(sorted(rows, key=lambda row: row[1]), (-1, 3)).T
        return Sample((strip.inputs() * LEVELS + 0.5).astype(np.uint8), classes.astype(np.intp), middles, widths), strip


def _main_strip(scene: Scene, segmenter: Layer) -> Strip | None:
    """The line that holds most of the main writing; in a blank scene, whatever was taken for writing."""
    ink = find_ink(scene.grey, segmenter)
    if not (lines := find_lines(ink)):
        return None
    if not scene.places:
        return straighten(ink, lines[0])
    places = np.concatenate(scene.places)
    rows, columns = (
        np.clip(along.astype(int), 0, side - 1)
        for along, side in zip((places.imag, places.real), scene.grey.shape, strict=True)
    )
    hits = np.bincount(ink.labels[rows, columns], minlength=ink.labels.max() + 1)[ink.numbers]
    line = max(lines, key=lambda pieces: hits[pieces].sum())
    strays = ink.masses[line][hits[line] == 0].sum() / ink.masses[line].sum()
    return straighten(ink, line) if hits[line].sum() > 0.7 * len(places) and strays < 0.3 else None


def cut_digits(sample: Sample, strip: Strip) -> tuple[Digits, Floats]:
    """The sample's characters as the digit network will be shown them, and the x of each in the strip."""
    is_mark = sample.classes >= POINT
    middles = FINE * sample.middles[~is_mark]
    owners = assign_pixels(strip.ink, middles.tolist(), (FINE * sample.middles[is_mark]).tolist())
    inputs, labels, places = [], [], []
    for index, kind in enumerate(sample.classes[~is_mark]):
        own = owners == index
        if own.sum() > 30 and kind <= SCRAWL:
            inputs.append(as_inputs((strip.ink * own)[extent(own)]))
            labels.append(min(kind, NOT_A_DIGIT))
            places.append(middles[index])
    return Digits.from_inputs(inputs, labels), np.array(places)


def merged_pair(sample: Sample, strip: Strip, rng: np.random.Generator) -> Digits:
    """Two close neighbours left uncut, which are no digit. A sample may have none."""
    middles = FINE * sample.middles
    close = np.flatnonzero(np.abs(np.diff(middles)) < 0.6 * BAND)
    close = close[(sample.classes[close] != POINT) & (sample.classes[close + 1] < POINT)]
    if len(close):
        first = rng.choice(close)
        owners = assign_pixels(strip.ink, middles.tolist(), [])
        halves = owners == first, owners == first + 1
        if min(half.sum() for half in halves) > 60:
            own = halves[0] | halves[1]
            return Digits.from_inputs([as_inputs((strip.ink * own)[extent(own)])], [NOT_A_DIGIT])
    return Digits.from_inputs([], [])


def allowed_classes(sample: Sample, middles: Floats, frames: int) -> NDArray[np.bool_]:
    """What each frame may say (frames, 16): a character at its middle, nothing between characters, either close by."""
    allowed = np.zeros((frames, CLASSES), bool)
    allowed[:, [NO_CHARACTER, NO_MARK]] = True
    along = np.arange(frames) + 0.5
    for chosen, nothing in (sample.classes < POINT, NO_CHARACTER), (sample.classes >= POINT, NO_MARK):
        if not chosen.any():
            continue
        centres, classes = middles[chosen] / STEP, sample.classes[chosen]
        room = np.diff(centres, prepend=-99, append=999) / 2 - 0.6
        offsets = along[:, None] - centres
        near = (
            (np.abs(offsets) < np.maximum(2.2, 0.3 * sample.widths[chosen] / STEP))
            & (-room[:-1] < offsets)
            & (offsets < room[1:])
        )
        at = (np.abs(offsets) <= 0.5) | (near & (np.abs(offsets) < 0.9))
        rows, columns = np.nonzero(near | at)
        allowed[rows, classes[columns]] = True
        allowed[at.any(axis=1), nothing] = False
    return allowed


def replay(samples: list[Sample], rng: np.random.Generator) -> Iterator[Batch]:
    """Batches of strips of one width, over and over, each time stretched unevenly both ways."""
    by_width = defaultdict(list)
    for sample in samples:
        by_width[sample.pixels.shape[1]].append(sample)
    while True:
        groups = []
        for width, alike in by_width.items():
            order = rng.permutation(len(alike))
            parts = np.array_split(order, -(-len(alike) * (width + 10) // BATCH_COLUMNS))
            groups += [[alike[index] for index in part] for part in parts]
        for index in rng.permutation(len(groups)):
            yield _stretched(groups[index], rng)


def _stretched(group: list[Sample], rng: np.random.Generator) -> Batch:
    pixels: Floats = np.array([sample.pixels for sample in group], np.float32)
    count, _, width, _ = pixels.shape
    strength = rng.choice([0, 1, 1, 1])
    new_width = 4 * round(width * np.exp(0.08 * strength * rng.normal()) / 4)
    across = (np.arange(new_width) + 0.5) * width / new_width
    across += strength * rng.normal(0, 0.6) * np.sin(across / 3.5 + rng.uniform(0, 7))
    down = np.arange(HEIGHT) + 0.5
    shift, grow, wave, phase = strength * rng.standard_normal((4, count, 1))
    down = down + 0.7 * shift + 0.05 * grow * (down - HEIGHT / 2) + 0.6 * wave * np.sin(down / 4 + 3 * phase)
    pixels = (_sampler(down, HEIGHT) @ pixels.reshape(count, HEIGHT, -1)).reshape(-1, 2 * width)
    gains = np.diag([1, np.exp(rng.normal(0, 0.12))]).astype(np.float32) / LEVELS
    inputs = (pixels @ np.kron(_sampler(across, width).T, gains)).reshape(count, HEIGHT, new_width, 2)
    moved = [np.interp(sample.middles, across, np.arange(new_width) + 0.5) for sample in group]
    targets = [
        allowed_classes(sample, middles, new_width // STEP) for sample, middles in zip(group, moved, strict=True)
    ]
    return inputs, np.array(targets)[:, None]


def _sampler(places: Floats, size: int) -> Floats:
    """The matrices (..., n, size) that read a row of `size` pixels at the places (..., n)."""
    return np.maximum(0, 1 - np.abs(places[..., None] - np.arange(size) - 0.5)).astype(np.float32)


def frame_loss(logits: Floats, allowed: NDArray[np.bool_]) -> tuple[float, Floats]:
    """Minus the log of the chance that each frame gives to what it may say. Both are (N, 1, frames, 16)."""
    loss, gradient = 0.0, np.empty_like(logits)
    for head in CHARACTERS, MARKS:
        chances = softmax(logits[..., head]) + 1e-12
        right = chances * allowed[..., head]
        total = right.sum(-1, keepdims=True)
        loss -= float(np.log(total).sum())
        gradient[..., head] = chances - right / total
    # A fixed divisor, so that a character counts the same in a short batch as in a full one.
    return loss / 64, gradient / 64
