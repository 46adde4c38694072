"""Which fields have a retained value and a sensor: those that were read, and that their form still has."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge_mnn.forms.form import Field, Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.mqtt.topics import FieldKey, Message, Topics
from edge_mnn.service.outbox.cursor import remember_if_possible
from edge_mnn.store.forms import form_names, form_stamp, load_form
from edge_mnn.store.history import History

NOTE = "mqtt_sensors"


class Sensors:
    def __init__(self, history: History, topics: Topics, start: int) -> None:
        """`start` is the last id from before MQTT was set up."""
        self._history, self._topics, self._start = history, topics, start
        self._stamps: dict[str, object] = {}
        self._fields: dict[str | None, dict[str, Field] | None] = {None: _fields_of(Form())}  # None: a faulty form
        # A renamed field leaves no trace in the readings, so what the broker holds must be remembered.
        noted = history.recall(NOTE)
        keys = json.loads(noted) if noted else [(one.form, one.field) for one in history.current() if not one.optional]
        self._on_broker: set[FieldKey] = {(form, field) for form, field in keys}

    def forms_changed(self) -> bool:
        """Take up the forms that were edited, and try the faulty ones again: the fault may lie in another file."""
        home, before = self._history.home, self._fields
        stamps: dict[str, object] = {name: form_stamp(home, name) for name in form_names(home)}
        self._fields = {name: before.get(name) for name in (None, *stamps)}
        for name, stamp in stamps.items():
            if stamp != self._stamps.get(name) or self._fields[name] is None:
                self._fields[name] = None
                with suppress(EdgeMnnError, OSError):
                    self._fields[name] = _fields_of(load_form(home, name))
        self._stamps = stamps
        return self._fields != before

    @contextmanager
    def messages(self) -> Iterator[list[Message]]:
        """What the retained topics should say now. They count as sent if the block ends well."""
        topics, messages, kept = self._topics, [], set()
        for entry in self._history.current():
            key, fields = (entry.form, entry.field), self._fields.get(entry.form, {})
            if fields and entry.field in fields:
                messages += topics.field_discovery(key, fields[entry.field])
            elif fields is not None or key not in self._on_broker:  # a slip in a form must not cost it its sensors
                continue
            kept.add(key)
            counts = entry.id > self._start or entry.correction is not None
            messages.append(topics.value(key, entry if counts else None))
        yield [*(message for key in self._on_broker - kept for message in topics.field_removal(key)), *messages]
        if kept != self._on_broker:
            self._on_broker = kept
            remember_if_possible(self._history, NOTE, json.dumps(list(kept)))


def _fields_of(form: Form) -> dict[str, Field]:
    """Without the cells of tables, of which one sheet may have hundreds."""
    return {field.name: field for field in form.fields}
