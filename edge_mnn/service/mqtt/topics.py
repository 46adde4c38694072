"""What is said on which MQTT topic, including what Home Assistant needs to discover the device."""

import hashlib
import json
import os
import re
import socket
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from edge_mnn import __version__
from edge_mnn.exports.text import json_line
from edge_mnn.forms.form import Field
from edge_mnn.records import Status
from edge_mnn.service.mqtt.units import numeric_sensor
from edge_mnn.store.entries import Entry
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import MqttSettings

FieldKey = tuple[str | None, str]  # form, field

# A cloned SD card has the same machine-id, but its board has another serial number.
MACHINE_MARKS = ("/sys/firmware/devicetree/base/serial-number", "/etc/machine-id")

# Home Assistant refuses a state of more than 255 characters. Its older releases show a text sensor's "None" as a value.
VALUE_TEMPLATE = "{{ value_json.value if value_json.value and value_json.value | length <= 255 else 'unknown' }}"
# It drops an event that it has had. The time counts too, since the ids of a new history start again.
EVENT_TEMPLATE = (
    "{% set last = this.attributes if this is defined and this else {} %}"
    "{% set newest = [value_json.seconds | default(0), last.get('newest', 0)] | max %}"
    "{% if value_json.id > last.get('id', 0) or newest > last.get('newest', 0) %}"
    '{{ {"event_type": value_json.status if value_json.event == "reading" else value_json.event, "id": value_json.id,'
    ' "value": value_json.value, "form": value_json.form, "field": value_json.field,'
    ' "source": value_json.source, "time": value_json.time, "newest": newest} | tojson }}{% endif %}'
)
# The guess of an unsure reading is left out, so that no automation can act on it.
EVENT_KEYS = ("id", "event", "status", "value", "form", "field", "source", "time")


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool = True


class Topics:
    """The messages of one device."""

    def __init__(self, home: Home, settings: MqttSettings) -> None:
        mark = _machine_mark(home)
        # Most Pis are called raspberrypi, so the host's name alone would not tell them apart.
        self.device = settings.device or f"{socket.gethostname().partition('.')[0]}-{mark[:6]}"
        self.client_id = f"edgemnn{mark[:16]}"  # every broker must accept 23 letters and digits
        self.base = f"{settings.prefix.rstrip('/')}/{topic_level(self.device)}"
        self.discovery_prefix = settings.discovery_prefix.rstrip("/") if settings.discovery else None

    def reading(self, entry: Entry) -> Message:
        return Message(f"{self.base}/reading", json_line(entry).rstrip(), retain=False)

    def event(self, entry: Entry) -> Message:
        seconds = datetime.fromisoformat(entry.time).timestamp()
        payload = json.dumps({key: getattr(entry, key) for key in EVENT_KEYS} | {"seconds": seconds})
        return Message(f"{self.base}/event", payload, retain=False)

    def availability(self, online: bool) -> Message:
        return Message(f"{self.base}/availability", "online" if online else "offline")

    def problem(self, problems: list[str]) -> Message:
        return Message(f"{self.base}/problem", json.dumps({"problem": bool(problems), "problems": problems}))

    def value(self, key: FieldKey, newest: Entry | None) -> Message:
        """A field's current value: null unless its newest reading is `ok` or corrected to a number."""
        state: dict[str, Any] = {"value": None}
        if newest:
            state = {"value": newest.value or None, "status": newest.status, "id": newest.id, "time": newest.time}
        return Message(self._value_topic(key), json.dumps(state))

    def device_discovery(self) -> list[Message]:
        event = {
            "name": "Reading",
            "icon": "mdi:draw-pen",
            "state_topic": f"{self.base}/event",
            "event_types": [*Status, "correction", "reread", "discard", "restore"],
            "value_template": EVENT_TEMPLATE,
        }
        problem = {
            "name": "Problem",
            "device_class": "problem",
            "entity_category": "diagnostic",
            "state_topic": f"{self.base}/problem",
            "value_template": "{{ 'ON' if value_json.problem else 'OFF' }}",
            "json_attributes_topic": f"{self.base}/problem",
        }
        return self._discovery("event", "reading", event) + self._discovery("binary_sensor", "problem", problem)

    def field_discovery(self, key: FieldKey, field: Field) -> list[Message]:
        name = " ".join(filter(None, key))
        # With no unit and no state class the value stays text, and keeps its leading zeros.
        sensor = {
            "name": name,
            "icon": "mdi:numeric",
            "state_topic": self._value_topic(key),
            "value_template": VALUE_TEMPLATE,
            "json_attributes_topic": self._value_topic(key),
        }
        if field.unit:
            sensor |= numeric_sensor(name, field)
        return self._discovery("sensor", topic_level("/".join(filter(None, key))), sensor)

    def field_removal(self, key: FieldKey) -> list[Message]:
        """An empty retained message clears its topic, and makes Home Assistant drop the entity."""
        return [Message(message.topic, "") for message in [*self.field_discovery(key, Field()), self.value(key, None)]]

    def _value_topic(self, key: FieldKey) -> str:
        return "/".join([self.base, "value", *(topic_level(name) for name in key if name)])

    def _discovery(self, component: str, name: str, entity: dict[str, Any]) -> list[Message]:
        if self.discovery_prefix is None:
            return []
        node = topic_level(self.base.replace("/", "_"))
        shared = {
            "unique_id": f"{node}/{component}/{name}",
            "qos": 1,
            "availability_topic": self.availability(True).topic,
            "device": {"identifiers": [node], "name": self.device, "model": "edge_mnn", "sw_version": __version__},
            "origin": {"name": "edge_mnn", "sw_version": __version__},
        }
        return [Message(f"{self.discovery_prefix}/{component}/{node}/{name}/config", json.dumps(entity | shared))]


def topic_level(name: str) -> str:
    """A name in the characters that Home Assistant allows. A changed name gains a hash, so that two never merge."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:80]
    return name if plain == name else f"{plain}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:6]}"


def _machine_mark(home: Home) -> str:
    """The same at every start, and different for each home on each machine."""
    digest = hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{home.root}"))
    for path in MACHINE_MARKS:
        with suppress(OSError):
            digest.update(Path(path).read_bytes())
    return digest.hexdigest()
