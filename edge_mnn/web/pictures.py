"""The child process behind `Renderer`: a line of JSON asks for a job, and one goes back for each of its answers."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from edge_mnn.children import join_parent
from edge_mnn.forms.form import Form
from edge_mnn.imaging.pages import Page, open_page
from edge_mnn.imaging.tilt import turned
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import Result, field_as_read, prepare, read_file, read_pages
from edge_mnn.records import Box, EdgeMnnError, Place
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_if_any, load_form
from edge_mnn.store.history import Filter, History
from edge_mnn.store.models import model_path
from edge_mnn.store.paths import Home
from edge_mnn.text import fault_text
from edge_mnn.web.boxes import upright
from edge_mnn.web.drawing import close_up, input_strip, whole_page

MOST_TRIED = 30  # readings that one upload shows

JOBS: dict[str, Callable[..., Any]] = {}
_load: Callable[[Path], Engine] = lru_cache(1)(Engine.load)  # a model's file never changes: its name has its hash


def job(function: Callable[..., Any]) -> Callable[..., Any]:
    JOBS[function.__name__] = function
    return function


@job
def draw_close(home: Home, id: int) -> str:
    entry = _entry(home, id)
    return _close_up(_page_of(entry), entry.place, entry.characters)


@job
def draw_page(home: Home, id: int) -> str:
    entry = _entry(home, id)
    return whole_page(turned(_page_of(entry), entry.place.turn))


@job
def draw_inputs(home: Home, id: int) -> str:
    """They are not stored, so the field is read again."""
    entry = _entry(home, id)
    as_read = field_as_read(entry.picture or "", entry.page, form_if_any(home, entry.form), entry.field, entry.place)
    return input_strip(_engine_of(home, entry).read_fields([as_read])[0].inputs)


@job
def draw_file(home: Home, path: str, page: int = 1, rotate: float = 0) -> dict[str, Any]:
    opened = open_page(path, page, rotate)
    return {"jpeg": whole_page(opened), "pages": opened.pages_in_file}


@job
def check_form(home: Home, form: dict[str, Any]) -> None:
    prepare(Form.from_dict(form))


@job
def try_file(home: Home, path: str, source: str, form: str | None) -> dict[str, Any]:
    """A file's first readings, each with its pictures, and whether there are more."""
    first = []
    for result in islice(_results(home, path, source, _form(home, form)), MOST_TRIED + 1):
        shown = result.reading.as_dict()
        page = _opened(path, result.reading.page, result.reading.place.rotate)
        shown["close"] = _close_up(page, result.reading.place, shown["characters"])
        first.append(shown | {"inputs": input_strip(result.transcript.inputs)})
    return {"readings": first[:MOST_TRIED], "more": len(first) > MOST_TRIED}


@job
def try_sheet(home: Home, path: str, form: dict[str, Any]) -> dict[str, Any]:
    """The readings of a file's first sheet, and a picture of each page that they are on."""
    readings, places = list[dict[str, Any]](), dict[int, Place]()
    for result in _results(home, path, "sheet", Form.from_dict(form)):
        if result.reading.sheet > 1 and readings:
            break
        readings.append(result.reading.as_dict())
        places.setdefault(result.reading.page, result.reading.place)
    pictures = [(page, whole_page(turned(_opened(path, page, p.rotate), p.turn))) for page, p in places.items()]
    return {"readings": readings, "pictures": pictures}


@job
def read_upload(home: Home, path: str, source: str, form: str | None) -> Iterator[dict[str, Any]]:
    for reading in read_file(path, _load(model_path(home)), _form(home, form)):
        yield replace(reading, source=source).as_dict()


@job
def split_pile(home: Home, form: str, folder: str) -> Iterator[dict[str, Any]]:
    from edge_mnn.exports.pdfs import split

    with History(home) as history:
        for part in split(history, Filter(form=form), Path(folder)):
            yield part._asdict() | {"path": part.path and str(part.path)}


def _form(home: Home, name: str | None) -> Form:
    return load_form(home, name) if name else Form()


def _results(home: Home, path: str, source: str, form: Form) -> Iterator[Result]:
    return (result for results in read_pages(path, source, _load(model_path(home)), form) for result in results)


def _entry(home: Home, id: int) -> Entry:
    with History(home) as history:
        return history.get(id)


def _page_of(entry: Entry) -> Page:
    return _opened(entry.picture or "", entry.page, entry.rotate)


def _opened(path: str, number: int, rotate: float) -> Page:
    return _last_page(path, number, rotate, Path(path).stat().st_ctime_ns)


@lru_cache(1)  # the readings of a page are asked for one after the other
def _last_page(path: str, number: int, rotate: float, changed: int) -> Page:
    return open_page(path, number, rotate)


def _close_up(page: Page, place: Place, characters: list[dict[str, Any]]) -> str:
    boxes: list[Box] = [upright(character["box"], place.turn) for character in characters]
    return close_up(turned(page, place.turn), upright(place.region, place.turn), boxes)


def _engine_of(home: Home, entry: Entry) -> Engine:
    """The model that made the reading, or if that is gone, the one in use."""
    with suppress(EdgeMnnError):
        return _load(model_path(home, entry.model))
    return _load(model_path(home))


def main() -> None:
    link, home = join_parent(), Home(Path(sys.argv[1]))
    while question := link.receive():
        try:
            result = JOBS[question.pop("job")](home, **question)
            for answer in result if isinstance(result, Iterator) else [result]:
                link.send(answer=answer)
            link.send(error=None)
        except (EdgeMnnError, OSError) as error:
            link.send(error=fault_text(error))


if __name__ == "__main__":
    with suppress(ConnectionError):
        main()
