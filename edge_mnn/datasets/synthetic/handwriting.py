"""Write a text by hand: one writer's slant, spacing and unrest, with marks and joins."""

import numpy as np

from edge_mnn.datasets.strokes import pen_path
from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.writing import MARK_SIGNS, Writing, curve, stroke, together, typeset
from edge_mnn.nn.recogniser import DASH, LETTER, POINT, STRUCK


def handwrite(
    text: str, alphabet: Alphabet, rng: np.random.Generator, pen: float, boxed: bool, sticks: float = 0.18
) -> Writing:
    """`sticks` is the share of 1s that are a bare stroke."""
    writing = Writing(pitch=rng.uniform(0.85, 1.9) if boxed else 0.0)
    solid = bool(alphabet.hands) and not boxed and "#" not in text and rng.random() < 0.22
    stretch = max(
        float(np.exp(rng.normal(0.04, 0.3))), rng.uniform(3.8, 5.5) * pen
    )  # a thick pen would fill narrow loops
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
    upstrokes, drift = rng.random() < 0.25, 0.0
    writer = rng.random() if solid or rng.random() < 0.3 else None
    for index, character in enumerate(text):
        if character in MARK_SIGNS:
            gap = rng.normal(0, 0.08) if boxed else _beside_mark(character, rng, pen, spacing, 0.12)
            writing.add(
                _bend(_mark(character, rng, pen), rng, 1, slant, 1, drift, 0),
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
            _beside_mark(text[index - 1], rng, pen, spacing, 0.35)
            if after_mark
            else spacing + rng.normal(0, 0.05) + (rng.random() < 0.05) * rng.uniform(0, 0.8)
        )
        writing.add(glyph, kind, rng.normal(0, 0.08) if boxed else gap, nestle * (0.5 if after_mark else 1))
        if joined and index and not after_mark and spacing < 0.4:
            _join(writing, text[index - 1], joins_below, rng)
    return writing


def script(text: str, alphabet: Alphabet, rng: np.random.Generator, literal: bool = False) -> Writing:
    """A word by hand, from a text as `typeset` takes it."""
    word, slant = typeset(text, alphabet.script(rng), rng, literal=literal), rng.normal(0.05, 0.15)
    writing = Writing()
    for glyph in word.glyphs:
        writing.add(_bend(glyph, rng, 1, slant, 1, rng.normal(0, 0.04), 0.025), LETTER, rng.uniform(0.03, 0.2))
    return writing


def _mark(character: str, rng: np.random.Generator, pen: float) -> Glyph:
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


def _beside_mark(mark: str, rng: np.random.Generator, pen: float, spacing: float, wide: float) -> float:
    """The gap on one side of a mark. The share `wide` has a space in it. Now and then a comma touches the digit."""
    if mark == "," and rng.random() < 0.12:
        return rng.uniform(-0.15, 0.02)
    return pen + rng.uniform(-0.06, 0.2) + rng.random() * max(spacing, 0.65 * (rng.random() < wide))


def _bend(
    glyph: Glyph, rng: np.random.Generator, stretch: float, slant: float, size: float, top: float, wave: float
) -> Glyph:
    across, down = glyph.places.real, glyph.places.imag
    if glyph.areas is None:  # a small head on a long tail, or the other way round
        down = down + np.clip(rng.normal(0, 2.5 * wave), -0.2, 0.2) * np.sin(np.pi * down.clip(0, 1))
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
    writing.joins.append(curve(start, (start + end) / 2 + 1j * rng.normal(0.03, 0.05), end).lighter(rng))
