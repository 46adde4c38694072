"""The faces of mechanical counters, and lines composed of photographs of single digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.datasets.synthetic.faces import DIGIT_SHARE, UNIT_PIXELS, Face, Row, Typeface, level, pick
from edge_mnn.datasets.synthetic.paper import spread
from edge_mnn.nn.recogniser import POINT

SEEN = 1.12  # a counter's line counts as so much taller than its digits, to take in those that are turning


@dataclass(frozen=True)
class Tiles:
    """Photographs of single digits."""

    images: NDArray[np.uint8]  # (N, h, w)
    labels: Sequence[str]  # a digit, or "" for none
    groups: Sequence[NDArray[np.integer]]  # the indices of those that look alike
    height: float  # of a tile, in heights of its digit
    widths: tuple[float, float]  # the least and the most that a tile is given


def wheel_face(rng: np.random.Generator, typefaces: Sequence[Typeface], room: float) -> Face:
    """A wheel that is partly turned counts as the digit that shows more."""
    typeface, count = pick(rng, typefaces), int(rng.choice([3, 4, 4, 5, 5, 5, 5, 6, 6, 7, 8]))
    width = rng.uniform(0.48, 0.8)
    pitch, step, half = width + spread(rng, 0.2, 0.95), rng.uniform(1.15, 1.6), rng.uniform(0.6, 1.05)
    face = Face(count * pitch, room)
    face.window = -rng.uniform(0, 0.2), -half, face.length + rng.uniform(0, 0.25), half
    digits, turns = _positions(rng, count)
    turns = turns * step + rng.normal(0, 0.07) + rng.normal(0, spread(rng, 0.01, 0.07), count)
    decimals = rng.integers(1, 4) if rng.random() < 0.2 else 0  # on wheels of another colour
    ground, ink = (rng.uniform(0.15, 0.55), 1.0) if rng.random() < 0.7 else (rng.uniform(0.7, 1), 0.0)
    stretch, off_middle = width / typeface["0"].width, rng.uniform(-0.25, 0.25) * (pitch - width)
    spans = []
    for index, (digit, turn) in enumerate(zip(digits, turns, strict=True)):
        is_decimal, x = index >= count - decimals, (index + 0.5) * pitch + off_middle
        paint = ground if is_decimal else abs(rng.normal(0, 0.04))
        face.rectangle((index * pitch, -half - 0.1, (index + 1) * pitch, half + 0.1), paint)
        tone = level(ink if is_decimal else 1 - abs(rng.normal(0, 0.12)))
        for neighbour in -1, 0, 1:
            mask, y = typeface[str((digit + neighbour) % 10)], neighbour * step - turn
            height = 1 - 0.12 * min(abs(y), 1.5) ** 2  # it curves away
            reach, top = mask.width * stretch / 2, y * (1 - 0.04 * y * y) - height / 2
            face.stamp(mask, (x - reach, top, x + reach, top + height / DIGIT_SHARE), tone)
        spans.append((x - width / 2, x + width / 2))
    _seams(rng, face, count, pitch, pitch - width - 2 * abs(off_middle), half)
    text = "".join(map(str, digits))
    if decimals and decimals < count and rng.random() < 0.25:
        x = (count - decimals) * pitch
        face.rectangle((x - 0.12, -half, x + 0.12, half), 0)
        face.dot(complex(x, 0.42), 0.18, 1)
        face.polygon(complex(x, 0.42) + np.array([0.09, -0.08 + 0.26j, -0.03]), 1)
        text = text[:-decimals] + POINT + text[-decimals:]
        spans.insert(-decimals, (x - 0.09, x + 0.09))
    face.rows.append(Row(text, spans, pitch, height=SEEN))
    return face


def _positions(rng: np.random.Generator, count: int) -> tuple[NDArray[np.integer], NDArray[np.floating]]:
    """Each wheel's nearest digit, and how far past that it is, in -0.5..0.5."""
    digits, turns = rng.integers(10, size=count), np.zeros(count)
    digits[: rng.choice([0, 0, 1, 2, 3])] = 0
    turn = rng.uniform(-0.46, 0.46)
    carried = min(count - 1, rng.choice([0, 0, 0, 0, 1, 1, 2]))  # a wheel takes the next along as it goes from 9 to 0
    digits[count - carried :] = 9 if turn > 0 else 0
    turns[count - carried - 1 :] = turn
    is_loose = (rng.random(count) < 0.15) & (turns == 0)
    return digits, turns + is_loose * rng.uniform(-0.28, 0.28, count)


def _seams(rng: np.random.Generator, face: Face, count: int, pitch: float, space: float, half: float) -> None:
    """What parts the wheels: gaps, bars of the housing, gear teeth, and a scale on the last wheel."""
    seam, strength = min(spread(rng, 0.02, 0.5), 0.75 * space) / 2, rng.uniform(0.05, 1.25)
    teeth = rng.uniform(0.35, 0.8) * (rng.random() < 0.5)
    tooth, side = min(rng.uniform(0.04, 0.16), 0.3 * space), rng.choice([-1, 1])
    for index in range(count + 1):
        x = index * pitch
        face.rectangle((x - seam, -half - 0.1, x + seam, half + 0.1), strength * rng.uniform(0.6, 1.1))
        for y in np.arange(-half - rng.random() * teeth, half, teeth) if teeth else ():
            left = x + side * rng.uniform(0.5, 1.2) * tooth - tooth / 2
            face.rectangle((left, y, left + tooth, y + teeth * rng.uniform(0.3, 0.7)), rng.uniform(0, 1.1))
    if rng.random() < 0.25:
        for y in np.arange(-half, half, rng.uniform(0.12, 0.3)):
            face.rectangle((face.length - 0.4 * space, y, face.length, y + 0.05), 1)


def tile_face(rng: np.random.Generator, tiles: Tiles, room: float) -> Face:
    group = pick(rng, tiles.groups)
    chosen = rng.choice(group, rng.integers(3, 8))
    width = rng.uniform(*tiles.widths)
    pitch, half = width + rng.choice([0, 0.3]) * rng.random(), tiles.height / 2
    face = Face(len(chosen) * pitch, room)
    face.window = 0, -half, face.length, half
    images = tiles.images[chosen].astype(np.float32)
    images -= np.median(images, axis=(1, 2), keepdims=True)
    images /= (images.std(axis=(1, 2), keepdims=True) + 3) ** 0.7
    images = 255 * (images - images.min()) / (np.ptp(images) + 1e-6)
    face.ink.paste(int(np.median(images)), (0, 0, *face.ink.size))
    size, text = (round(width * UNIT_PIXELS), round(tiles.height * UNIT_PIXELS)), ""
    spans: list[tuple[float, float]] = []
    for index, (image, label) in enumerate(zip(images, (tiles.labels[each] for each in chosen), strict=True)):
        x = (index + 0.5) * pitch
        left, top = map(round, face.pixels([complex(x - width / 2, -half)]))
        face.ink.paste(Image.fromarray(image.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR), (left, top))
        if label:
            text, spans = text + label, [*spans, (x - 0.33 * width, x + 0.33 * width)]
    face.rows.append(Row(text, spans, pitch))
    return face
