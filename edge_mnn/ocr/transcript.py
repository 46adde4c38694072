"""What the engine makes of one field, before the field's rules are applied."""

from dataclasses import dataclass, field

import numpy as np

from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.records import Character

MIN_CONFIDENCE = 0.91


@dataclass(frozen=True)
class Transcript:
    text: str = ""  # empty if there is no number
    confidence: float = 1.0  # the probability that the whole text is right
    doubt: str | None = None  # a reason not to act on it, however confident it is
    characters: tuple[Character, ...] = ()
    inputs: Floats = field(default_factory=lambda: np.empty((0, SIDE * SIDE)))  # (digits in the text, 784)
