"""The supervisor's handle on the senders. One that is off starts no thread and loads no library."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from edge_mnn.extras import optional_module
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.journal import Problems
from edge_mnn.service.outbox.cursor import note_set_up
from edge_mnn.service.outbox.sender import Sender
from edge_mnn.store.address import Address
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import MqttSettings, Settings, WebhookSettings

NAMES = ("mqtt", "webhook")


class Outbox:
    def __init__(self, home: Home, problems: Problems, service_problems: Callable[[], list[str]]) -> None:
        """Bad settings are reported to `problems`. `service_problems` gives the lines that MQTT passes on."""
        self._home, self._problems, self._service_problems = home, problems, service_problems
        self._senders: dict[str, Sender] = {}

    def configure(self, settings: Settings) -> None:
        """Start, change or stop each sender. Where its new settings are bad, the old ones stay in force."""
        with self._reporting("MQTT"):
            if self._must_start("mqtt", settings.mqtt, wanted=settings.mqtt.host is not None):
                self._start_mqtt(settings.mqtt)
        with self._reporting("webhook"):
            if self._must_start("webhook", settings.webhook, wanted=settings.webhook.url is not None):
                self._start_webhook(settings.webhook)

    def wake(self) -> None:
        """Say that there are new events, or that the problems have changed."""
        for sender in list(self._senders.values()):
            sender.wake()

    def stop(self, *names: str) -> None:
        for name in names or NAMES:
            if sender := self._senders.pop(name, None):
                sender.stop()

    @property
    def alive(self) -> bool:
        return all(sender.is_alive() for sender in list(self._senders.values()))

    def status(self) -> dict[str, dict[str, Any]]:
        """That of `mqtt` and that of `webhook`."""
        senders = dict(self._senders)
        off = {"state": "off", "problem": None, "waiting": 0}
        return {name: senders[name].status() if name in senders else off for name in NAMES}

    @contextmanager
    def _reporting(self, subject: str) -> Iterator[None]:
        """Pictures are read and logged even if they cannot be sent yet."""
        try:
            yield
            self._problems.report(subject, None)
        except EdgeMnnError as error:
            self._problems.report(subject, error)

    def _must_start(self, name: str, settings: object, wanted: bool) -> bool:
        if name in self._senders and self._senders[name].settings == settings:
            return False
        if not wanted:
            self.stop(name)
        with History(self._home) as history:
            note_set_up(history, name, wanted)  # before any check: a bad setting must lose no reading either
        return wanted

    def _start_mqtt(self, settings: MqttSettings) -> None:
        optional_module("paho.mqtt.enums", "mqtt", "MQTT")
        from edge_mnn.service.mqtt.broker import check_settings
        from edge_mnn.service.mqtt.sender import MqttSender

        check_settings(settings)
        self.stop("mqtt")
        self._start(MqttSender(self._home, settings, self._service_problems))

    def _start_webhook(self, settings: WebhookSettings) -> None:
        from edge_mnn.service.outbox.webhook import WebhookSender

        Address.parse(settings.url or "", "webhook.url")
        self.stop("webhook")
        self._start(WebhookSender(self._home, settings))

    def _start(self, sender: Sender) -> None:
        sender.start()
        self._senders[sender.note] = sender
