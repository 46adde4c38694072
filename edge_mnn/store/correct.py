"""Correcting a reading."""

from edge_mnn.store.client import wake_service
from edge_mnn.store.entries import Entry
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home


def correct(home: Home, id: int, text: str | None) -> Entry:
    """Append a correction and return it. "" says that there is no number; None accepts the text as it was read."""
    with History(home) as history:
        entry = history.correct(id, text)
    wake_service(home)
    return entry
