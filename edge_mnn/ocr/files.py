"""From a file to its readings: the one path that the library, `read`, `evaluate` and the service share."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from edge_mnn.forms.form import Field, Form
from edge_mnn.imaging.pages import File, Page, open_page, open_pages, page_of
from edge_mnn.nn.load import load_model, require_digit_reader
from edge_mnn.nn.network import Floats, Network
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.status import judge, with_point
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import Character, PictureError, Place, Reading

Source = File | Image.Image | NDArray[Any]
PLAIN = Form()


@dataclass(frozen=True)
class Result:
    """A reading, with what it takes to draw it."""

    reading: Reading
    page: Page
    field: Field
    transcript: Transcript


def read(
    source: Source, model: Network | str | os.PathLike[str] | None = None, form: Form | None = None
) -> list[Reading]:
    """Read a picture: one reading for each field of each page.

    `source` is a path, a file's bytes, a Pillow picture or an array of pixels. `model` is a network or a model file.
    A file that cannot be read gives a `failed` reading, after those of any pages before the fault.
    """
    engine = _shipped_engine()
    if model is not None:
        engine = engine.with_model(model if isinstance(model, Network) else load_model(model))
        require_digit_reader(engine.model, "the model")
    return list(read_file(source, engine, form or PLAIN))


def read_file(
    source: Source, engine: Engine, form: Form, keep: Callable[[Result], object] | None = None
) -> Iterator[Reading]:
    """What `read` returns, page by page. `keep` is shown each result."""
    name, number = _name_of(source), 1
    try:
        for results in read_pages(source, name, engine, form):
            for result in results:
                if keep:
                    keep(result)
                yield result.reading
                number = result.page.number + form.every
    except PictureError as error:
        yield Reading(name, number, form.name, form.first_name, reason=str(error), model=engine.name)


def to_inputs(source: Source) -> Floats:
    """A picture of one digit as the inputs (784,) that `query` and `train` take."""
    try:
        inputs = _shipped_engine().digit_inputs(next(_pages(source, PLAIN)))
    except PictureError as error:
        raise type(error)(f"{_name_of(source)}: {error}") from error
    if inputs is None:
        raise PictureError(f"{_name_of(source)}: there is no ink in it: use a picture of one digit")
    return inputs


def read_pages(source: Source, name: str, engine: Engine, form: Form) -> Iterator[list[Result]]:
    """The results of each page in turn. Raises PictureError."""
    for page in _pages(source, form):
        yield read_page(page, name, engine, form)


def read_page(page: Page, source: str, engine: Engine, form: Form) -> list[Result]:
    """One result for each field. The page is upright: the form's `rotate` is for whoever opens it."""
    results, model = [], engine.name
    fields, sheet = form.all_fields, (page.number - 1) // form.every + 1
    for field, transcript in zip(fields, engine.read_fields([(page, field) for field in fields]), strict=True):
        transcript = with_point(transcript, field.point)
        status, reason = judge(transcript, field)
        text, confidence = transcript.text, _rounded_down(transcript.confidence)
        characters = tuple(map(_rounded, transcript.characters)) if text else ()
        reading = Reading(
            source,
            page.number,
            form.name,
            field.name,
            text,
            status,
            confidence,
            characters,
            reason,
            model,
            sheet,
            Place(field.region, form.rotate),
        )
        results.append(Result(reading, page, field, transcript))
    return results


def prepare(form: Form) -> None:
    """Load what a form needs, before any file is taken. Raises FormError."""


def field_as_read(file: File, number: int, form: Form, name: str, place: Place) -> tuple[Page, Field]:
    """What the engine was given for a stored reading, on page `number` of its file. Raises PictureError."""
    return open_page(file, number, place.rotate), replace(form.field(name) or Field(name), region=place.region)


@cache
def _shipped_engine() -> Engine:
    """For the library's plain functions, which would otherwise load the weights at every call."""
    return Engine.load()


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
    return replace(character, confidence=_rounded_down(character.confidence), box=(left, top, right, bottom))


def _rounded_down(confidence: float) -> float:
    """Down, so that a confidence just under a bar is not shown as reaching it."""
    return int(confidence * 100_000) / 100_000
