"""Put writing on paper and photograph it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from edge_mnn.datasets.synthetic import paper
from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.habits import flourishes, make_writing
from edge_mnn.datasets.synthetic.handwriting import handwrite
from edge_mnn.datasets.synthetic.paper import clouds, spread
from edge_mnn.datasets.synthetic.pen import FINEST, Shape, draw
from edge_mnn.datasets.synthetic.photograph import photograph, threshold
from edge_mnn.datasets.synthetic.writing import Writing, typeset
from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import HALF, MARKS, SLASH, UNIT
from edge_mnn.ocr.lines import Line, Places
from edge_mnn.ocr.paper import Grey


@dataclass(frozen=True)
class Row:
    """One line of a scene, as it truly is."""

    line: Line
    symbols: list[str]  # as the recogniser names them
    places: list[Places]  # the pixels (n,) of each


@dataclass(frozen=True)
class Scene:
    grey: Grey  # (h, w)
    ink: Floats  # (h, w): the coverage of all that is writing
    rows: list[Row]  # the main one first
    sideways: bool = False


@dataclass(frozen=True)
class Pose:
    """Takes a line's own places to pixels."""

    scale: complex  # its size is the writing's height, and its angle the tilt
    origin: complex

    def __call__(self, glyphs: list[Glyph]) -> list[Glyph]:
        return [glyph.moved(glyph.places * self.scale + self.origin, abs(self.scale) ** 2) for glyph in glyphs]

    def beside(self, offset: complex, size: float = 1.0) -> "Pose":
        """For other writing, `offset` heights away."""
        return Pose(self.scale * size, self.origin + self.scale * offset)


