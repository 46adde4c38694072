"""The process that holds the camera. It ends at the first fault of the camera; the supervisor starts another.

Each message to the supervisor says `within` how many seconds the next will come. If none does, the child is killed.
"""

import logging
import os
import signal
import sys
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_mnn.camera.frames import Source
from edge_mnn.camera.sources import open_source
from edge_mnn.children import Link, Message, join_parent
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.system import return_freed_memory
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import Settings
from edge_mnn.toml_tables import from_table

BEAT_SECONDS = 1.0
READING_SECONDS = 120.0
SETTLE_SECONDS = 3.0  # how much longer than the time to rest a capture waits for a still scene


class Loop:
    def __init__(self, link: Link, source: Source, history: History, settings: Settings) -> None:
        self.link, self.source, self.settings = link, source, settings
        self.count = 0
        self.next_beat = 0.0
        self.has_worked = False
        self.requests: list[tuple[float, Message]] = []  # each with the time until which it waits for a still scene
        self.slow_work()
        from edge_mnn.camera.watcher import Watcher  # only now: a missing camera should be cheap to retry

        self.watcher = Watcher(history, settings, self.slow_work)

    def run(self) -> None:
        camera, watcher = self.settings.camera, self.watcher
        while True:
            next_frame = time.monotonic() + 1 / camera.fps
            self.beat()
            watcher.see(self.source.frame())
            self.count += 1
            if self.count == 1:
                self.beat(at_once=True)
            self.requests = [(until, request) for until, request in self.requests if not self.answer(until, request)]
            if camera.enabled and watcher.record_if_due():
                self.beat(at_once=True, recorded=True)
            if self.has_worked:
                return_freed_memory()
                self.has_worked = False
            while request := self.link.receive(next_frame - time.monotonic()):
                until = watcher.now + camera.rest_seconds + SETTLE_SECONDS
                if not self.answer(until, request):
                    self.requests.append((until, request))

    def beat(self, at_once: bool = False, **more: Any) -> None:
        if at_once or time.monotonic() >= self.next_beat:
            camera = self.settings.camera
            within = self.source.timeout + 1 / camera.fps + 2 * BEAT_SECONDS
            self.link.send(within=within, frames=self.count, problem=self.watcher.problem, **more)
            self.next_beat = time.monotonic() + BEAT_SECONDS

    def slow_work(self) -> None:
        self.link.send(within=READING_SECONDS)
        self.next_beat, self.has_worked = 0.0, True

    def answer(self, until: float, request: Message) -> bool:
        """Answer a request, unless it must wait for the scene to come to rest."""
        watcher = self.watcher
        if request["command"] == "reload":
            self.slow_work()
            watcher.reload()
            return True
        may_wait = watcher.now < until or not (watcher.has_frames or watcher.problem)
        if request["command"] == "capture" and not watcher.at_rest and may_wait:
            return False
        answer: Message
        try:
            if request["command"] == "capture" and request.get("record", True):
                entries, new = watcher.capture(again=request.get("again", False) or not self.settings.camera.enabled)
                answer = {"ids": [entry.id for entry in entries], "new": new}
            else:
                answer = {"jpeg": b64encode(watcher.jpeg()).decode()}
        except (EdgeMnnError, OSError) as error:
            answer = {"error": str(error)}
        self.beat(at_once=True, number=request["number"], answer=answer, recorded=answer.get("new"))
        return True


def main() -> None:
    link = join_parent()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # The supervisor reports each fault once, with its fix. These two would repeat it at every retry.
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    logging.getLogger("picamera2").addHandler(logging.NullHandler())
    home = Home(Path(sys.argv[1]))
    settings = from_table(Settings, (link.receive() or {})["settings"], home.config)
    source = None
    try:
        link.send(within=3 * settings.camera.timeout_seconds + 2 * BEAT_SECONDS)
        source = open_source(settings.camera)
        with History(home) as history:
            Loop(link, source, history, settings).run()
    except Exception as error:
        cause = type(error).__name__ if settings.camera.url else repr(error)  # a library may quote the password
        link.send(
            fault=str(error) if isinstance(error, EdgeMnnError) else f"the camera failed ({cause}): check its cable"
        )
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # nothing may cut its release short
        if source:
            with suppress(Exception):  # an unplugged camera cannot be closed
                source.close()


if __name__ == "__main__":
    main()
