"""Any DATA as 28x28 digits, and the digits that a new model is scored on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.drawn import draw_digits
from edge_mnn.datasets.folders import is_picture_folder
from edge_mnn.datasets.mnist import Part, read_mnist
from edge_mnn.ocr.engine import Engine
from edge_mnn.records import EdgeMnnError, PictureError
from edge_mnn.training.examples import cut_digits, folder_examples

Warn = Callable[[str], object]
DRAWN_COUNT = 1000


@dataclass(frozen=True)
class ScoringSet:
    digits: Digits
    source: str  # in words

    def __str__(self) -> str:
        return f"{len(self.digits):,} {self.source}"


def load_digits(paths: Sequence[Path], part: Part, warn: Warn) -> Digits:
    """The digits of each folder of pictures, folder of IDX files or CSV, in order."""
    return Digits.join(
        [
            _from_pictures(path, part, warn) if is_picture_folder(path, part) else read_mnist(path, part)
            for path in paths
        ]
    )


def scoring_set(paths: Sequence[Path], warn: Warn) -> ScoringSet:
    """The test part of the given DATA; with none, digits that the package draws, always the same."""
    if paths:
        return ScoringSet(load_digits(paths, "test", warn), f"test digits of {names_of(paths)}")
    return ScoringSet(Digits.from_inputs(*draw_digits(DRAWN_COUNT, np.random.default_rng(7))), "drawn digits")


def names_of(paths: Sequence[Path]) -> str:
    """Files in a few words, for a model's origin."""
    return ", ".join(path.resolve().name for path in paths[:3]) + (", ..." if len(paths) > 3 else "")


def _from_pictures(folder: Path, part: Part, warn: Warn) -> Digits:
    cutter, parts, uncut = Engine.load(), [], []
    for example in folder_examples(folder, part):
        try:
            digits = cut_digits(example.text, *cutter.read_fields([example.open()]))
        except PictureError as error:
            warn(f"left out {example.name}: {error}")
            continue
        if len(digits):
            parts.append(digits)
        elif example.text:
            uncut.append(example.name)
    if uncut:
        warn(f"left out {len(uncut)} pictures in which the label's digits were not found, such as {uncut[0]}")
    if not parts:
        raise EdgeMnnError(f"no digits were found in the pictures of {folder}: see `edge-mnn read --explain`")
    # Sorted by label as they are, the book's network would end each epoch knowing only the last.
    digits = Digits.join(parts)
    return digits[np.random.default_rng(0).permutation(len(digits))]
