"""Pen paths of handwritten digits, and of letters and signs that are not digits.

strokes.txt holds the shapes as spline control points. A spline is linear in its control points, so each way that a hand
strays from a shape is worked out once, and a new path is a random mix of those strays.
"""

from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Lengths are in heights of the character.
SAMPLE_STEP = 0.04
END_SLIP = 0.06
# How far points stray, and how far apart two points are before they stray each their own way.
BEND, BEND_REACH = 0.042, 0.4
TREMOR, TREMOR_REACH = 0.022, 0.3
STROKE_SHIFT = 0.018
WAIST_SHIFT = 0.05
# Shares of the width.
STRETCH = 0.13
TAPER = 0.11
SLANT = 0.05


class Shape:
    """One line of strokes.txt: a way to write a character."""

    def __init__(self, line: str) -> None:
        self.character, self.style, points = line.split(maxsplit=2)
        self._strokes = [stroke.split() for stroke in points.split("|")]

    def write(self, rng: np.random.Generator, wobble: float = 1.0) -> list[NDArray[np.float32]]:
        """This shape in a random hand, as `pen_path` describes it."""
        plain, strays, bounds = self._model
        # Bounded, since the rare far end of a bell curve would turn one digit into another.
        amounts = rng.standard_normal(len(strays), dtype=np.float32).clip(-2, 2)
        path = plain + wobble * (amounts @ strays).reshape(2, -1)
        path -= path.min(axis=1, keepdims=True)
        points = (path / path[1].max()).T.astype(np.float32, order="C")
        return [points[start:stop] for start, stop in pairwise(bounds)]

    @cached_property
    def _model(self) -> tuple[NDArray[np.float32], NDArray[np.float32], list[int]]:
        """The plain path (2, samples), its strays (strays, 2 * samples) and the samples at which strokes part."""
        strokes = [np.array([word.rstrip("!").split(",") for word in words], float) / 100 for words in self._strokes]
        bases = [
            _stroke_basis(points, [index for index, word in enumerate(words) if word.endswith("!")])
            for points, words in zip(strokes, self._strokes, strict=True)
        ]
        points = np.concatenate(strokes)
        basis = _block_diagonal(bases).T
        strays = np.concatenate([_whole_strays(points), _local_strays(strokes), _end_strays(strokes)]) @ basis
        bounds = np.cumsum([0, *map(len, bases)]).tolist()
        return (points.T @ basis).astype(np.float32), strays.reshape(len(strays), -1).astype(np.float32), bounds


def pen_path(
    character: str, rng: np.random.Generator, wobble: float = 1.0, common: bool = False
) -> list[NDArray[np.float32]]:
    """A digit or one of LETTERS in a random style and hand, as strokes of (n, 2) x and y.

    y runs down from 0 to 1, and x from 0 to the natural width. `wobble` scales how far the hand strays from the style.
    `common` keeps a digit to the plain shapes taught at school.
    """
    choices = _school_shapes(character) if common else SHAPES[character]
    return choices[rng.integers(len(choices))].write(rng, wobble)


@cache
def _school_shapes(character: str) -> list[Shape]:
    return [shape for shape in SHAPES[character] if shape.style.startswith("school")] or SHAPES[character]


def _gaps(points: Floats) -> Floats:
    """Distances (n - 1,) between neighbours of (n, 2) points."""
    return np.hypot(*np.diff(points, axis=0).T)


def _block_diagonal(blocks: list[Floats]) -> Floats:
    """One matrix with the blocks along its diagonal and zeros elsewhere."""
    edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
    spans = zip(blocks, pairwise(edges), strict=True)
    return np.concatenate([np.pad(block, ((0, 0), (start, edges[-1] - stop))) for block, (start, stop) in spans])


def _stroke_basis(points: Floats, corners: list[int]) -> Floats:
    """Weights (samples, n) of a curve through (n, 2) points that is smooth except at the corners."""
    own = np.eye(len(points))
    runs = [slice(first, last + 1) for first, last in pairwise([0, *corners, len(points) - 1])]
    return np.concatenate([own[:1], *(_spline_basis(points[run]) @ own[run] for run in runs)])


