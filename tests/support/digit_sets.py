"""Drawn digits, files of them, and a small trained network, for the tests of training and importing."""

import gzip
import struct
from copy import deepcopy
from functools import cache

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.drawn import draw_digits
from edge_mnn.training.epochs import BookRecipe


@cache
def drawn(count, seed=0):
    return Digits.from_inputs(*draw_digits(count, np.random.default_rng(seed)))


def small_book():
    """A 784-30-10 network that reads most drawn digits."""
    return deepcopy(_small_book())


@cache
def _small_book():
    *_, (network, _) = BookRecipe(epochs=8, rate=0.2, hidden=30, seed=0).train(drawn(600), lambda count: None)
    return network


def csv_lines(digits):
    return [",".join(map(str, [label, *pixels])) for label, pixels in zip(digits.labels, digits.pixels, strict=True)]


def write_csv(path, digits):
    path.write_text("\n".join(csv_lines(digits)) + "\n")
    return path


def write_idx(folder, prefix, digits, ending="-idx{}-ubyte.gz"):
    folder.mkdir(parents=True, exist_ok=True)
    pack = gzip.compress if ending.endswith(".gz") else bytes
    images = struct.pack(">4I", 2051, len(digits), 28, 28) + digits.pixels.tobytes()
    labels = struct.pack(">2I", 2049, len(digits)) + digits.labels.tobytes()
    (folder / f"{prefix}-images{ending.format(3)}").write_bytes(pack(images))
    (folder / f"{prefix}-labels{ending.format(1)}").write_bytes(pack(labels))
    return folder


def assert_refused(result, *words):
    """The command ended with exit code 1 and one error line that holds these words."""
    assert result.exit_code == 1
    error = result.stderr.splitlines()[-1]
    assert error.startswith("Error: ")
    for word in words:
        assert word in error
