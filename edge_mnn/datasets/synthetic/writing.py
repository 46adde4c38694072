"""Make up a line of writing: digits, marks and letters side by side, in one hand or one font."""

import string
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.strokes import pen_path
from edge_mnn.datasets.synthetic.alphabet import PLAIN_LETTERS, Alphabet, Font
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.nn.recogniser import DASH, LETTER, MARKS, POINT, PRINT, SLASH, STRUCK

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
        glyphs, joins = (
            [each.moved(each.places * size + 1j * top, size**2) for each in some] for some in (self.glyphs, self.joins)
        )
        return Writing(glyphs, self.symbols, joins, width=self.width * size)

    def stretched(self, factor: float) -> "Writing":
        glyphs, joins = (
            [each.moved(each.places.real * factor + 1j * each.places.imag, factor) for each in some]
            for some in (self.glyphs, self.joins)
        )
        return Writing(glyphs, self.symbols, joins, width=self.width * factor)

    def followed_by(self, other: "Writing", gap: float) -> "Writing":
        start = self.width + gap
        glyphs, joins = ([each.moved(each.places + start) for each in some] for some in (other.glyphs, other.joins))
        return Writing(
            self.glyphs + glyphs, self.symbols + other.symbols, self.joins + joins, width=start + other.width
        )


def stroke(*places: complex) -> Glyph:
    """A pen's path of straight parts."""
    return Glyph(np.array([places[:-1], places[1:]], complex))


def curve(start: complex, pull: complex, end: complex) -> Glyph:
    along = np.linspace(0, 1, 7)
    return stroke(*(start * (1 - along) ** 2 + 2 * pull * along * (1 - along) + end * along**2))


def together(*glyphs: Glyph) -> Glyph:
    return Glyph(np.concatenate([glyph.places for glyph in glyphs], axis=1))


def mark(character: str, rng: np.random.Generator, pen: float) -> Glyph:
    """A point, comma, dash, `=`, `~` or apostrophe, for a pen that is `pen` heights wide."""
    if character == ".":
        where = 1j * (rng.normal(0.94, 0.1) if rng.random() < 0.85 else rng.uniform(0.5, 0.9))
        if rng.random() < 0.45:  # the pen barely touched the paper
            return stroke(where, where + pen * rng.uniform(0.8, 1.8) * np.exp(1j * rng.uniform(0, np.pi)))
        turns = np.exp(1j * np.linspace(0, 6, 7)) * rng.uniform(0.3, 0.5) * max(pen, rng.uniform(0.02, 0.09))
        dab = turns.real * rng.uniform(1, 2.2) + 1j * turns.imag
        return stroke(*(where + dab * np.exp(1j * rng.uniform(0, np.pi))))
    if character in ",'":
        start = 1j * (rng.uniform(0.55, 1.05) if character == "," else rng.uniform(-0.3, -0.05))
        run = rng.uniform(0.2, 0.8 if character == "," else 0.3) * np.exp(1j * rng.uniform(1.3, 2.45))
        return curve(start, start + run * (0.5 - 1j * rng.uniform(-0.05, 0.55)), start + run)
    if character == "~":  # a flourish that closes an amount: two ticks, a hasty `=`, or a rising dash
        size, turn = rng.uniform(0.2, 0.42), np.exp(-1j * rng.uniform(0, 0.9))
        shapes = [together(stroke(0, 1), stroke(0.6j, 1 + 0.6j)), stroke(0, 1, 0.2 + 0.6j, 1.3 + 0.6j), stroke(0, 1.6)]
        shape = shapes[rng.integers(3)]
        return shape.moved(shape.places * size * turn + 1j * rng.uniform(0, 0.8))
    start, run = 1j * rng.normal(0.53, 0.11), rng.uniform(0.14, 0.75) * (1 + 1j * rng.normal(-0.03, 0.1))
    dash = curve(start, start + run / 2 + 1j * rng.normal(0, 0.03), start + run)
    return together(dash, dash.moved(dash.places * 0.9 + 1j * rng.uniform(0.22, 0.32))) if character == "=" else dash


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


