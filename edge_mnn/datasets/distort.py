"""Random small turns, stretches, shifts and bends of 28x28 digits, a whole batch at once."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.nn.network import SIDE, Floats

TURN = 0.13  # standard deviations: radians,
STRETCH = 0.08  # share of the size,
SHEAR = 0.10  # pixels sideways for each pixel up,
SHIFT = 0.9  # pixels,
BEND = 0.9  # and pixels at each knot of a smooth field
KNOTS = 5  # along each side
PADDED = SIDE + 3  # a ring of paper, and one more row and column for the far neighbours of a point on that ring
CENTRE = (SIDE - 1) / 2 + 1  # in a padded image


def distort(images: NDArray[Any], rng: np.random.Generator, strength: float = 1.0) -> Floats:
    """Warp each of the images, (N, 28, 28) or (N, 784), in its own way. Paper must be 0. Gives float32."""
    count = len(images)
    angle, shear, wide, tall, right, down = strength * rng.standard_normal((6, count), np.float32)
    cos, sin = np.cos(TURN * angle), np.sin(TURN * angle)
    wide, tall = np.exp(STRETCH * wide), np.exp(STRETCH * tall)
    # Where each pixel comes from is a weighted sum of the same few fields, so one product gives them all.
    weights = strength * BEND * rng.standard_normal((2, count, 3 + KNOTS * KNOTS), np.float32)
    weights[0, :, :3] = np.stack([wide * cos, SHEAR * shear - wide * sin, CENTRE + SHIFT * right], axis=1)
    weights[1, :, :3] = np.stack([tall * sin, tall * cos, CENTRE + SHIFT * down], axis=1)
    places = (weights.reshape(2 * count, -1) @ _fields()).reshape(2, count, -1)
    return _sample(images, places).reshape(images.shape)


def turn(images: NDArray[Any], degrees: Floats) -> Floats:
    """Turn each of the images anticlockwise about its centre, by its own angle (N,)."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centre = np.full(len(images), CENTRE)
    weights = np.array([[cos, -sin, centre], [sin, cos, centre]], np.float32).swapaxes(1, 2)
    return _sample(images, weights @ _fields()[:3]).reshape(images.shape)


@cache
def _fields() -> Floats:
    """(3 + KNOTS**2, 784): x and y from the centre, 1, and a smooth bump at each knot."""
    along = np.arange(SIDE) - (SIDE - 1) / 2
    knots = np.linspace(along[0], along[-1], KNOTS)
    bumps = np.exp(-(((along - knots[:, None]) / (knots[1] - knots[0])) ** 2))
    y, x = np.meshgrid(along, along, indexing="ij")
    return np.vstack([x.ravel(), y.ravel(), np.ones(x.size), np.kron(bumps, bumps)]).astype(np.float32)


def _sample(images: NDArray[Any], places: Floats) -> Floats:
    """Bilinear values (N, 784) at the places (2, N, 784), which are x and y in the padded images."""
    count = len(images)
    padded = np.zeros((count, PADDED, PADDED), np.float32)
    padded[:, 1 : SIDE + 1, 1 : SIDE + 1] = images.reshape(count, SIDE, SIDE)
    flat = padded.ravel()
    whole = np.floor(np.clip(places, 0, SIDE + 1, out=places))
    places -= whole
    corner = (whole[1] * PADDED + whole[0]).astype(np.intp)
    corner += np.arange(count)[:, None] * (PADDED * PADDED)
    upper, upper_right, lower, lower_right = (flat[step:].take(corner) for step in (0, 1, PADDED, PADDED + 1))
    upper += (upper_right - upper) * places[0]
    lower += (lower_right - lower) * places[0]
    upper += (lower - upper) * places[1]
    return upper
