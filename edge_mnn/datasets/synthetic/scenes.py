"""Put writing on paper and photograph it."""

import io
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy import ndimage

from edge_mnn.datasets.synthetic import paper
from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.paper import clouds, spread
from edge_mnn.datasets.synthetic.pen import FINEST, Shape, draw
from edge_mnn.datasets.synthetic.writing import Writing, handwrite, make_up_text, typeset
from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import POINT, SCRAWL
from edge_mnn.ocr.paper import Grey


@dataclass(frozen=True)
class Scene:
    grey: Grey  # (h, w)
    ink: Floats  # (h, w): the coverage of all that is writing
    classes: list[int]  # of the main line's characters, as the line network names them
    places: list[NDArray[np.complexfloating]]  # the pixels (n,) of each of them


@dataclass(frozen=True)
class Pose:
    """Takes a line's own places to pixels."""

    scale: complex  # its size is the writing's height, and its angle the tilt
    origin: complex

    def __call__(self, glyphs: list[Glyph]) -> list[Glyph]:
        return [glyph.moved(glyph.places * self.scale + self.origin, abs(self.scale) ** 2) for glyph in glyphs]


def make_scene(rng: np.random.Generator, alphabet: Alphabet, shape: Shape | None = None) -> Scene:
    """A picture of `shape` with writing of any size; or, with no shape, one line at a size for reading."""
    count = 1 if rng.random() < (0.5 if shape and shape[1] < 2 * shape[0] else 0.3) else int(rng.integers(2, 8))
    pen = spread(rng, 0.012, 0.16) if count == 1 else spread(rng, 0.04, 0.16)
    boxed = rng.random() < (0.2 if shape else 0.1)
    writing = _write(rng, alphabet, count, pen, boxed)
    pose, shape = _pose(rng, writing, shape)
    height, tilt = abs(pose.scale), float(np.angle(pose.scale))
    pen *= height
    main = pose(writing.glyphs)
    glyphs = main + pose(writing.joins)
    if rng.random() < 0.12:
        for row in rng.choice([-2, -1, 1, 2], 2, replace=False):
            neighbour = _write(rng, alphabet, count, pen / height, False)
            offset = rng.normal(0, 0.5) + 1j * (row * rng.uniform(1.45, 1.7) + np.sign(row) * 0.2)
            glyphs += Pose(pose.scale, pose.origin + pose.scale * offset)(neighbour.glyphs)
    if alphabet.fonts and rng.random() < (0.3 if boxed else 0.03):  # a printed caption
        caption = typeset("xwwww wwww", alphabet.fonts[rng.integers(len(alphabet.fonts))], rng)
        size = rng.uniform(0.25, 0.5)
        offset = rng.uniform(-0.5, 0.5) + 1j * (
            rng.uniform(1.45, 1.8) if rng.random() < 0.2 else -size - rng.uniform(0.35, 0.8)
        )
        glyphs += Pose(pose.scale * size, pose.origin + pose.scale * offset)(caption.glyphs)
    blank = rng.random() < 0.07
    ink = np.zeros(shape, np.float32) if blank else draw(glyphs, shape, pen, rng.uniform(0, 0.45), rng.uniform(0, 6))

    clean = rng.random() < 0.15  # a drawing, or a scan with the paper burnt out
    darkness = (
        rng.uniform(0.45, 1) if clean else spread(rng, 0.3, 0.95) if rng.random() < 0.8 else spread(rng, 0.05, 0.3)
    )
    pressure = np.clip(1 - np.abs(clouds(rng, shape, height / 3)) * rng.uniform(0, 0.42), 0.2, 1)
    if rng.random() < 0.25:  # pencil, or a dry pen
        pressure *= np.clip(1 - np.abs(clouds(rng, shape, spread(rng, 1, 2.5))) * rng.uniform(0.2, 0.6), 0, 1)
    for glyph, kind in zip(main, writing.classes, strict=True):
        if kind >= POINT and rng.random() < 0.5:  # marks are made with a light touch
            centre = glyph.places.mean()
            down, across = np.ogrid[: shape[0], : shape[1]]
            reach = np.abs(glyph.places - centre).max() + pen
            pressure *= 1 - rng.uniform(0.1, 0.6) * (np.hypot(across - centre.real, down - centre.imag) < reach)
    clutter = _clutter(rng, alphabet, shape, height, pen, tilt, clean) * min(1, 0.4 + 3 * darkness)
    if boxed or rng.random() < 0.16:
        width = min(pen * spread(rng, 0.35, 1.4), 0.07 * height)
        askew = Pose(pose.scale * np.exp(1j * rng.normal(0, 0.06 / (1 + writing.width))), pose.origin)
        frame = draw(askew(paper.boxes(rng, writing)), shape, width) * min(1, width / FINEST + 0.3)
        clutter = np.maximum(clutter, frame * spread(rng, 0.45, 2.6))
    level = (1 - darkness * ink * pressure) * (1 - np.minimum(darkness * clutter, 0.95))
    if clean:
        level *= 1 if rng.random() < 0.7 else rng.uniform(0.8, 1)
    else:
        # Faint ink in deep shadow is lost to anyone, and a close crop holds little of a shadow.
        level *= (paper.light(rng, shape) * rng.uniform(0.5, 1.05)) ** min(1, 0.3 + 1.5 * darkness, min(shape) / 90)
    if rng.random() < (0.4 if blank else 0.2 if min(shape) > 60 else 0.07):
        sheet, desk = paper.surroundings(rng, shape, np.concatenate([glyph.places[0] for glyph in main]), tilt)
        if blank and rng.random() < 0.4:  # nothing but the desk
            sheet[:] = 0
        level, ink = level * sheet + desk * level.max() * (1 - sheet), ink * sheet
    grey = _photograph(rng, level, height, darkness * float(level.mean()), clean)
    return Scene(grey, ink, *_visible([] if blank else main, writing.classes, shape))


