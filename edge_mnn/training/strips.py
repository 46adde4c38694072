"""Teaching a recogniser: strips with what is known of them, their batches, and the loss."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.synthetic.paper import clouds
from edge_mnn.nn.ctc import alignment, states_of
from edge_mnn.nn.layers import softmax
from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import (
    CHARACTER_HEAD,
    CHARACTERS,
    HEIGHT,
    KIND_HEAD,
    KINDS,
    LETTER,
    MARK_HEAD,
    MARKS,
    POINT,
    STEP,
    STRUCK,
    TURNED,
    UPRIGHT,
)

LEVELS = 170  # a strip is stored as bytes, with 1 at this value
HALF_TURN = str.maketrans("69", "96", "23457")
IMPLAUSIBLE = 12  # a text that is less likely than e to the minus this is more likely mislabelled, and counts less
KIND_WEIGHT = 2.0
BEND = 0.7  # pixels
# Frames that hold one of these count so much more, since it is worse to miss them than to see them where they are not.
EMPHASIS = np.array(
    [{POINT: 0.5, STRUCK: 1.2, LETTER: 0.6}.get(name, 0) for name in f"{CHARACTERS}_{MARKS}_"], np.float32
)
HEADS = (CHARACTERS, CHARACTER_HEAD), (MARKS, MARK_HEAD)


@dataclass(frozen=True)
class Label:
    """A whole text, wherever its symbols stand. What marks follow its last character is left open."""

    text: str
    ignore_marks: bool = False
    besides: str = ""  # characters that may stand anywhere

    def states(self, names: str) -> Floats:
        """CTC's states, for the head with these classes."""
        if names == MARKS and self.ignore_marks:
            return states_of([], MARKS, MARKS)
        return states_of([symbol for symbol in self.text.rstrip(MARKS) if symbol in names], names, self.besides)


@dataclass(frozen=True)
class Sample:
    pixels: NDArray[np.uint8]  # (32, width, 2)
    text: str  # its symbols, as the recogniser names them
    target: NDArray[np.bool_] | Label | None  # what each frame may say (frames, classes); or only the text; or nothing
    kind: int = UPRIGHT

    @staticmethod
    def packed(pixels: Floats) -> NDArray[np.uint8]:
        return (pixels * LEVELS + 0.5).astype(np.uint8)

    def unpacked(self) -> Floats:
        return self.pixels / np.float32(LEVELS)

    def turned(self) -> "Sample":
        """Upside down, if that would show."""
        reads_alike = self.text[::-1].translate(HALF_TURN) == self.text or not any(map(str.isdigit, self.text))
        return self if reads_alike or self.kind != UPRIGHT else Sample(self.pixels[::-1, ::-1], "", None, TURNED)


# For one strip of a batch: what its frames may say, its text, the probabilities to imitate (frames, classes), or
# nothing; and its kind, or the probabilities (kinds,) to imitate.
Target = tuple[NDArray[np.bool_] | Label | Floats | None, int | Floats]


def allowed_classes(text: str, middles: Floats, widths: Floats, frames: int) -> NDArray[np.bool_]:
    """What each frame may say (frames, classes): a symbol at its middle, a blank between symbols, either close by."""
    allowed = np.zeros((frames, MARK_HEAD.stop), bool)
    along = np.arange(frames) + 0.5
    for names, head in HEADS:
        chosen = [index for index, symbol in enumerate(text) if symbol in names]
        centres = middles[chosen] / STEP
        room = np.diff(centres, prepend=-99, append=9999) / 2 - 0.6
        offsets = along[:, None] - centres
        reach = np.maximum(2.2, 0.3 * widths[chosen] / STEP)
        near = (np.abs(offsets) < reach) & (-room[:-1] < offsets) & (offsets < room[1:])
        at = (np.abs(offsets) <= 0.5) | (near & (np.abs(offsets) < 0.9))
        rows, columns = np.nonzero(near | at)
        allowed[rows, np.array([head.start + names.index(text[index]) for index in chosen], int)[columns]] = True
        allowed[:, head.stop - 1] = ~at.any(axis=1)
    return allowed