def handwrite(
    text: str, alphabet: Alphabet, rng: np.random.Generator, pen: float, boxed: bool, sticks: float = 0.18
) -> Writing:
    """`sticks` is the share of 1s that are a bare stroke."""
    writing = Writing(pitch=rng.uniform(0.85, 1.9) if boxed else 0.0)
    solid = bool(alphabet.hands) and not boxed and "#" not in text and rng.random() < 0.22
    stretch = max(float(np.exp(rng.normal(0.04, 0.28))), 5 * pen)  # a thick pen would fill narrow loops
    slant = rng.normal(0.0, 0.13) if boxed or len(text) == 1 else rng.normal(0.12, 0.25)
    spacing = (
        rng.choice([rng.uniform(-0.06, 0.1), rng.uniform(0.08, 0.3), rng.uniform(0.3, 1.1)], p=[0.33, 0.52, 0.15])
        + pen / 2
    )
    nestle, unrest = rng.uniform(0.2, 1), rng.uniform(0.3, 1.3)
    # Digits written one by one line up less.
    sway = unrest * (rng.uniform(1, 2.2) if boxed or spacing > 0.35 or rng.random() < 0.08 else 1)
    # Without some very tidy hands, "dead straight and upright" would come to mean "printed line", and cost 1s.
    if tidy := not solid and rng.random() < 0.2:
        slant, unrest = slant / 6, unrest / 5
    zero_size = rng.uniform(0.38, 0.9) if rng.random() < 0.35 and len(text) > 1 else 1.0
    zero_top = rng.choice([0.1, 0.6, 1.0]) * (1 - zero_size)
    zero_flatness, joins_below = rng.uniform(0.2, 0.9), rng.random() < 0.25
    tails = rng.uniform(1.1, 1.5) if rng.random() < 0.3 else 1.0
    joined = not boxed and not solid and rng.random() < 0.3
    upstrokes, drift = rng.random() < 0.2, 0.0
    writer = rng.random() if solid or rng.random() < 0.3 else None
    for index, character in enumerate(text):
        if character in MARK_SIGNS:
            gap = rng.normal(0, 0.08) if boxed else _beside_mark(rng, pen, spacing, 0.12)
            writing.add(
                _bend(mark(character, rng, pen), rng, 1, slant, 1, drift, 0),
                POINT if character in ".," else DASH,
                gap,
                nestle,
            )
            continue
        drift = 0.6 * drift + rng.normal(0, 0.055 * sway)
        size = float(np.exp(rng.normal(0, 0.1 * sway)))
        if rng.random() < (0.05 + 0.5 * sticks if character == "1" else 0.03):
            size *= rng.uniform(1.15, 1.55)
        top = drift + (1 - size) * rng.random()
        if character == "x":
            glyph, kind = alphabet.letter(rng), LETTER
            size *= rng.choice([1, 0.65])
            top = drift + 1 - size
        elif character == "#":
            glyph, kind = _cross_out(alphabet.digit(str(rng.integers(10)), rng), rng), STRUCK
        elif character == "1" and not solid and rng.random() < max(sticks, 0.55 * tidy):
            # It may stand upright among digits that lean, as a wall would.
            lean = slant + rng.normal(0, 0.12) if rng.random() < 0.35 else 0
            glyph, kind = stroke(*np.linspace(0, lean + 1j, 9)), "1"
        elif character == "1" and not solid and upstrokes:
            glyph, kind = _one_with_upstroke(rng), "1"
        elif tidy and rng.random() < 0.6:
            path = pen_path(character, rng, wobble=rng.uniform(0, 0.6), common=rng.random() < 0.5)
            glyph, kind = Glyph.from_strokes(path), character
        else:
            glyph, kind = alphabet.digit(character, rng, solid, len(text) == 1, writer), character
        if kind.isdigit() and glyph.areas is None and rng.random() < 0.015:  # gone over again, not struck out
            glyph = together(glyph, _bend(glyph, rng, 1, 0, 1, 0, 0.025))
        narrow = 1.0
        if character == "0" and zero_size < 1:
            size, top, narrow = size * zero_size, drift + zero_top, zero_size**-zero_flatness
        elif character in "3479" and rng.random() < 0.7:
            size, narrow = size * tails, tails**-0.8
        glyph = _bend(glyph, rng, stretch * narrow, slant, size, top, 0.025 * unrest)
        after_mark = index > 0 and text[index - 1] in MARK_SIGNS
        gap = (
            _beside_mark(rng, pen, spacing, 0.35)
            if after_mark
            else spacing + rng.normal(0, 0.05) + (rng.random() < 0.05) * rng.uniform(0, 0.8)
        )
        writing.add(glyph, kind, rng.normal(0, 0.08) if boxed else gap, nestle * (0.5 if after_mark else 1))
        if joined and index and not after_mark and spacing < 0.4:
            _join(writing, text[index - 1], joins_below, rng)
    return writing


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