def _write(rng: np.random.Generator, alphabet: Alphabet, count: int, pen: float, boxed: bool) -> Writing:
    text = make_up_text(rng, count)
    chance = rng.random()
    if not alphabet.fonts or chance > 0.14:
        return handwrite(text, alphabet, rng, pen, boxed)
    font = alphabet.fonts[rng.integers(len(alphabet.fonts))]
    word = "x" + "w" * int(rng.integers(1, 7)) + rng.choice(["", ":"])
    if chance < 0.075 or boxed:
        return typeset(text, font, rng, boxed)
    if chance < 0.11:
        return typeset(f"{word} {text[:4] if chance < 0.09 else word}", font, rng)
    # A printed label, and the answer by hand.
    writing, label, size = (
        handwrite(text[:5], alphabet, rng, pen, False),
        typeset(word, font, rng),
        rng.uniform(0.3, 0.9),
    )
    origin = complex(-size * label.width - rng.uniform(0.3, 1.2), (1 - size) * rng.uniform(0.4, 1.1))
    return replace(
        writing, glyphs=Pose(size, origin)(label.glyphs) + writing.glyphs, classes=label.classes + writing.classes
    )


def _pose(rng: np.random.Generator, writing: Writing, shape: Shape | None) -> tuple[Pose, Shape]:
    turn = complex(np.exp(1j * np.clip(rng.normal(0, rng.choice([0.03, 0.14])), -0.3, 0.3)))
    places = np.concatenate([glyph.places[0] for glyph in writing.glyphs]) * turn
    corner = complex(places.real.min(), places.imag.min())
    size = np.array([np.ptp(places.imag), np.ptp(places.real)]) + 0.1
    if shape is None:
        height = spread(rng, 24, 70 if len(writing.glyphs) == 1 else 44)
        margins = np.array([spread(rng, 0.05, 1.5), spread(rng, 0.1, 2)])
        shape = (int((size[0] + margins[0]) * height) + 2, int((size[1] + margins[1]) * height) + 2)
    else:
        largest = float((np.array(shape) / size).min())
        height = spread(rng, min(max(7, largest / rng.choice([3, 10])), largest), largest)
    top, left = (np.array(shape) - size * height) * rng.beta(2, 2, 2) + 0.05 * height
    if len(writing.glyphs) > 1 and rng.random() < 0.05:  # the frame cuts a character
        left = (
            -rng.uniform(0, 0.5) * height if rng.random() < 0.5 else shape[1] - (size[1] - rng.uniform(0, 0.5)) * height
        )
    return Pose(turn * height, complex(left, top) - corner * height), shape


