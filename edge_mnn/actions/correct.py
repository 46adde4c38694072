"""Correcting a reading."""

from contextlib import suppress

from edge_mnn.home.client import ask
from edge_mnn.home.entries import Entry
from edge_mnn.home.history import History
from edge_mnn.home.paths import Home
from edge_mnn.records import EdgeMnnError


def correct(home: Home, id: int, text: str | None) -> Entry:
    """Append a correction and return it. "" says that there is no number; None accepts the text as it was read."""
    with History(home) as history:
        entry = history.correct(id, text)
    with suppress(EdgeMnnError):  # the correction is safe; a service that is not listening now finds it later
        ask(home, "wake", timeout=1)
    return entry
