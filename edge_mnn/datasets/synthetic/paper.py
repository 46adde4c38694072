"""What lies under and around the writing: ruling, boxes, security patterns, specks, light and the desk."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.pen import Shape
from edge_mnn.datasets.synthetic.writing import Writing, stroke
from edge_mnn.nn.network import Floats


def spread(rng: np.random.Generator, low: float, high: float) -> float:
    """A value from low to high, with each doubling as likely as the next."""
    return float(low * (high / low) ** rng.random())


def clouds(rng: np.random.Generator, shape: Shape, size: float) -> Floats:
    """Smooth noise (h, w) of spread near 1, whose blotches are `size` pixels wide."""
    coarse = rng.standard_normal((int(shape[0] / size) + 2, int(shape[1] / size) + 2), np.float32)
    return np.asarray(Image.fromarray(coarse).resize(shape[::-1], Image.Resampling.BICUBIC))


def _distance(rng: np.random.Generator, shape: Shape, angle: float, bend: float = 0.0) -> Floats:
    """Each pixel's distance (h, w) from a line at `angle` through the middle, which may bend by `bend` pixels."""
    down = np.arange(shape[0], dtype=np.float32)[:, None] - shape[0] / 2
    across = np.arange(shape[1], dtype=np.float32) - shape[1] / 2
    distance = down * float(np.cos(angle)) - across * float(np.sin(angle))
    return distance + bend * clouds(rng, shape, max(shape)) if bend else distance


def _lines(distance: Floats, pitch: float, width: float) -> Floats:
    cycles = distance / pitch
    return np.clip(max(width, 1) / 2 + 0.5 - np.abs(cycles - np.rint(cycles)) * pitch, 0, 1) * min(width, 1)


def ruling(rng: np.random.Generator, shape: Shape, height: float, pen: float, tilt: float) -> Floats:
    """Lined or squared paper (h, w), 1 where it is as dark as the ink, for writing `height` pixels tall."""
    tilt += rng.normal(0, 0.05)
    pitch = max(3.5, height * spread(rng, 0.15, 1.9))
    width = min(pen * spread(rng, 0.35, 1.3), pitch / 4)
    strength = spread(rng, 0.18, 1.2)
    every = int(rng.choice([1, 1, 4, 5]))  # a heavier line, as in exercise books
    heavy = min(1.5, strength * rng.uniform(1.3, 3))
    bend, dashed = rng.choice([0, 1, 3]) * rng.random(), rng.random() < 0.28
    ruled = np.zeros(shape, np.float32)
    squared = rng.random() < 0.6
    for angle in [tilt, tilt + np.pi / 2 + rng.normal(0, 0.025)][: 1 + squared]:
        distance = _distance(rng, shape, angle, bend) + rng.uniform(0, every * pitch)
        lines = _lines(distance, pitch, width) * strength
        if dashed:
            period = spread(rng, 2.5, 7) * max(width, 1)
            lines *= _lines(_distance(rng, shape, angle + np.pi / 2), period, period / 2)
        if angle != tilt and every > 1 and rng.random() < 0.3:
            lines[:] = 0  # French ruling: upright lines only where the heavy ones are
        if every > 1:
            lines = np.maximum(lines, _lines(distance, pitch * every, width * rng.uniform(1, 1.6)) * heavy)
        ruled = np.maximum(ruled, lines)
    if rng.random() < 0.2:  # a margin: one line, two, or a hatched band
        distance = _distance(rng, shape, tilt + np.pi / 2, bend) + rng.uniform(-0.5, 0.5) * shape[1]
        band = np.clip(width * rng.uniform(0.5, 3) + 0.5 - np.abs(np.abs(distance) - rng.choice([0, 2 * width])), 0, 1)
        hatching = 1 - rng.choice([0, 0.7]) * _lines(_distance(rng, shape, -1.0), 3 + 2 * width, 1.5 + width)
        ruled = np.maximum(ruled, band * hatching * rng.uniform(0.3, 1.2))
    return ruled * np.clip(1 + 0.2 * clouds(rng, shape, 25), 0.3, 1.3)