def script(text: str, alphabet: Alphabet, rng: np.random.Generator, literal: bool = False) -> Writing:
    """A word by hand, from a text as `typeset` takes it."""
    word, slant = (
        typeset(text, alphabet.scripts[rng.integers(len(alphabet.scripts))], rng, literal=literal),
        rng.normal(0.05, 0.15),
    )
    writing = Writing()
    for glyph in word.glyphs:
        writing.add(_bend(glyph, rng, 1, slant, 1, rng.normal(0, 0.04), 0.025), LETTER, rng.uniform(0.03, 0.2))
    return writing


def _beside_mark(rng: np.random.Generator, pen: float, spacing: float, wide: float) -> float:
    """The gap on one side of a mark. The share `wide` has a space in it; now and then it touches the digit."""
    if rng.random() < 0.1:
        return rng.uniform(-0.15, 0.02)
    return pen + rng.uniform(-0.06, 0.2) + rng.random() * max(spacing, 0.65 * (rng.random() < wide))


def _bend(
    glyph: Glyph, rng: np.random.Generator, stretch: float, slant: float, size: float, top: float, wave: float
) -> Glyph:
    across, down = glyph.places.real, glyph.places.imag
    stretch *= np.exp(rng.normal(0, 4 * wave))
    a, b, c, d = rng.normal(0, wave, 4)
    phases = rng.uniform(0, 2 * np.pi, 4)
    x = across + a * np.sin(5 * down + phases[0]) + b * np.sin(5 * across + phases[1])
    y = down + c * np.sin(5 * across + phases[2]) + d * np.sin(5 * down + phases[3])
    y = size * (y + rng.normal(0, 4 * wave) * (across - across.mean())) + top
    return glyph.moved(x * stretch * size - (slant + rng.normal(0, 3 * wave)) * y + 1j * y, stretch * size**2)


def _one_with_upstroke(rng: np.random.Generator) -> Glyph:
    """The pen runs up to the top from far to the left, sometimes along the line at first, like a minus sign."""
    start = complex(-rng.uniform(0.25, 0.85), rng.uniform(0.4, 1.05))
    pull = complex(start.real * rng.uniform(0.1, 0.5), start.imag * rng.uniform(0.5, 1.05))
    if rng.random() < 0.25:  # level, at half height
        start = complex(-rng.uniform(0.25, 0.55), rng.uniform(0.4, 0.7))
        pull = complex(rng.uniform(-0.05, 0.08), start.imag + rng.uniform(0, 0.12))
    foot = complex(rng.normal(0, 0.08), 1)
    return together(curve(start, pull, 0j), curve(0j, foot / 2 + rng.normal(0, 0.05), foot))


def _cross_out(glyph: Glyph, rng: np.random.Generator) -> Glyph:
    count = rng.integers(4, 9)
    sides, along = np.arange(count) % 2 * 1.3 - 0.15, np.linspace(0.1, 0.9, count) + rng.normal(0, 0.07, count)
    width = max(0.5, glyph.places.real.max())
    if rng.random() < 0.3:
        return together(glyph, stroke(-0.1, width + 0.1 + 1j), stroke(width + 0.1, -0.1 + 1j))
    return together(glyph, stroke(*(sides * width + 1j * along if rng.random() < 0.6 else along * width + 1j * sides)))


def _join(writing: Writing, previous: str, below: bool, rng: np.random.Generator) -> None:
    """Keep the pen down from the digit before the last to the last: from the top of a 0 or 5, or the foot of a 2."""
    if rng.random() > {"0": 0.85, "5": 0.6, "2": 0.4, "8": 0.4, "6": 0.25, "4": 0.25}.get(previous, 0.04):
        return
    before, after = (glyph.places[0] for glyph in writing.glyphs[-2:])
    lean = 0.8 if previous == "2" or (below and previous == "0") else -1.5 if previous in "058" else 0
    start = before[np.argmax(before.real + lean * before.imag)]
    end = after[np.argmin(after.real * 0.3 + after.imag) if lean < 0 else np.argmin(np.abs(after - start))]
    writing.joins.append(curve(start, (start + end) / 2 + 1j * rng.normal(0.03, 0.05), end))
