"""Finding the book's two matrices among the files that a reader saved, however they are named and laid out."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.digits import PIXELS, Digits
from edge_mnn.datasets.tables import Rows, open_data, read_table
from edge_mnn.nn.book import NeuralNetwork
from edge_mnn.nn.files import read_array, read_arrays, require_finite
from edge_mnn.nn.header import MAX_BYTES
from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.records import EdgeMnnError

NPY, ZIP = b"\x93NUMPY", b"PK\x03\x04"
MOST_PAIRS = 400  # that are tried: all there are in a folder with twenty checkpoints


@dataclass(frozen=True)
class Matrix:
    path: Path
    part: str  # its name within the file, if the file holds several
    values: NDArray[Any]

    def __str__(self) -> str:
        return f"{self.path.name}[{self.part}]" if self.part else self.path.name


def read_matrices(path: Path) -> list[Matrix]:
    """The arrays of numbers in an .npy, .npz, JSON or text file."""
    with open_data(path) as file:
        start = file.read(64)
        file.seek(0)
        if start.startswith(NPY):
            arrays = {"": read_array(file, path)}
        elif start.startswith(ZIP):
            arrays = read_arrays(path)
        elif start.removeprefix(BOM_UTF8).lstrip().startswith((b"[", b"{")):
            arrays = _json_arrays(path, file.read(MAX_BYTES))
        else:
            arrays = _text_arrays(path)
    for values in arrays.values():
        require_finite(values, path)
    return [Matrix(path, part, values) for part, values in arrays.items() if values.dtype.kind in "fiu"]


def best_pair(matrices: Sequence[Matrix], digits: Digits) -> tuple[NeuralNetwork, str] | None:
    """The network of the pair and layout that reads these digits best, and the pair's names; None if no two fit."""
    sample = digits[:: max(1, len(digits) // 500)]
    best = max(islice(_networks(matrices), MOST_PAIRS), key=lambda found: sample.accuracy(found[0]), default=None)
    if best is None:
        return None
    network, first, second = best
    biases = [m for m in matrices if m.path in (first.path, second.path) and m.values.size == network.hnodes > 1]
    if biases and biases[0] is not second:
        raise EdgeMnnError(f"{biases[0]} looks like biases, which the book's network lacks: export the model as ONNX")
    return network, f"{first} and {second}"


def misfit(matrices: Sequence[Matrix]) -> EdgeMnnError:
    """The error for matrices among which no two fit."""
    found = ", ".join(f"{'x'.join(map(str, matrix.values.shape)) or 1} in {matrix}" for matrix in matrices[:6])
    sizes = [m.values.size // PIXELS for m in matrices if m.values.size and m.values.size % PIXELS == 0]
    hidden = max(sizes) if sizes else "H"
    is_twice = len(matrices) == 2 and np.array_equal(matrices[0].values, matrices[1].values)
    hint = "the same matrix was saved twice, so save the other" if is_twice else "give both, from one trained network"
    return EdgeMnnError(f"found {found or 'no weights'}, but wanted wih {hidden}x784 and who 10x{hidden}: {hint}")


def _networks(matrices: Sequence[Matrix]) -> Iterator[tuple[NeuralNetwork, Matrix, Matrix]]:
    for first, second in product(matrices, repeat=2):
        if hidden := second.values.size // 10:
            for wih, who in product(_layouts(first.values, hidden, PIXELS), _layouts(second.values, 10, hidden)):
                yield NeuralNetwork.from_arrays({"wih": wih, "who": who}), first, second


def _layouts(values: NDArray[Any], rows: int, columns: int) -> Iterator[Floats]:
    """Each way in which the values can be a (rows, columns) matrix: row by row, or column by column."""
    shape = values.squeeze().shape
    if shape in ((rows * columns,), (rows, columns)) or (shape == (rows, SIDE, SIDE) and columns == PIXELS):
        yield values.reshape(rows, columns)
    if shape in ((rows * columns,), (columns, rows)):
        yield values.reshape(columns, rows).T


def _json_arrays(path: Path, content: bytes) -> dict[str, NDArray[Any]]:
    """Of a list of numbers, a list of two matrices, or an object of them."""
    try:
        document = json.loads(content)
        if isinstance(document, list):
            document = {"0": document[0], "1": document[1]} if len(document) == 2 else {"": document}
        lists = {name: np.array(value) for name, value in document.items() if isinstance(value, list)}
        # Numbers may be quoted, and NaN may be null. A short list may be the names of the classes.
        return {name: values.astype(float) if values.size > 10 else values for name, values in lists.items()}
    except (ValueError, TypeError, RecursionError) as error:
        raise EdgeMnnError(f"{path} is not JSON with lists of numbers: save each matrix with numpy.save") from error


def _text_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """One matrix, or two of different widths, one below the other."""
    runs = [list(run) for _, run in islice(groupby(_bearable_rows(path), key=lambda rows: rows.values.shape[1]), 3)]
    matrices = [np.vstack([rows.values for rows in run]) for run in runs]
    sizes = sorted(matrix.size for matrix in matrices)
    if len(runs) == 1:
        return {"": matrices[0]}
    if len(runs) == 2 and sizes[0] * PIXELS == sizes[1] * 10:
        return {f"line {run[0].lines[0]}": matrix for run, matrix in zip(runs, matrices, strict=True)}
    raise EdgeMnnError(
        f"{path}, line {runs[1][0].lines[0]} has {matrices[1].shape[1]} numbers, "
        f"and the line before it {matrices[0].shape[1]}: save or copy the file again"
    )


def _bearable_rows(path: Path) -> Iterator[Rows]:
    size = 0
    for rows in read_table(path):
        size += rows.values.nbytes
        if rows.values.shape[1] == PIXELS + 1:
            raise EdgeMnnError(
                f"{path} has rows of 785: give digits to `edge-mnn train`, and weights with biases as ONNX"
            )
        if size > MAX_BYTES:
            raise EdgeMnnError(f"{path} holds more than {MAX_BYTES >> 20} MB of numbers: use a smaller model")
        yield rows
