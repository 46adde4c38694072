"""How far Home Assistant has got. No broker keeps messages for it while it restarts, so it has a place of its own."""

import time

from edge_mnn.service.outbox.cursor import Cursor
from edge_mnn.store.entries import Entry
from edge_mnn.store.history import History

MOST_MISSED = 1000  # events that it is sent after a time away


class Announcer(Cursor):
    def __init__(self, history: History, start: int, sent: int) -> None:
        """`start` is the last id from before MQTT was set up, and `sent` the last that the broker has."""
        super().__init__(history, "mqtt_announced", default=sent)
        self.skip_to(start)
        self._send_from = 0.0
        self._unheard_after: int | None = None  # it may have missed what came after this id

    def on_connect(self, send_from: float) -> None:
        """Nothing tells whether it is there. After a power cut, it is often the last to start."""
        self._send_from = send_from
        self._unheard_after = self.sent if self._unheard_after is None else self._unheard_after

    def on_offline(self) -> None:
        self.rewind()
        self._send_from, self._unheard_after = float("inf"), self.sent

    def on_online(self, send_from: float, last_id: int) -> None:
        if self._unheard_after is not None:
            self.go_back(self._unheard_after)
            self.skip_to(last_id - MOST_MISSED)
        self._send_from, self._unheard_after = send_from, None

    def next_events(self, last_id: int) -> list[Entry]:
        return super().next_events(last_id) if time.monotonic() >= self._send_from else []
