"""Turn what a desktop saved into a network that is known to read digits."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.nn.header import MAX_BYTES, has_header, open_archive
from edge_mnn.nn.load import load_reader
from edge_mnn.nn.network import Calibration, Network
from edge_mnn.records import EdgeMnnError
from edge_mnn.training.book_import import Matrix, best_pair, misfit, read_matrices
from edge_mnn.training.calibrate import calibrate
from edge_mnn.training.onnx_import import import_onnx
from edge_mnn.training.sets import ScoringSet, names_of

LEAST_SCORE = 0.5  # guessing gives 0.1, and a poor linear model 0.7
PICKLES = {".pkl", ".pickle", ".joblib", ".pt", ".pth"}
OTHER_FRAMEWORKS = {".h5", ".hdf5", ".keras", ".pb", ".tflite", ".safetensors", ".mat"}
SEARCHED = {".npy", ".npz", ".csv", ".tsv", ".txt", ".dat", ".out", ".json", ".gz", ".onnx", ""} | PICKLES
MOST_FILES = 100  # searched in one folder
PICKLE_START = re.compile(rb"\x80[\x02-\x05]")
ONNX_START = re.compile(rb"\x08[\x03-\x1f]")  # its first field, the version


def import_weights(paths: Sequence[Path], test: ScoringSet) -> Network:
    """The network in these files or folders, scored and calibrated. Raises EdgeMnnError for what is refused."""
    network, source = _find_network(paths, test)
    network.score = test.digits.accuracy(network)
    if network.score < LEAST_SCORE:
        raise EdgeMnnError(
            f"the weights in {source} do not read digits, only {network.score:.0%} of {test}: "
            + _likely_cause(network, test.digits)
        )
    network.origin = f"imported from {source}; scored on {test}"
    if network.calibration == Calibration():
        calibrate(network)
    return network


def _likely_cause(network: Network, digits: Digits) -> str:
    answers = digits.scores(network).argmax(axis=0)
    usual = np.array([np.bincount(answers[digits.labels == digit], minlength=10).argmax() for digit in range(10)])
    if len(set(usual)) == 10 and (usual != np.arange(10)).sum() > 1:
        return f"they answer 0 to 9 with {' '.join(map(str, usual))}, so put the outputs in the order 0 to 9"
    return "use weights that were trained on MNIST's pixels, row by row, and saved after the training"


def _find_network(paths: Sequence[Path], test: ScoringSet) -> tuple[Network, str]:
    """The network, and in words where it was found."""
    wholes: list[Path] = []
    matrices: list[Matrix] = []
    passed_over: list[EdgeMnnError] = []
    for path in _files_in(paths):
        try:
            if _is_whole_model(path):
                wholes.append(path)
            else:
                matrices += read_matrices(path)
        except EdgeMnnError as error:
            if path in paths:
                raise
            passed_over.append(error)  # a folder may hold notes and data too
    if len(wholes) > 1 or (wholes and any(matrix.path in paths for matrix in matrices)):
        raise EdgeMnnError(f"there is more than one model in {names_of(paths)}: name one, such as {wholes[0]}")
    if wholes:
        return _load_whole(wholes[0], test)
    if found := best_pair(matrices, test.digits):
        return found
    raise passed_over[0] if passed_over and len(matrices) < 2 else misfit(matrices)


def _files_in(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = [file for file in path.glob("[!.]*") if file.suffix.lower() in SEARCHED and file.is_file()]
        if len(inside) > MOST_FILES:
            raise EdgeMnnError(f"{path} holds more than {MOST_FILES} files that may be weights: name the right ones")
        # Those with the book's names first: if one of them is refused, that is the cause to give.
        files += sorted(inside, key=lambda file: (not re.search("wih|who|weight", file.name.lower()), file.name))
    return files


def _is_whole_model(path: Path) -> bool:
    """Whether a file is one of ours or ONNX, rather than bare matrices. Refuses what is known to be neither."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise EdgeMnnError(f"{path} is not a file of at most {MAX_BYTES >> 20} MB: use a smaller model")
    with path.open("rb") as file:
        start = file.read(8)
    if path.suffix.lower() in PICKLES or PICKLE_START.match(start) or _zips_a_pickle(path, start):
        raise EdgeMnnError(
            f"{path} is a pickle, which could run code and is never loaded: "
            "save wih and who with numpy.save, or export the model as ONNX"
        )
    if path.suffix.lower() in OTHER_FRAMEWORKS:
        raise EdgeMnnError(f"{path} is in another program's format: export it as ONNX, or save wih and who as CSV")
    return path.suffix.lower() == ".onnx" or ONNX_START.match(start) is not None or has_header(path)


def _zips_a_pickle(path: Path, start: bytes) -> bool:
    """As PyTorch's files do."""
    if not start.startswith(b"PK"):
        return False
    with open_archive(path) as archive:
        return any(name.endswith(".pkl") for name in archive.namelist())


def _load_whole(path: Path, test: ScoringSet) -> tuple[Network, str]:
    if has_header(path):
        return load_reader(path), path.name
    converted = import_onnx(path, test.digits)
    return converted, f"{path.name} ({converted.feed})"
