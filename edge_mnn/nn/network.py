"""What every digit network offers: `query`, a name, a calibration and `save`."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mnn.nn.files import write_weights

if TYPE_CHECKING:
    from edge_mnn.nn.layers import Chain

Floats = NDArray[np.floating]
Arrays = dict[str, NDArray[Any]]

SIDE = 28
NOT_A_DIGIT = 10  # the label of a sample that should give ten low scores


def scale_pixels(pixels: ArrayLike) -> Floats:
    """Pixels 0..255 with ink high, of any shape, as inputs 0.01..1."""
    return np.asarray(pixels) / 255 * 0.99 + 0.01


@dataclass(frozen=True)
class Calibration:
    """Turns a network's ten scores into probabilities, so that `ok` means the same with any network."""

    sharpness: float = 1.0  # multiplies the log-odds of each score
    floor: float = 0.0  # the log-odds, after sharpening, that a digit must beat to be likelier than no digit
    line_vote: float = 0.0  # how much the recogniser's probability of a digit counts beside this network's score


class Network(ABC):
    kind: ClassVar[str]
    label: str = ""  # the first part of the name; the kind when empty
    origin: str = ""  # how it came to be, in words
    score: float | None = None  # its accuracy on the test digits that `origin` names
    calibration: Calibration = Calibration()
    parts: Mapping[str, "Chain"] = {}  # other networks of the reader that this model brings; see nn.parts
    _hashed: Sequence[NDArray[Any]] = ()
    _hash = ""

    @property
    def rejects_non_digits(self) -> bool:
        """Whether it was trained beside the recogniser, and so gives letters and touching digits ten low scores."""
        return self.calibration.line_vote > 0

    @abstractmethod
    def query(self, inputs: ArrayLike) -> Floats:
        """Turn inputs (784,) or (N, 784) into scores (10, N), each in 0..1."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """Everything that `from_arrays` needs to make this network again."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...

    def all_arrays(self) -> Arrays:
        """Its own arrays and those of its parts."""
        parts = {f"{name}/{key}": array for name, part in self.parts.items() for key, array in part.arrays().items()}
        return self.arrays() | parts

    @property
    def name(self) -> str:
        """The label and a hash of all the weights as they are now."""
        arrays = [array for _, array in sorted(self.all_arrays().items())]
        # Hashing takes longer than reading a digit, so it is done once for weights that cannot change.
        if any(new is not old or new.flags.writeable for new, old in zip_longest(arrays, self._hashed)):
            digest = hashlib.sha256()
            for array in arrays:
                digest.update(np.ascontiguousarray(array).data)
            self._hashed, self._hash = arrays, digest.hexdigest()[:6]
        return f"{self.label or self.kind}-{self._hash}"

    def header(self) -> dict[str, Any]:
        """What a model file says about the network."""
        calibration = asdict(self.calibration)
        return {
            "kind": self.kind,
            "name": self.name,
            "origin": self.origin,
            "score": self.score,
            "calibration": calibration,
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, whole or not at all."""
        write_weights(Path(path), self.header(), self.all_arrays())
