"""Reading an ONNX file, and finding out how its model wants to be fed."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from edge_mnn.datasets.digits import Digits, are_right
from edge_mnn.nn.header import MAX_BYTES
from edge_mnn.nn.network import SIDE
from edge_mnn.nn.onnx import SCALINGS, Feed, OnnxNetwork
from edge_mnn.records import EdgeMnnError

# In the file's protobuf, a tensor that is stored outside it has the key "location", then a length and a file's name.
SIDE_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])")
# Each round tries the feeds that are left on this many digits, and keeps those whose score is this near the best.
ROUNDS = ((100, 0.15), (2000, 0.01))
HEAD_START = 0.9  # in log loss, of the scaling that most models are trained with


def import_onnx(path: Path, digits: Digits) -> OnnxNetwork:
    """The model in a file, fed in the way in which it reads these digits best."""
    try:
        model = path.read_bytes()
        network = OnnxNetwork(model, _side_files(path, model), Feed())
        network.feed = _best_feed(network, digits[np.random.default_rng(0).permutation(len(digits))[: ROUNDS[-1][0]]])
    except EdgeMnnError as error:
        raise EdgeMnnError(f"{path}: {error}") from error
    return network


def _side_files(path: Path, model: bytes) -> dict[str, bytes]:
    names = {model[found.end() : found.end() + ord(found[1])] for found in SIDE_FILE.finditer(model)}
    files = {name: path.parent / name for name in sorted(name.decode(errors="replace") for name in names)}
    for name, file in files.items():
        if Path(name).name != name or "\0" in name or not file.is_file():
            raise EdgeMnnError(f"its weights are in {name!r}, which is not beside it: copy both files into one folder")
    if len(model) + sum(file.stat().st_size for file in files.values()) > MAX_BYTES - 2**20:
        raise EdgeMnnError(f"it takes more than {MAX_BYTES >> 20} MB: use a smaller model")
    return {name: file.read_bytes() for name, file in files.items()}


def _best_feed(network: OnnxNetwork, digits: Digits) -> Feed:
    either = (False, True)
    feeds = [Feed(*way) for way in product(SCALINGS, either, either, either if network.side > SIDE else [False])]
    for count, margin in ROUNDS:
        trials = [trial for feed in feeds if (trial := _try(network, feed, digits[:count]))]
        if not trials:
            raise EdgeMnnError("it answers with NaN: train it again with a lower learning rate")
        best = max(accuracy for _, accuracy, _ in trials)
        # Most networks pick the same digits from inputs that are too large, but are then sure of their mistakes too.
        trials.sort(key=lambda trial: trial[2] * (HEAD_START if trial[0].scaling == "0..1" else 1))
        feeds = [feed for feed, accuracy, _ in trials if accuracy >= best - margin]
        if best < 0.3:  # it is about to be refused
            break
    return feeds[0]


def _try(network: OnnxNetwork, feed: Feed, digits: Digits) -> tuple[Feed, float, float] | None:
    """The feed with its kind of output filled in, its accuracy and its log loss; None if it gives only NaN."""
    network.feed = feed
    outputs = np.vstack([network.outputs(chunk.inputs()) for chunk in digits.chunks()])
    if np.isnan(outputs).any(axis=1).all():
        return None
    network.feed = replace(feed, logits=bool(np.nanmin(outputs) < -1e-3 or np.nanmax(outputs) > 1 + 1e-3))
    scores = network.scores_of(outputs)
    of_labels = np.vstack([scores, 1 - scores.max(axis=0)])[digits.labels, np.arange(len(digits))]
    return network.feed, float(are_right(scores, digits.labels).mean()), -float(np.log(of_labels + 1e-6).mean())
