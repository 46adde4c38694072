"""The supervisor's side of the camera: starts the child, holds it to its deadlines, and starts it again."""

import itertools
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from edge_mnn.children import Child, Message
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.backoff import BackOff
from edge_mnn.service.journal import Problems
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import Settings

START_SECONDS = 120.0  # Python and numpy, on a small Pi that is still booting
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
RELEASE_SECONDS = 0.7  # for the child to close the camera; then the kernel does it
ANSWER_SECONDS = 180.0


class CameraSupervisor:
    """Keeps a camera running for as long as the settings ask for one."""

    def __init__(self, home: Home, on_rows: Callable[[], object]) -> None:
        """`on_rows` is called, on another thread, when the history has new rows or the camera's problem changed."""
        self.home, self.on_rows = home, on_rows
        self.runner: CameraRunner | None = None

    def configure(self, settings: Settings) -> None:
        """Follow new settings. With the old ones the camera stays open, and takes up its form and the model anew."""
        runner = self.runner
        if runner and (runner.settings.camera, runner.settings.archive) == (settings.camera, settings.archive):
            runner.reload()
            return
        self.stop()
        if settings.camera.enabled:
            self.runner = CameraRunner(self.home, settings, self.on_rows)

    def stop(self) -> None:
        runner, self.runner = self.runner, None
        if runner:
            runner.stop()

    @property
    def alive(self) -> bool:
        runner = self.runner
        return runner is None or runner.thread.is_alive()

    def status(self) -> dict[str, Any]:
        if (runner := self.runner) is None:
            return {"state": "off", "problem": None, "frames": 0}
        state = "trouble" if runner.problem else "running" if runner.frames else "starting"
        return {"state": state, "problem": runner.problem, "frames": runner.frames}

    def answer(self, request: Message) -> Message:
        if (runner := self.runner) is None:
            raise EdgeMnnError(f"the camera is off: set `enabled = true` under [camera] in {self.home.config}")
        return runner.answer(request)


class CameraRunner:
    """A thread that runs one child after another, with the same settings, until it is stopped."""

    def __init__(self, home: Home, settings: Settings, on_rows: Callable[[], object] = lambda: None) -> None:
        self.home, self.settings, self.on_rows = home, settings, on_rows
        self.problems = Problems()
        self.frames = 0  # that the present child has seen
        self.child: Child | None = None
        self.waiting: dict[int, SimpleQueue[Message]] = {}
        self.numbers = itertools.count()
        self.lock = threading.Lock()  # over `child` and `waiting`
        self.stopping, self.started = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self.thread.start()

    @property
    def problem(self) -> str | None:
        return self.problems.present().get("camera")

    def stop(self) -> None:
        self.stopping.set()
        with self.lock, suppress(OSError):
            if self.child:
                self.child.connection.shutdown(socket.SHUT_RDWR)
        self.thread.join(2 * RELEASE_SECONDS)

    def reload(self) -> None:
        with self.lock:
            if self.child:
                self.child.send(command="reload")

    def answer(self, request: Message) -> Message:
        """Have the child answer `frame` or `capture`. It may take seconds."""
        self.started.wait(START_SECONDS)
        answers: SimpleQueue[Message] = SimpleQueue()
        with self.lock:
            if self.child is None:
                raise EdgeMnnError(self.problem or "the camera was closed: try again")
            number = next(self.numbers)
            self.waiting[number] = answers
            options = {name: bool(request[name]) for name in ("record", "again") if name in request}
            self.child.send(command=request["command"], number=number, **options)
        try:
            answer = answers.get(timeout=ANSWER_SECONDS)
        except Empty:
            answer = {"error": f"the camera did not answer within {ANSWER_SECONDS:g} s: try again"}
        if "error" in answer:
            raise EdgeMnnError(answer["error"])
        return answer

    def _run(self) -> None:
        back_off = BackOff(FIRST_PAUSE, LONGEST_PAUSE)
        while not self.stopping.is_set():
            began = time.monotonic()
            self._run_child()
            if self.frames and time.monotonic() - began > LONGEST_PAUSE:
                back_off.reset()
            self.frames = 0
            self.stopping.wait(back_off.next_pause())

    def _run_child(self) -> None:
        try:
            child = Child("edge_mnn.service.camera.child", str(self.home.root))
        except OSError as error:
            self._report(f"the camera's process did not start ({error.strerror}): free some memory")
            self.started.set()
            return
        child.send(settings=self._tables())  # not as an argument, which any user can see: it may hold a password
        with self.lock:
            self.child = child
        self.started.set()
        fault = self._listen(child)
        if not self.stopping.is_set():
            self._report(fault)
        with self.lock:
            for answers in self.waiting.values():
                answers.put({"error": self.problem or "the camera was closed: try again"})
            self.child, self.waiting = None, {}
        child.stop(RELEASE_SECONDS)

    def _listen(self, child: Child) -> str:
        """Take the child's messages until it fails, and return why."""
        within = START_SECONDS
        while not self.stopping.is_set():
            try:
                message = child.expect(within)
            except TimeoutError:
                return "the camera hangs: check its cable"
            except OSError:
                break
            if "fault" in message:
                return message["fault"]
            within = message["within"]
            if message.get("frames"):
                self.frames = message["frames"]
                self._report(message["problem"])
            if message.get("recorded"):
                self.on_rows()
            if "answer" in message:
                with self.lock:
                    self.waiting.pop(message["number"]).put(message["answer"])
        return "the camera's process died: if that happens again, check the camera's cable and the free memory"

    def _report(self, problem: str | None) -> None:
        if self.problems.report("camera", problem):
            self.on_rows()

    def _tables(self) -> dict[str, Any]:
        """The settings in force, as tables: config.toml may since have been spoilt."""
        return {
            name: {
                key: str(value) if isinstance(value, Path) else value
                for key, value in keys.items()
                if value is not None
            }
            for name, keys in {"camera": vars(self.settings.camera), "archive": vars(self.settings.archive)}.items()
        }
