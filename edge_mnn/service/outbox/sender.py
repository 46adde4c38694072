"""What MQTT and the webhook share: a thread that delivers events in order, and tries again until they are taken."""

import threading
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.service.backoff import BackOff
from edge_mnn.service.journal import Problems
from edge_mnn.service.outbox.cursor import Cursor
from edge_mnn.service.system import WakeUp
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home

POLL_SECONDS = 1.0  # other processes may add to the history without waking us
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 5.0
STOP_SECONDS = 0.5  # a stop waits no longer, since a look-up of a name cannot be interrupted


class Sender(threading.Thread, ABC):
    title: str  # in the log
    note: str  # the start of its notes' names in the history
    settings: object

    def __init__(self, home: Home) -> None:
        super().__init__(name=self.note, daemon=True)
        self._history = History(home)
        self._cursor = Cursor(self._history, f"{self.note}_sent")
        self._state, self._waiting = "connecting", self._history.last_id() - self._cursor.sent
        self._own_problems = Problems()
        self._back_off = BackOff(FIRST_PAUSE, LONGEST_PAUSE)
        self._stopping, self._wake_up = threading.Event(), WakeUp()

    def wake(self) -> None:
        self._wake_up.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        self.join(STOP_SECONDS)

    def status(self) -> dict[str, Any]:
        return {"state": self._state, "problem": self._own_problems.present().get(self.title), "waiting": self._waiting}

    def run(self) -> None:
        with closing(self._wake_up), self._history:
            while not self._stopping.is_set():
                try:
                    self._deliver()
                except (EdgeMnnError, OSError) as error:
                    if not self._stopping.is_set():
                        self._report(f"{error}; readings wait in the history")
                    with suppress(EdgeMnnError):
                        self._count_waiting()
                    self._stopping.wait(self._back_off.next_pause())

    @abstractmethod
    def _deliver(self) -> None:
        """Send events as they come, until the sender is stopped. Raises at a fault."""

    def _count_waiting(self) -> int:
        self._waiting = max(0, self._history.last_id() - self._cursor.sent)
        return self._waiting

    def _report(self, problem: str | None) -> None:
        self._own_problems.report(self.title, problem)
        self._state = "trouble" if problem else "connected"
        if not problem:
            self._back_off.reset()
