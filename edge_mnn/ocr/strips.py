"""Straighten a line of writing into a strip of fixed height, with strokes that survive shrinking."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import HEIGHT, MULTIPLE
from edge_mnn.ocr.morphology import Indices, maximum_filter
from edge_mnn.ocr.segmentation import Ink

FINE = 2  # a strip is kept at twice the size that the line network sees, to cut the digits from
BAND = 21 * FINE  # the height that the writing is given
MARGIN = 11 * FINE
THINNEST = 0.055  # of the writing's height: a finer pen is thickened to this
SHEARS = np.linspace(-0.4, 0.8, 13, dtype=np.float32)
SAMPLE = 1200  # pixels of ink are enough to measure a line


@dataclass(frozen=True)
class Strip:
    ink: Floats  # (64, width), 0..1: all the ink that is not another line's
    darkness: Floats  # (64, width): everything that is there, with the pen at about 1
    to_picture: Floats  # (2, 3): takes (x, y, 1) in the strip to (x, y) in the picture
    height: float  # of the writing, in the picture's pixels

    def inputs(self) -> Floats:
        """(32, width / 2, 2), for the line network."""
        fine = np.stack([self.ink, self.darkness], axis=-1)
        rows = fine[::2] + fine[1::2]
        return (rows[:, ::2] + rows[:, 1::2]) / 4


def stroke_width(ink: Floats) -> float:
    """Twice the area over the outline, in pixels."""
    outline = np.abs(ink[1:] - ink[:-1]).sum() + np.abs(ink[:, 1:] - ink[:, :-1]).sum()
    return float(2.5 * ink.sum() / (outline + 1))  # steps along the axes overstate an outline by a quarter


def straighten(ink: Ink, pieces: Indices, size: float = 1.0) -> Strip:
    """With a `size` under 1 the writing is given less than its usual height, and long commas more room."""
    height = ink.typical_height(pieces)
    boxes = ink.boxes[pieces]
    left, top = np.maximum(boxes[:, :2].min(axis=0) - 0.6 * height, 0).astype(int)
    right, bottom = (boxes[:, 2:].max(axis=0) + 0.6 * height + 1).astype(int)
    window = np.s_[top:bottom, left:right]
    # Traces too faint to count as pieces stay in the strip: one of them may be a point.
    roles = np.zeros(ink.numbers[-1] + 2, np.int8)
    roles[ink.numbers], roles[ink.numbers[pieces]] = -1, 1
    role = roles.take(ink.labels[window], mode="clip")
    inside = role > 0
    own, darkness = ink.chance[window] * (role >= 0), ink.darkness[window]

    rows, columns = np.divmod(np.flatnonzero(inside), inside.shape[1])
    points = np.stack([columns, rows]).astype(np.float32) + 0.5
    sample = points[:, :: len(rows) // SAMPLE + 1]
    to_upright = _upright(sample, height)
    across, down = to_upright @ points
    down.sort()
    first, last = down[int(0.02 * len(down))] - 0.5, down[int(0.98 * len(down))] + 0.5
    span = across.max() - across.min()
    height = max(float(last - first), span / 60, 4)  # a long flat stroke must not become a huge strip
    zoom = size * BAND / height
    width = int(np.ceil((span * zoom + 2 * MARGIN) / (FINE * MULTIPLE))) * FINE * MULTIPLE
    origin = [across.min() + (span - width / zoom) / 2, (first + last - FINE * HEIGHT / zoom) / 2]
    to_window = np.linalg.inv(to_upright) @ np.array([[1 / zoom, 0, origin[0]], [0, 1 / zoom, origin[1]]])

    strokes = own * inside
    pen = float((darkness * strokes).sum() / strokes.sum()) * 1.3 + 0.005
    planes = [own, np.minimum(darkness / pen, 1.5)]
    if (growth := round(THINNEST * height - stroke_width(strokes))) > 0:
        planes = [maximum_filter(plane, growth + 1) for plane in planes]
    fine_ink, fine_darkness = (_warp(plane, to_window, width, round(1 / zoom)) for plane in planes)
    return Strip(fine_ink, fine_darkness, to_window + np.array([[0, 0, left], [0, 0, top]]), height)


def _upright(points: Floats, height: float) -> Floats:
    """The turn and shear (2, 2) that make the writing at these points (2, n) level and upright."""
    across, down = centred = points - points.mean(axis=1, keepdims=True)
    spread = float(across @ across) / len(across) + 1e-6
    # One digit has a slope of its own, which is part of its shape. Only a longer line tells how it lies.
    trust = spread**2 / (spread**2 + (0.2 * height**2) ** 2)
    angle = np.clip(np.arctan(float(across @ down) / len(across) / spread) * trust, -0.4, 0.4)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]], np.float32)
    if trust < 0.2:
        return turn
    across, down = turn @ centred * np.float32(min(21 / height, 0.8))
    columns = across + SHEARS[:, None] * down
    columns = (columns - columns.min()).astype(np.intp)
    size = columns.max() + 1
    profiles = np.bincount((columns + size * np.arange(len(SHEARS))[:, None]).ravel(), minlength=size * len(SHEARS))
    sharpness = np.square(profiles.reshape(len(SHEARS), size), dtype=float).sum(axis=1)
    weights = (sharpness / sharpness.max()) ** 40  # a soft maximum: like shears score alike
    return np.array([[1, weights @ SHEARS / weights.sum()], [0, 1]], np.float32) @ turn


def _warp(plane: Floats, to_plane: Floats, width: int, shrink: int) -> Floats:
    picture = Image.fromarray(plane)
    if shrink > 1:  # `transform` alone would skip pixels
        picture, to_plane = picture.reduce(shrink), to_plane / shrink
    size = (width, FINE * HEIGHT)
    return np.asarray(
        picture.transform(size, Image.Transform.AFFINE, to_plane.ravel().tolist(), Image.Resampling.BILINEAR)
    )
