"""The thread that sends the history to the broker. The history is the queue, so an outage loses nothing."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.service.backoff import BackOff
from edge_mnn.service.journal import Problems
from edge_mnn.service.mqtt.broker import BrokerError, Connection, connect
from edge_mnn.service.mqtt.publisher import SENT
from edge_mnn.service.mqtt.topics import Message, Topics
from edge_mnn.service.system import WakeUp
from edge_mnn.store.database import HistoryError
from edge_mnn.store.forms import form_names
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import MqttSettings

BATCH = 100
POLL_SECONDS = 1.0  # other processes may add to the history without waking us
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 5.0
SETTLE_SECONDS = 2.0  # a broker that dies this soon after confirming a message may not have passed it on
GRACE_SECONDS = 3.0  # after an outage, for the subscribers to come back too

log = logging.getLogger(__name__)


class Sender(threading.Thread):
    """Sends the events after the id `sent`. `start` is the last id from before MQTT was set up."""

    def __init__(
        self, home: Home, settings: MqttSettings, problems: Callable[[], list[str]], start: int, sent: int
    ) -> None:
        super().__init__(name="mqtt", daemon=True)
        self.settings, self._home, self._problems = settings, home, problems
        self._topics = Topics(home, settings)
        self._start_id, self._settled_id, self._sent_id = start, sent, sent
        self._unsettled: deque[tuple[float, int]] = deque()  # when each batch was confirmed, and its last id
        self._retained: dict[str, str] = {}  # what this connection has said on each retained topic
        self._state, self._waiting = "connecting", 0
        self._own_problems = Problems()
        self._told_of_refusal = False
        self._stopping = threading.Event()
        self._wake_up = WakeUp()

    def wake(self) -> None:
        self._wake_up.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        self.join(0.7)  # a look-up of the broker's name cannot be interrupted

    def status(self) -> dict[str, Any]:
        problem = self._own_problems.present().get("MQTT")
        return {"state": self._state, "problem": problem, "waiting": self._waiting, "topic": self._topics.base}

    def run(self) -> None:
        back_off = BackOff(FIRST_PAUSE, LONGEST_PAUSE)
        with closing(self._wake_up), History(self._home) as history:
            while not self._stopping.is_set():
                try:
                    self._waiting = history.last_id() - self._sent_id
                    will = self._topics.availability(False)
                    with closing(connect(self.settings, self._topics.client_id, will)) as broker:
                        self._serve(broker, history)
                except (EdgeMnnError, OSError) as error:
                    if self._state == "connected":
                        back_off.reset()
                    self._sent_id = self._settled_id
                    self._unsettled.clear()
                    self._report(f"{error}; readings wait in the history")
                    self._stopping.wait(back_off.next_pause())

    def _serve(self, broker: Connection, history: History) -> None:
        hold_until = time.monotonic() + (GRACE_SECONDS if self._state == "trouble" else 0)
        self._retained.clear()
        if self._topics.discovery_prefix is not None:
            broker.subscribe(f"{self._topics.discovery_prefix}/status")
        seen = None
        while not self._stopping.is_set():
            if "online" in broker.heard:  # Home Assistant has started, and asks who is there
                self._retained.clear()
            broker.heard.clear()
            last_id, problems = history.last_id(), self._problems()
            if seen != (last_id, problems) or not self._retained:
                seen = last_id, problems
                self._send_states(broker, history, problems)
            if time.monotonic() >= hold_until:
                self._send_events(broker, history, last_id)
                self._report(None)
            self._waiting = max(0, last_id - self._sent_id)
            busy = self._waiting and time.monotonic() >= hold_until
            broker.wait(0 if busy else POLL_SECONDS, self._wake_up.receiver)
            self._wake_up.clear()
            self._settle(history, time.monotonic() - SETTLE_SECONDS)
        broker.send([self._topics.availability(False)])
        self._settle(history, time.monotonic())

    def _send_states(self, broker: Connection, history: History, problems: list[str]) -> None:
        """Bring the retained topics up to date. `online` goes last, so that a stale value never looks live."""
        topics, forms = self._topics, {None, *form_names(self._home)}
        messages = [*topics.device_discovery(), topics.problem(problems)]
        for entry in history.current():
            key = entry.form, entry.field
            if entry.form in forms:
                counts = entry.id > self._start_id or entry.correction is not None
                messages += [*topics.field_discovery(key), topics.value(key, entry if counts else None)]
            else:
                messages += topics.field_removal(key)
        self._send_changed(broker, [*messages, topics.availability(True)])

    def _send_changed(self, broker: Connection, messages: list[Message]) -> None:
        changed = [message for message in messages if self._retained.get(message.topic) != message.payload]
        if (refused := broker.send(changed)) and not self._told_of_refusal:
            self._told_of_refusal = True
            log.warning("MQTT: the broker refuses %s: let mqtt.user write there", refused[0])
        self._retained |= {message.topic: message.payload for message in changed}

    def _send_events(self, broker: Connection, history: History, last_id: int) -> None:
        """Send the next batch, but nothing past `last_id`, so that no event is ahead of its field's value."""
        if last_id <= self._sent_id:
            return
        entries = list(history.events(after=self._sent_id, before=last_id + 1, limit=BATCH))
        if refused := broker.send(map(self._topics.reading, entries)):
            raise BrokerError(f"the broker {broker.address} refuses {refused[0]}: let mqtt.user write there")
        self._sent_id = entries[-1].id
        self._unsettled.append((time.monotonic(), self._sent_id))

    def _settle(self, history: History, confirmed_by: float) -> None:
        """Note on disk what need never be sent again."""
        before = self._settled_id
        while self._unsettled and self._unsettled[0][0] <= confirmed_by:
            self._settled_id = self._unsettled.popleft()[1]
        if self._settled_id != before:
            with suppress(HistoryError):  # a full disk must not silence the problem sensor
                history.remember(SENT, self._settled_id)

    def _report(self, problem: str | None) -> None:
        self._own_problems.report("MQTT", problem)
        if not problem and self._state != "connected":
            log.info("MQTT: connected to %s, sending to %s/reading", self.settings.host, self._topics.base)
        self._state = "trouble" if problem else "connected"
