"""The faces of electronic displays: seven segments of any cut, or type, with the units and signs beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image

from edge_mnn.datasets.synthetic.faces import DIGIT_SHARE, Face, Row, Typeface, lettered, level, pick, random_value
from edge_mnn.datasets.synthetic.paper import spread
from edge_mnn.nn.recogniser import DASH, LETTER, POINT

# a is at the top, b to f go round clockwise, and g is in the middle.
NAMES = "abcdefg"
SEGMENTS = {
    **dict(zip("01234", ("abcdef", "bc", "abdeg", "abcdg", "bcfg"), strict=True)),
    **dict(zip("56789", ("acdfg", "acdefg", "abc", "abcdefg", "abcdfg"), strict=True)),
    **dict(zip("ACEFHLPU", ("abcefg", "adef", "adefg", "aefg", "bcefg", "def", "abefg", "bcdef"), strict=True)),
    **dict(zip("dnort°- ", ("bcdeg", "ceg", "cdeg", "eg", "defg", "abfg", "g", ""), strict=True)),
}
OTHER_FORMS = {"6": ("cdefg", 0.1), "7": ("abcf", 0.35), "9": ("abcfg", 0.15)}  # and the share of displays with each
MESSAGES = (
    "Err",
    "Lo",
    "0L",
    "0FF",
    "H1",
    "E-{}",
    "Er{}",
    "F{}",
    "P{}",
    "CAL",
    "----",
    "End",
    "FULL",
    "{}H{}",
    "E{}{}",
)
UNITS = (
    "kWh",
    "kW",
    "kW h",
    "KWH",
    "kg",
    "g",
    "lb",
    "oz",
    "V",
    "mV",
    "A",
    "mA",
    "W",
    "Hz",
    "%",
    "°C",
    "°F",
    "C",
    "m",
    "mm",
)
LABELS = (
    *UNITS,
    "MAX",
    "MIN",
    "HOLD",
    "AUTO",
    "TARE",
    "NET",
    "TOTAL",
    "DC",
    "AC",
    "SET",
    "T1",
    "L1 L2 L3",
    "rpm",
    "bar",
)


@dataclass(frozen=True)
class Cut:
    """The shape of a display's digits."""

    width: float
    pitch: float
    upright: float  # half the thickness of the upright segments
    flat: float  # and of the others
    gap: float
    mitre: float  # 0 for six-sided segments, 1 for those that reach into the corner as in a picture frame
    slant: float
    waist: float  # the y of the middle segment
    kind: str
    segments: dict[str, str]

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        width = rng.uniform(0.36, 0.66)
        upright = min(spread(rng, 0.022, 0.1), 0.17 * width)
        forms = {digit: form for digit, (form, share) in OTHER_FORMS.items() if rng.random() < share}
        return cls(
            width,
            width + spread(rng, 0.08, 0.42),
            upright,
            upright * spread(rng, 0.6, 1.3),
            spread(rng, 0.003, 0.04) * (rng.random() < 0.9),
            float(np.clip(rng.uniform(-0.7, 1.4), -0.5, 1)),
            rng.uniform(0.03, 0.22) * (rng.random() < 0.7),
            rng.normal(-0.005, 0.015),
            str(rng.choice(["pointed", "square", "round", "dotted"], p=[0.74, 0.09, 0.13, 0.04])),
            SEGMENTS | forms,
        )

    @cached_property
    def outlines(self) -> dict[str, list[np.ndarray]]:
        """Each segment's polygons, upright, from the digit's left edge."""
        left, right, top, bottom = self.upright, self.width - self.upright, self.flat - 0.5, 0.5 - self.flat
        ends = [(left, top), (right, top), (right, self.waist), (right, bottom), (left, bottom), (left, self.waist)]
        nodes = [complex(*end) for end in ends]
        pairs = [*zip(nodes, nodes[1:] + nodes[:1], strict=True), (nodes[5], nodes[2])]
        return {name: self._outline(name, *pair) for name, pair in zip(NAMES, pairs, strict=True)}

    def _outline(self, name: str, start: complex, end: complex) -> list[np.ndarray]:
        length, along = abs(end - start), (end - start) / abs(end - start)
        half, other = (self.flat, self.upright) if name in "adg" else (self.upright, self.flat)
        if self.kind == "dotted":
            ring = 0.85 * min(half, 0.045) * np.exp(1j * np.arange(6) * np.pi / 3)
            places = np.linspace(other, length - other, max(3, round(length / min(2 * half, 0.1)) - 1))
            sides = (-0.55j * half, 0.55j * half) if half > 0.07 else (0,)
            return [start + along * (place + side) + ring for place in places for side in sides]
        tips = []
        for at_waist in name in "cfg", name in "beg":
            mitre = 0 if name == "g" else self.mitre
            if self.kind == "square":
                tip = (other if name in "adg" else 0 if at_waist else -other) + half * np.array([1j, -1j])
            elif self.kind == "round":
                tip = other * (1 + 0.4 * mitre) - half * np.exp(1j * np.linspace(-1.57, 1.57, 5))
            else:  # the inner shoulder, the tip and the outer shoulder
                reach = 0 if at_waist else -mitre * other
                tip = np.array([other + 1j * half, reach - 1j * mitre * half, reach + (1 - mitre) * other - 1j * half])
            tips.append(tip + self.gap)
        return [start + along * np.concatenate([tips[0], length - tips[1][::-1].conj()])]

    def slanted(self, places: np.ndarray) -> np.ndarray:
        return places - self.slant * places.imag


