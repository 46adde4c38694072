"""The webhook: each event by POST, and the next only when the server has taken it."""

import re
import select
import time
from contextlib import closing

from edge_mnn.exports.text import json_line
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.outbox.sender import POLL_SECONDS, Sender
from edge_mnn.store.address import Address
from edge_mnn.store.entries import Entry
from edge_mnn.store.http_client import HttpClient
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import WebhookSettings

SAVE_SECONDS = 1.0  # a commit for every event of a backlog would be slow, and wear the card
WEB_PAGE = re.compile(rb"<!doctype html|<html|<form", re.IGNORECASE)


class WebhookSender(Sender):
    title = note = "webhook"

    def __init__(self, home: Home, settings: WebhookSettings) -> None:
        self.settings = settings
        self._client = HttpClient(Address.parse(settings.url or "", "webhook.url"), settings.timeout_seconds)
        super().__init__(home)
        self._state = "ready"  # nothing is known of the server before the first event
        self._next_save = 0.0

    def stop(self) -> None:
        super().stop()
        self._client.interrupt()
        self.join(0.2)

    def status(self) -> dict[str, object]:
        return super().status() | {"host": str(self._client.address)}

    def _deliver(self) -> None:
        try:
            while not self._stopping.is_set():
                self._wake_up.clear()
                self._send_batch()
                if not self._count_waiting():
                    self._cursor.save()
                    select.select([self._wake_up.receiver], [], [], POLL_SECONDS)
        finally:
            self._cursor.save()

    def _send_batch(self) -> None:
        for entry in self._cursor.next_events(self._history.last_id()):
            if self._stopping.is_set():
                return
            self._count_waiting()
            self._post(entry)
            self._cursor.confirm(entry.id)
            self._report(None)
            if time.monotonic() >= self._next_save:
                self._cursor.save()
                self._next_save = time.monotonic() + SAVE_SECONDS

    def _post(self, entry: Entry) -> None:
        with closing(self._client) as client, client.deadline():
            answer = client.ask(json_line(entry).rstrip().encode())
            if client.was_redirected and WEB_PAGE.search(answer.read(2048)):  # a login page says 200 to anything
                hint = "put the address that takes the events in webhook.url"
                raise EdgeMnnError(f"{client.address} redirects to a web page: {hint}")
