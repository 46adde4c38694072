"""What the views share: the home, the request's connection to the history, and the two child processes."""

from dataclasses import dataclass

from flask import abort, current_app, g

from edge_mnn.store.entries import Entry
from edge_mnn.store.history import LAST_ID, History
from edge_mnn.store.paths import Home
from edge_mnn.web.learner import Learner
from edge_mnn.web.renderer import Renderer


@dataclass(frozen=True)
class Site:
    home: Home
    renderer: Renderer
    learner: Learner

    def close(self) -> None:
        self.renderer.stop()
        self.learner.stop()


def site() -> Site:
    return current_app.extensions["site"]


def history() -> History:
    if "history" not in g:
        g.history = History(site().home)
        g.last_id = g.history.last_id()  # before any query, so that a live page can miss no later reading
    return g.history


def close_history(error: BaseException | None) -> None:
    if "history" in g:
        g.pop("history").close()


def find_reading(id: int) -> Entry:
    """The reading with this id, or the one that the correction with this id corrects."""
    if not 0 < id <= history().last_id():
        abort(404, f"There is no reading {id}.")
    entry = history().get(id)
    return history().get(entry.corrects) if entry.corrects else entry


def as_id(text: str) -> int:
    """An id from an address, as SQLite can take it."""
    return min(max(int(text), 0), LAST_ID)
