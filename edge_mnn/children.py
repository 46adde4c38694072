"""Child processes that speak lines of JSON, are held to a deadline, and never outlive their parent."""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

Message = dict[str, Any]
PR_SET_PDEATHSIG = 1
TICK_SECONDS = 0.5  # a parent checks on its child at least so often
STUCK_SECONDS = 0.5  # for a killed child to go. One that is stuck in a driver or a dead mount is collected later


class Link:
    """One end of the socket between a parent and its child."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection, self.unsent = connection, bytearray()
        self._sending = threading.Lock()
        self._lines: deque[bytes] = deque()
        self._partial = b""

    def send(self, **message: Any) -> None:
        """A parent never waits for its child: what does not fit goes out during `receive`."""
        self._flush(json.dumps(message).encode() + b"\n")

    def queue(self, **message: Any) -> None:
        """Like `send`, for one of many: they go out together during `receive`."""
        with self._sending:
            self.unsent += json.dumps(message).encode() + b"\n"

    def receive(self, seconds: float | None = None) -> Message | None:
        """The next message, or None if none comes in time. Raises ConnectionError once the other side is gone."""
        deadline = time.monotonic() + (seconds or 0)
        while not self._lines:
            self._flush()
            wait = None if seconds is None else max(deadline - time.monotonic(), 0)
            readable, writable, _ = select.select([self.connection], [self.connection] * bool(self.unsent), [], wait)
            if readable:
                if not (part := self.connection.recv(2**17)):
                    raise ConnectionResetError
                *lines, self._partial = (self._partial + part).split(b"\n")
                self._lines += lines
            elif not writable:
                return None
        return json.loads(self._lines.popleft())

    def _flush(self, more: bytes = b"") -> None:
        with self._sending, suppress(BlockingIOError, ConnectionError):  # a dead child's last words may still be heard
            self.unsent += more
            while self.unsent:
                del self.unsent[: self.connection.send(self.unsent)]


class Child(Link):
    """Runs a module that calls `join_parent`. On Linux it is killed when the thread that started it ends."""

    def __init__(self, module: str, *arguments: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)  # it works on while its parent is busy
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],  # -P: no imports from the working folder
                stdin=subprocess.PIPE if sys.platform == "win32" else theirs.fileno(),
                env={"OPENBLAS_NUM_THREADS": "1"}
                | {name: os.environ[name] for name in os.environ.keys() - {"NOTIFY_SOCKET"}},
                process_group=0,  # Ctrl-C is for the parent, which stops its children in good order
            )
            if sys.platform == "win32":  # where a socket is no file
                with self.process.stdin as pipe:
                    pipe.write(theirs.share(self.process.pid))
        ours.setblocking(False)
        super().__init__(ours)
        self.reset_silence()

    def reset_silence(self) -> None:
        self._silence, self._checked = 0.0, time.monotonic()

    def silence(self) -> float:
        """Seconds since `reset_silence`. A long gap between calls means that we were stopped, and does not count."""
        gap, self._checked = time.monotonic() - self._checked, time.monotonic()
        self._silence += gap if gap < 2 * TICK_SECONDS else 0
        return self._silence

    def expect(self, seconds: float) -> Message:
        """The next message. Raises TimeoutError past the deadline, and ConnectionError if the child has died."""
        self.reset_silence()
        while (message := self.receive(min(seconds, TICK_SECONDS))) is None:
            if self.silence() >= seconds:
                raise TimeoutError
        return message

    def stop(self, grace_seconds: float = 0) -> int | None:
        """End the child, and return its exit code. With some grace, it is first asked to go."""
        self.connection.close()
        if grace_seconds:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(grace_seconds)
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STUCK_SECONDS)
        return self.process.returncode


def join_parent() -> Link:
    """In a child: ask to be killed with the parent, even if it hangs, and return the link to the parent."""
    if sys.platform == "win32":
        return Link(socket.fromshare(sys.stdin.buffer.read()))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # outside the terminal's process group, a message must not stop it
    return Link(socket.socket(fileno=sys.stdin.fileno()))
