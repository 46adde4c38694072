"""A part of a page in the tones in which a display shows best, with the lines of digits that were found in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from edge_mnn.imaging.page import Page
from edge_mnn.nn.layers import Layer
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.display_lines import DisplayLine, locate
from edge_mnn.records import Box

FINER = 2.5  # a view's picture has so many times the size that the locator sees
LONGEST_SIDE = 1200  # of what the locator sees, in pixels
ROOMY = 0.42  # a view is roomy if its digits fill less of its height
LIKELY = 0.8  # the probability from which a second line counts
RIVAL = 0.8  # of a number's height: another that is as tall may be the one that is meant


@dataclass(frozen=True)
class DisplayView:
    page: Page
    region: Box
    picture: Image.Image  # in mode F
    lines: list[DisplayLine]  # the most prominent first
    is_reduced: bool  # the page has much more detail than the locator saw

    @property
    def has_rival(self) -> bool:
        return any(
            other.probability > LIKELY and other.height > RIVAL * self.lines[0].height for other in self.lines[1:]
        )

    def box_on_page(self, top_left: complex, bottom_right: complex) -> Box:
        """From the picture's pixels to fractions of the page, and no further out than the region."""
        left, top, right, bottom = self.region
        x = [left + (right - left) * min(max(z.real / self.picture.width, 0), 1) for z in (top_left, bottom_right)]
        y = [top + (bottom - top) * min(max(z.imag / self.picture.height, 0), 1) for z in (top_left, bottom_right)]
        return x[0], y[0], x[1], y[1]

    @property
    def is_roomy(self) -> bool:
        return self.lines[0].height < ROOMY * self.picture.height

    def around_line(self, pitches: float) -> Box:
        """The region of the first line, with so much room before and after it."""
        line = self.lines[0]
        middle, span = (line.start + line.end) / 2, line.end - line.start
        reach = complex(span.real / 2 + pitches * line.pitch, abs(span.imag) / 2 + line.height)
        left, top, right, bottom = box = self.box_on_page(middle - reach, middle + reach)
        return box if left < right and top < bottom else self.region


def find_displays(parts: Sequence[tuple[Page, Box]], short_side: int, locator: Layer) -> list[DisplayView]:
    """A view of each region, which the locator sees with so many pixels along its short side."""
    pictures, shrinks = [], []
    for page, region in parts:
        left, top, right, bottom = region
        short, long = sorted([max(1, (right - left) * page.size[0]), max(1, (bottom - top) * page.size[1])])
        long_side = min(short_side * long / short, LONGEST_SIDE)
        pictures.append(Image.fromarray(page.pixels(region, round(FINER * long_side), strongest_tone)))
        shrinks.append(max(pictures[-1].size) / long_side)
    return [
        DisplayView(page, region, picture, lines, shrink > 1.6)
        for (page, region), picture, shrink, lines in zip(
            parts, pictures, shrinks, locate(pictures, shrinks, locator), strict=True
        )
    ]


def strongest_tone(part: Image.Image) -> Floats:
    """Mode L or RGB as the one mixture of its colours (h, w) in which its upright strokes differ most.

    Red segments on grey, or purple ones on green, can have just the brightness of their ground.
    """
    colours = np.frombuffer(part.tobytes(), np.uint8).astype(np.float32)
    if part.mode == "L":
        return colours.reshape(part.size[::-1])
    # Averages down the middle rows keep upright strokes and lose noise; their curvature loses slow changes of light.
    rows = (0, part.height // 5, part.width, part.height - part.height // 5)
    bands, step = np.asarray(part.resize((part.width, 4), Image.Resampling.BOX, rows), np.float32), part.height // 8 + 1
    edges = (2 * bands[:, step:-step] - bands[:, 2 * step :] - bands[:, : -2 * step]).reshape(-1, 3)
    # The small term makes a picture without any edges plain grey.
    mixture = np.linalg.eigh(edges.T @ edges + 1e-3)[1][:, -1]
    mixture *= np.copysign(1 / np.abs(mixture).sum(), mixture.sum())
    return (colours.reshape(-1, 3) @ mixture).reshape(part.size[::-1])
