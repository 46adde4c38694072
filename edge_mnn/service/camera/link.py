"""The line between the keeper and its child: one JSON object a line, each way."""

import json
import select
import socket
import time
from typing import Any

Message = dict[str, Any]


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.unread = bytearray()

    def send(self, **message: Any) -> None:
        self.connection.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, seconds: float) -> Message | None:
        """The next message, or None if none comes in time. Raises ConnectionError once the other side is gone."""
        deadline = time.monotonic() + seconds
        while (end := self.unread.find(b"\n")) < 0:
            if not select.select([self.connection], [], [], max(deadline - time.monotonic(), 0))[0]:
                return None
            if not (part := self.connection.recv(1 << 16)):
                raise ConnectionResetError
            self.unread += part
        line, self.unread = self.unread[:end], self.unread[end + 1 :]
        return json.loads(line)
