"""Digits that the package draws itself, for samples, calibration, `import` and `learn`. They need no data set."""

import numpy as np
from PIL import Image

from edge_mnn.datasets.strokes import LETTERS, pen_path
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.pen import draw
from edge_mnn.datasets.synthetic.writing import Writing, curve, stroke
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.digits import TRACE, as_inputs, extent
from edge_mnn.ocr.morphology import Indices

SIZE = 42  # pixels, at which a lone character is drawn
MARKS = {
    ".": stroke(*(0.96j + 0.03 * np.exp(1j * np.linspace(0, 2 * np.pi, 7)))),
    ",": curve(0.08 + 0.9j, 0.09 + 1.08j, 1.2j),
    "-": stroke(0.52j, 0.45 + 0.5j),
}


def draw_digits(count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """Inputs (count, 784) and labels (count,): half in plain school shapes, half in any."""
    labels = rng.permutation(count) % 10
    return np.array([_inputs(str(label), rng, common=rng.random() < 0.5) for label in labels]), labels


def draw_non_digits(count: int, rng: np.random.Generator) -> Floats:
    """Inputs (count, 784) of letters and signs."""
    return np.array([_inputs(LETTERS[index], rng, common=False) for index in rng.integers(len(LETTERS), size=count)])


def draw_picture(text: str, rng: np.random.Generator, height: int = 64) -> Image.Image:
    """Tidy handwriting, black on white, `height` pixels tall. `text` holds digits, `.,-`, spaces and newlines."""
    glyphs, width = [], 0.0
    lines = text.split("\n")
    for row, line in enumerate(lines):
        writing, gap = Writing(), 0.0
        for character in line:
            if character == " ":
                gap += 2.4
                continue
            glyph = MARKS.get(character) or Glyph.from_strokes(pen_path(character, rng, wobble=0.4, common=True))
            writing.add(glyph, "0", gap)
            gap = rng.uniform(0.24, 0.32)
        glyphs += [glyph.moved((glyph.places + 0.5 + 0.5j + 1.8j * row) * height) for glyph in writing.glyphs]
        width = max(width, writing.width)
    shape = (round((0.2 + 1.8 * len(lines)) * height), round((max(width, 0.5) + 1) * height))
    return Image.fromarray((255.5 - 255 * draw(glyphs, shape, 0.07 * height)).astype(np.uint8))


def _inputs(character: str, rng: np.random.Generator, common: bool) -> Floats:
    places = Glyph.from_strokes(pen_path(character, rng, common=common)).places
    places = (places - rng.normal(0.1, 0.13) * places.imag) * np.exp(1j * rng.normal(0, 0.06))
    places = places - places.real.min() - 1j * places.imag.min()
    places = places * SIZE / max(places.real.max(), places.imag.max()) + 5 + 5j
    ink = draw([Glyph(places)], (SIZE + 10, SIZE + 10), rng.uniform(0.05, 0.13) * SIZE, swell=0.2)
    return as_inputs(ink[extent(ink > TRACE)])
