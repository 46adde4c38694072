"""What every digit network offers: `query`, a name, a calibration and `save`."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mnn.networks.files import write_weights

Floats = NDArray[np.floating]
Arrays = dict[str, NDArray[Any]]

SIDE = 28
NOT_A_DIGIT = 10  # the label of a sample that should give ten low scores


def scale_pixels(pixels: ArrayLike) -> Floats:
    """Pixels 0..255 with ink high, of any shape, as inputs 0.01..1."""
    return np.asarray(pixels) / 255 * 0.99 + 0.01


@dataclass(frozen=True)
class Calibration:
    """Turns a network's ten scores into chances, so that `ok` means the same with any network."""

    sharpness: float = 1.0  # multiplies the log-odds of each score
    floor: float = 0.0  # the log-odds, after sharpening, that a digit must beat to be likelier than no digit
    line_vote: float = 0.0  # how much the line network's opinion of a digit counts beside this network's


class Network(ABC):
    kind: ClassVar[str]
    label: str = ""  # the first part of the name; the kind when empty
    origin: str = ""  # how it came to be, in words
    score: float | None = None  # its accuracy on the test digits that `origin` names
    calibration: Calibration = Calibration()

    @abstractmethod
    def query(self, inputs: ArrayLike) -> Floats:
        """Turn inputs (784,) or (N, 784) into scores (10, N), each in 0..1."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """Everything that `from_arrays` needs to make this network again."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...

    @property
    def name(self) -> str:
        """The label and a hash of the weights as they are now."""
        digest = hashlib.sha256()
        for _, array in sorted(self.arrays().items()):
            digest.update(np.ascontiguousarray(array).data)
        return f"{self.label or self.kind}-{digest.hexdigest()[:6]}"

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, whole or not at all."""
        header = {"kind": self.kind, "name": self.name, "origin": self.origin, "score": self.score}
        write_weights(Path(path), header | {"calibration": asdict(self.calibration)}, self.arrays())