@dataclass(frozen=True)
class Drive:
    """How strongly segments show."""

    ghost: float  # those that are off
    uneven: float  # the spread among those that are on
    uprights: float  # beside the flat ones, as an LCD fades unevenly when seen from the side
    lag: float  # those of a digit that has just changed, as an LCD is slow

    def strength(self, rng: np.random.Generator, name: str, is_on: bool) -> float:
        strength = self.uprights if name in "bcef" else 1 / self.uprights
        return min(strength, 1) * (1 - abs(rng.normal(0, self.uneven)) if is_on else self.ghost)


def segment_face(rng: np.random.Generator, typefaces: Sequence[Typeface], room: float) -> Face:
    cut, shown = Cut.random(rng), random_value(rng)
    if is_message := rng.random() < 0.06:
        blank = " " * rng.integers(3, 7)
        shown = blank if rng.random() < 0.5 else str(rng.choice(MESSAGES)).format(*rng.integers(10, size=2))
    shown = " " * int(rng.choice([0, 0, 0, 0, 1, 2]) * (len(shown) < 6)) + shown
    small = rng.uniform(0.42, 0.8) if POINT in shown[-3:] and rng.random() < 0.4 else 1.0
    suffix = str(rng.choice(["°C", "°F", "C", "°"])) if rng.random() < 0.02 and not is_message else ""
    cells = _cells(rng, cut, shown + suffix, small)
    face = Face(cells[-1][1] + cut.width * cells[-1][2], room)
    face.is_lit = rng.random() < 0.3
    ghost = spread(rng, 0.04, 0.42 if face.is_lit else 0.3) * (rng.random() < (0.55 if face.is_lit else 0.25))
    lag = rng.uniform(0.1, 0.35) * (rng.random() < 0.08 and not face.is_lit)
    drive = Drive(ghost, spread(rng, 0.01, 0.16 - 0.25 * ghost), np.exp(rng.normal(0, 0.2 - 0.4 * ghost)), lag)
    if face.is_lit and rng.random() < 0.3:  # the seams between modules
        for _, x, _ in cells:
            x -= (cut.pitch - cut.width) / 2
            face.rectangle((x - 0.01, -0.7, x + 0.015, 0.7), drive.ghost + 0.08)
    typeface = lettered(rng, typefaces)
    _surround(rng, face, typeface)
    is_raised = rng.random() < 0.1
    if small < 0.65 and not is_raised and rng.random() < 0.5:  # the room over small decimals holds the unit
        corner = complex(cells[-1][1] + rng.uniform(-0.1, 0.2), -0.5)
        face.rectangle((corner.real, -0.5, face.length + 2, 0.45 - small), 0)
        face.write(str(rng.choice(UNITS)), typeface, corner, rng.uniform(0.55, 0.8) * (1 - small), level(1))
    row = _draw_row(rng, face, cut, drive, cells, is_raised)
    count = len(row.text) - len(suffix)
    text = "".join(symbol if symbol in "0123456789.-" else LETTER for symbol in row.text[:count])
    face.rows.insert(0, replace(row, text=text, spans=row.spans[:count]))
    if rng.random() < 0.1:
        _second_row(rng, face, cut, drive)
    return face


