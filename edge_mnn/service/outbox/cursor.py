"""How far a receiver has got. The history is the queue, so an outage or a restart loses nothing."""

import time
from collections import deque
from contextlib import suppress

from edge_mnn.store.database import HistoryError
from edge_mnn.store.entries import Entry
from edge_mnn.store.history import History

BATCH = 100


class Cursor:
    """The last id that was sent is here. The note in the history follows it, so a crash can only repeat events."""

    def __init__(self, history: History, note: str, default: int = 0) -> None:
        self._history, self._note = history, note
        if history.recall(note) is None:
            self._write(default)
        self.sent = self._saved = default if (noted := history.recall(note)) is None else noted
        self._unsaved: deque[tuple[float, int]] = deque()  # when each id was confirmed

    def next_events(self, last_id: int) -> list[Entry]:
        if last_id <= self.sent:
            return []
        return list(self._history.events(after=self.sent, before=last_id + 1, limit=BATCH))

    def confirm(self, id: int) -> None:
        self.sent = id
        self._unsaved.append((time.monotonic(), id))

    def skip_to(self, id: int) -> None:
        if id > self.sent:
            self.confirm(id)

    def go_back(self, id: int) -> None:
        self._saved = min(self._saved, id)
        self.rewind()

    def rewind(self) -> None:
        """Send again what is not saved yet."""
        self.sent = self._saved
        self._unsaved.clear()

    def save(self, older_than: float = 0) -> None:
        """Note on disk what was confirmed at least so many seconds ago."""
        before = self._saved
        while self._unsaved and self._unsaved[0][0] <= time.monotonic() - older_than:
            self._saved = self._unsaved.popleft()[1]
        if self._saved != before:
            self._write(self._saved)

    def _write(self, id: int) -> None:
        remember_if_possible(self._history, self._note, id)


def remember_if_possible(history: History, note: str, value: int | str) -> None:
    """A full disk, or a history that was moved and must stay as it is, must not silence the senders."""
    with suppress(HistoryError), history.transaction():
        history.remember(note, value)


def note_set_up(history: History, name: str, wanted: bool) -> None:
    """A new set-up starts from now. Turning a sender off forgets the old one."""
    if wanted != (history.recall(f"{name}_start") is not None):
        with history.transaction():
            for note in (f"{name}_start", f"{name}_sent"):
                history.remember(note, history.last_id() if wanted else None)
