"""The page's handle on the child process that decodes, reads and draws pictures.

The child holds numpy and the decoders, and ends when it has been idle for a while. So the page stays small, and a file
that crashes or hangs a decoder costs one picture.
"""

import threading
import time
from collections.abc import Generator
from typing import Any

from edge_mnn.children import Child
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home

IDLE_SECONDS = 60
JOB_SECONDS = 120


class Renderer:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._turn = threading.Lock()
        self._child: Child | None = None
        self._last_job = 0.0

    def ask(self, job: str, **arguments: Any) -> Any:
        """The one answer of a job."""
        (answer,) = self.answers(job, **arguments)
        return answer

    def answers(self, job: str, **arguments: Any) -> Generator[Any, None, None]:
        """Run one of `web.pictures.JOBS`, after any that came first. Each of its answers has its own deadline.

        No other job starts until this generator is used up or closed.
        """
        with self._turn:
            if self._child is None or self._child.process.poll() is not None:
                self._end_child()
                self._child = Child("edge_mnn.web.pictures", str(self._home.root))
                threading.Thread(target=self._end_when_idle, args=[self._child], daemon=True).start()
            self._child.send(job=job, **arguments)
            try:
                while "answer" in (message := self._child.expect(JOB_SECONDS)):
                    yield message["answer"]
            except (TimeoutError, ConnectionError):
                self._end_child()
                raise EdgeMnnError(
                    "the picture stopped its decoder, or took too long: save it again as a JPEG or PNG"
                ) from None
            except GeneratorExit:  # or the next job would get the rest of this one's answers
                self._end_child()
                raise
            self._last_job = time.monotonic()
        if message["error"]:
            raise EdgeMnnError(message["error"])

    def rest(self) -> None:
        """Give the child's memory back. The next job starts a new child."""
        with self._turn:
            self._end_child()

    def stop(self) -> None:
        """End the child now, even in the middle of a job."""
        if child := self._child:
            child.process.kill()
        self.rest()

    def _end_when_idle(self, child: Child) -> None:
        while self._child is child:
            time.sleep(IDLE_SECONDS / 10)
            with self._turn:
                if self._child is child and time.monotonic() > self._last_job + IDLE_SECONDS:
                    self._end_child()

    def _end_child(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None
