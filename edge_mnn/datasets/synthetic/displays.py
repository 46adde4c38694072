"""Random photographs of displays and counters, with what they show and where."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from edge_mnn.datasets.synthetic.faces import ASIDE, FULL, UNIT_PIXELS, Face, Row, Typeface, lettered
from edge_mnn.datasets.synthetic.paper import clouds, spread
from edge_mnn.datasets.synthetic.photograph import photograph
from edge_mnn.datasets.synthetic.segments import segment_face, type_face
from edge_mnn.datasets.synthetic.sources import find_fonts, load_set
from edge_mnn.datasets.synthetic.typefaces import engraved_typeface, font_typeface
from edge_mnn.datasets.synthetic.wheels import Tiles, tile_face, wheel_face
from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import LETTER
from edge_mnn.ocr.paper import Grey

FONTS = ["*/dejavu/DejaVuSans.ttf", "*/dejavu/DejaVuSans-Bold.ttf", "*/liberation*/LiberationSans-[RB]*[rd].ttf"]
FONTS += ["*/freefont/FreeSans.ttf", "*/open-sans/OpenSans-[RSL]*[rdt].ttf", "*/crosextra/Carlito-[RB]*[rd].ttf"]
FONTS += ["*/urw-base35/NimbusSans*-[RB]*[rd].otf", "*/urw-base35/URWGothic-*[ki].otf", "*/ocr-b/OCRB.otf"]
FONTS += ["*/urw-base35/C059-[RB]*[nd].otf", "*/dejavu/DejaVuSansMono.ttf"]
FINER = 3  # a face is warped at so many times the picture's size, and then averaged
LEGIBLE_SHARE, VISIBLE_SHARE = 0.68, 0.25  # of a digit's width: with less in the picture it is a letter, or nothing


@dataclass(frozen=True)
class Sources:
    typefaces: Sequence[Typeface]
    lcd_digits: Tiles | None = None
    meter_digits: Tiles | None = None


@dataclass(frozen=True)
class Shown:
    """A number in a picture. Places are pixels, as x + iy."""

    text: str
    middles: np.ndarray  # (symbols,), on the middle of the line
    widths: Floats  # (symbols,)
    start: complex  # of the line, which has a place even if it shows nothing
    end: complex
    height: float
    pitch: float


@dataclass(frozen=True)
class DisplayScene:
    grey: Grey
    numbers: list[Shown]  # the first is the main one


@cache
def built_in_sources() -> Sources:
    """Those that need no data set and no font."""
    rng = np.random.default_rng(0)
    return Sources([engraved_typeface(rng) for _ in range(24)])


def load_sources(data: Path) -> Sources:
    lcd, meter = load_set(data, "lcd-digits"), load_set(data, "meter-digits")
    alike = np.array_split(np.argsort(lcd["images"].mean(axis=(1, 2))), 12)
    meters = [np.flatnonzero(meter["writers"] == each) for each in np.unique(meter["writers"])]
    meters = [group for group in meters for _ in range(int(len(group) ** 0.5 / 3))]
    return Sources(
        [*built_in_sources().typefaces, *map(font_typeface, find_fonts(FONTS))],
        Tiles(lcd["images"], [str(label).replace("none", "") for label in lcd["labels"]], alike, 1.2, (0.65, 1.0)),
        Tiles(meter["images"], meter["labels"].tolist(), meters, 1.45, (0.8, 1.15)),
    )


def random_display(rng: np.random.Generator, sources: Sources | None = None) -> tuple[Grey, str]:
    """A legible display or counter, cropped as a user might, and the number that it shows."""
    while True:
        scene = display_scene(rng, sources or built_in_sources(), rng.uniform(24, 40), spread(rng, 0.25, 1), 0.35)
        if (text := scene.numbers[0].text).strip("-.") and LETTER not in text:
            return scene.grey, text


def display_scene(
    rng: np.random.Generator, sources: Sources, height: float, room: float, hardship: float = 1.0
) -> DisplayScene:
    """With digits about `height` pixels tall, and up to `room` heights around them. Hardship 0 is a clear view."""
    face, stretch = _random_face(rng, sources, room + 0.6)
    to_picture, size = _viewpoint(rng, face, height, stretch, room)
    ink = _warped(face.ink, face, to_picture, size) / FULL
    housing = _warped(_housing(rng, face, sources.typefaces), face, to_picture, size, 128)
    level, contrast = _lit(rng, ink, housing, height, face.is_lit, hardship)
    # Thin segments and points bear less blur than handwriting of their height.
    grey = photograph(rng, level, 0.7 * height, contrast, clean=rng.random() > 3 * hardship)
    return DisplayScene(grey, [_shown(row, face, to_picture, size[0]) for row in face.rows])


def _random_face(rng: np.random.Generator, sources: Sources, room: float) -> tuple[Face, float]:
    """And how much wider than high the camera sees it."""
    pick, stretch = rng.random(), float(np.exp(rng.normal(0, 0.1)))
    if pick < 0.015 and sources.lcd_digits:
        return tile_face(rng, sources.lcd_digits, room), stretch
    if pick < 0.085 and sources.meter_digits:
        return tile_face(rng, sources.meter_digits, room), stretch
    if pick < 0.23:
        return wheel_face(rng, sources.typefaces, room), stretch
    if pick < 0.265:
        return type_face(rng, sources.typefaces, room), stretch
    return segment_face(rng, sources.typefaces, room), stretch * (spread(rng, 1, 2.8) if rng.random() < 0.55 else 1)


def _viewpoint(
    rng: np.random.Generator, face: Face, height: float, stretch: float, room: float
) -> tuple[Floats, tuple[int, int]]:
    """The homography (3, 3) from the face to the picture, and the picture's width and height."""
    tilt = rng.normal(0, rng.choice([0.008, 0.025, 0.06]))
    shear = rng.normal(0, rng.choice([0.05, 0.05, 0.13])) * stretch - tilt
    recede = rng.normal(0, 0.07) / max(face.length, 3)
    centred = np.array([[1, 0, -face.length / 2], [0, 1, 0], [0, 0, 1]])
    matrix = np.array([[height * stretch, height * shear, 0], [height * tilt, height, 0], [recede, 0, 1]]) @ centred
    row = face.rows[0]
    first = row.spans[0][0] if row.spans and rng.random() < 0.5 else 0.0
    if face.icons:
        first = -face.icons * rng.uniform(0.6, 1)
    left, top, right, bottom = room * rng.random(4) ** 1.5 * [1.3, 1, 1.3, 1] + (row.height - 1) * 1.5 - 0.02
    if rng.random() < 0.3 and not face.icons:  # a crop of the whole window
        left, right = np.array([left, right]) + ASIDE * rng.random(2)
    if rng.random() < 0.05 and len(row.text) > 2 and not face.icons:  # a careless crop
        left, right = rng.permutation([left, -0.5 * rng.random()])
    edges = [complex(x, y) for x in (first - left, face.length + right) for y in (-0.5 - top, 0.5 + bottom)]
    corners = _projected(matrix, np.array(edges))
    x, y = corners.real[:2].mean(), corners.imag.min()
    size = max(8, round(corners.real[2:].mean() - x)), max(8, round(corners.imag.max() - y))
    return np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ matrix, size


def _projected(matrix: Floats, places: np.ndarray) -> np.ndarray:
    x, y, depth = matrix @ np.array([places.real, places.imag, np.ones(len(places))])
    return (x + 1j * y) / depth


def _warped(plane: Image.Image, face: Face, to_picture: Floats, size: tuple[int, int], beyond: int = 0) -> Floats:
    to_plane = np.array([[1, 0, face.origin.real], [0, 1, face.origin.imag], [0, 0, 1 / UNIT_PIXELS]])
    matrix = to_plane @ np.linalg.inv(to_picture) @ np.diag([1 / FINER, 1 / FINER, 1])
    terms = (matrix / matrix[2, 2]).ravel()[:8].tolist()
    fine = plane.transform((size[0] * FINER, size[1] * FINER), Image.Transform.PERSPECTIVE, terms, fillcolor=beyond)
    return np.asarray(fine.reduce(FINER), np.float32)


def _shown(row: Row, face: Face, to_picture: Floats, width: int) -> Shown:
    edges = _projected(to_picture, np.ravel([*row.spans, (0, face.length)]) + 1j * row.y).reshape(-1, 2)
    lefts, rights = edges[:-1].T
    shares = (rights.real.clip(0, width) - lefts.real.clip(0, width)) / (rights - lefts).real
    seen = shares > VISIBLE_SHARE
    text = "".join(
        LETTER if symbol.isdigit() and share < LEGIBLE_SHARE and symbol != "1" else symbol
        for symbol, share in zip(row.text, shares, strict=True)
        if share > VISIBLE_SHARE
    )
    middle = complex(face.length / 2, row.y)
    here, across, down = _projected(to_picture, middle + np.array([0, row.pitch, 1j * row.height]))
    start, end = (lefts[0], rights[-1]) if row.spans else edges[-1]
    middles, widths = ((lefts + rights) / 2)[seen], (rights - lefts).real[seen]
    return Shown(text, middles, widths, start, end, (down - here).imag, (across - here).real)


