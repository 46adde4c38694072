"""What the engine makes of one field, before the field's rules are applied."""

from dataclasses import dataclass, field, replace

import numpy as np

from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.ocr.digits import whole_as_inputs
from edge_mnn.ocr.strips import Strip
from edge_mnn.records import Box, Character

MIN_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Transcript:
    text: str = ""  # empty if there is no number
    confidence: float = 1.0  # the probability that the whole text is right
    doubt: str | None = None  # a reason not to act on it, however confident it is
    characters: tuple[Character, ...] = ()
    inputs: Floats = field(default_factory=lambda: np.empty((0, SIDE * SIDE)))  # (digits in the text, 784)
    other_writing: tuple[Box, ...] = ()  # numbers that were seen around the field and left out
    strips: tuple[Strip, ...] = ()  # of the text's lines; without a text, of the largest line if there is one
    is_literal: bool = True  # not so if the text has .5 for a ½, or leaves out a total or a thousands mark

    @property
    def one_character(self) -> Floats | None:
        """The inputs (784,) of the one digit that was read; else of all the first line's ink, if there is any."""
        if len(self.inputs) == 1:
            return self.inputs[0]
        return whole_as_inputs(self.strips[0].pixels[..., 0]) if self.strips else None

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.doubt)

    @property
    def is_settled(self) -> bool:
        """A long text is less sure by its length alone, which no further pass can change."""
        return self.strength >= MIN_CONFIDENCE ** max(1, len(self.characters) / 2)

    def against(self, other: "Transcript") -> "Transcript":
        """Less sure, if another reading of the same field gave another number."""
        return self if other.text == self.text else replace(self, confidence=self.confidence * (1 - other.strength / 2))

    @property
    def strength(self) -> float:
        """For choosing between two readings of one field."""
        return self.confidence * (0.0 if not self.text else 0.9 if self.doubt else 1.0)
