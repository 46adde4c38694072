"""The child process behind `Painter`: one line of JSON in, one line out. Pictures go back in base64."""

import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from edge_mnn.home.entries import Entry
from edge_mnn.home.forms import load_form
from edge_mnn.home.history import History
from edge_mnn.home.models import model_path
from edge_mnn.home.paths import Home
from edge_mnn.networks.load import load_model
from edge_mnn.networks.network import Network
from edge_mnn.reading.files import guess_field, read_page
from edge_mnn.records import Box, EdgeMnnError, Field, Form, PictureError
from edge_mnn.vision.pages import Page, open_pages
from edge_mnn.web.drawing import close_up, input_strip, whole_page

MOST_TRIED = 30  # readings that one upload shows

_load: Callable[[Path], Network] = lru_cache(1)(load_model)  # a model's file never changes: its name has its hash


@lru_cache(16)  # a browser asks for the two pictures of a reading one after the other
def draw_reading(home: Home, id: int) -> dict[str, str]:
    """A reading's close-up, and its inputs. Those are not stored, so the field is read again."""
    with _opened(home, id) as (entry, page):
        network = _network_of(home, entry)
        inputs = guess_field(page, network, _field_of(home, entry)).inputs
        return {"close": close_up(page, entry.region, _boxes(entry.characters)), "inputs": input_strip(inputs)}


def draw_page(home: Home, id: int, plain: bool = False, rotate: int | None = None) -> str:
    with _opened(home, id, rotate) as (entry, page):
        return whole_page(page) if plain else whole_page(page, entry.region, _boxes(entry.characters))


def draw_file(home: Home, path: str, rotate: int) -> str:
    pages = open_pages(path, rotate=rotate)  # kept in a name: the file is open only as long as this lives
    return whole_page(next(pages))


def try_file(home: Home, path: str, source: str, form: str | None) -> dict[str, Any]:
    """Read a file with the model in use: its first readings, each with its pictures, and whether there are more."""
    results = _tried(path, source, _load(model_path(home)), load_form(home, form) if form else Form())
    first = list(islice(results, MOST_TRIED + 1))
    return {"readings": first[:MOST_TRIED], "more": len(first) > MOST_TRIED}


JOBS: dict[str, Callable[..., Any]] = {job.__name__: job for job in (draw_reading, draw_page, draw_file, try_file)}


def _tried(path: str, source: str, network: Network, form: Form) -> Iterator[dict[str, Any]]:
    for page in open_pages(path, form.every, form.rotate):
        for field, reading in zip(form.fields, read_page(page, source, network, form), strict=True):
            shown = reading.as_dict()
            shown["close"] = close_up(page, field.region, _boxes(shown["characters"]))
            shown["inputs"] = input_strip(guess_field(page, network, field).inputs)
            yield shown


@contextmanager
def _opened(home: Home, id: int, rotate: int | None = None) -> Iterator[tuple[Entry, Page]]:
    with History(home) as history:
        entry = history.get(id)
    pages = open_pages(entry.picture or "", rotate=entry.rotate if rotate is None else rotate)
    page = next((page for page in pages if page.number == entry.page), None)
    if page is None:
        raise PictureError(f"the file has no page {entry.page} any more")
    yield entry, page


def _network_of(home: Home, entry: Entry) -> Network:
    """The model that made the reading, or if that is gone, the one in use."""
    with suppress(EdgeMnnError):
        return _load(model_path(home, entry.model))
    return _load(model_path(home))


def _field_of(home: Home, entry: Entry) -> Field:
    fields: tuple[Field, ...] = ()
    with suppress(EdgeMnnError):
        fields = load_form(home, entry.form).fields if entry.form else ()
    return Field(entry.field, entry.region, digits_only=any(f.digits_only for f in fields if f.name == entry.field))


def _boxes(characters: list[dict[str, Any]]) -> list[Box]:
    return [tuple(character["box"]) for character in characters]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the page, which then ends us
    home = Home(Path(sys.argv[1]))
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a decoder prints must not pass for an answer
    for line in sys.stdin:
        question = json.loads(line)
        try:
            answer = {"result": JOBS[question.pop("job")](home, **question)}
        except (EdgeMnnError, OSError) as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