def groups(samples: Sequence[Sample], columns: int, rng: np.random.Generator) -> Iterator[list[Sample]]:
    """Samples of one width that have about so many columns in all, over and over."""
    by_width = defaultdict(list)
    for sample in samples:
        by_width[sample.pixels.shape[1]].append(sample)
    while True:
        found = []
        for width, alike in by_width.items():
            parts = np.array_split(rng.permutation(len(alike)), -(-len(alike) * width // columns))
            found += [[alike[index] for index in part] for part in parts if len(part)]
        yield from (found[index] for index in rng.permutation(len(found)))


def distorted(group: Sequence[Sample], rng: np.random.Generator, strength: float = 1.0) -> tuple[Floats, list[Target]]:
    """A batch (N, 32, width, 2) of samples of one width, bent, bolder or finer, and here and there without ink."""
    pixels: Floats = np.array([sample.pixels for sample in group]) / np.float32(LEVELS)
    count, _, width, _ = pixels.shape
    for index in np.flatnonzero(rng.random(count) < 0.05):  # so that it can overrule the segmenter
        left = rng.integers(width)
        pixels[index, :, left : left + rng.integers(6, 30), 0] *= rng.uniform(0, 0.3)
    shape = HEIGHT, 2 * STEP * round(width * np.exp(0.1 * strength * rng.normal()) / (2 * STEP))
    down, across = np.indices(shape, np.float32) + 0.5
    shift, grow, lean = strength * rng.normal(0, (0.7, 0.06, 0.07))
    across = across * width / shape[1] + lean * (down - HEIGHT / 2) + strength * BEND * clouds(rng, shape, 8)
    down += shift + grow * (down - HEIGHT / 2) + strength * BEND * clouds(rng, shape, 8)
    pixels = _sampled(pixels, down - 0.5, across - 0.5)
    boldness, gain = strength * rng.normal(0, 0.2, (2, count, 1, 1, 1)).astype(np.float32)
    pixels *= np.exp(gain / 2) * (1 + boldness.clip(-0.6, 0.6) * (1 - pixels))
    frames = (across[HEIGHT // 2].reshape(-1, STEP).mean(axis=1) / STEP).astype(int).clip(0, width // STEP - 1)
    return pixels, [(s.target[frames] if isinstance(s.target, np.ndarray) else s.target, s.kind) for s in group]


def _sampled(pixels: Floats, down: Floats, across: Floats) -> Floats:
    """Strips (N, 32, width, 2) read at the places (32, new width), between pixels too; beyond the edges is paper."""
    padded = np.pad(pixels.transpose(1, 2, 0, 3), ((1, 2), (1, 2), (0, 0), (0, 0)))
    (lower, row), (right, column) = (
        np.modf((places + 1).clip(0, size + 1), dtype=np.float32)
        for places, size in zip((down, across), pixels.shape[1:3], strict=True)
    )
    total = sum(
        padded[row.astype(int) + y, column.astype(int) + x] * (abs(1 - y - lower) * abs(1 - x - right))[..., None, None]
        for y in (0, 1)
        for x in (0, 1)
    )
    return np.ascontiguousarray(np.transpose(total, (2, 0, 1, 3)))


def probabilities_of(logits: Floats) -> tuple[Floats, Floats]:
    """For logits (N, 1, frames, logits): both heads' side by side (N, frames, classes), and the kinds' (N, kinds)."""
    heads = np.concatenate([softmax(logits[:, 0, :, head]) for head in (CHARACTER_HEAD, MARK_HEAD)], axis=-1)
    return heads + np.float32(1e-12), softmax(logits[:, 0, :, KIND_HEAD].mean(axis=1))


def loss(logits: Floats, targets: Sequence[Target], emphasis: Floats = EMPHASIS) -> tuple[float, Floats]:
    """Cross-entropy against what each frame should say, given all that is known of its strip.

    The figure that it reports is the squared error, which is cheaper and is not swamped by a few wrong labels.
    """
    found, kinds = probabilities_of(logits)
    errors = np.zeros_like(found)
    if labels := {index: target for index, (target, _) in enumerate(targets) if isinstance(target, Label)}:
        errors[list(labels)] = _text_errors(found[list(labels)], list(labels.values()))
    for index, (target, _) in enumerate(targets):
        if isinstance(target, np.ndarray):
            wanted = found[index] * target if target.dtype == bool else target
            for _, head in HEADS:
                errors[index, :, head] = found[index, :, head] - wanted[:, head] / wanted[:, head].sum(axis=1)[:, None]
    wanted_kinds = np.array([np.eye(len(KINDS))[kind] if isinstance(kind, int) else kind for _, kind in targets])
    gradient = np.empty_like(logits)
    for _, head in HEADS:
        gradient[:, 0, :, head] = errors[..., head] * (1 + (found - errors)[..., head] @ emphasis[head])[..., None]
    gradient[:, 0, :, KIND_HEAD] = (KIND_WEIGHT * (kinds - wanted_kinds) / found.shape[1])[:, None]
    # A fixed divisor, so that a character counts the same in a short batch as in a full one.
    return float(np.square(errors).sum()) / 64, gradient / 64


def _text_errors(found: Floats, labels: Sequence[Label]) -> Floats:
    """What the frames said (N, frames, classes), less what they should have said, by CTC for each head."""
    likelihoods, characters = alignment(found[..., CHARACTER_HEAD], [label.states(CHARACTERS) for label in labels])
    # Marks are aligned only with the frames that some character follows.
    presence = 1 - characters[..., -1:]
    told = presence.sum(axis=1, keepdims=True) - presence.cumsum(axis=1) > 0.3
    blank = np.eye(len(MARKS) + 1, dtype=found.dtype)[-1]
    of_marks, marks = alignment(np.where(told, found[..., MARK_HEAD], blank), [label.states(MARKS) for label in labels])
    wanted = np.concatenate([characters, np.where(told, marks, found[..., MARK_HEAD])], axis=-1)
    return (found - wanted) / (1 + ((likelihoods + of_marks) / IMPLAUSIBLE) ** 2)[:, None, None]
