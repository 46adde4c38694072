"""From a file to its readings: the one path that the library, `read`, `evaluate` and the service share."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from edge_mnn.imaging.pages import File, Page, open_pages, page_of
from edge_mnn.nn.load import load_model, require_digit_reader
from edge_mnn.nn.network import Floats, Network
from edge_mnn.ocr.numbers import Guess, digit_inputs, read_number
from edge_mnn.ocr.status import judge
from edge_mnn.records import Character, Field, Form, PictureError, Reading

Source = File | Image.Image | NDArray[Any]
PLAIN = Form()


def read(
    source: Source, model: Network | str | os.PathLike[str] | None = None, form: Form | None = None
) -> list[Reading]:
    """Read a picture: one reading for each field of each page.

    `source` is a path, a file's bytes, a Pillow picture or an array of pixels. `model` is a network or a model file.
    A file that cannot be read gives a `failed` reading, after those of any pages before the fault.
    """
    network = _shipped_model() if model is None else model if isinstance(model, Network) else load_model(model)
    if model is not None:
        require_digit_reader(network, "the model")
    return list(read_file(source, network, form or PLAIN))


def read_file(source: Source, network: Network, form: Form) -> Iterator[Reading]:
    """What `read` returns, page by page."""
    name, number = _name_of(source), 1
    try:
        for page in _pages(source, form):
            yield from read_page(page, name, network, form)
            number = page.number + form.every
    except PictureError as error:
        field = form.fields[0].name
        yield Reading(name, number, form.name, field, reason=str(error), model=network.name)


def to_inputs(source: Source) -> Floats:
    """A picture of one digit as the inputs (784,) that `query` and `train` take."""
    try:
        inputs = digit_inputs(next(_pages(source, PLAIN)))
    except PictureError as error:
        raise type(error)(f"{_name_of(source)}: {error}") from error
    if inputs is None:
        raise PictureError(f"{_name_of(source)}: there is no ink in it: use a picture of one digit")
    return inputs


def read_pages(file: File, source: str, network: Network, form: Form | None = None) -> Iterator[list[Reading]]:
    """The readings of each page in turn. Raises PictureError."""
    for page in _pages(file, form or PLAIN):
        yield read_page(page, source, network, form)


def read_page(page: Page, source: str, network: Network, form: Form | None = None) -> list[Reading]:
    """One reading for each field. The page is upright: the form's `rotate` is for whoever opens it."""
    form, model = form or PLAIN, network.name
    readings = []
    for field in form.fields:
        guess = guess_field(page, network, field)
        status, reason = judge(guess, field)
        characters = tuple(map(_rounded, guess.characters)) if guess.text else ()
        confidence = _rounded_down(guess.confidence)
        readings.append(
            Reading(
                source, page.number, form.name, field.name, guess.text, status, confidence, characters, reason, model
            )
        )
    return readings


def guess_field(page: Page, network: Network, field: Field) -> Guess:
    """The best reading of a field, made without its rules."""
    return read_number(page, network, field.region, field.digits_only)


@cache
def _shipped_model() -> Network:
    return load_model()


def _pages(source: Source, form: Form) -> Iterator[Page]:
    if isinstance(source, Image.Image):
        source = ImageOps.exif_transpose(source) or source
    if isinstance(source, Image.Image | np.ndarray):
        return iter([page_of(source, form.rotate)])
    return open_pages(source, form.every, form.rotate)


def _name_of(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "memory"


def _rounded(character: Character) -> Character:
    left, top, right, bottom = (round(float(edge), 4) for edge in character.box)
    return Character(character.text, _rounded_down(character.confidence), (left, top, right, bottom))


def _rounded_down(confidence: float) -> float:
    """Down, so that a confidence just under a bar is not shown as reaching it."""
    return int(confidence * 100_000) / 100_000