def _spline_basis(points: Floats) -> Floats:
    """Weights (samples, n) of a cubic spline through (n, 2) points, without its first sample."""
    gaps = _gaps(points)
    # The pen slows where points crowd, which keeps the curve from swinging wide of a tight turn.
    times = gaps**0.6
    own = np.eye(len(points))
    slopes = np.diff(own, axis=0) / times[:, None]
    system = own.copy()
    for index in range(1, len(points) - 1):
        before, after = times[index - 1 : index + 1]
        system[index, index - 1 : index + 2] = before / 6, (before + after) / 3, after / 6
    # The pen comes in and leaves on half the bend next to it.
    system[0, 1] = system[-1, -2] = -0.5
    bends = np.linalg.solve(system, np.pad(np.diff(slopes, axis=0), ((1, 1), (0, 0))))
    rows = []
    for index, (gap, time) in enumerate(zip(gaps, times, strict=True)):
        done = np.linspace(0, 1, max(4, round(gap / SAMPLE_STEP)) + 1)[1:, None]
        left = 1 - done
        bulge = (left**3 - left) * bends[index] + (done**3 - done) * bends[index + 1]
        rows.append(left * own[index] + done * own[index + 1] + bulge * time**2 / 6)
    return np.concatenate(rows)


def _whole_strays(points: Floats) -> Floats:
    """Moves (4, 2, n) of (n, 2) points: wider, wider at one end, leaning, and with the waist higher or lower."""
    across, down = (points - (points.min(axis=0) + points.max(axis=0)) / 2).T
    still = np.zeros(len(points))
    return np.array(
        [
            (STRETCH * across, still),
            (TAPER * across * 2 * down, still),
            (SLANT * down, still),
            (still, WAIST_SHIFT * np.cos(np.pi * down)),
        ]
    )


def _local_strays(strokes: list[Floats]) -> Floats:
    """Moves (2 * n, 2, n) of the n control points.

    Points near each other on the paper bend together, so joints hold. Points near each other along a stroke tremble
    together, so curves stay smooth while loops open and overlap a little.
    """
    points = np.concatenate(strokes)
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    travelled = [np.cumsum([0, *_gaps(stroke)]) for stroke in strokes]
    tremors = [TREMOR**2 * np.exp(-0.5 * ((way[:, None] - way) / TREMOR_REACH) ** 2) for way in travelled]
    covariance = BEND**2 * np.exp(-0.5 * (apart / BEND_REACH) ** 2)
    covariance += _block_diagonal([tremor + STROKE_SHIFT**2 for tremor in tremors])
    moves = np.linalg.cholesky(covariance + 1e-8 * np.eye(len(points))).T
    # A narrow shape has less room sideways before its loops collapse.
    room = np.clip(np.ptp(points[:, 0]) / 0.65, 0.4, 1)
    return _block_diagonal([room * moves, moves]).reshape(-1, 2, len(points))


def _end_strays(strokes: list[Floats]) -> Floats:
    """Moves (2 * strokes, 2, n) of the n control points: each end of a stroke overshoots or falls short."""
    points = np.concatenate(strokes)
    strays = []
    for start, stop in pairwise(np.cumsum([0, *map(len, strokes)])):
        for end, inner in (start, start + 1), (stop - 1, stop - 2):
            heading = points[end] - points[inner]
            stray = np.zeros((2, len(points)))
            stray[:, end] = heading * min(0.22, END_SLIP / np.hypot(*heading))
            strays.append(stray)
    return np.array(strays)


def _read_shapes() -> dict[str, list[Shape]]:
    shapes: dict[str, list[Shape]] = {}
    for line in files(__package__).joinpath("strokes.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("//"):
            shape = Shape(line)
            shapes.setdefault(shape.character, []).append(shape)
    return shapes


SHAPES = _read_shapes()
LETTERS = "".join(character for character in SHAPES if not character.isdigit())