def type_face(rng: np.random.Generator, typefaces: Sequence[Typeface], room: float) -> Face:
    """A screen that shows ordinary type, smooth or in coarse dots."""
    typeface, text, spans, x = pick(rng, typefaces), random_value(rng), [], 0.0
    spacing, dots = spread(rng, 0.06, 0.3), int(rng.choice([0, 0, 9, 12, 16]))
    cell = typeface["0"].width / typeface["0"].height / DIGIT_SHARE
    for symbol in text:
        width = typeface[symbol].width / typeface[symbol].height / DIGIT_SHARE
        step = (cell if symbol.isdigit() else width) + spacing
        spans.append((x + (step - width) / 2, x + (step + width) / 2))
        x += step
    face = Face(x, room)
    face.is_lit = rng.random() < 0.4
    _surround(rng, face, typeface)
    for symbol, (left, right) in zip(text, spans, strict=True):
        mask = typeface[symbol]
        if dots:
            coarse = mask.resize((max(1, round(dots * mask.width / mask.height)), dots), Image.Resampling.BOX)
            mask = Image.fromarray(np.kron(np.asarray(coarse) > 90, np.pad(np.full((4, 4), 255, np.uint8), (0, 1))))
        face.stamp(mask, (left, -0.5, right, 1 / DIGIT_SHARE - 0.5), level(1))
    face.rows.append(Row(text, spans, cell + spacing))
    return face


def _cells(rng: np.random.Generator, cut: Cut, shown: str, small: float) -> list[tuple[str, float, float]]:
    """Each character with its left edge and its size. A point's edge is that of the gap in which it stands."""
    cells, x, size = [], 0.0, 1.0
    for_point = rng.uniform(0, 0.25) * (rng.random() < 0.25)
    wide_gap = rng.integers(1, 9) if rng.random() < 0.25 else 0  # as where an unlit colon stands
    for index, character in enumerate(shown):
        if character == POINT:
            cells.append((POINT, x - cut.pitch + cut.width, 1.0))
            x, size = x + for_point, small
        else:
            x += rng.uniform(0.05, 0.3) * (0 < index == wide_gap and shown[index - 1] != POINT)
            cells.append((character, x, size))
            x += cut.pitch * size
    return cells


def _draw_row(
    rng: np.random.Generator,
    face: Face,
    cut: Cut,
    drive: Drive,
    cells: list[tuple[str, float, float]],
    is_raised: bool = False,  # its smaller digits hang from the top
    start: complex = 0j,
    height: float = 1.0,
) -> Row:
    text = ""
    spans: list[tuple[float, float]] = []
    dot = max(0.055, 2 * cut.upright * spread(rng, 0.7, 1.6))
    dot_y, is_round = 0.5 - dot / 2 + rng.uniform(-0.02, 0.04) + 0.08 * (rng.random() < 0.15), rng.random() < 0.5
    has_tail = rng.random() < 0.06
    colon = rng.integers(1, len(cells) + 1) if rng.random() < 0.05 else 0

    def place(places: np.ndarray) -> np.ndarray:
        return start + height * cut.slanted(places)

    for index, (character, x, size) in enumerate(cells):
        _, next_x, next_size = cells[index + 1] if index + 1 < len(cells) else ("", x + cut.pitch, 1.0)
        if character == POINT:
            (middle,) = place(np.array([complex(x + (next_x - x) * rng.uniform(0.3, 0.65), dot_y)]))
            if next_size == 1 or rng.random() < 0.7:  # smaller digits are decimals, with or without a point
                face.dot(middle, dot * height, drive.strength(rng, "p", True), is_round)
                if has_tail:
                    face.polygon(middle + dot * height * np.array([0.5, -0.5 + 1.6j, -0.2]), 1)
            text, spans = text + POINT, [*spans, (middle.real - dot / 2, middle.real + dot / 2)]
            continue
        if drive.ghost:
            (middle,) = place(np.array([complex(x + (cut.width + cut.pitch) / 2 * size, dot_y)]))
            face.dot(middle, dot * height, drive.ghost * 0.9, is_round)
        if index + 1 == colon < len(cells) and cells[colon][0].isdigit() and next_x - x > cut.width + 1.3 * dot:
            for middle in place((x + cut.width + next_x) / 2 + np.array([-0.2j, 0.2j])):
                face.dot(middle, dot * height, 1, is_round)
        corner, is_on = complex(x, (1 - size) / 2 * (-1 if is_raised else 1)), cut.segments[character]
        was_on = cut.segments[str(rng.integers(10))] if drive.lag and is_on and rng.random() < 0.5 else ""
        for name in NAMES if drive.ghost else was_on + is_on:
            strength = max(drive.strength(rng, name, name in is_on), drive.lag * (name in was_on))
            for outline in cut.outlines[name]:
                face.polygon(place(corner + size * outline), strength)
        if is_on:
            left = cut.width - 2 * cut.upright if character == "1" else 0
            edges = place(corner + size * np.array([left, cut.width])).real
            text, spans = text + character, [*spans, (edges[0], edges[1])]
    return Row(text, spans, cut.pitch * height, start.imag, height)