def make_scene(rng: np.random.Generator, alphabet: Alphabet, shape: Shape | None = None) -> Scene:
    """A picture of `shape` with writing of any size; or, with no shape, one line at a size for reading."""
    single = rng.random() < (0.45 if shape and shape[1] < 2 * shape[0] else 0.22)
    # A long line on bad paper is seldom legible throughout, and would teach the recogniser to guess.
    harsh = shape is not None or single or rng.random() < 0.4
    count = 1 if single else int(rng.choice([2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 8]))
    pen = spread(rng, 0.01, 0.17) if single else spread(rng, 0.035, 0.17)
    boxed, sideways = rng.random() < (0.15 if shape else 0.09), rng.random() < 0.015
    tight = not boxed and rng.random() < 0.2
    if tight and not single and rng.random() < 0.55:  # at the very edge, a 1 is much like a wall
        text = f"1{rng.integers(10 ** rng.choice([1, 1, 2]))}"[:: rng.choice([-1, 1])]
        writing = handwrite(text, alphabet, rng, pen, False, sticks=0.7)
    else:
        writing = make_writing(rng, alphabet, count, pen, boxed)
    if tight and shape:
        writing = writing.stretched(np.clip(shape[1] / shape[0] * 1.15 / (writing.width + 0.05), 0.6, 1.5))
    extras = [] if boxed else flourishes(writing, rng)
    pose, shape = _pose(rng, writing.glyphs + extras, shape, sideways, tight)
    height, tilt = abs(pose.scale), float(np.angle(pose.scale))
    written = [
        (writing, pose),
        *_neighbours(rng, alphabet, writing, pose, shape, pen, 1.0 if extras or sideways else 0.0),
    ]
    blank = harsh and rng.random() < 0.07
    pen *= height
    rows: list[Row] = []
    ink: Floats = np.zeros(shape, np.float32)
    marked = ink
    if not blank:
        swell, phase = rng.uniform(0, rng.choice([0.45, 0.45, 1])), rng.choice([rng.uniform(0, 6), -1.6])
        glyphs: list[Glyph] = []
        cut_off = pose(extras)
        for each, where in written:
            posed = where(each.glyphs + each.joins)
            seen = _rows(each.symbols, posed, where, shape, sideways)
            rows += seen
            (glyphs if seen else cut_off).extend(posed)
        ink = draw(glyphs, shape, pen, swell, phase)
        marked = np.maximum(ink, draw(cut_off, shape, pen, swell, phase)) if cut_off else ink

    finish = rng.choice(["clean", "black and white", "photo"], p=[0.15, 0.1, 0.75])
    clean = finish != "photo"  # a drawing, or a scan with the paper burnt out
    darkness = (
        rng.uniform(0.4, 1)
        if clean
        else spread(rng, *((0.3, 0.95) if rng.random() < 0.78 or not harsh else (0.06, 0.3)))
    )
    marked = marked * _pressure(rng, rows[:1] * (not clean), shape, height, pen) ** (1 if harsh else 0.6)
    ruled = rng.random() < (0.03 if clean or tight or not harsh else 0.5 if single or height > 45 else 0.2)
    clutter = _clutter(rng, alphabet, shape, height, pen, tilt, clean, ruled) * min(1, 0.4 + 3 * darkness)
    # A wall is told from a 1 by running on above and below the writing, which a close crop would hide.
    roomy = shape[0] > 1.45 * height
    if boxed or (roomy and rng.random() < (0.6 if finish == "black and white" else 0.22)):
        width = min(pen * spread(rng, 0.35, 1.4), 0.09 * height)
        askew = Pose(pose.scale * np.exp(1j * rng.normal(0, 0.06 / (1 + writing.width))), pose.origin)
        frame = draw(askew(paper.boxes(rng, writing)), shape, width) * min(1, width / FINEST + 0.3)
        clutter = np.maximum(clutter, frame * spread(rng, 0.35, 2.6))
    if roomy and not tight and rng.random() < 0.25:
        clutter = np.maximum(clutter, paper.cell_walls(rng, shape, pen) * spread(rng, 0.3, 2))
    if finish == "black and white" and pen > 1.2:
        if not boxed and rng.random() < 0.35:
            dots = draw(pose([paper.dotted_line(rng, writing)]), shape, min(pen, 0.1 * height))
            clutter = np.maximum(clutter, dots * rng.uniform(0.25, 0.7))
        return Scene(threshold(rng, np.maximum(marked, np.minimum(clutter, 1)), height), ink, rows, sideways)

    level = (1 - darkness * marked) * (1 - np.minimum(darkness * clutter, 0.95))
    if clean:
        level *= 1 if rng.random() < 0.7 else rng.uniform(0.8, 1)
    else:
        # Faint ink in deep shadow is lost to anyone, and a close crop holds little of a shadow.
        level *= paper.light(rng, shape) ** min(0.3 + 0.7 * harsh, 0.3 + 1.5 * darkness, min(shape) / 90) * rng.uniform(
            0.4, 1.05
        )
    if roomy and rng.random() < (0.4 if blank else 0.2 if min(shape) > 60 else 0.07):
        places = np.concatenate([glyph.places[0] for each, where in written for glyph in where(each.glyphs)])
        sheet, desk = paper.surroundings(rng, shape, places, tilt)
        if blank and rng.random() < 0.4:  # nothing but the desk
            sheet[:] = 0
        level = level * sheet + desk * level.max() * (1 - sheet)
    contrast = darkness * float(level.mean()) * min(1, 0.3 + 10 * pen / height)
    grey = photograph(rng, level, 0.6 * height if ruled else height, contrast, clean)
    if harsh and rng.random() < 0.025:  # seen in the wrong tone, which the reader tries when it cannot tell
        return Scene(255 - grey, 0 * ink, [])
    return Scene(grey, ink, rows, sideways)


