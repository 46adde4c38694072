"""What people write around a number: units, fractions, labels, a total, strikes, circles and underlines."""

import numpy as np

from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.handwriting import handwrite, script
from edge_mnn.datasets.synthetic.writing import Writing, curve, make_up_text, stroke, together, typeset
from edge_mnn.nn.recogniser import HALF, LETTER, SLASH, STRUCK, UNIT

UNITS = ["kg", "%"] * 3 + ["g", "cm", "ml"] * 2 + ["mg", "mm", "m", "km", "L", "°C", "€", "kWh", "V", "h", "min", "pts"]
TOTALS = ["5", "10", "10", "20", "20", "20", "25", "30", "40", "50", "100"]


def make_writing(rng: np.random.Generator, alphabet: Alphabet, count: int, pen: float, boxed: bool) -> Writing:
    """A line of about `count` digits, for a pen that is `pen` heights wide."""

    def number(count: int, plain: bool = True) -> Writing:
        text = "".join(map(str, rng.integers(10, size=count))) if plain else make_up_text(rng, count)
        if alphabet.fonts and rng.random() < 0.08:
            return typeset(text, alphabet.font(rng), rng, boxed)
        return handwrite(text, alphabet, rng, pen, boxed)

    few, habit = min(count, 3), 1.0 if boxed else rng.random()
    if habit < 0.045 or (few == 1 and not boxed and rng.random() < 0.06):  # a lone digit shows least of a strike
        return _struck(number(few), rng)
    if habit < 0.08:
        first, second = (_struck(number(few), rng), number(int(rng.integers(1, 4))))[:: rng.choice([1, 1, 1, -1])]
        return first.followed_by(second, rng.uniform(0.35, 1.6))
    if habit < 0.098:
        fraction = _fraction(rng, alphabet)
        return fraction if rng.random() < 0.15 else number(min(few, 2)).followed_by(fraction, rng.uniform(0.08, 0.55))
    if habit < 0.12:
        return _out_of(None if rng.random() < 0.15 else number(min(few, 2)), rng, alphabet, pen)
    if habit < 0.16 and alphabet.fonts:
        return _with_unit(number(min(count, 4), rng.random() < 0.7), rng, alphabet)
    if habit < 0.2 and alphabet.fonts:
        word = "x" + "w" * int(rng.integers(1, 7)) + rng.choice(["", ":"])
        label = typeset(word, alphabet.font(rng), rng) if habit < 0.188 else script(word.strip(":"), alphabet, rng)
        if rng.random() < 0.3:
            return label
        size = rng.uniform(0.35, 1.1)
        return label.resized(size, (1 - size) * rng.uniform(0.4, 1.1)).followed_by(
            number(few, False), rng.uniform(0.3, 1.2)
        )
    return number(count, False)


def flourishes(writing: Writing, rng: np.random.Generator) -> list[Glyph]:
    """A circle, an underline or a stray tick, made with the same pen but no part of the writing; or none."""
    habit, middle = rng.random(), writing.width / 2 + 0.5j
    if habit < 0.05 and writing.width < 3.2:
        room = rng.uniform(0.15, 0.65)
        across = (writing.width / 2 + room) * rng.uniform(1.05, 1.25)
        down = (0.5 + room) * rng.uniform(1.05, 1.25)
        across, down = max(across, down * rng.uniform(0.75, 1.1)), max(down, across * rng.uniform(0.45, 0.9))
        angles = rng.uniform(0, 7) + np.linspace(0, rng.uniform(5.7, 7.3), 40)
        radii = 1 + np.linspace(0, rng.normal(0, 0.08), 40) + 0.03 * np.sin(2 * angles + rng.uniform(0, 7))
        ring = radii * (across * np.cos(angles) + 1j * down * np.sin(angles)) * np.exp(1j * rng.normal(0, 0.12))
        return [stroke(*(ring + middle + complex(*rng.normal(0, 0.06, 2))))]
    if habit > 0.95:
        start, end = np.array([-0.1, writing.width + 0.1]) + rng.normal(0, 0.2, 2) + 1j * rng.uniform(1.12, 1.5, 2)
        line = curve(start, (start + end) / 2 + 1j * rng.normal(0, 0.06), end)
        return [line, line.moved(line.places + 0.18j)][: rng.choice([1, 1, 1, 2])]
    if 0.5 < habit < 0.56:  # also what is left of a label before it, or of the line above
        side = rng.choice([-1, -1, 1])
        start = (
            side * (writing.width / 2 + rng.uniform(0.3, 0.8))
            + middle
            + 1j * rng.uniform(-1.1, 0.1 if side < 0 else -0.4)
        )
        pull, end = rng.normal(0, 0.12, 2) + 1j * rng.uniform(0.1, 0.5) * np.array([1.3, rng.random()])
        return [curve(start, start + pull, start + end)]
    return []


