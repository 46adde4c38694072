"""From a file to its readings: the one path that the library, `read`, `evaluate` and the service share."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from edge_mnn.forms.form import Field, Form
from edge_mnn.imaging.pages import File, Page, open_page, open_pages, page_of
from edge_mnn.imaging.tilt import turned
from edge_mnn.nn.load import load_model, require_digit_reader
from edge_mnn.nn.network import Floats, Network
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.sheets import Result, SheetReader, field_pages, prepare, targets_again
from edge_mnn.records import FormError, PictureError, Place, Reading

Source = File | Image.Image | NDArray[Any]
PLAIN = Form()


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
    name, number, sheet = _name_of(source), 1, 0
    try:
        for results in read_pages(source, name, engine, form):
            for result in results:
                if keep:
                    keep(result)
                yield result.reading
                number, sheet = result.page.number + _step(form), result.reading.sheet
    except PictureError as error:
        yield Reading(name, number, form.name, form.first_name, reason=str(error), model=engine.name, sheet=sheet + 1)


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
    """Results page by page; none for a page that has no fields, or whose sheet's sum is still open.

    Raises PictureError for a fault of the file, and FormError for one of the form.
    """
    prepare(form)
    yield from SheetReader(name, engine, form).read(_pages(source, form))


def read_page(page: Page, source: str, engine: Engine, form: Form) -> list[Result]:
    """The results of a page that stands alone, such as a camera's frame. Whoever opens it applies `rotate`."""
    return list(chain.from_iterable(SheetReader(source, engine, form).read([page])))


def field_as_read(file: File, number: int, form: Form, name: str, place: Place) -> tuple[Page, Field]:
    """What the engine was given for a stored reading, on page `number` of its file. Raises PictureError.

    If the form no longer finds the field in that place, it is the page itself, upright, with the stored region.
    """
    page, field = open_page(file, number, place.rotate), form.field(name) or Field(name)
    with suppress(FormError):
        for target in targets_again(page, form, field, place.turn):
            if target.field.name == name and target.shown and np.allclose(target.region, place.region, atol=0.004):
                return target.shown
    left, top, right, bottom = place.region
    for _ in range(place.turn // 90):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return turned(page, place.turn), replace(field, region=(left, top, right, bottom))


@cache
def _shipped_engine() -> Engine:
    """For the library's plain functions, which would otherwise load the weights at every call."""
    return Engine.load()


def _pages(source: Source, form: Form) -> Iterator[Page]:
    if isinstance(source, Image.Image):
        source = ImageOps.exif_transpose(source) or source
    if isinstance(source, Image.Image | np.ndarray):
        return iter([page_of(source, form.rotate)])
    return open_pages(source, _step(form), form.rotate)


def _step(form: Form) -> int:
    """From one page that may have fields to the next."""
    return 1 if form.reference or max(field_pages(form)) > 1 else form.every


def _name_of(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "memory"