def _second_row(rng: np.random.Generator, face: Face, cut: Cut, drive: Drive) -> None:
    height, side = min(1, rng.uniform(0.3, 1.2)), rng.choice([-1, 1])
    cells = _cells(rng, cut, random_value(rng).lstrip(DASH)[:4].rstrip(POINT), 1.0)
    start = complex(
        face.length - height * (cells[-1][1] + cut.width), side * (0.5 + height / 2 + rng.uniform(0.1, 0.5))
    )
    left, top, right, bottom = face.window
    face.rectangle((start.real - 0.2, start.imag - height / 2, face.length + 0.3, start.imag + height / 2), 0)
    face.rows.append(_draw_row(rng, face, cut, drive, cells, False, start, height))
    reach = 0.5 * height + 0.15
    face.window = min(left, start.real - 0.3), min(top, start.imag - reach), right, max(bottom, start.imag + reach)


def _surround(rng: np.random.Generator, face: Face, typeface: Typeface) -> None:
    """Units, labels and icons, and the window that holds them all."""
    left, top, right, bottom = (spread(rng, low, high) for low, high in [(0.15, 2.5), (0.07, 0.9)] * 2)
    tone = level(rng.uniform(0.5, 1.1))
    if rng.random() < 0.45:
        x = face.length + spread(rng, 0.1, 0.5)
        height = spread(rng, 0.18, 0.6)
        for y in rng.permutation([-0.5, 0.5 - height, rng.uniform(-0.5, 0.5 - height)])[: 1 + (height < 0.28)]:
            face.write(str(rng.choice(UNITS)), typeface, complex(x, y), height, tone)
        right += rng.uniform(0.4, 1)
    elif rng.random() < 0.12:
        right += _icons(rng, face, typeface, face.length + spread(rng, 0.15, 0.6), 1, tone)
    for side in -1, 1:
        for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
            height = spread(rng, 0.13, 0.36)
            y = side * (0.5 + spread(rng, 0.04, 0.25) + height / 2) - height / 2
            _sign(rng, face, typeface, complex(rng.uniform(-0.5, face.length), y), height, tone)
            top, bottom = max(top, -y - 0.45), max(bottom, y + height - 0.45)
    if rng.random() < 0.2:
        gap = spread(rng, 0.12, 0.5)
        face.icons = gap + _icons(rng, face, typeface, -gap, -1, tone)
        left += face.icons
    if rng.random() < 0.2:  # seen from above or below, the frame touches the digits
        top, bottom = rng.permutation([rng.uniform(-0.04, 0.06), min(top, bottom)])
    face.window = -left, -0.5 - top, face.length + right, 0.5 + bottom


def _icons(rng: np.random.Generator, face: Face, typeface: Typeface, x: float, side: int, tone: int) -> float:
    """Phases, tariffs and modes, in columns from x towards that side. Returns how wide they are in all."""
    height, columns = rng.triangular(0.18, 0.5, 0.62), int(rng.integers(1, 3))
    rows, down = max(2, int(1 / height)), height * rng.uniform(1.05, 1.4)
    top, step = rng.normal(0, 0.1) - ((rows - 1) * down + height) / 2, height * rng.uniform(1.1, 1.4)
    for column in range(columns):
        is_boxed = rng.random() < 0.4
        for row in np.flatnonzero(rng.random(rows) < 0.85):
            corner = complex(x + side * step * (column + 0.5) - height / 2, top + down * row)
            name = str(rng.choice(list("TRYBMNLIEPSo%+")))
            if is_boxed:
                box, is_solid = face.pixels([corner, corner + height * (1 + 1j)]), rng.random() < 0.7
                face.draw.rounded_rectangle(box, int(spread(rng, 1, 12)), tone * is_solid, tone, 2)
                name += str(rng.integers(1, 4))
                face.write(name, typeface, corner + height * (0.1 + 0.22j), 0.55 * height, tone * (not is_solid))
            else:
                face.write(name, typeface, corner, 0.9 * height, tone)
    return columns * step


def _sign(rng: np.random.Generator, face: Face, typeface: Typeface, corner: complex, height: float, tone: int) -> None:
    kind = rng.integers(8)
    if kind == 0:  # a bar graph, or a battery
        for index in range(rng.integers(1, 9)):
            x = corner.real + index * height * 0.7
            face.draw.rectangle(face.box((x, corner.imag, x + 0.45 * height, corner.imag + height)), tone)
    elif kind == 1:
        face.draw.polygon(face.pixels(corner + height * np.array([0, 1, 0.5 + 1j])), tone)
    elif kind == 2:  # light on dark
        face.draw.ellipse(face.pixels([corner, corner + height * (1.3 + 1j)]), tone)
        face.write(str(rng.integers(1, 4)), typeface, corner + height * (0.4 + 0.15j), 0.7 * height, 0)
    else:
        face.write(str(rng.choice(LABELS)), typeface, corner, height, tone)
