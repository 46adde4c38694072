"""From a model file to the network that it holds."""

from importlib import import_module
from os import PathLike
from pathlib import Path

import numpy as np

from edge_mnn.nn.files import read_arrays
from edge_mnn.nn.header import DEFAULT_MODEL, read_model_header
from edge_mnn.nn.network import SIDE, Calibration, Network, scale_pixels
from edge_mnn.nn.parts import parts_in
from edge_mnn.records import EdgeMnnError

# Each kind is a class in the module of its name, imported only when a file asks for it.
CLASSES = {"book": "NeuralNetwork", "conv": "ConvNetwork", "onnx": "OnnxNetwork"}


def load_model(path: str | PathLike[str] | None = None) -> Network:
    """Load a file written by `save`, `edge-mnn train` or `edge-mnn import`; with no path, the shipped model."""
    path = DEFAULT_MODEL if path is None else Path(path)
    header = read_model_header(path)
    kind = header["kind"]
    if kind not in CLASSES:
        raise EdgeMnnError(f"{path} holds a network of the unknown kind {kind!r}: upgrade edge-mnn")
    network_class = getattr(import_module(f"edge_mnn.nn.{kind}"), CLASSES[kind])
    try:
        arrays = read_arrays(path)
        network = network_class.from_arrays({key: array for key, array in arrays.items() if "/" not in key})
        network.parts = parts_in(arrays)
        network.calibration = Calibration(**{key: float(value) for key, value in header["calibration"].items()})
        if "lr" in header:
            network.lr = float(header["lr"])
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise EdgeMnnError(f"{path} lacks parts of a {kind} network: train or import it again") from error
    network.label = header["name"].rpartition("-")[0]
    network.origin, network.score = header["origin"], header["score"]
    return network


def load_reader(path: str | PathLike[str] | None) -> Network:
    """Load a model that is to read pictures."""
    network = load_model(path)
    require_digit_reader(network, path)
    return network


def require_digit_reader(network: Network, source: object) -> None:
    """Refuse a network that does not turn 784 inputs into 10 scores; the book's class may have any sizes."""
    try:
        fits = network.query(scale_pixels(np.zeros(SIDE * SIDE))).shape == (10, 1)
    except ValueError:
        fits = False
    if not fits:
        raise EdgeMnnError(f"{source} does not turn 784 inputs into 10 scores: use a network made for 28x28 digits")
