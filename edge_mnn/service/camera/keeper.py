"""The supervisor's side of the camera: starts the child, holds it to its deadlines, and starts it again."""

import itertools
import json
import logging
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from queue import Empty, SimpleQueue
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.service.camera.link import Link, Message
from edge_mnn.service.children import start_child
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import Settings

START_SECONDS = 120.0  # Python and numpy, on a small Pi that is still booting
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
RELEASE_SECONDS = 0.7  # for the child to close the camera; then the kernel does it
ANSWER_SECONDS = 180.0

log = logging.getLogger(__name__)


class CameraKeeper:
    """Keeps a camera running for as long as the settings ask for one."""

    def __init__(self, home: Home, on_rows: Callable[[], object]) -> None:
        """`on_rows` is called, on another thread, when the history has new rows or the camera's trouble changed."""
        self.home, self.on_rows = home, on_rows
        self.watch: Watch | None = None

    def configure(self, settings: Settings) -> None:
        """Follow new settings. With the old ones the camera stays open, and takes up its form and the model anew."""
        if self.watch and (self.watch.settings.camera, self.watch.settings.archive) == (
            settings.camera,
            settings.archive,
        ):
            self.watch.reload()
            return
        self.stop()
        if settings.camera.enabled:
            self.watch = Watch(self.home, settings, self.on_rows)

    def stop(self) -> None:
        watch, self.watch = self.watch, None
        if watch:
            watch.stop()

    @property
    def alive(self) -> bool:
        watch = self.watch
        return watch is None or watch.thread.is_alive()

    def status(self) -> dict[str, Any]:
        if (watch := self.watch) is None:
            return {"state": "off", "problem": None, "frames": 0}
        state = "trouble" if watch.problem else "running" if watch.frames else "starting"
        return {"state": state, "problem": watch.problem, "frames": watch.frames}

    def answer(self, request: Message) -> Message:
        if (watch := self.watch) is None:
            raise EdgeMnnError(f"the camera is off: set `enabled = true` under [camera] in {self.home.config}")
        return watch.answer(request)


class Watch:
    """A thread that runs one child after another, with the same settings, until it is stopped."""

    def __init__(self, home: Home, settings: Settings, on_rows: Callable[[], object] = lambda: None) -> None:
        self.home, self.settings, self.on_rows = home, settings, on_rows
        self.problem: str | None = None
        self.frames = 0  # that the present child has seen
        self.link: Link | None = None
        self.waiting: dict[int, SimpleQueue[Message]] = {}
        self.numbers = itertools.count()
        self.lock = threading.Lock()  # over `link` and `waiting`
        self.stopping, self.started = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self.thread.start()

    def stop(self) -> None:
        self.stopping.set()
        with self.lock, suppress(OSError):
            if self.link:
                self.link.connection.shutdown(socket.SHUT_RDWR)
        self.thread.join(2 * RELEASE_SECONDS)

    def reload(self) -> None:
        with self.lock, suppress(OSError):
            if self.link:
                self.link.send(command="reload")

    def answer(self, request: Message) -> Message:
        """Have the child answer `frame` or `capture`. It may take seconds."""
        self.started.wait(START_SECONDS)
        answers: SimpleQueue[Message] = SimpleQueue()
        with self.lock:
            if self.link is None:
                raise EdgeMnnError(self.problem or "the camera was closed: try again")
            number = next(self.numbers)
            self.waiting[number] = answers
            with suppress(OSError):  # if the child has just died, the thread answers with the reason
                options = {name: bool(request[name]) for name in ("record", "again") if name in request}
                self.link.send(command=request["command"], number=number, **options)
        try:
            answer = answers.get(timeout=ANSWER_SECONDS)
        except Empty:
            answer = {"error": f"the camera did not answer within {ANSWER_SECONDS:g} s: try again"}
        if "error" in answer:
            raise EdgeMnnError(answer["error"])
        return answer

    def _run(self) -> None:
        pause = FIRST_PAUSE
        while not self.stopping.is_set():
            began = time.monotonic()
            self._run_child()
            if self.frames and time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            self.frames = 0
            self.stopping.wait(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _run_child(self) -> None:
        try:
            process, connection = start_child("edge_mnn.service.camera.child", str(self.home.root), self._as_json())
        except OSError as error:
            self._report(f"the camera's process did not start ({error.strerror}): free some memory")
            self.started.set()
            return
        connection.settimeout(1)  # a child that reads nothing must not hold up those who write to it
        with self.lock:
            self.link = link = Link(connection)
        self.started.set()
        fault = self._listen(link)
        if not self.stopping.is_set():
            self._report(fault)
        with self.lock:
            for answers in self.waiting.values():
                answers.put({"error": self.problem or "the camera was closed: try again"})
            self.link, self.waiting = None, {}
        connection.close()
        process.terminate()
        try:
            process.wait(RELEASE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # stuck in a driver; `subprocess` collects it later
                process.wait(RELEASE_SECONDS)

    def _listen(self, link: Link) -> str:
        """Take the child's messages until it fails, and return why."""
        within = START_SECONDS
        while not self.stopping.is_set():
            try:
                message = link.receive(within)
            except OSError:
                break
            if message is None:
                return "the camera hangs: check its cable"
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
        """Say each trouble once, however often it is met."""
        if problem == self.problem:
            return
        self.problem = problem
        if not self.settings.camera.enabled:  # `capture` prints the fault itself
            return
        if problem:
            log.error("camera: %s", problem)
        else:
            log.info("camera: it works again")
        self.on_rows()

    def _as_json(self) -> str:
        """The settings in force, as tables: config.toml may since have been spoilt."""
        tables = asdict(
            self.settings, dict_factory=lambda keys: {key: value for key, value in keys if value is not None}
        )
        return json.dumps({name: tables[name] for name in ("camera", "archive")}, default=str)  # no MQTT password
