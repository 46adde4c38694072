"""Turning a page by any angle."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from edge_mnn.imaging.page import Page, Size
from edge_mnn.records import Box


def turned(page: Page, degrees: float) -> Page:
    """A page turned clockwise. Beyond quarter turns it keeps its size, as a picture does behind a frame."""
    quarters = round(degrees / 90)
    if quarters:
        page = replace(page, turns=(page.turns + quarters) % 4)
    if tilt := degrees - 90 * quarters:
        page = replace(page, stored=Tilted(page, tilt), mirrored=False, turns=0)
    return page


class Tilted:
    def __init__(self, page: Page, degrees: float) -> None:
        self.page, self.size = page, page.size
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        self.back = np.array([[cos, -sin], [sin, cos]])  # turns rows of (x, y) anticlockwise

    def part(self, region: Box, size: Size) -> Image.Image:
        left, top, right, bottom = region
        corners = np.array([[left, top], [left, bottom], [right, bottom], [right, top]])
        corners = ((corners - 0.5) * self.size) @ self.back / self.size + 0.5
        low, high = corners.min(axis=0).clip(0, 0.99), corners.max(axis=0).clip(0.01, 1)
        scale = max(size) / max((right - left) * self.size[0], (bottom - top) * self.size[1], 1)
        pixels = self.page.pixels((*low, *high), math.ceil(scale * max((high - low) * self.size)), np.asarray)
        quad = ((corners - low) / (high - low) * pixels.shape[1::-1]).ravel().tolist()
        paper = np.median(pixels[::4, ::4], axis=(0, 1)).astype(int).reshape(-1)  # for the corners that come into view
        return Image.fromarray(pixels).transform(
            size, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC, fillcolor=tuple(paper.tolist())
        )
