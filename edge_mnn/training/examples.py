"""Pictures whose number is known, from corrections or labelled folders, and what can be cut from them to learn from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_mnn.datasets.digits import PIXELS, Digits
from edge_mnn.datasets.folders import labelled_pictures
from edge_mnn.datasets.mnist import Part
from edge_mnn.forms.form import Field, Form
from edge_mnn.imaging.pages import Page
from edge_mnn.nn.network import NOT_A_DIGIT
from edge_mnn.nn.recogniser import LETTER, PRINT, STRUCK, UNIT
from edge_mnn.ocr.files import field_as_read
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import Place
from edge_mnn.training.strips import Label, Sample

ONE_FIELD, WHOLE = Form(), Place()
LONGEST = 900  # pixels of strip, or about 50 digits
NO_DIGITS = Digits.from_inputs(np.empty((0, PIXELS)), [])


@dataclass(frozen=True)
class Example:
    name: str  # for messages
    path: Path
    text: str  # "" for no number
    page: int = 1
    form: Form = ONE_FIELD
    field: str = "number"
    place: Place = WHOLE

    def open(self) -> tuple[Page, Field]:
        """What the engine is to read. Raises PictureError, or FormError."""
        return field_as_read(self.path, self.page, self.form, self.field, self.place)


def digits_of(text: str) -> list[int]:
    return [int(character) for character in text if character.isdecimal()]


def folder_examples(folder: Path, part: Part = "train", form: Form = ONE_FIELD) -> list[Example]:
    return [Example(str(each.path), each.path, each.text, form=form) for each in labelled_pictures(folder, part)]


def cut_digits(text: str, transcript: Transcript) -> Digits:
    """The digits as the reader cuts them out, with their true labels; none if the two do not line up."""
    labels, inputs = digits_of(text), transcript.inputs
    if not labels:
        return Digits.from_inputs(inputs, [NOT_A_DIGIT] * len(inputs))
    if len(inputs) == len(labels):
        # A long number that is mostly misread was more likely cut in the wrong places.
        misread = np.not_equal(digits_of(transcript.text), labels).sum()
        return Digits.from_inputs(inputs, labels) if misread <= max(2, len(labels) / 2) else NO_DIGITS
    if len(text) == 1 and not transcript.other_writing and (whole := transcript.one_character) is not None:
        return Digits.from_inputs(whole, labels)
    return NO_DIGITS


def cut_samples(example: Example, transcript: Transcript) -> list[Sample]:
    """Each line's strip with its true text; none if the lines do not match, or if a strip may hold more than that."""
    lines = example.text.replace(" ", "").split("\n")
    if len(lines) != len(transcript.strips) or transcript.other_writing or not transcript.is_literal:
        return []
    field = example.form.field(example.field) or Field()
    ignore_marks = field.digits_only or field.point is not None  # a point that the field adds may not show
    besides = PRINT + UNIT + STRUCK + LETTER * (not example.text)
    return [
        Sample(Sample.packed(strip.pixels), line, Label(line, ignore_marks or not line, besides))
        for line, strip in zip(lines, transcript.strips, strict=True)
        if strip.pixels.shape[1] <= LONGEST
    ]