def _pose(
    rng: np.random.Generator, glyphs: list[Glyph], shape: Shape | None, sideways: bool, tight: bool
) -> tuple[Pose, Shape]:
    """Where the writing goes, and in what picture."""
    tilt = (
        np.clip(rng.normal(0, rng.choice([0.03, 0.03, 0.14])), -0.3, 0.3) + sideways * rng.choice([-1, 1]) * np.pi / 2
    )
    turn = complex(np.exp(1j * tilt))
    places = np.concatenate([glyph.places[0] for glyph in glyphs]) * turn
    corner = complex(places.real.min(), places.imag.min())
    size = np.array([np.ptp(places.imag), np.ptp(places.real)]) + 0.08
    if shape is None:
        height = spread(rng, 19, 90 if len(glyphs) == 1 else 70 if tight and len(glyphs) < 4 else 44)
        margins = rng.uniform(-0.14, 0.1, 2) if tight else np.array([spread(rng, 0.1, 1.8), spread(rng, 0.15, 2.2)])
        rows, columns = np.maximum((size + margins) * height + 2, 8)
        shape = int(rows), int(columns)
    else:
        largest = float((np.array(shape) / size).min())
        smallest = min(max(4.5 if rng.random() < 0.2 else 9, largest / rng.choice([2.5, 4, 12])), largest)
        height = largest * rng.uniform(0.97, 1.1) if tight else spread(rng, smallest, largest)
    room = np.array(shape) - size * height
    top, left = room * (rng.uniform(0, 1, 2) if tight else rng.beta(1.5, 1.5, 2)) + 0.04 * height
    if len(glyphs) > 1 and rng.random() < 0.04:  # the frame cuts a character
        left = -rng.uniform(0, 0.5) * height if rng.random() < 0.5 else room[1] + rng.uniform(0, 0.5) * height
    return Pose(turn * height, complex(left, top) - corner * height), shape


def _neighbours(
    rng: np.random.Generator, alphabet: Alphabet, writing: Writing, pose: Pose, shape: Shape, pen: float, room: float
) -> list[tuple[Writing, Pose]]:
    """Lines above and below, which keep `room` more heights away; a caption; or a whole page."""
    others = []
    across, down = shape[1] / abs(pose.scale), shape[0] / abs(pose.scale)
    if rng.random() < (0.35 if down > 12 else 0.2):
        pitch, count = rng.uniform(1.2, 2.1) + room, max(1, round(writing.width / 0.8))
        prose = alphabet.fonts and down > 6 and rng.random() < 0.4
        lines = [
            typeset("wwww ww wwwww www", alphabet.font(rng), rng)
            if prose
            else make_writing(rng, alphabet, count, pen, False)
            for _ in range(2)
        ]
        reach = min(int(down / pitch) + 1, 12) if rng.random() < 0.5 else 1
        for row in {*range(-reach, reach + 1)} - {0, rng.choice([-1, 0, 1])}:
            line = lines[row % 2]
            where = pose.beside(
                rng.normal(0, 0.5) - rng.random() * max(0, min(across, line.width) - writing.width) + 1j * row * pitch
            )
            if -2 * abs(pose.scale) < where.origin.imag < shape[0] + abs(pose.scale):
                others.append((line, where))
    elif alphabet.fonts and rng.random() < (0.3 if writing.pitch else 0.08):
        size = rng.uniform(0.25, 0.55)
        below = rng.uniform(1.45, 2.5) + room if rng.random() < 0.3 else -size - rng.uniform(0.35, 1.2) - room
        caption = typeset("xwwww wwww", alphabet.font(rng), rng)
        others.append((caption, pose.beside(rng.uniform(-0.5, 0.5) + 1j * below, size)))
    return others


def _rows(symbols: list[str], glyphs: list[Glyph], pose: Pose, shape: Shape, sideways: bool) -> list[Row]:
    """What the frame leaves of a posed line, if it leaves enough to read. On its side, each character is a row."""
    seen = []
    for symbol, glyph in zip(symbols, glyphs, strict=False):
        places = glyph.places[0]
        if (share := in_frame(places, shape).mean()) > 0.15:
            seen.append((symbol, places, share))
    shares = [share for symbol, _, share in seen if symbol not in MARKS]
    if not shares or np.mean(shares) < 0.6:
        return []
    if sideways:
        direction = pose.scale / abs(pose.scale) * (1j if pose.scale.imag < 0 else -1j)
        wide = [(symbol, places) for symbol, places, _ in seen if symbol not in MARKS]
        return [_row([symbol], [places], direction, 0.55 * abs(pose.scale)) for symbol, places in wide]
    return [_row([symbol for symbol, _, _ in seen], [places for _, places, _ in seen], pose.scale / abs(pose.scale), 2)]