def _struck(writing: Writing, rng: np.random.Generator) -> Writing:
    """With one or more lines through it, a cross, or a scribble."""
    style, left, right = rng.random(), -rng.uniform(0.12, 0.8), writing.width + rng.uniform(0.12, 0.8)
    if style < 0.8:
        count, rise = rng.choice([1, 1, 1, 2, 2, 3]), rng.normal(0, rng.choice([0.06, 0.25]))
        rise = rng.uniform(0.25, 0.65) if rng.random() < 0.25 else rise
        levels = (
            0.5 + (np.arange(count) - (count - 1) / 2) * rng.uniform(0.2, 0.95) / count + rng.normal(0, 0.06, count)
        )
        ends = [(left + 1j * (y + rise), right + 1j * (y - rise + rng.normal(0, 0.04))) for y in levels]
        strokes = [curve(start, (start + end) / 2 + 1j * rng.normal(0, 0.025), end) for start, end in ends]
    elif style < 0.88:
        strokes = [stroke(left, right + 1j), stroke(left + 1j, right)]
    else:
        count = int(rng.integers(5, 12))
        sides, along = np.arange(count) % 2 + rng.normal(0, 0.1, count), np.linspace(0, 1, count)
        across, down = (sides, along) if rng.random() < 0.5 else (along, sides)
        strokes = [stroke(*(left + across * (right - left) + 1j * down))]
    writing.symbols = [STRUCK] * len(writing.symbols)
    writing.joins.append(together(*strokes).lighter(rng))
    return writing


def _fraction(rng: np.random.Generator, alphabet: Alphabet) -> Writing:
    """½, or now and then a fraction that must not be taken for it."""
    top, bottom = "12" if rng.random() < 0.8 else rng.choice(["14", "34", "13", "23"])
    size, gap = rng.uniform(0.36, 0.6), rng.uniform(0.06, 0.18)
    upper, lower = (alphabet.digit(digit, rng).places * size for digit in (top, bottom))
    upper, lower = (places - (places.real.min() + places.real.max()) / 2 for places in (upper, lower))
    if rng.random() < 0.5:
        shift = rng.uniform(0, 0.08) - 1j * (size / 2 + gap)
        bar = rng.uniform(0.2, 0.36) * np.exp(-1j * rng.uniform(-0.05, 0.3))
    else:
        shift = -rng.uniform(0.16, 0.3) - 1j * rng.uniform(0.2, 0.35)
        bar = rng.uniform(0.4, 0.62) * np.exp(-1j * rng.uniform(0.75, 1.2))
    glyph = together(
        Glyph(upper - 0.5j * size + shift), stroke(*np.linspace(-bar, bar, 9)), Glyph(lower - 0.5j * size - shift)
    )
    writing = Writing()
    writing.add(glyph.moved(glyph.places + 1j * rng.normal(0.5, 0.08)), HALF if bottom == "2" else LETTER, 0)
    return writing


def _out_of(marks: Writing | None, rng: np.random.Generator, alphabet: Alphabet, pen: float) -> Writing:
    """As in 15/20, where the rest may be printed, and the marks may be missing."""
    total = rng.choice(TOTALS)
    if alphabet.fonts and (marks is None or rng.random() < 0.45):
        size = rng.uniform(0.45, 1.1)
        rest = typeset(rng.choice(["/", "/ "]) + total, alphabet.font(rng), rng)
        return (
            marks.followed_by(rest.resized(size, (1 - size) * rng.random()), rng.uniform(0.05, 0.9)) if marks else rest
        )
    start, end = 1j * rng.uniform(1.08, 1.4), rng.uniform(0.45, 0.9) - 1j * rng.uniform(0.05, 0.3)
    slash, size = Writing(), rng.uniform(0.65, 1)
    slash.add(curve(start, (start + end) / 2 + rng.normal(0, 0.04), end), SLASH, 0)
    after = handwrite(total, alphabet, rng, pen, False).resized(size, 1 - size + rng.uniform(0, 0.25))
    writing = marks or handwrite("7", alphabet, rng, pen, False)
    return writing.followed_by(slash, rng.uniform(-0.1, 0.25)).followed_by(after, rng.uniform(-0.15, 0.2))


def _with_unit(writing: Writing, rng: np.random.Generator, alphabet: Alphabet) -> Writing:
    text, size = rng.choice(UNITS), rng.uniform(0.6, 1.15)
    printed = rng.random() < 0.5 or not text.isascii()
    unit = (
        typeset(text, alphabet.font(rng), rng, literal=True) if printed else script(text, alphabet, rng, literal=True)
    )
    unit.symbols = [UNIT] * len(unit.symbols)
    return writing.followed_by(unit.resized(size, 1 - size + rng.normal(0, 0.1)), rng.uniform(0.1, 0.8))
