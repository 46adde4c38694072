"""The sender for MQTT: the history's events, and the retained topics that sum them up."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from edge_mnn.service.mqtt.announcer import Announcer
from edge_mnn.service.mqtt.broker import BrokerError, Connection, connect
from edge_mnn.service.mqtt.sensors import Sensors
from edge_mnn.service.mqtt.topics import Message, Topics
from edge_mnn.service.outbox.sender import POLL_SECONDS, Sender
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import MqttSettings

SETTLE_SECONDS = 2.0  # a broker that dies this soon after confirming a message may not have passed it on
GRACE_SECONDS = 3.0  # for subscribers to come back after an outage, and for Home Assistant to make its entities

log = logging.getLogger(__name__)


class MqttSender(Sender):
    title, note = "MQTT", "mqtt"
    settings: MqttSettings

    def __init__(self, home: Home, settings: MqttSettings, problems: Callable[[], list[str]]) -> None:
        super().__init__(home)
        self.settings, self._problems, self._topics = settings, problems, Topics(home, settings)
        start = self._history.recall("mqtt_start") or 0
        self._sensors = Sensors(self._history, self._topics, start)
        self._announced = Announcer(self._history, start, self._cursor.sent)
        self._retained: dict[str, str] = {}  # what this connection has said on each retained topic
        self._told_of_refusal = False

    def status(self) -> dict[str, Any]:
        return super().status() | {"topic": self._topics.base}

    def _deliver(self) -> None:
        try:
            with closing(connect(self.settings, self._topics.client_id, self._topics.availability(False))) as broker:
                self._serve(broker)
        finally:
            self._cursor.rewind()
            self._announced.rewind()

    def _serve(self, broker: Connection) -> None:
        send_from = time.monotonic() + (GRACE_SECONDS if self._state == "trouble" else 0)
        self._announced.on_connect(send_from)
        self._retained.clear()
        if self._topics.discovery_prefix is not None:
            broker.subscribe(f"{self._topics.discovery_prefix}/status")
        seen = None
        while not self._stopping.is_set():
            self._hear_home_assistant(broker)
            last_id, problems = self._history.last_id(), self._problems()
            if self._sensors.forms_changed() or seen != (last_id, problems) or not self._retained:
                seen = last_id, problems
                self._send_states(broker, problems)
            # Nothing past `last_id` goes out, so that no event is ahead of its field's value.
            busy = self._announce(broker, last_id)
            if time.monotonic() >= send_from:
                busy |= self._send_events(broker, last_id)
            self._count_waiting()
            broker.wait(0 if busy else POLL_SECONDS, self._wake_up.receiver)
            self._wake_up.clear()
            self._save(SETTLE_SECONDS)
        broker.send([self._topics.availability(False)])
        self._save(0)

    def _hear_home_assistant(self, broker: Connection) -> None:
        for word in broker.heard:
            if word == "online":  # it has started, and asks who is there
                self._retained.clear()
                self._announced.on_online(time.monotonic() + GRACE_SECONDS, self._history.last_id())
            elif word == "offline":
                self._announced.on_offline()
        broker.heard.clear()

    def _send_states(self, broker: Connection, problems: list[str]) -> None:
        """Bring the retained topics up to date. `online` goes last, so that a stale value never looks live."""
        topics = self._topics
        with self._sensors.messages() as sensors:
            messages = [*topics.device_discovery(), topics.problem(problems), *sensors, topics.availability(True)]
            changed = [message for message in messages if self._retained.get(message.topic) != message.payload]
            self._send_if_allowed(broker, changed)
        self._retained |= {message.topic: message.payload for message in changed}

    def _send_events(self, broker: Connection, last_id: int) -> bool:
        """Send the next batch, and say whether there was one."""
        if entries := self._cursor.next_events(last_id):
            if refused := broker.send(map(self._topics.reading, entries)):
                raise BrokerError(f"the broker {broker.address} refuses {refused[0]}: let mqtt.user write there")
            self._cursor.confirm(entries[-1].id)
        if self._state != "connected":
            log.info("MQTT: connected to %s, sending to %s/reading", self.settings.host, self._topics.base)
        self._report(None)
        return bool(entries)

    def _announce(self, broker: Connection, last_id: int) -> bool:
        """Send Home Assistant its next batch, and say whether there was one."""
        if self._topics.discovery_prefix is None:
            self._announced.skip_to(last_id)
        if entries := self._announced.next_events(last_id):
            self._send_if_allowed(broker, list(map(self._topics.event, entries)))
            self._announced.confirm(entries[-1].id)
        return bool(entries)

    def _send_if_allowed(self, broker: Connection, messages: list[Message]) -> None:
        if (refused := broker.send(messages)) and not self._told_of_refusal:
            self._told_of_refusal = True
            log.warning("MQTT: the broker refuses %s: let mqtt.user write there", refused[0])

    def _save(self, older_than: float) -> None:
        self._cursor.save(older_than)
        self._announced.save(older_than)
