"""Read the public training sets and the installed fonts into an alphabet."""

import string
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.datasets.synthetic.alphabet import PLAIN_LETTERS, Alphabet, Hand, font_pictures, load_font, trace
from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.ocr.digits import extent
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
SCRIPT_FONTS = ["*/fifthhorseman/dkg.ttf", "*/breip/Breip.ttf", "*/dancingscript/*Regular*", "*/ecolier-court/*"]
SCRIPT_FONTS += ["*/kristi/*", "*/rufscript/*", "*/humor-sans/*", "*/comic-neue/*Light*"]
WEIGHTS = {"scans-train": 0.36, "bhmsds": 0.16, "chen": 0.1, "mnist": 0.38}
MNIST_EACH = 3000  # samples of each digit
HELD_OUT = ("w05", "w13")  # writers of scans-train who, with hwd1000, are kept for calibration


def training_alphabet(data: Path) -> Alphabet:
    alphabet = Alphabet(fonts=[load_font(path) for path in _fonts(PRINT_FONTS)])
    mnist = read_mnist(data / "mnist", "train")
    for name, weight in WEIGHTS.items():
        alphabet.hands.append(hand := Hand(weight))
        for digit in string.digits:
            if name == "mnist":
                pixels = mnist.pixels[mnist.labels == int(digit)][:MNIST_EACH]
                hand.add(digit, list(pixels.reshape(-1, SIDE, SIDE) / np.float32(255)))
            else:
                hand.add(digit, [ink_of(path) for path in pictures(data / name / digit)])
    letters = [ink_of(path) for sign in ("w", "x", "plus") for path in pictures(data / "bhmsds-symbols" / sign)[:250]]
    letters += 2 * [picture for path in _fonts(SCRIPT_FONTS) for picture in font_pictures(path, PLAIN_LETTERS).values()]
    alphabet.letters = trace(letter[extent(letter > 0.3)] for letter in letters)
    return alphabet


def held_out_alphabet(data: Path) -> Alphabet:
    """Only writers that no network is trained on."""
    alphabet = Alphabet(hands=[Hand(0.7), Hand(0.3)], own_share=0.0)
    for digit in string.digits:
        alphabet.hands[0].add(digit, [ink_of(path) for path in pictures(data / "scans-train" / digit, held_out=True)])
        alphabet.hands[1].add(digit, [ink_of(path) for path in pictures(data / "hwd1000" / digit)])
    return alphabet


def pictures(folder: Path, held_out: bool = False) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name.startswith(HELD_OUT) == held_out)


def ink_of(path: Path) -> Floats:
    """A clean picture of one character as ink (h, w) in 0..1."""
    with Image.open(path) as picture:
        ink = np.asarray(ImageOps.invert(picture.convert("L")), np.float32)
    ink = ink - np.percentile(ink, 30)
    return np.clip(ink / (0.8 * ink.max() + 1), 0, 1)


def _fonts(patterns: Iterable[str]) -> list[Path]:
    found = {pattern: sorted(FONTS.glob(pattern)) for pattern in patterns}
    if missing := [pattern for pattern, paths in found.items() if not paths]:
        raise EdgeMnnError(f"no font matches {FONTS / missing[0]}: install the fonts that docs/reading.md lists")
    return [path for paths in found.values() for path in paths]