def security_print(rng: np.random.Generator, shape: Shape) -> Floats:
    """The fine wavy lines or dots (h, w) of cheques and tickets, 1 where they are as dark as the ink."""
    pattern = np.zeros(shape, np.float32)
    if rng.random() < 0.15:
        pitch = rng.uniform(3, 9)
        dots = _lines(_distance(rng, shape, 0), pitch, pitch / 2.5) * _lines(
            _distance(rng, shape, np.pi / 2), pitch, pitch / 2.5
        )
        return (dots if rng.random() < 0.5 else 1 - dots) * rng.uniform(0.2, 0.6)
    for _ in range(rng.integers(1, 4)):
        distance = _distance(rng, shape, rng.normal(0, 0.35) + (rng.random() < 0.25) * np.pi / 2, rng.uniform(0, 14))
        pattern = np.maximum(
            pattern, _lines(distance, rng.uniform(3, 11), rng.uniform(0.7, 1.5)) * rng.uniform(0.12, 0.55)
        )
    return pattern


def _rectangle(left: float, top: float, right: float, bottom: float, beyond: float = 0.0) -> list[Glyph]:
    rows = [stroke(left - beyond + 1j * y, right + beyond + 1j * y) for y in (top, bottom)]
    return rows + [stroke(x + 1j * (top - beyond), x + 1j * (bottom + beyond)) for x in (left, right)]


def boxes(rng: np.random.Generator, writing: Writing) -> list[Glyph]:
    """What a form prints around this writing, in its own heights: a box for each digit, a comb, a cell or a line."""
    top, bottom = -rng.uniform(0.03, 0.65), 1 + rng.uniform(0.0, 0.55)
    if writing.pitch:
        cells = range(-rng.choice([0, 0, 0, 2]), len(writing.glyphs) + rng.choice([0, 0, 1, 4]))
        left, right = cells.start * writing.pitch, cells.stop * writing.pitch
        style = rng.random()
        if style < 0.35:
            gap = rng.uniform(0.03, 0.12)
            return [
                side
                for cell in cells
                for side in _rectangle((cell + gap) * writing.pitch, top, (cell + 1 - gap) * writing.pitch, bottom)
            ]
        tooth = top if style < 0.85 else bottom - rng.uniform(0.25, 0.6)
        walls = [stroke(x + 1j * tooth, x + 1j * bottom) for x in np.linspace(left, right, len(cells) + 1)]
        return walls + _rectangle(left, top, right, bottom)[tooth != top : 2]
    left, right = -spread(rng, 0.12, 1.5), writing.width + spread(rng, 0.12, 2)
    if rng.random() < 0.15:
        return [dotted_line(rng, writing)]
    if rng.random() < 0.3:
        line = rng.normal(1.05, 0.12)
        return [stroke(left - rng.uniform(0, 3) + 1j * line, right + rng.uniform(0, 3) + 1j * line)]
    return _rectangle(left, top - rng.uniform(0.15, 0.5), right, bottom + rng.uniform(0.1, 0.3), rng.choice([0, 20]))


def dotted_line(rng: np.random.Generator, writing: Writing) -> Glyph:
    """To write on. A scan may lose a part of it."""
    dots = np.arange(-4, writing.width + 4, rng.uniform(0.1, 0.3)) + 1j * rng.normal(0.98, 0.08)
    dots = dots[rng.random(len(dots)) < rng.choice([0.7, 1])]
    return Glyph(np.stack([dots, dots + rng.uniform(0.03, 0.1)]))


