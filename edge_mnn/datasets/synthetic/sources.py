"""Read the public training sets and the installed fonts into an alphabet."""

import string
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.datasets.synthetic.alphabet import Alphabet, Hand, font_pictures, load_font, load_script, trace
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.registers import separate_digits, upright
from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.ocr.digits import extent
from edge_mnn.ocr.strips import slant_of
from edge_mnn.records import EdgeMnnError

FONTS = Path("/usr/share/fonts")
PRINT_FONTS = [
    "*/dejavu/DejaVuS*",
    "*/liberation*/*",
    "*/freefont/*",
    "*/open-sans/*",
    "*/crosextra/*",
    "*/comic-neue/*",
]
PRINT_FONTS += ["*/urw-base35/[CNPU]*.otf", "*/ocr-b/OCRB.otf"]
WEIGHTS = {"scans-train": 0.31, "bhmsds": 0.12, "chen": 0.08, "mnist": 0.3}
PEN_WEIGHT, SCRIPT_WEIGHT, NOTARY_WEIGHT = 0.2, 0.22, 0.2
PEN_UP = 255  # both coordinates of a point that parts two strokes
MNIST_EACH = 3000  # samples of each digit


@cache
def training_alphabet(data: Path) -> Alphabet:
    alphabet = Alphabet(fonts=[load_font(path) for path in find_fonts(PRINT_FONTS)])
    plain, ornate = (sorted(data.glob(f"fonts/{kind}/*")) for kind in ("plain", "ornate"))
    if not (plain and ornate):
        raise EdgeMnnError(f"there are no fonts in {data / 'fonts'}: run scripts/fetch-fonts")
    alphabet.scripts = [load_script(path) for path in plain]
    mnist = read_mnist(data / "mnist", "train")
    for name, weight in WEIGHTS.items():
        alphabet.hands.append(hand := Hand(weight))
        for digit in string.digits:
            if name == "mnist":
                pixels = mnist.pixels[mnist.labels == int(digit)][:MNIST_EACH]
                hand.add(digit, list(pixels.reshape(-1, SIDE, SIDE) / np.float32(255)))
            else:
                hand.add(digit, [ink_of(path) for path in sorted(data.glob(f"{name}/{digit}/*"))])
    letters = [
        ink_of(path) for sign in ("w", "x", "plus") for path in sorted(data.glob(f"bhmsds-symbols/{sign}/*"))[:250]
    ]
    letters += list(1 - load_set(data, "emnist-letters")["images"][::5] / np.float32(255))
    alphabet.letters = trace(letter[extent(letter > 0.3)] for letter in letters)
    alphabet.hands += [
        Hand(PEN_WEIGHT, _pen_digits(data), in_pen_order=True),
        _font_hand(plain + ornate),
        _notaries(data),
    ]
    return alphabet


def _font_hand(paths: list[Path]) -> Hand:
    """Fonts hold hands that no set does, such as copperplate. A hairline is traced from a bolder copy."""
    fine, bold = (Hand(SCRIPT_WEIGHT) for _ in range(2))
    for bolder, hand in enumerate([fine, bold]):
        fonts = [font_pictures(path, string.digits, bolder) for path in paths]
        slants = [0.8 * slant_of(np.hstack(list(font.values()))) for font in fonts]
        for digit in string.digits:
            hand.add(digit, [upright(font[digit], slant) for font, slant in zip(fonts, slants, strict=True)])
    solid = {digit: fine.solid[digit] + bold.solid[digit] for digit in string.digits}
    return Hand(SCRIPT_WEIGHT, bold.traced, solid)


def _notaries(data: Path) -> Hand:
    """Their digits one by one, so that cursive shapes are also seen beside commas, in boxes and on any paper."""
    cut = [each for path in sorted(data.glob("notary/*/*")) for each in separate_digits(path, path.parent.name)]
    hand = Hand(NOTARY_WEIGHT)
    for digit in string.digits:
        hand.add(digit, [ink for text, ink in cut if text == digit])
    return hand


def load_set(data: Path, name: str) -> dict[str, np.ndarray]:
    with np.load(data / name / f"{name}.npz") as arrays:
        return dict(arrays)


def _pen_digits(data: Path) -> dict[str, list[Glyph]]:
    """Paths from a tablet, whose few points are smoothed by cutting their corners."""
    paths = load_set(data, "pendigits")
    glyphs: dict[str, list[Glyph]] = {digit: [] for digit in string.digits}
    for label, points in zip(paths["labels"], np.split(paths["points"], paths["starts"][1:-1]), strict=True):
        lifts = np.flatnonzero((points == PEN_UP).all(axis=1))
        strokes = [part[(part != PEN_UP).any(axis=1)].astype(np.float32) for part in np.split(points, lifts)]
        if strokes := [_rounded(part) for part in strokes if len(part) > 1]:
            glyphs[label].append(Glyph.from_strokes(strokes).fitted())
    return glyphs


def _rounded(points: Floats) -> Floats:
    steps = np.diff(points, axis=0)
    return np.vstack(
        [points[0], np.hstack([points[:-1] + steps / 4, points[1:] - steps / 4]).reshape(-1, 2), points[-1]]
    )


def ink_of(path: Path) -> Floats:
    """A clean picture of one character as ink (h, w) in 0..1."""
    with Image.open(path) as picture:
        ink = np.asarray(ImageOps.invert(picture.convert("L")), np.float32)
    ink = ink - np.percentile(ink, 30)
    return np.clip(ink / (0.8 * ink.max() + 1), 0, 1)


def find_fonts(patterns: Iterable[str]) -> list[Path]:
    found = {pattern: sorted(FONTS.glob(pattern)) for pattern in patterns}
    if missing := [pattern for pattern, paths in found.items() if not paths]:
        raise EdgeMnnError(f"no font matches {FONTS / missing[0]}: install the fonts that docs/reading.md lists")
    return [path for paths in found.values() for path in paths]
