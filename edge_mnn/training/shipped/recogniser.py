"""Teach the recogniser: real numbers, digits, letters and words by their texts, among synthetic lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.datasets.synthetic.displays import Sources, random_display
from edge_mnn.datasets.synthetic.paper import spread
from edge_mnn.datasets.synthetic.photograph import photograph, threshold
from edge_mnn.datasets.synthetic.registers import without_ruling
from edge_mnn.datasets.synthetic.sources import load_set
from edge_mnn.imaging.pages import page_of
from edge_mnn.nn.network import SIDE
from edge_mnn.nn.recogniser import DISPLAY, LETTER, PRINT, UNIT
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.paper import Grey
from edge_mnn.ocr.strips import cut_strip
from edge_mnn.ocr.views import Crop
from edge_mnn.records import WHOLE_PAGE
from edge_mnn.training.fit import Batch
from edge_mnn.training.made_up import WIDEST
from edge_mnn.training.strips import Label, Sample, distorted, groups

BATCH_COLUMNS = 3600
TURNED_LINES, TURNED_DIGITS = 0.08, 0.02  # shares; a lone 6 and 9 are nearly each other, which a rare case spares
COMMONEST = 40  # pictures of one text count fully, so that the notaries' usual fees do not become a habit
# How many samples each set gives for each one that `notary` gives.
SHARES = {
    "notary": 1,
    "scans-train": 0.25,
    "mnist": 0.4,
    "bhmsds": 0.04,
    "chen": 0.03,
    "emnist-letters": 0.06,
    "words": 0.08,
}


@dataclass(frozen=True)
class RealSet:
    pictures: Sequence[Path] | np.ndarray  # files, or dark writing (N, h, w)
    texts: Sequence[str]
    weights: np.ndarray | None = None  # (N,): the probability of picking each


def real_sets(data: Path) -> dict[str, RealSet]:
    mnist, letters = read_mnist(data / "mnist", "train"), load_set(data, "emnist-letters")["images"]
    sets = {
        "mnist": RealSet(255 - mnist.pixels.reshape(-1, SIDE, SIDE), list(map(str, mnist.labels))),
        "emnist-letters": RealSet(letters, LETTER * len(letters)),
    }
    for name in SHARES.keys() - sets.keys():
        folders = [sorted(folder.iterdir()) for folder in sorted((data / name).iterdir())]
        paths = [path for folder in folders for path in folder]
        weights = np.array([min(1, (COMMONEST / len(folder)) ** 0.7) for folder in folders for _ in folder])
        sets[name] = RealSet(
            paths, [path.parent.name.replace("none", LETTER) for path in paths], weights / weights.sum()
        )
    return sets


def real_samples(count: int, rng: np.random.Generator, sets: dict[str, RealSet], engine: Engine) -> list[Sample]:
    """About `count` of them, each of a picture that is spoilt in its own way."""
    samples = []
    total = sum(SHARES[name] for name in sets)
    for name, each in sorted(sets.items()):
        for index in rng.choice(len(each.texts), round(count * SHARES[name] / total), p=each.weights):
            picture, text = each.pictures[index], each.texts[index]
            grey = np.asarray(Image.open(picture).convert("L")) if isinstance(picture, Path) else picture
            if name == "words":  # a part of one teaches as much, in less time
                left = rng.integers(grey.shape[1] // 3)
                grey = grey[:, left : left + grey.shape[1] * 2 // 3]
            if name == "notary" and rng.random() < 0.85:  # else its bars, which pass for ink, would teach to drop a 1
                grey = without_ruling(grey)
            if (pixels := _main_strip(_spoilt(grey, rng), engine)) is not None:
                samples.append(Sample(pixels, text, _label(text, name)))
    return samples


def display_samples(count: int, rng: np.random.Generator, sources: Sources, engine: Engine) -> list[Sample]:
    """Displays, of which it is only to learn that they are not handwriting."""
    strips = (_main_strip(random_display(rng, sources)[0], engine) for _ in range(count))
    return [Sample(pixels, "", None, DISPLAY) for pixels in strips if pixels is not None]


def _main_strip(grey: Grey, engine: Engine) -> NDArray[np.uint8] | None:
    (view,) = engine.find_writing(Crop.around(page_of(grey), WHOLE_PAGE).tones()[:1])
    if not view.lines:
        return None
    pixels = cut_strip(view.segmentation, max(view.lines, key=lambda line: line.size)).pixels
    return Sample.packed(pixels) if pixels.shape[1] <= WIDEST else None


def _label(text: str, name: str) -> Label:
    return Label(text, ignore_marks=True, besides=LETTER + PRINT + UNIT) if name == "words" else Label(text)


def _spoilt(grey: Grey, rng: np.random.Generator) -> Grey:
    """Slanted, stretched, and often blurred, shrunk or made black and white; sometimes just as it is."""
    if rng.random() < 0.25:
        return grey
    paper = float(np.percentile(grey, 75))
    picture = Image.fromarray(grey).resize((round(grey.shape[1] * 64 / len(grey)), 64), Image.Resampling.BICUBIC)
    stretch, slant, tilt = np.exp(rng.normal(0.06, 0.15)), rng.normal(-0.08, 0.17), rng.normal(0, 0.035)
    width, height = round(picture.width * stretch + 20 * abs(slant)), picture.height
    shear = np.array([[1 / stretch, slant], [tilt, 1]])
    shift = np.divide(picture.size, 2) - shear @ [width / 2, height / 2]
    affine = np.column_stack([shear, shift]).ravel().tolist()
    picture = picture.transform(
        (width, height), Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC, fillcolor=int(paper)
    )
    darkness = np.clip((paper - np.asarray(picture, np.float32)) / max(paper - np.percentile(grey, 0.5), 10), -0.2, 1.2)
    if rng.random() < 0.12:
        return threshold(rng, darkness, 26)
    contrast = spread(rng, 0.2, 0.8)
    return photograph(rng, (1 - contrast * darkness) * rng.uniform(0.5, 0.95), 26, contrast)


def replay(samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[Batch]:
    for group in groups(samples, BATCH_COLUMNS, rng):
        turned = rng.random(len(group)) < [TURNED_LINES if len(each.text) > 1 else TURNED_DIGITS for each in group]
        chosen = [each.turned() if turn else each for each, turn in zip(group, turned, strict=True)]
        yield distorted(chosen, rng, strength=rng.choice([0, 1, 1, 1]))