def cell_walls(rng: np.random.Generator, shape: Shape, pen: float) -> Floats:
    """What is left of a table's ruling (h, w) at the edges of a cell that was cut out of it."""
    walls, width, tilt = np.zeros(shape, np.float32), pen * spread(rng, 0.5, 1.6), rng.normal(0, 0.02)
    for side in np.flatnonzero(rng.random(4) < 0.55):
        edge = shape[side % 2] / 2 - rng.uniform(-0.02, 0.13) * min(shape)
        beyond = _distance(rng, shape, tilt + side * np.pi / 2) - edge
        wall = np.clip(width / 2 + 0.5 - np.abs(beyond), 0, 1)
        if side % 2 and rng.random() < 0.2:  # between a register's columns it is heavy, or double
            outwards = beyond - rng.choice([0, 2 * width])
            wall = np.maximum(wall, np.clip(np.minimum(outwards, width * spread(rng, 1, 8) - outwards), 0, 1))
        walls = np.maximum(walls, wall * rng.uniform(0.4, 1))
    return walls * np.clip(1 + rng.uniform(0, 0.5) * clouds(rng, shape, spread(rng, 2, 20)), 0, 1.3)


def specks(rng: np.random.Generator, shape: Shape, pen: float) -> list[Glyph]:
    """Dust and fibres, in pixels. They are smaller than a point made with this pen."""
    count = rng.integers(1, 12)
    places = rng.uniform(0, shape[1], count) + 1j * rng.uniform(0, shape[0], count)
    return [Glyph(np.stack([places, places + rng.uniform(0.4, 0.8 + pen / 2, count) * np.exp(6j * rng.random(count))]))]


def light(rng: np.random.Generator, shape: Shape) -> Floats:
    """The brightness (h, w) of bare paper, up to 1: shadows, blotches and creases."""
    side = max(shape)
    shade = rng.uniform(0, 0.14) * clouds(rng, shape, side) + spread(rng, 0.001, 0.025) * clouds(
        rng, shape, spread(rng, 2, 30)
    )
    for _ in range(rng.choice([0, 0, 1, 2])):
        edge = (
            _distance(rng, shape, rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.2) * side) + rng.uniform(-0.4, 0.4) * side
        )
        shade -= spread(rng, 0.08, 0.7) * np.tanh(edge / spread(rng, 1.5, 0.2 * side))
    for _ in range(rng.choice([0, 0, 0, 0, 0, 0, 1, 3])):
        fold = _distance(rng, shape, rng.uniform(0, 2 * np.pi), rng.uniform(0, 4)) + rng.uniform(-0.4, 0.4) * side
        shade -= (
            spread(rng, 0.02, 0.14) * np.tanh(fold / rng.uniform(0.6, 3)) * np.exp(-np.abs(fold) / spread(rng, 3, 30))
        )
    return np.exp(shade - shade.max())


def surroundings(
    rng: np.random.Generator, shape: Shape, writing: NDArray[np.complexfloating], tilt: float
) -> tuple[Floats, Floats]:
    """The sheet (h, w), 1 on it and 0 off it, which holds all the places of `writing`; and the brightness off it."""
    sheet = np.ones(shape, np.float32)
    tilt += rng.choice([0, 0.1]) * rng.normal()
    chosen = rng.random(4) < rng.choice([0.4, 1])
    for angle in tilt + np.flatnonzero(chosen) * np.pi / 2:
        reach = ((writing - shape[1] / 2 - 0.5j * shape[0]) * np.exp(-1j * angle)).imag.max()
        sheet *= np.clip(
            reach + spread(rng, 1.5, 0.35 * max(shape)) - _distance(rng, shape, angle, rng.choice([0, 1])), 0, 1
        )
    if rng.random() < 0.25:
        return sheet, np.full(shape, rng.choice([0, 1.3]), np.float32)  # a scanner's lid, or a crop pasted on white
    grain = clouds(rng, (shape[0], max(2, int(shape[1] / spread(rng, 1, 20)))), spread(rng, 1, 8))
    grain = np.asarray(Image.fromarray(grain).resize(shape[::-1], Image.Resampling.BILINEAR))
    return sheet, spread(rng, 0.04, 0.8) * np.exp(spread(rng, 0.03, 0.4) * grain + 0.4 * clouds(rng, shape, 50))