def _housing(rng: np.random.Generator, face: Face, typefaces: Sequence[Typeface]) -> Image.Image:
    """The tones around the window, from 64 for black to 255 for white. The window itself is 0."""
    body = int(rng.integers(64, 256))
    plane = Image.new("L", face.ink.size, body)
    draw, (left, top, right, bottom) = ImageDraw.Draw(plane), face.window

    def somewhere() -> complex:
        return complex(rng.uniform(-face.room - 1, face.length + face.room), rng.uniform(-1, 1) * (face.room + 0.5))

    for _ in range(rng.poisson(1.2 * face.room)):  # buttons, dials, edges and whatever stands behind
        corner, shape = somewhere(), (draw.rectangle, draw.ellipse, draw.line)[rng.integers(3)]
        box = face.pixels([corner, corner + complex(spread(rng, 0.2, 6), spread(rng, 0.2, 6))])
        shape(box, int(rng.integers(64, 256)), width=int(spread(rng, 2, 14)))
    if rng.random() < 0.08 * face.room:  # a keypad, a grille or a table
        corner, step, tone = somewhere() - 2 - 1j, complex(spread(rng, 0.3, 2), spread(rng, 0.2, 1)), 319 - body
        for column, row in np.ndindex(*rng.integers(1, 8, 2)):
            start = corner + complex(column * step.real, row * step.imag)
            draw.rectangle(face.pixels([start, start + 0.9 * step]), outline=tone, width=4)
    for _ in range(rng.poisson(1.5 * face.room)):
        words = "".join(rng.choice(list(string.ascii_letters + 8 * " " + "0125"), rng.integers(3, 12)))
        typeface = lettered(rng, typefaces)
        face.write(words, typeface, somewhere(), spread(rng, 0.2, 0.9), 255 if body < 150 else 64, plane)
    for rim, tone in (spread(rng, 0.03, 0.5), int(64 + 191 * rng.random() ** 2)), (0, 0):
        box = face.box((left - rim, top - rim, right + rim, bottom + rim))
        draw.rounded_rectangle(box, int(rng.integers(12)), tone)
    return plane


def _lit(
    rng: np.random.Generator, ink: Floats, housing: Floats, height: float, is_lit: bool, hardship: float
) -> tuple[Floats, float]:
    """Brightness (h, w) in about 0..1, and the contrast of the digits."""
    shape = ink.shape

    def happens(share: float) -> bool:
        return rng.random() < share * hardship

    if is_lit:
        halo = ndimage.gaussian_filter(ink * ink, height * spread(rng, 0.03, 0.22), truncate=2.5)
        ink = ink + halo * spread(rng, 0.1, 1.8)
        if happens(0.4):  # overexposed
            ink = np.minimum(ink * rng.uniform(1, 1.4), 1.1)
        ink /= max(1, float(ink.max()))
    elif happens(0.3):  # segments cast a shadow on the reflector behind them
        shift = np.rint(rng.normal(0, height, 2) * [0.06, 0.14]).astype(int)
        shadow = ndimage.gaussian_filter(np.roll(ink, tuple(shift), (0, 1)), height * rng.uniform(0, 0.05), truncate=2)
        ink = np.maximum(ink, rng.uniform(0.15, 0.55) * shadow)
    if happens(0.5):
        ink = ink * np.clip(1 + rng.uniform(0.1, 0.33) * clouds(rng, shape, height * spread(rng, 0.7, 4)), 0.3, 1.3)
    contrast = spread(rng, 0.05, 0.3) if happens(0.15 if is_lit else 0.45) else rng.uniform(0.25, 0.85)
    darkest = (1 - contrast) * (rng.random() ** 2 * 0.7 if is_lit else rng.uniform(0.02, 0.85))
    level = darkest + contrast * (ink if is_lit or rng.random() < 0.13 else 1 - ink)
    cover = np.minimum(housing / 64, 1)
    if happens(0.35):  # the frame's shadow, and the dirt that gathers along it
        rim = ndimage.uniform_filter(cover, round(height * spread(rng, 0.15, 0.9)))
        rim *= 1 + rng.uniform(0, 0.6) * clouds(rng, shape, height * spread(rng, 0.08, 0.5))
        level = level * np.exp(rim * min(contrast, 0.3) * rng.uniform(-5, 1.5))
    level = level + cover * rng.uniform(min(1, 1.5 * contrast + 0.1), 1) * (np.maximum(housing - 64, 0) / 191 - level)
    if happens(0.8):
        strength = min(0.2, contrast * spread(rng, 0.1, 1.2))
        level = level * (1 + strength * clouds(rng, shape, height * spread(rng, 0.8, 5)))
    if happens(0.3):  # a haze, which washes out one part
        haze = np.clip(0.3 + 0.3 * clouds(rng, shape, height * spread(rng, 1.5, 5)), 0, 0.7)
        level = level + haze * (darkest + contrast * rng.uniform(-0.5, 3) - level)
    level = _through_glass(rng, level, height, contrast, hardship)
    # The camera exposes for the window. A digit that was clipped to white or black would teach guessing.
    seen = level[cover <= cover.min() + 0.5]
    black, white = min(0, seen.min()), max(1, 0.95 * seen.max())
    return ((level - black) / (white - black)).astype(np.float32), contrast / float(white - black)