def in_frame(places: Places, shape: Shape) -> np.ndarray:
    return (places.real > -1) & (places.real < shape[1] + 1) & (places.imag > -1) & (places.imag < shape[0] + 1)


def _row(symbols: list[str], places: list[Places], direction: complex, least_height: float) -> Row:
    """Its line is as tall as its digits, halfway between the usual one and the tallest."""
    level = [each / direction for each in places]
    boxes = np.array([(each.real.min(), each.imag.min(), each.real.max(), each.imag.max()) for each in level])
    digits = boxes[[symbol.isdigit() for symbol in symbols]]
    others = boxes[[symbol not in MARKS + UNIT + SLASH + HALF for symbol in symbols]]
    _, tops, _, bottoms = next(some for some in (digits, others, boxes) if len(some)).T
    top, bottom = (tops.min() + tops.mean()) / 2, (bottoms.max() + bottoms.mean()) / 2
    left, right = boxes[:, 0].min(), boxes[:, 2].max()
    middle = complex(left + right, top + bottom) / 2 * direction
    return Row(Line(middle, direction, right - left, max(1.05 * (bottom - top), least_height)), symbols, places)


def _pressure(rng: np.random.Generator, rows: list[Row], shape: Shape, height: float, pen: float) -> Floats:
    """How much of its ink the pen gives (h, w)."""
    pressure = np.clip(1 - np.abs(clouds(rng, shape, max(height / 3, 2))) * rng.uniform(0, 0.42), 0.2, 1)
    if rng.random() < 0.25:  # pencil, or a dry pen
        pressure *= np.clip(1 - np.abs(clouds(rng, shape, spread(rng, 1, 2.5))) * rng.uniform(0.2, 0.6), 0, 1)
    for row in rows:
        for symbol, places in zip(row.symbols, row.places, strict=True):
            if symbol in MARKS and rng.random() < 0.4:  # marks are made with a light touch, and some are lost
                left, top = (max(0, int(along.min() - pen / 2)) for along in (places.real, places.imag))
                right, bottom = (max(0, int(along.max() + pen / 2 + 2)) for along in (places.real, places.imag))
                pressure[top:bottom, left:right] *= rng.uniform(0.45, 0.9) if rng.random() < 0.85 else 0.05
    return pressure


def _clutter(
    rng: np.random.Generator,
    alphabet: Alphabet,
    shape: Shape,
    height: float,
    pen: float,
    tilt: float,
    clean: bool,
    ruled: bool,
) -> Floats:
    """All on the sheet (h, w) that is not writing, 1 where it is as dark as the ink."""
    layers = [np.zeros(shape, np.float32)]
    if ruled:
        layers.append(paper.ruling(rng, shape, height, max(pen, 1.2), tilt))
    elif rng.random() < 0.22 and not clean:
        layers.append(paper.security_print(rng, shape))
    if rng.random() < 0.16:
        layers.append(draw(paper.specks(rng, shape, pen), shape, FINEST) * rng.uniform(0.2, 0.9))
    if rng.random() < 0.12 and not clean:  # writing on the back of the sheet
        back = handwrite("x3x5", alphabet, rng, pen / height, False)
        origin = complex(-rng.uniform(0, height), rng.uniform(-0.2, 0.9) * shape[0])
        mirrored = draw(Pose(height * spread(rng, 0.5, 1.2) * np.exp(1j * tilt), origin)(back.glyphs), shape, pen)[
            :, ::-1
        ]
        layers.append(ndimage.gaussian_filter(mirrored, rng.uniform(0.7, 2)) * rng.uniform(0.08, 0.3))
    return np.maximum.reduce(layers)
