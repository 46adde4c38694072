"""A network from another framework, run by onnxruntime, with the way of feeding it that `import` found."""

import json
import math
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.special import softmax

from edge_mnn.extras import optional_module
from edge_mnn.nn.network import SIDE, Arrays, Floats, Network
from edge_mnn.records import EdgeMnnError

BATCH = 64
MAX_SIDE = 512
TYPES = {"float": np.float32, "double": np.float64, "float16": np.float16, "uint8": np.uint8, "int64": np.int64}

# Each turns pictures (N, height, width) in 0..1 into what a model may have been trained on. The commonest come first.
SCALINGS: dict[str, Callable[[Floats], Floats]] = {
    "0..1": lambda pictures: pictures,
    "mean 0, deviation 1": lambda pictures: (pictures - 0.1307) / 0.3081,
    "-1..1": lambda pictures: 2 * pictures - 1,
    "0..255": lambda pictures: np.rint(255 * pictures),
    "-0.5..0.5": lambda pictures: pictures - 0.5,
    "columns of length 1": lambda pictures: pictures / (np.linalg.norm(pictures, axis=1, keepdims=True) + 1e-6),
}


@dataclass(frozen=True)
class Feed:
    """How a model wants its pictures, beyond the shape that it declares, and what it answers with."""

    scaling: str = "0..1"
    inverted: bool = False  # ink low
    transposed: bool = False  # column by column
    padded: bool = False  # a larger input gets a margin, instead of an enlarged digit
    logits: bool = False  # its outputs still need a softmax

    def __str__(self) -> str:
        extras = {"dark ink": self.inverted, "transposed": self.transposed, "padded": self.padded}
        return ", ".join([f"pixels {self.scaling}", *(name for name, holds in extras.items() if holds)])


class OnnxNetwork(Network):
    kind = "onnx"

    def __init__(self, model: bytes, side_files: dict[str, bytes], feed: Feed) -> None:
        """`side_files` are the files of weights that the model names. Raises EdgeMnnError if it cannot read digits."""
        self.model, self.side_files, self.feed = model, side_files, feed
        self._session = _start(model, side_files)
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            names = ", ".join(entry.name for entry in inputs)
            raise EdgeMnnError(f"it takes {len(inputs)} inputs ({names}), not one picture: export it for inference")
        self._input = inputs[0]
        self._type = TYPES.get(self._input.type.removeprefix("tensor(").removesuffix(")"), np.float32)
        self._batch, self._shape, self.side = _layout(self._input.shape)

    def query(self, inputs: ArrayLike) -> Floats:
        return self.scores_of(self.outputs(inputs))

    def scores_of(self, outputs: Floats) -> Floats:
        """The model's own outputs (N, 10) as scores (10, N)."""
        outputs = np.nan_to_num(outputs, posinf=1e30, neginf=-1e30)
        return (softmax(outputs, axis=1) if self.feed.logits else outputs.clip(0, 1)).T

    def outputs(self, inputs: ArrayLike) -> Floats:
        """The model's own ten numbers (N, 10) for inputs (N, 784)."""
        pictures = (np.reshape(inputs, (-1, SIDE, SIDE)) - 0.01) / 0.99
        step = self._batch or BATCH
        parts = [self._run(pictures[start : start + step]) for start in range(0, len(pictures), step)]
        return np.vstack([np.empty((0, 10)), *parts])

    def _run(self, pictures: Floats) -> Floats:
        count, feed = len(pictures), self.feed
        if self.side > SIDE and feed.padded:
            margin = (self.side - SIDE) // 2, (self.side - SIDE + 1) // 2
            pictures = np.pad(pictures, [(0, 0), margin, margin])
        elif self.side != SIDE:
            pictures = ndimage.zoom(pictures, (1, self.side / SIDE, self.side / SIDE), order=1)
        pictures = SCALINGS[feed.scaling](1 - pictures if feed.inverted else pictures)
        pictures = pictures.swapaxes(1, 2) if feed.transposed else pictures
        grey_shape = [1 if size == 3 else size for size in self._shape]
        tensor = np.zeros((self._batch or count, *self._shape), self._type)  # a fixed batch is filled up
        tensor[:count] = pictures.reshape(count, *grey_shape)
        has_batch = len(self._input.shape) > len(self._shape)
        try:
            answers = self._session.run(None, {self._input.name: tensor if has_batch else tensor[0]})
        except Exception as error:  # onnxruntime's errors share no other base
            raise EdgeMnnError(f"it does not run on a picture ({_first_line(error)}): export it again") from error
        return _ten_scores(answers, len(tensor))[:count]

    def arrays(self) -> Arrays:
        about = json.dumps({"feed": asdict(self.feed), "side_files": list(self.side_files)}).encode()
        contents = {"model": self.model, "about": about}
        contents |= {f"side{index}": content for index, content in enumerate(self.side_files.values())}
        return {name: np.frombuffer(content, np.uint8) for name, content in contents.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        about = json.loads(arrays["about"].tobytes())
        side_files = {name: arrays[f"side{index}"].tobytes() for index, name in enumerate(about["side_files"])}
        return cls(arrays["model"].tobytes(), side_files, Feed(**about["feed"]))


def _start(model: bytes, side_files: dict[str, bytes]) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at the import, which else stores a device id and starts uploading
    runtime = optional_module("onnxruntime", "onnx", "an ONNX model")
    runtime.disable_telemetry_events()  # for Windows, which ignores that variable
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised too
    if side_files:
        contents = list(side_files.values())
        options.add_external_initializers_from_files_in_memory(list(side_files), contents, list(map(len, contents)))
    try:
        return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:
        raise EdgeMnnError(f"onnxruntime cannot load it ({_first_line(error)}): copy or export it again") from error


def _layout(declared: list[int | str | None]) -> tuple[int | None, list[int], int]:
    """From an input's shape: its fixed batch size if it has one, the shape of one picture, and that picture's side."""
    sizes = [size if isinstance(size, int) and size > 0 else None for size in declared]
    batch, *rest = [1, *(sizes or [1])] if len(sizes) < 2 or sizes == [SIDE, SIDE] else sizes
    with_channels = [SIDE, SIDE, 1] if rest[-1] in (1, 3) else [1, SIDE, SIDE]
    usual_shape = {1: [SIDE * SIDE], 2: [SIDE, SIDE]}.get(len(rest), with_channels)
    shape = [size or usual for size, usual in zip(rest, usual_shape, strict=False)]
    pixels = math.prod(size for size in shape if size != 3)
    side = math.isqrt(pixels)
    if len(rest) > 3 or side * side != pixels or not 8 <= side <= MAX_SIDE or (batch or 1) * pixels > 2**24:
        raise EdgeMnnError(f"its input has shape {declared}, which is no square picture: use a model for 28x28 digits")
    return batch, shape, side


def _ten_scores(answers: list[Any], count: int) -> Floats:
    """The first output that has ten numbers for each picture, as (count, 10)."""
    for answer in answers:
        if isinstance(answer, list) and answer and isinstance(answer[0], dict):  # scikit-learn's {class: probability}
            answer = np.array([[row[key] for key in sorted(row)] for row in answer])
        if isinstance(answer, np.ndarray) and answer.dtype.kind == "f" and answer.size == 10 * count:
            return answer.reshape(count, 10).astype(np.float64)
    shapes = " and ".join(str(np.shape(answer)[1:]) for answer in answers)
    raise EdgeMnnError(f"its output for one picture has shape {shapes}, not ten scores: use a model for the digits 0-9")


def _first_line(error: Exception) -> str:
    return " ".join(str(error).split()).split(" : ", 3)[-1][:160]
