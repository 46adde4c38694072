"""Sets of 28x28 digits in MNIST's forms: IDX or CSV, as a file, a folder or a .zip, gzipped or not."""

import math
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.digits import PIXELS, Digits, require_bearable
from edge_mnn.datasets.mnist_csv import read_csv
from edge_mnn.datasets.tables import File, open_data
from edge_mnn.nn.header import ZIP_ERRORS
from edge_mnn.nn.network import SIDE
from edge_mnn.records import EdgeMnnError

Part = Literal["train", "test"]

PART_NAMES = {"train": re.compile("train"), "test": re.compile("t10k|test")}
IDX_NAME = re.compile(r"(.*)(images|labels)(?:[-._]idx[13])?[-._]ubyte(?:\.gz|\.zip)?")
CSV_NAME = re.compile(r".*\.[ct]sv(?:\.gz|\.zip)?")
DEPTH = 3  # of folders searched; torchvision keeps the files in MNIST/raw/


def read_mnist(path: Path, part: Part = "train") -> Digits:
    """The digits in a file. Of a folder or a .zip that holds both parts of MNIST, only the one asked for."""
    if path.is_dir() or zipfile.is_zipfile(path):
        files = list(_files(path))
        chosen = _choose(path, files, part)
    else:
        chosen = path
        files = list(_files(path.parent, depth=1)) if _idx_name(path) else []
    name = _idx_name(chosen)
    return _read_idx_pair(chosen, name[1], files) if name else read_csv(chosen)


def parts_in(path: Path) -> set[str]:
    """Which of the two parts a folder or a .zip has files of, by their names."""
    names = [file.name.lower() for file in _files(path)] if path.is_dir() or zipfile.is_zipfile(path) else []
    return {part for part, pattern in PART_NAMES.items() if any(map(pattern.search, names))}


def _idx_name(file: File) -> re.Match[str] | None:
    return IDX_NAME.fullmatch(file.name.lower())


def _files(place: File, depth: int = DEPTH) -> Iterator[File]:
    """The IDX and CSV files in a folder or a .zip."""
    try:
        folder = zipfile.Path(place) if isinstance(place, Path) and place.is_file() else place
    except ZIP_ERRORS as error:
        raise EdgeMnnError(f"{place} is cut off or damaged: download or copy it again") from error
    entries: list[File] = list(folder.iterdir())
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if entry.is_dir():
            yield from _files(entry, depth - 1) if depth > 1 else ()
        elif _idx_name(entry) or CSV_NAME.fullmatch(entry.name.lower()):
            yield from _files(entry) if isinstance(entry, Path) and entry.suffix == ".zip" else [entry]


def _choose(place: Path, files: list[File], part: Part) -> File:
    """The one file of pixels that is meant. IDX goes before CSV, and a gzipped twin is the same file."""
    images = [file for file in files if (name := _idx_name(file)) and name[2] == "images"]
    by_name = {re.sub(r"\.gz$|[-._]", "", file.name.lower()): file for file in images or files}
    if not by_name:
        raise EdgeMnnError(
            f"{place} holds no digits: give <label>/<picture> folders, names like own_3.png, IDX files or a CSV"
        )
    other = PART_NAMES["test" if part == "train" else "train"]
    fitting = [file for name, file in by_name.items() if PART_NAMES[part].search(name)]
    fitting = fitting or [file for name, file in by_name.items() if not other.search(name)]
    if len(fitting) != 1:
        found = ", ".join(file.name for file in (fitting or list(by_name.values()))[:5])
        raise EdgeMnnError(f"{place} has no single {part} part (it holds {found}): name the file that you mean")
    return fitting[0]


def _read_idx_pair(given: File, prefix: str, files: list[File]) -> Digits:
    pair = {name[2]: file for file in [*files, given] if (name := _idx_name(file)) and name[1] == prefix}
    for role in {"images", "labels"} - pair.keys():
        raise EdgeMnnError(f"{given} has no {prefix}{role} file beside it: put the two in one folder")
    images, labels = _read_idx(pair["images"], (SIDE, SIDE)), _read_idx(pair["labels"], ())
    if len(images) != len(labels):
        raise EdgeMnnError(
            f"{pair['images']} has {len(images)} pictures for {len(labels)} labels: use files of one set"
        )
    if labels.max() > 9:
        raise EdgeMnnError(f"{pair['labels']} has the label {labels.max()}: use a set of the digits 0 to 9")
    if prefix.startswith("emnist"):  # which stores each picture column by column
        images = images.transpose(0, 2, 1)
    return Digits(images.reshape(-1, PIXELS), labels)


def _read_idx(file: File, item: tuple[int, ...]) -> NDArray[np.uint8]:
    """An IDX file of bytes, as (N, *item)."""
    layout = struct.Struct(f">4s{1 + len(item)}I")
    with open_data(file) as raw:
        magic, count, *shape = layout.unpack(raw.read(layout.size).ljust(layout.size, b"\0"))
        if magic != bytes([0, 0, 8, 1 + len(item)]) or tuple(shape) != item or not count:
            raise EdgeMnnError(f"{file} is not an IDX file of {'28x28 pictures' if item else 'labels'}: fetch it again")
        require_bearable(count, file)
        content = bytearray()
        size = count * math.prod(item)
        while len(content) <= size and (piece := raw.read(2**20)):  # to the end, where gzip checks its sum
            content += piece
    if len(content) != size:
        raise EdgeMnnError(f"{file} does not hold the {count} items that it announces: download or copy it again")
    return np.frombuffer(content, np.uint8).reshape(count, *item)
