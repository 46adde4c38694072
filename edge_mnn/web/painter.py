"""The page's handle on the child process that decodes, reads and draws pictures.

The child holds numpy and the decoders, and ends when it has been idle for a while. So the page stays small, and a file
that crashes or hangs a decoder costs one picture.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home

IDLE_SECONDS = 60
JOB_SECONDS = 120


class Painter:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._turn = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._idle_timer: threading.Timer | None = None

    def ask(self, job: str, **arguments: Any) -> Any:
        """Run one of `web.pictures.JOBS`, after any that came first."""
        with self._turn:
            if self._idle_timer:
                self._idle_timer.cancel()
            line = self._exchange(json.dumps({"job": job, **arguments}).encode() + b"\n")
            if not line.endswith(b"\n"):
                self._end_child()
                raise EdgeMnnError("the picture stopped its decoder, or took too long: save it again as a JPEG or PNG")
            self._idle_timer = _after(IDLE_SECONDS, self.rest)
        answer = json.loads(line)
        if "error" in answer:
            raise EdgeMnnError(answer["error"])
        return answer["result"]

    def rest(self) -> None:
        """Give the child's memory back. The next job starts a new child."""
        with self._turn:
            self._end_child()

    def stop(self) -> None:
        """End the child now, even in the middle of a job."""
        if child := self._child:
            child.kill()
        self.rest()

    def _exchange(self, question: bytes) -> bytes:
        if self._child is None or self._child.poll() is not None:
            self._end_child()
            command = [sys.executable, "-P", "-m", "edge_mnn.web.pictures", str(self._home.root)]
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        child = self._child
        assert child.stdin and child.stdout
        deadline = _after(JOB_SECONDS, child.kill)
        try:
            child.stdin.write(question)
            child.stdin.flush()
            return child.stdout.readline()
        except BrokenPipeError:
            return b""
        finally:
            deadline.cancel()

    def _end_child(self) -> None:
        if self._child:
            with suppress(BrokenPipeError), self._child as child:  # leaving closes its pipes, and waits for it
                child.kill()
            self._child = None


def _after(seconds: float, action: Any) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer
