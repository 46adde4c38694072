"""What the views share: the home, its child processes, and the request's history and view of the service."""

import threading
from typing import Any

from flask import abort, current_app, g

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import NotRunningError, ask
from edge_mnn.store.entries import Entry
from edge_mnn.store.history import LAST_ID, History
from edge_mnn.store.paths import Home
from edge_mnn.web.commands import Command
from edge_mnn.web.renderer import Renderer

STATUS_SECONDS = 0.05  # no page waits for a busy service


class Site:
    def __init__(self, home: Home) -> None:
        self.home, self.renderer = home, Renderer(home)
        self.learn, self.reread = Command(home, "learn"), Command(home, "reread")
        self.changing = threading.Lock()  # held from checking a file of the home to changing it

    def close(self) -> None:
        for child in (self.renderer, self.learn, self.reread):
            child.stop()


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


def service_status() -> dict[str, Any] | None:
    """None if the service is stopped, and empty if it is too busy to say more."""
    if "status" not in g:
        try:
            g.status = ask(site().home, "status", STATUS_SECONDS)
        except EdgeMnnError as error:
            g.status = None if isinstance(error, NotRunningError) else {}
    return g.status


def state() -> str:
    """Differs whenever an open page should fetch itself again."""
    history()
    return f"{g.last_id} {'stopped' if service_status() is None else 'running'}"


def find_reading(id: int) -> Entry:
    """The reading that an id stands for today, or else the one that a reread left with no successor."""
    if not 0 < id <= history().last_id():
        abort(404, f"There is no reading {id}.")
    try:
        return history().reading(id)
    except EdgeMnnError:
        return history().get(history().get(id).corrects or id)


def as_id(text: str) -> int:
    """An id from an address, as SQLite can take it."""
    return min(max(int(text), 0), LAST_ID)
