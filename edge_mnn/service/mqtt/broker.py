"""One connection to an MQTT broker, driven by one thread. It never reconnects or resends: its owner does that."""

import re
import select
import socket
import ssl
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge_mnn.records import EdgeMnnError
from edge_mnn.service.mqtt.topics import Message
from edge_mnn.store.settings import MqttSettings

KEEPALIVE_SECONDS = 30
ANSWER_SECONDS = 15


class BrokerError(EdgeMnnError):
    """The broker cannot be reached, or refuses us."""


class OldBrokerError(BrokerError):
    """The broker does not speak MQTT 5."""


def check_settings(settings: MqttSettings) -> None:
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
            raise EdgeMnnError(f"mqtt.{fault}")
    tls_context(settings)


def _is_topic(text: str) -> bool:
    return text.isprintable() and re.fullmatch(r"[^+#$][^+#]{0,200}", text) is not None


def tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    """Checks the broker's certificate and name. Giving any certificate file turns TLS on."""
    if not (settings.tls or settings.ca_file or settings.cert_file):
        return None
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            key = "cert_file and mqtt.key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never ask on a terminal
    except OSError as error:
        raise BrokerError(f"cannot load mqtt.{key} ({error.strerror}): give readable PEM files") from error
    return context


def connect(settings: MqttSettings, client_id: str, will: Message) -> "Connection":
    """MQTT 5 where the broker has it: in 3.1.1 a message that the broker forbids is confirmed like any other."""
    try:
        return Connection(settings, client_id, will, MQTTProtocolVersion.MQTTv5)
    except OldBrokerError:
        return Connection(settings, client_id, will, MQTTProtocolVersion.MQTTv311)


class Connection:
    """Every method raises BrokerError once the connection is lost."""

    def __init__(self, settings: MqttSettings, client_id: str, will: Message, protocol: MQTTProtocolVersion) -> None:
        context = tls_context(settings)
        port = settings.port or (8883 if context else 1883)
        self.address = f"{settings.host}:{port}"
        self.heard: list[str] = []  # the payloads that came on subscribed topics
        self._answer: ReasonCode | None = None
        self._unconfirmed: dict[int, str] = {}  # the topic of each message id
        self._refused: list[str] = []
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.on_connect, client.on_publish, client.on_message = self._on_connect, self._on_publish, self._on_message
        client.will_set(will.topic, will.payload, qos=1, retain=will.retain)
        client.username_pw_set(settings.user, settings.password)
        if context:
            client.tls_set_context(context)
        try:
            self._open(settings.host or "", port)
        except BrokerError:
            self.close()
            raise

    def send(self, messages: Iterable[Message]) -> list[str]:
        """Publish in order, wait until the broker has answered each, and return the topics that it refused."""
        self._refused = []
        for topic, payload, retain in messages:
            self._unconfirmed[self._client.publish(topic, payload, qos=1, retain=retain).mid] = topic
        while waiting := set(self._unconfirmed):
            self._wait_until(lambda: len(self._unconfirmed) < len(waiting))
        return self._refused

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic)

    def wait(self, seconds: float, *others: socket.socket) -> None:
        """Keep the connection alive until the broker says something, another socket is readable, or time is up."""
        line: Any = self._client.socket()
        if line is not None and not (isinstance(line, ssl.SSLSocket) and line.pending()):
            select.select([line, *others], [line] if self._client.want_write() else [], [], seconds)
        if line is None or self._client.loop(0):
            raise BrokerError(f"the broker {self.address} closed the connection: check that it runs, and mqtt.tls")

    def close(self) -> None:
        with suppress(OSError):
            self._client.disconnect()
        if line := self._client.socket():
            line.close()

    def _open(self, host: str, port: int) -> None:
        try:
            self._client.connect(host, port, KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            cause = f"is not trusted ({error.verify_message}): check mqtt.ca_file, mqtt.host and this machine's clock"
            raise BrokerError(f"the certificate of the broker {self.address} {cause}") from error
        except (OSError, UnicodeError) as error:
            hint = "check that it runs, and mqtt.host, mqtt.port and mqtt.tls"
            cause = getattr(error, "strerror", None) or str(error)
            raise BrokerError(f"cannot reach the broker {self.address} ({cause}): {hint}") from error
        if line := self._client.socket():
            with suppress(OSError):  # else a reading waits 40 ms behind the value that was sent just before it
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[attr-defined]
        try:
            self._wait_until(lambda: self._answer is not None)
        finally:  # a refusal also closes the connection, and says more
            if self._answer is not None and self._answer.is_failure:
                kind = OldBrokerError if self._answer == "Unsupported protocol version" else BrokerError
                raise kind(f"the broker {self.address} refuses us ({self._answer}): check mqtt.user and mqtt.password")

    def _wait_until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + ANSWER_SECONDS
        while not done():
            if time.monotonic() > deadline:
                raise BrokerError(f"the broker {self.address} does not answer: check that it runs, and mqtt.port")
            self.wait(1)

    def _on_connect(self, client: Client, data: Any, flags: Any, answer: ReasonCode, properties: Any) -> None:
        self._answer = answer

    def _on_publish(self, client: Client, data: Any, message_id: int, answer: ReasonCode, properties: Any) -> None:
        topic = self._unconfirmed.pop(message_id)
        if answer.is_failure:
            self._refused.append(topic)

    def _on_message(self, client: Client, data: Any, message: MQTTMessage) -> None:
        self.heard.append(message.payload.decode(errors="replace"))
