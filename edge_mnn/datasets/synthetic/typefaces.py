"""Type for the faces of instruments: from font files, or engraved with a round tool as the digits of counters are."""

import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge_mnn.datasets.synthetic.faces import DIGIT_SHARE, Typeface

CHARACTERS = string.digits + string.ascii_letters + ".-%°+="
MASK_HEIGHT = 70
TALL = round(MASK_HEIGHT * DIGIT_SHARE)  # a digit


def font_typeface(path: Path) -> Typeface:
    _, top, _, bottom = ImageFont.truetype(str(path), 100).getbbox("8")
    font = ImageFont.truetype(str(path), round(100 * TALL / (bottom - top)))
    masks = {}
    for character in CHARACTERS:
        mask = Image.new("L", (2 * MASK_HEIGHT, MASK_HEIGHT))
        ImageDraw.Draw(mask).text((10, TALL - 1), character, 255, font, "ls")
        if mask.getbbox():
            masks[character] = _trimmed(mask)
    return masks


def engraved_typeface(rng: np.random.Generator) -> Typeface:
    """Digits, a point, a dash and a few letters. It needs no font."""
    pen, width = int(rng.integers(4, 11)), rng.uniform(0.45, 0.65) * TALL
    masks = {}
    for character, strokes in _strokes(rng).items():
        mask = Image.new("L", (MASK_HEIGHT, MASK_HEIGHT))
        draw = ImageDraw.Draw(mask)
        for stroke in strokes:
            points = [(10 + z.real * width, pen / 2 + z.imag * (TALL - pen)) for z in map(complex, stroke)]
            draw.line(points, 255, pen)
            for x, y in points:
                draw.ellipse((x - pen / 2, y - pen / 2, x + pen / 2 - 1, y + pen / 2 - 1), 255)
        masks[character] = _trimmed(mask)
    return masks


def _strokes(rng: np.random.Generator) -> dict[str, list[list[complex]]]:
    """Within the unit square, with a random choice among the usual forms of each digit."""
    squareness = rng.uniform(0.55, 1)

    def arc(top: float, bottom: float, start: float, stop: float, width: float = 1.0) -> list[complex]:
        """Of an oval. Angles are in hours of a clock."""
        turns = np.exp(1j * np.pi * (np.linspace(start, stop, 25) / 6 - 0.5))
        x, y = (np.sign(part) * np.abs(part) ** squareness for part in (turns.real, turns.imag))
        return list(0.5 + width * x / 2 + 1j * ((top + bottom) / 2 + y * (bottom - top) / 2))

    def either(*forms: list[list[complex]]) -> list[list[complex]]:
        return forms[rng.integers(len(forms))]

    six = [arc(0.38, 1, 0, 12), *either([[0.03 + 0.6j, 0.62]], [[0.7j, *arc(0, 0.8, 9, 13.5)]])]
    flag = [0.6 - rng.uniform(0.2, 0.45) + 0.22j, 0.6, 0.6 + 1j]
    return {
        "0": either([arc(0, 1, 0, 12)], [arc(0, 0.55, 9, 15) + arc(0.45, 1, 3, 9) + [0.27j]]),
        "1": either([flag], [flag], [flag[1:]], [flag, [0.25 + 1j, 0.95 + 1j]]),
        "2": [[*arc(0, 0.52, 9.5, 16), 1j, 1 + 1j]],
        "3": either([arc(0, 0.47, 10, 18, 0.9), arc(0.47, 1, 0, 8.5)], [[0.05, 0.95, *arc(0.4, 1, -0.3, 8.5)]]),
        "4": either([[0.75 + 1j, 0.75, 0.7j, 1 + 0.7j]], [[0.5, 0.74j, 1 + 0.74j], [0.75 + 0.42j, 0.75 + 1j]]),
        "5": [[0.9, 0.12, *arc(0.36, 1, -2, 8.3)]],
        "6": six,
        "7": either([[0, 1, 0.35 + 1j]], [[0.16j, 0, 1, 0.35 + 1j]]),
        "8": [arc(0, 0.46, 0, 12, 0.86), arc(0.46, 1, 0, 12)],
        "9": [[1 + 1j - place for place in stroke] for stroke in six],
        ".": [[0.97j, 0.06 + 0.97j, 0.06 + 1j, 1j]],
        "-": [[0.55j, 0.6 + 0.55j]],
        "k": [[0, 1j], [0.8 + 0.35j, 0.7j, 0.8 + 1j]],
        "V": [[0, 0.5 + 1j, 1]],
        "W": [[0, 0.3 + 1j, 0.7 + 0.2j, 1.1 + 1j, 1.4]],
        "A": [[1j, 0.5, 1 + 1j], [0.2 + 0.7j, 0.8 + 0.7j]],
        "C": [arc(0, 1, 4.5, 13.5)],
    }


def _trimmed(mask: Image.Image) -> Image.Image:
    left, _, right, _ = mask.getbbox() or (0, 0, 1, 1)
    return mask.crop((left, 0, right, mask.height))
