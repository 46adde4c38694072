"""The supervisor's handle on MQTT. With MQTT off it starts no thread and loads no library."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edge_mnn.extras import optional_module
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import MqttSettings

if TYPE_CHECKING:
    from edge_mnn.service.mqtt.sender import Sender

# Notes in the history: the last id before MQTT was set up, and the last id that the broker surely has.
START, SENT = "mqtt_start", "mqtt_sent"


class Publisher:
    """Sends the history's events to the broker. `problems` gives the service's present problems, one line each."""

    def __init__(self, home: Home, problems: Callable[[], list[str]]) -> None:
        self._home, self._problems = home, problems
        self._sender: Sender | None = None

    def configure(self, settings: MqttSettings) -> None:
        """Start, change or stop. Bad settings raise EdgeMnnError, and the old ones stay in force."""
        if self._sender and self._sender.settings == settings:
            return
        if settings.host is None:
            self.stop()
        with History(self._home) as history:
            _note_start(history, wanted=settings.host is not None)  # first: a bad setting must lose no reading either
            if settings.host is None:
                return
            optional_module("paho.mqtt.enums", "mqtt", "MQTT")
            from edge_mnn.service.mqtt.broker import tls_context
            from edge_mnn.service.mqtt.sender import Sender

            self._check(settings)
            tls_context(settings)
            self.stop()
            sender = Sender(self._home, settings, self._problems, history.recall(START), history.recall(SENT))
        sender.start()
        self._sender = sender

    def wake(self) -> None:
        """Say that there are new events, or that the problems have changed."""
        if sender := self._sender:
            sender.wake()

    def stop(self) -> None:
        if sender := self._sender:
            self._sender = None
            sender.stop()

    @property
    def alive(self) -> bool:
        sender = self._sender
        return sender is None or sender.is_alive()

    def status(self) -> dict[str, Any]:
        sender = self._sender
        return sender.status() if sender else {"state": "off", "problem": None, "waiting": 0}

    def _check(self, settings: MqttSettings) -> None:
        host = settings.host or ""
        faults = {
            "host must be a name or an address alone, such as broker.local; port and tls are keys of their own": (
                not re.fullmatch(r"[^\s/@\0]+", host) or host.count(":") == 1
            ),
            "password needs mqtt.user too": settings.password is not None and settings.user is None,
            "key_file needs mqtt.cert_file too": settings.key_file and not settings.cert_file,
            **{
                f"{key} must be the start of a topic, without +, # or a leading $": not _is_topic(value)
                for key, value in [("prefix", settings.prefix), ("discovery_prefix", settings.discovery_prefix)]
            },
        }
        for fault, found in faults.items():
            if found:
                raise EdgeMnnError(f"{self._home.config}: mqtt.{fault}")


def _note_start(history: History, wanted: bool) -> None:
    """A new set-up starts from now. Turning MQTT off forgets the old one."""
    if wanted != (history.recall(START) is not None):
        with history.transaction():
            for note in (START, SENT):
                history.remember(note, history.last_id() if wanted else None)


def _is_topic(text: str) -> bool:
    return text.isprintable() and re.fullmatch(r"[^+#$][^+#]{0,200}", text) is not None
