"""The glyphs that synthetic writing is made of: the package's own pen paths, real handwriting, and fonts."""

import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge_mnn.datasets.strokes import LETTERS, pen_path
from edge_mnn.datasets.synthetic.glyphs import Glyph, skeletons
from edge_mnn.datasets.synthetic.haste import hasty
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.digits import extent, stroke_width

# Letters that can be told from digits, in any font.
PLAIN_LETTERS = "".join(sorted(set(string.ascii_letters) - set("OoIlSsZzgqbijG")))
NEAR_DIGITS = "HHLPPUUYY"  # those of them that take the most practice
HASTY = 0.5  # the share of pen paths
TRACED, CANVAS = 48, 54  # pixels: a shape is thinned at the first size, in a square of the second

Samples = dict[str, list[Glyph]]  # by character
Font = dict[str, Glyph]


@dataclass
class Hand:
    """One data set's digits, as skeletons to draw with any pen and as the solid shapes that they are."""

    weight: float
    traced: Samples = field(default_factory=dict)
    solid: Samples = field(default_factory=dict)
    in_pen_order: bool = False  # whether its skeletons are the paths that a pen took

    def add(self, character: str, pictures: Sequence[Floats]) -> None:
        """Add pictures (h, w) of one character, with ink at 1."""
        crops = [picture[extent(picture > 0.3)] for picture in pictures if picture.max() > 0.5]
        self.solid[character] = [Glyph.solid(crop) for crop in crops]
        self.traced[character] = trace(crop for crop in crops if stroke_width(crop) < 0.15 * max(crop.shape))


@dataclass
class Alphabet:
    """With nothing added, it writes with the package's own pen paths alone."""

    hands: list[Hand] = field(default_factory=list)
    fonts: list[Font] = field(default_factory=list)
    scripts: list[Font] = field(default_factory=list)  # fonts of handwriting, as skeletons
    letters: list[Glyph] = field(default_factory=list)
    own_share: float = 0.42  # of the digits, where there are hands to take the others from

    def digit(
        self,
        digit: str,
        rng: np.random.Generator,
        solid: bool = False,
        alone: bool = False,
        writer: float | None = None,
    ) -> Glyph:
        """One that stands `alone` is less often odd: without neighbours, a 9 like a P is more likely a P.

        Digits with one `writer`, from 0 to 1, come from the same part of the same set, and so look alike.
        """
        if not self.hands or (not solid and rng.random() < self.own_share * (0.4 if alone else 1)):
            glyph = Glyph.from_strokes(pen_path(digit, rng, wobble=rng.uniform(0.6, 1.3), common=rng.random() < 0.1))
            glyph = glyph.moved(glyph.places - rng.uniform(0, 0.2) * glyph.places.imag)  # they are drawn upright
            return hasty(glyph, rng) if rng.random() < HASTY else glyph
        bounds = np.cumsum([hand.weight for hand in self.hands])
        place = bounds[-1] * (rng.random() if writer is None else writer)
        hand = self.hands[index := np.searchsorted(bounds, place)]
        samples = (hand.solid if solid and hand.solid else hand.traced)[digit]
        glyph = samples[int((bounds[index] - place) / hand.weight * len(samples)) % len(samples)]
        return hasty(glyph, rng) if hand.in_pen_order and rng.random() < HASTY else glyph

    def font(self, rng: np.random.Generator) -> Font:
        return self.fonts[rng.integers(len(self.fonts))]

    def script(self, rng: np.random.Generator) -> Font:
        return self.scripts[rng.integers(len(self.scripts))]

    def letter(self, rng: np.random.Generator) -> Glyph:
        if rng.random() < 0.25:
            name = NEAR_DIGITS[rng.integers(len(NEAR_DIGITS))]
            if self.scripts and rng.random() < 0.6:
                return self.script(rng)[name]
            return Glyph.from_strokes(pen_path(name, rng, wobble=rng.uniform(0.8, 1.6)))
        if self.scripts and rng.random() < 0.35:
            return self.script(rng)[PLAIN_LETTERS[rng.integers(len(PLAIN_LETTERS))]].fitted()
        if self.letters and rng.random() < 0.5:
            return self.letters[rng.integers(len(self.letters))]
        return Glyph.from_strokes(pen_path(LETTERS[rng.integers(len(LETTERS))], rng))


def trace(crops: Iterable[Floats]) -> list[Glyph]:
    """The skeletons of closely cropped shapes (h, w)."""
    masks = []
    for crop in crops:
        height, width = (max(2, round(side * TRACED / max(crop.shape))) for side in crop.shape)
        mask = np.zeros((CANVAS, CANVAS), bool)
        resized = Image.fromarray(crop).resize((width, height), Image.Resampling.BICUBIC)
        mask[3 : 3 + height, 3 : 3 + width] = np.asarray(resized) > 0.4
        masks.append(mask)
    return skeletons(np.array(masks)) if masks else []


def font_pictures(path: Path, characters: str, bolder: int = 0) -> dict[str, Floats]:
    """Each character on a canvas (130, 130), with its baseline on row 90, and so many pixels bolder on each side."""
    font = ImageFont.truetype(str(path), 64)
    pictures: dict[str, Floats] = {}
    for character in characters:
        canvas = Image.new("L", (130, 130))
        ImageDraw.Draw(canvas).text((25, 90), character, 255, font, anchor="ls", stroke_width=bolder)
        pictures[character] = np.asarray(canvas, np.float32) / 255
    return pictures


def load_font(path: Path, characters: str = string.digits + string.ascii_letters + ".,-=':/%°€") -> Font:
    pictures = font_pictures(path, characters)
    band = extent(pictures["8"] > 0.3)[0]
    # Some fonts lack ° or €, for which another unit will do.
    return {
        name: Glyph.solid(ink if ink.any() else pictures["%"], band.start, band.stop) for name, ink in pictures.items()
    }


def load_script(path: Path) -> Font:
    """Its characters as skeletons, each at its own size and place on the line."""
    pictures = font_pictures(path, string.digits + string.ascii_letters + "%", bolder=1)
    band, font = extent(pictures["8"] > 0.3)[0], {}
    extents = {name: extent(picture > 0.3) for name, picture in pictures.items()}
    for (name, (rows, _)), glyph in zip(
        extents.items(), trace(pictures[n][at] for n, at in extents.items()), strict=True
    ):
        places = glyph.places / np.ptp(glyph.places.imag) * (rows.stop - rows.start) + 1j * (rows.start - band.start)
        font[name] = Glyph(places / (band.stop - band.start))
    return font
