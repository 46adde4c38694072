"""The service's end of its Unix socket. `store.client` is the other."""

import json
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from edge_mnn.children import Message
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import socket_address
from edge_mnn.store.paths import Home
from edge_mnn.text import fault_text

MAX_REQUEST = 65536
MAX_CLIENTS = 64
CLIENT_SECONDS = 10

log = logging.getLogger(__name__)


class ControlSocket:
    """Answers each connection on a thread of its own, so that a slow client or camera holds nothing up."""

    def __init__(self, home: Home, answer: Callable[[Message], Message]) -> None:
        self._home, self._answer = home, answer
        self._places = threading.Semaphore(MAX_CLIENTS)
        self._listener = socket.socket(socket.AF_UNIX)
        home.socket.unlink(missing_ok=True)  # left by a killed service; the caller holds the home's lock
        with socket_address(home) as address:
            self._listener.bind(address)
        home.socket.chmod(0o660)
        self._listener.listen(MAX_CLIENTS)
        self._listener.setblocking(False)

    def fileno(self) -> int:
        return self._listener.fileno()

    def accept(self) -> None:
        """Take a connection that is waiting."""
        with suppress(BlockingIOError, ConnectionError):
            connection, _ = self._listener.accept()
            if self._places.acquire(blocking=False):
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()
                return
            with connection:
                connection.sendall(b'{"error": "the service has too many callers: try again in a moment"}\n')

    def close(self) -> None:
        self._home.socket.unlink(missing_ok=True)
        self._listener.close()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError), connection, connection.makefile("rb") as stream:  # a client may leave early
                connection.settimeout(CLIENT_SECONDS)
                connection.sendall(json.dumps(self._reply(stream.readline(MAX_REQUEST))).encode() + b"\n")
        finally:
            self._places.release()

    def _reply(self, line: bytes) -> Message:
        try:
            request = json.loads(line)
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            return {"error": 'send one line of JSON, such as {"command": "status"}'}
        try:
            return self._answer(request)
        except (EdgeMnnError, OSError) as error:
            return {"error": fault_text(error)}
