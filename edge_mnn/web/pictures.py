"""The child process behind `Renderer`: one line of JSON in, one line out. Pictures go back in base64."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from edge_mnn.children import join_parent
from edge_mnn.forms.form import Form
from edge_mnn.imaging.pages import Page, open_page
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import read_pages
from edge_mnn.records import Box, EdgeMnnError
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_if_any, load_form
from edge_mnn.store.history import History
from edge_mnn.store.models import model_path
from edge_mnn.store.paths import Home
from edge_mnn.text import fault_text
from edge_mnn.web.drawing import close_up, input_strip, whole_page

MOST_TRIED = 30  # readings that one upload shows

_load: Callable[[Path], Engine] = lru_cache(1)(Engine.load)  # a model's file never changes: its name has its hash


@lru_cache(16)  # a browser asks for the two pictures of a reading one after the other
def draw_reading(home: Home, id: int) -> dict[str, str]:
    """A reading's close-up, and its inputs. Those are not stored, so the field is read again."""
    entry, page = _opened(home, id)
    inputs = _engine_of(home, entry).read_fields([(page, entry.field_in(form_if_any(home, entry.form)))])[0].inputs
    return {"close": close_up(page, entry.region, _boxes(entry.characters)), "inputs": input_strip(inputs)}


def draw_page(home: Home, id: int, plain: bool = False, rotate: int | None = None) -> str:
    entry, page = _opened(home, id, rotate)
    return whole_page(page) if plain else whole_page(page, entry.region, _boxes(entry.characters))


def draw_file(home: Home, path: str, rotate: int) -> str:
    return whole_page(open_page(path, rotate=rotate))


def try_file(home: Home, path: str, source: str, form: str | None) -> dict[str, Any]:
    """Read a file with the model in use: its first readings, each with its pictures, and whether there are more."""
    results = _tried(path, source, _load(model_path(home)), load_form(home, form) if form else Form())
    first = list(islice(results, MOST_TRIED + 1))
    return {"readings": first[:MOST_TRIED], "more": len(first) > MOST_TRIED}


JOBS: dict[str, Callable[..., Any]] = {job.__name__: job for job in (draw_reading, draw_page, draw_file, try_file)}


def _tried(path: str, source: str, engine: Engine, form: Form) -> Iterator[dict[str, Any]]:
    for results in read_pages(path, source, engine, form):
        for result in results:
            shown = result.reading.as_dict()
            shown["close"] = close_up(result.page, result.reading.place.region, _boxes(shown["characters"]))
            shown["inputs"] = input_strip(result.transcript.inputs)
            yield shown


def _opened(home: Home, id: int, rotate: int | None = None) -> tuple[Entry, Page]:
    with History(home) as history:
        entry = history.get(id)
    return entry, open_page(entry.picture or "", entry.page, entry.rotate if rotate is None else rotate)


def _engine_of(home: Home, entry: Entry) -> Engine:
    """The model that made the reading, or if that is gone, the one in use."""
    with suppress(EdgeMnnError):
        return _load(model_path(home, entry.model))
    return _load(model_path(home))


def _boxes(characters: list[dict[str, Any]]) -> list[Box]:
    return [tuple(character["box"]) for character in characters]


def main() -> None:
    link, home = join_parent(), Home(Path(sys.argv[1]))
    while question := link.receive():
        try:
            link.send(result=JOBS[question.pop("job")](home, **question))
        except (EdgeMnnError, OSError) as error:
            link.send(error=fault_text(error))


if __name__ == "__main__":
    with suppress(ConnectionError):
        main()
