"""Teaching a recogniser: strips with what is known of them, their batches, and the loss."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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
TEXT_WEIGHT = 0.7  # of a text's loss, beside that of symbols whose places are known
IMPLAUSIBLE = 12  # a text that is less likely than e to the minus this is more likely mislabelled, and counts less
KIND_WEIGHT = 2.0
# Frames that hold one of these count so much more, since it is worse to miss them than to see them where they are not.
EMPHASIS = np.array(
    [{POINT: 0.6, STRUCK: 1.5, LETTER: 0.5}.get(name, 0) for name in f"{CHARACTERS}_{MARKS}_"], np.float32
)


@dataclass(frozen=True)
class Label:
    """A whole text, as the CTC states of the two heads."""

    characters: Floats  # (states, characters + 1)
    marks: Floats  # (states, marks + 1)

    @classmethod
    def of(cls, text: str, ignore_marks: bool = False, besides: str = "") -> "Label":
        """Characters named in `besides` may stand anywhere. What marks follow the last character is left open."""
        characters = [symbol for symbol in text if symbol in CHARACTERS]
        marks = [] if ignore_marks else [symbol for symbol in text if symbol in MARKS]
        return cls(states_of(characters, CHARACTERS, besides), states_of(marks, MARKS, MARKS * ignore_marks))

    def align(self, found: Floats, wanted: Floats) -> float:
        """Fill in what each frame should say (frames, classes), given what it said. Gives the log-likelihood."""
        if len(self.characters) - 2 > len(found):
            return 0.0
        likelihood, wanted[:, CHARACTER_HEAD] = alignment(found[:, CHARACTER_HEAD], self.characters)
        end = np.flatnonzero(wanted[:, len(CHARACTERS)] < 0.7).max(initial=0)
        if end >= len(self.marks):
            of_marks, wanted[:end, MARK_HEAD] = alignment(found[:end, MARK_HEAD], self.marks)
            likelihood += of_marks
        return likelihood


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
    for names, head in (CHARACTERS, CHARACTER_HEAD), (MARKS, MARK_HEAD):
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
    """A batch (N, 32, width, 2) of samples of one width, stretched unevenly, and here and there without ink."""
    pixels: Floats = np.array([sample.pixels for sample in group], np.float32)
    count, _, width, _ = pixels.shape
    for index in np.flatnonzero(rng.random(count) < 0.05):  # so that it can overrule the segmenter
        left = rng.integers(width)
        pixels[index, :, left : left + rng.integers(6, 30), 0] *= rng.uniform(0, 0.3)
    new_width = 2 * STEP * round(width * np.exp(0.09 * strength * rng.normal()) / (2 * STEP))
    across = (np.arange(new_width) + 0.5) * width / new_width
    across += strength * rng.normal(0, 0.6) * np.sin(across / 3.5 + rng.uniform(0, 7))
    down = np.arange(HEIGHT) + 0.5
    shift, grow, wave, phase = strength * rng.standard_normal((4, count, 1))
    down = down + 0.7 * shift + 0.06 * grow * (down - HEIGHT / 2) + 0.6 * wave * np.sin(down / 4 + 3 * phase)
    pixels = (_sampler(down, HEIGHT) @ pixels.reshape(count, HEIGHT, -1)).reshape(-1, 2 * width)
    gains = np.diag([1, np.exp(rng.normal(0, 0.12))]).astype(np.float32) / LEVELS
    inputs = (pixels @ np.kron(_sampler(across, width).T, gains)).reshape(count, HEIGHT, new_width, 2)
    frames = (across.reshape(-1, STEP).mean(axis=1) / STEP).astype(int).clip(0, width // STEP - 1)
    return inputs, [(s.target[frames] if isinstance(s.target, np.ndarray) else s.target, s.kind) for s in group]


def _sampler(places: Floats, size: int) -> Floats:
    """The matrices (..., n, size) that read a row of `size` pixels at the places (..., n)."""
    return np.maximum(0, 1 - np.abs(places[..., None] - np.arange(size) - 0.5)).astype(np.float32)


def probabilities_of(logits: Floats) -> tuple[Floats, Floats]:
    """For logits (N, 1, frames, logits): both heads' side by side (N, frames, classes), and the kinds' (N, kinds)."""
    heads = np.concatenate([softmax(logits[:, 0, :, head]) for head in (CHARACTER_HEAD, MARK_HEAD)], axis=-1)
    return heads + np.float32(1e-12), softmax(logits[:, 0, :, KIND_HEAD].mean(axis=1))


def loss(logits: Floats, targets: Sequence[Target], emphasis: Floats = EMPHASIS) -> tuple[float, Floats]:
    """Cross-entropy against what each frame should say, given all that is known of its strip.

    The figure that it reports is the squared error, which is cheaper and is not swamped by a few wrong labels.
    """
    found, kinds = probabilities_of(logits)
    wanted, weights = found.copy(), np.ones((len(found), 1, 1), np.float32)
    for index, (target, _) in enumerate(targets):
        if isinstance(target, Label):
            surprise = -target.align(found[index], wanted[index])
            weights[index] = TEXT_WEIGHT / (1 + (surprise / IMPLAUSIBLE) ** 2)
        elif target is not None:
            wanted[index] = wanted[index] * target if target.dtype == bool else target
    for head in CHARACTER_HEAD, MARK_HEAD:
        wanted[..., head] /= wanted[..., head].sum(axis=-1, keepdims=True) + 1e-30
    gradient, errors = np.empty_like(logits), weights * (found - wanted)
    for head in CHARACTER_HEAD, MARK_HEAD:
        gradient[:, 0, :, head] = errors[..., head] * (1 + wanted[..., head] @ emphasis[head])[..., None]
    wanted_kinds = np.array([np.eye(len(KINDS))[kind] if isinstance(kind, int) else kind for _, kind in targets])
    gradient[:, 0, :, KIND_HEAD] = (KIND_WEIGHT * (kinds - wanted_kinds) / found.shape[1])[:, None]
    # A fixed divisor, so that a character counts the same in a short batch as in a full one.
    return float(np.square(errors).sum()) / 64, gradient / 64
