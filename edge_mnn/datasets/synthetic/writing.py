"""A line of writing: a made-up text, and its glyphs side by side."""

import string
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.synthetic.alphabet import PLAIN_LETTERS, Font
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.nn.recogniser import DASH, MARKS, POINT, PRINT, SLASH

MARK_SIGNS = ".,-=~'"
LEVELS = 8  # at which neighbours are fitted against each other, from y = -0.3 to 1.3
CLOSEST = 0.3  # that two digits' middles come, in heights


@dataclass
class Writing:
    """Glyphs in heights of a digit, from x = 0."""

    glyphs: list[Glyph] = field(default_factory=list)
    symbols: list[str] = field(default_factory=list)  # of each glyph, as the recogniser names them
    joins: list[Glyph] = field(default_factory=list)  # strokes that belong to no one character
    pitch: float = 0.0  # the width of a box, if each character has its own
    width: float = 0.0
    _edge: NDArray[np.floating] = field(default_factory=lambda: np.full(LEVELS, -9.0))
    _last_middle: float = -9.0

    def add(self, glyph: Glyph, symbol: str, gap: float, nestle: float = 0.0) -> None:
        """Put a glyph `gap` after the last. `nestle` (0..1) lets it slide under or over its neighbour."""
        places = glyph.places - glyph.places.real.min()
        across, levels = (
            places.real.ravel(),
            np.clip((places.imag.ravel() + 0.3) * LEVELS / 1.6, 0, LEVELS - 1).astype(int),
        )
        at_level = levels == np.arange(LEVELS)[:, None]
        width = float(across.max())
        if self.pitch:
            squeeze = min(1, 0.9 * self.pitch / (width + 1e-6))
            places, width = places.real * squeeze + 1j * places.imag, width * squeeze
            start = (len(self.glyphs) + 0.5 + gap) * self.pitch - width / 2
        elif self.glyphs:
            touching = max((self._edge - np.where(at_level, across, 9).min(axis=1)).max(), self.width - 0.4)
            start = self.width + gap + nestle * (touching - self.width)
            if symbol not in MARKS:
                start = max(start, self._last_middle + CLOSEST - width / 2)
        else:
            start = 0.0
        self._edge = np.maximum(self._edge, start + np.where(at_level, across, -9).max(axis=1))
        self._last_middle = start + width / 2 if symbol not in MARKS else self._last_middle
        self.width = max(self.width, start + width)
        self.glyphs.append(glyph.moved(places + start))
        self.symbols.append(symbol)

    def resized(self, size: float, top: float) -> "Writing":
        """Smaller or larger, and with its top moved down."""
        return self._moved(lambda places: places * size + 1j * top, size**2, self.width * size)

    def stretched(self, factor: float) -> "Writing":
        return self._moved(lambda places: places.real * factor + 1j * places.imag, factor, self.width * factor)

    def followed_by(self, other: "Writing", gap: float) -> "Writing":
        start = self.width + gap
        after = other._moved(lambda places: places + start, 1.0, start + other.width)
        return Writing(
            self.glyphs + after.glyphs, self.symbols + after.symbols, self.joins + after.joins, width=after.width
        )

    def _moved(self, move: Callable[[np.ndarray], np.ndarray], growth: float, width: float) -> "Writing":
        glyphs, joins = ([each.moved(move(each.places), growth) for each in some] for some in (self.glyphs, self.joins))
        return Writing(glyphs, self.symbols, joins, width=width)


def stroke(*places: complex) -> Glyph:
    """A pen's path of straight parts."""
    return Glyph(np.array([places[:-1], places[1:]], complex))


def curve(start: complex, pull: complex, end: complex) -> Glyph:
    along = np.linspace(0, 1, 7)
    return stroke(*(start * (1 - along) ** 2 + 2 * pull * along * (1 - along) + end * along**2))


def together(*glyphs: Glyph) -> Glyph:
    return Glyph(np.concatenate([glyph.places for glyph in glyphs], axis=1))


def make_up_text(rng: np.random.Generator, count: int) -> str:
    """`count` digits and some marks. `x` stands for a letter, and `#` for a digit that is crossed out."""
    if rng.random() < (0.36 if count == 1 else 0.025):
        return "x" * count
    text = rng.choice(list(string.digits), count).tolist()
    for index in range(1, count):
        if rng.random() < 0.06:
            text[index] = text[index - 1]
    if count > 1 and rng.random() < 0.2:  # as in real amounts; and at either end it is easily lost
        text[rng.choice([0, 0, -1])] = "1"
    if count > 2 and rng.random() < 0.25:
        zeros = rng.integers(2, min(count, 5))
        text[-zeros:] = "0" * zeros
    if rng.random() < 0.045:
        text[rng.integers(count)] = "xx#"[rng.integers(3)]
    if count > 1 and rng.random() < 0.5:
        text.insert(rng.integers(1, count), rng.choice(list(".,-'"), p=[0.38, 0.57, 0.04, 0.01]))
    before = "-" if rng.random() < (0.1 if count > 1 else 0.04) else "." if rng.random() < 0.01 else ""
    after = (
        rng.choice([".", ".", "-", ".-", ",-", ",", "=", ".=", "~", "~", ".~"])
        if rng.random() < (0.17 if count > 2 else 0.06)
        else ""
    )
    return before + "".join(text) + after


def typeset(text: str, font: Font, rng: np.random.Generator, boxed: bool = False, literal: bool = False) -> Writing:
    """Unless it is `literal`, `x` and `#` in the text stand for a letter that no digit looks like, and `w` for any."""
    writing = Writing(pitch=rng.uniform(1.0, 1.6) if boxed else 0.0)
    spacing, extra = rng.uniform(0.05, 0.2) if rng.random() < 0.85 else rng.uniform(0.2, 0.6), 0.0
    for character in text:
        if character == " ":
            extra = rng.uniform(0.3, 0.9)
            continue
        symbol = (
            character
            if character in string.digits + SLASH
            else POINT
            if character in ".,"
            else DASH
            if character in MARK_SIGNS
            else PRINT
        )
        letters = {"w": string.ascii_letters + "aeeiinnoorstl" * 4, "x": PLAIN_LETTERS, "#": PLAIN_LETTERS, "~": "-"}
        choices = character if literal else letters.get(character, character)
        writing.add(font[choices[rng.integers(len(choices))]], symbol, 0 if boxed else spacing + extra)
        extra = 0.0
    return writing