def _visible(
    glyphs: list[Glyph], classes: list[int], shape: Shape
) -> tuple[list[int], list[NDArray[np.complexfloating]]]:
    """What the frame leaves of each character. A digit that is mostly cut off is a scrawl."""
    kinds, pixels = [], []
    for glyph, kind in zip(glyphs, classes, strict=False):
        seen = (glyph.places[0].real > 0) & (glyph.places[0].real < shape[1])
        if seen.mean() > 0.1:
            kinds.append(kind if seen.mean() > 0.7 or kind >= POINT else SCRAWL)
            pixels.append(glyph.places[0][seen])
    return kinds, pixels


def _clutter(
    rng: np.random.Generator, alphabet: Alphabet, shape: Shape, height: float, pen: float, tilt: float, clean: bool
) -> Floats:
    """All on the sheet (h, w) that is not writing, 1 where it is as dark as the ink."""
    layers = [np.zeros(shape, np.float32)]
    kind = rng.random()
    if kind < (0.15 if clean else 0.48):
        layers.append(paper.ruling(rng, shape, height, max(pen, 1.2), tilt))
    elif kind < 0.64 and not clean:
        layers.append(paper.security_print(rng, shape))
    if rng.random() < 0.25:
        layers.append(draw(paper.specks(rng, shape, pen), shape, FINEST) * rng.uniform(0.2, 0.9))
    if rng.random() < 0.15 and not clean:  # writing on the back of the sheet
        back = handwrite("x3x5xx", alphabet, rng, pen / height, False)
        pose = Pose(
            height * spread(rng, 0.5, 1.2) * np.exp(1j * tilt),
            complex(-rng.uniform(0, height), rng.uniform(-0.2, 0.9) * shape[0]),
        )
        layers.append(
            ndimage.gaussian_filter(draw(pose(back.glyphs), shape, pen)[:, ::-1], rng.uniform(0.7, 2))
            * rng.uniform(0.08, 0.3)
        )
    if alphabet.fonts and rng.random() < 0.12 and min(shape) > 2 * height > 36:  # small print, too small to read
        words = typeset("wwww www: ..... wwwww", alphabet.fonts[rng.integers(len(alphabet.fonts))], rng)
        origin = complex(rng.uniform(-0.2, 0.6) * shape[1], rng.choice([0.03, 0.88]) * shape[0] + rng.normal(0, 4))
        layers.append(
            draw(Pose(rng.uniform(3, 7) * np.exp(1j * tilt), origin)(words.glyphs), shape, 1) * rng.uniform(0.5, 1.3)
        )
    return np.maximum.reduce(layers)


def _photograph(rng: np.random.Generator, level: Floats, height: float, contrast: float, clean: bool) -> Grey:
    """Brightness (h, w) in 0..1, after a lens, a sensor and a JPEG encoder. The writing stays legible."""
    shape = level.shape
    coarse = max(1, height / spread(rng, 11, 24)) if rng.random() < 0.3 else 1  # a small picture, enlarged again
    if rng.random() < 0.5 and not clean:
        level = ndimage.gaussian_filter(level, rng.uniform(0.3, 0.3 + min(1.6, 0.035 * height)))
    if coarse > 1:
        small = (max(2, round(shape[1] / coarse)), max(2, round(shape[0] / coarse)))
        level = np.asarray(Image.fromarray(level).resize(small, Image.Resampling.BILINEAR))
    if not clean:
        level = level + rng.standard_normal(level.shape, np.float32) * min(spread(rng, 0.001, 0.025), contrast / 9)
    elif rng.random() < 0.15 and coarse == 1:  # a black and white scan
        level = (level + rng.standard_normal(level.shape, np.float32) * 0.04 > 0.7).astype(np.float32)
    picture = Image.fromarray((np.clip(level, 0, 1) * 255 + 0.5).astype(np.uint8))
    if rng.random() < 0.2:
        picture = picture.filter(ImageFilter.UnsharpMask(rng.uniform(1, 3), int(rng.uniform(40, 150)), 0))
    if rng.random() < 0.3:
        picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.uniform(45 if contrast > 0.15 else 80, 95)))
        picture = Image.open(file)
    return np.asarray(picture.resize(shape[::-1], Image.Resampling.BICUBIC))
