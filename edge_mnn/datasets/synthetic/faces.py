"""The flat face of an instrument, before light and camera. Lengths are in heights of its digits.

x runs from the start of the number, and y down from the middle of its line.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import digits as DIGITS
from typing import TypeVar

import numpy as np
from PIL import Image, ImageDraw

from edge_mnn.datasets.synthetic.paper import spread
from edge_mnn.nn.recogniser import DASH, POINT

UNIT_PIXELS = 56  # so large that the jagged edges of polygons vanish in the picture
ASIDE = 1.5  # the further room before and after a number, where icons and units stand
FULL = 200  # the level of a segment that is on; what is beside it may be stronger

Choice = TypeVar("Choice")
Typeface = Mapping[str, Image.Image]  # masks of one height, of which the digits fill the top DIGIT_SHARE
DIGIT_SHARE = 0.8
Rectangle = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Row:
    """A number on a face."""

    text: str
    spans: Sequence[tuple[float, float]]  # each symbol's left and right
    pitch: float  # from one digit to the next
    y: float = 0.0
    height: float = 1.0


class Face:
    def __init__(self, length: float, room: float) -> None:
        """For a number of that length, with so much room on every side, and ASIDE more at its ends."""
        self.length, self.room = length, room
        self.origin = complex(room + ASIDE, room + 0.5)
        size = round((length + 2 * (room + ASIDE)) * UNIT_PIXELS), round((1 + 2 * room) * UNIT_PIXELS)
        self.ink = Image.new("L", size)
        self.draw = ImageDraw.Draw(self.ink)
        self.rows: list[Row] = []  # the first is the one to read
        self.window: Rectangle = (0.0, -0.5, length, 0.5)  # what the housing leaves open
        self.icons = 0.0  # how far they reach out before the number
        self.is_lit = False

    def pixels(self, places: Sequence[complex] | np.ndarray) -> list[float]:
        """As x, y, x, y and so on."""
        return ((np.asarray(places, complex) + self.origin) * UNIT_PIXELS).view(float).tolist()

    def box(self, rectangle: Rectangle) -> list[float]:
        return self.pixels([complex(*rectangle[:2]), complex(*rectangle[2:])])

    def polygon(self, corners: np.ndarray, strength: float) -> None:
        self.draw.polygon(self.pixels(corners), level(strength))

    def rectangle(self, rectangle: Rectangle, strength: float) -> None:
        self.draw.rectangle(self.box(rectangle), level(strength))

    def dot(self, middle: complex, size: float, strength: float, is_round: bool = True) -> None:
        shape = self.draw.ellipse if is_round else self.draw.rectangle
        shape(self.pixels([middle - size * (0.5 + 0.5j), middle + size * (0.5 + 0.5j)]), level(strength))

    def stamp(self, mask: Image.Image, rectangle: Rectangle, tone: int, onto: Image.Image | None = None) -> None:
        left, top, right, bottom = map(round, self.box(rectangle))
        mask = mask.resize((max(1, right - left), max(1, bottom - top)), Image.Resampling.NEAREST)
        (onto or self.ink).paste(tone, (left, top), mask)

    def write(
        self, text: str, typeface: Typeface, corner: complex, height: float, tone: int, onto: Image.Image | None = None
    ) -> None:
        """Print, from its top left corner. What the typeface lacks is a space."""
        x, y, full = corner.real, corner.imag, height / DIGIT_SHARE
        for character in text:
            mask = typeface.get(character)
            width = full * mask.width / mask.height if mask else 0.4 * height
            if mask:
                self.stamp(mask, (x, y, x + width, y + full), tone, onto)
            x += width + 0.1 * height


def pick(rng: np.random.Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def lettered(rng: np.random.Generator, typefaces: Sequence[Typeface]) -> Typeface:
    """One for labels. Fonts come last, and have all the letters."""
    return pick(rng, typefaces[len(typefaces) // 2 :])


def level(strength: float) -> int:
    return min(255, max(0, round(strength * FULL)))


def random_value(rng: np.random.Generator) -> str:
    """As instruments show them: often with zeros in front, and with a point or a sign."""
    count = int(rng.choice(np.arange(1, 9), p=[0.04, 0.11, 0.2, 0.25, 0.17, 0.14, 0.06, 0.03]))
    text = "".join(DIGITS[index] for index in rng.integers(10, size=count))
    if rng.random() < 0.055 * count:
        text = ("0" * rng.integers(1, 4) + text)[:count]
    if rng.random() < 0.55 and count > 1:
        decimals = min(count - 1, int(rng.choice([1, 1, 1, 2, 2, 3, spread(rng, 1, 6)])))
        text = text[:-decimals] + POINT + text[-decimals:]
    return DASH * (rng.random() < 0.09) + text
