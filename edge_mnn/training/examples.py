"""Pictures whose number is known, from corrections or labelled folders, and the digits that can be cut from them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge_mnn.datasets.digits import PIXELS, Digits
from edge_mnn.datasets.folders import labelled_pictures
from edge_mnn.datasets.mnist import Part
from edge_mnn.forms.form import Field
from edge_mnn.imaging.pages import Page, open_page
from edge_mnn.nn.network import NOT_A_DIGIT
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import WHOLE_PAGE

NO_DIGITS = Digits.from_inputs(np.empty((0, PIXELS)), [])


@dataclass(frozen=True)
class Example:
    name: str  # for messages
    path: Path
    text: str  # "" for no number
    page: int = 1
    rotate: int = 0
    field: Field = field(default_factory=Field)

    @property
    def labels(self) -> list[int]:
        return digits_of(self.text)

    def open(self) -> Page:
        """Raises PictureError."""
        return open_page(self.path, self.page, self.rotate)


def digits_of(text: str) -> list[int]:
    return [int(character) for character in text if character.isdecimal()]


def folder_examples(folder: Path, part: Part = "train") -> list[Example]:
    return [Example(str(picture.path), picture.path, picture.text) for picture in labelled_pictures(folder, part)]


def cut_digits(example: Example, page: Page, engine: Engine, transcript: Transcript | None = None) -> Digits:
    """The example's digits as the reader cuts them out, with their true labels; none if the two do not line up."""
    labels = example.labels
    if transcript is None and len(labels) != 1:
        (transcript,) = engine.read_fields([(page, example.field)])
    if transcript is not None and not labels:
        return Digits.from_inputs(transcript.inputs, [NOT_A_DIGIT] * len(transcript.inputs))
    if transcript is not None and len(transcript.inputs) == len(labels):
        # A long number that is mostly misread was more likely cut in the wrong places.
        misread = np.not_equal(digits_of(transcript.text), labels).sum()
        return Digits.from_inputs(transcript.inputs, labels) if misread <= max(2, len(labels) / 2) else NO_DIGITS
    is_one_character = len(example.text) <= 1 and example.field.region == WHOLE_PAGE
    if is_one_character and (inputs := engine.digit_inputs(page)) is not None:
        return Digits.from_inputs(inputs, labels)
    return NO_DIGITS