def _through_glass(rng: np.random.Generator, level: Floats, height: float, contrast: float, hardship: float) -> Floats:
    """Brightness (h, w) with reflections, dirt and blur."""
    shape = level.shape

    def happens(share: float) -> bool:
        return rng.random() < share * hardship

    if happens(0.3):  # the glass mirrors the room
        edge = clouds(rng, shape, height * spread(rng, 0.7, 4)) - rng.uniform(0, 1)
        level = level + np.clip(edge * spread(rng, 1.5, 25), 0, 1) * contrast * rng.uniform(-0.4, 1.1) * (1.1 - level)
    if happens(0.35):
        level = level + _blemishes(rng, shape, height) * (1.5 * contrast)
    if happens(0.2):  # dust and droplets, in patches
        specks = clouds(rng, shape, height * spread(rng, 0.05, 0.14)) + 0.6 * clouds(rng, shape, 1.5 * height)
        level = level + np.clip(specks - rng.uniform(1.2, 2.2), 0, 1) * contrast * rng.choice([-0.8, 1, 2])
    if happens(0.2):
        level = level + _glare(rng, shape, height) * (1.05 - level)
    if happens(0.4):  # dirt and grain
        level = level + clouds(rng, shape, spread(rng, 0.8, 0.2 * height + 1)) * min(
            0.06, contrast * spread(rng, 0.03, 0.22)
        )
    if happens(0.25):  # out of focus, or shaken
        level = ndimage.gaussian_filter(level, height * rng.uniform(0.005, 0.06, 2) * [1, 1.4], truncate=2.5)
    return level


def _blemishes(rng: np.random.Generator, shape: tuple[int, ...], height: float) -> Floats:
    """Scratches and specks (h, w), in -1..1."""
    plane = Image.new("L", (2 * shape[1], 2 * shape[0]), 128)
    draw = ImageDraw.Draw(plane)
    for _ in range(rng.integers(1, 7)):
        start, tone = rng.random(2) * plane.size, int(np.clip(rng.normal(140, 55), 0, 255))
        if rng.random() < 0.4:
            draw.line([*start, *(start + rng.normal(0, height, 2) * [2.5, 1])], tone, int(rng.integers(1, 3)))
        else:
            draw.ellipse([*start, *(start + height * spread(rng, 0.04, 0.3) * rng.uniform(0.6, 1.5, 2))], tone)
    return np.asarray(plane.reduce(2), np.float32) / 128 - 1


def _glare(rng: np.random.Generator, shape: tuple[int, ...], height: float) -> Floats:
    """A highlight (h, w), in 0..1. Only a small one hides what is under it."""
    size = spread(rng, 0.06, 1.5)
    down, across = (
        np.exp(-(((np.arange(side) - rng.uniform(0, side)) / (height * size * longer)) ** 2))
        for side, longer in zip(shape, (1, spread(rng, 0.7, 6)), strict=True)
    )
    return np.minimum(np.outer(down, across) * rng.uniform(0.4, 1.3), 1 if size < 0.15 else 0.75)
