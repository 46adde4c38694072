"""What cameras on a network or a video device share: they drop connections, and send at their own pace."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

from edge_mnn.camera.frames import Frame
from edge_mnn.records import EdgeMnnError

RETRY_SECONDS = 0.2
Decode = Callable[[], Frame]


class StreamCamera(ABC):
    """A thread takes all that the camera sends, so that no frame is stale, and decodes only those that are wanted."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name, self.timeout = name, timeout
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._answers: SimpleQueue[Frame | Exception] = SimpleQueue()
        self._has_worked = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def frame(self) -> Frame:
        """A camera that has worked gets its whole time to recover, so that one lost request costs no restart."""
        deadline = time.monotonic() + self.timeout
        fault: Exception = EdgeMnnError(f"{self.name} gave no frame for {self.timeout:g} s: check that it runs")
        self._wanted.set()
        if not self._thread.ident:
            self._thread.start()
        while (seconds := deadline - time.monotonic()) > 0:
            try:
                answer = self._answers.get(timeout=seconds)
            except Empty:
                break
            if not isinstance(answer, Exception):
                self._has_worked = True
                return answer
            fault = answer
            if not self._has_worked or not isinstance(fault, EdgeMnnError):
                break
        raise fault

    def close(self) -> None:
        self._closing.set()
        self._wanted.set()
        if self._thread.ident:
            self._thread.join(0.5)

    @abstractmethod
    def _connect(self) -> Iterator[Decode]:
        """For each frame of one connection, the way to decode it."""

    def _run(self) -> None:
        while self._wanted.wait() and not self._closing.is_set():
            try:
                self._take_frames()
            except Exception as error:  # a bug is raised in `frame` too
                self._answers.put(error)
                self._closing.wait(RETRY_SECONDS)

    def _take_frames(self) -> None:
        for decode in self._connect():
            if self._closing.is_set():
                return
            if self._wanted.is_set():
                frame = decode()
                self._wanted.clear()
                self._answers.put(frame)
