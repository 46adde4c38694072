"""The inbox's work loop. It has a thread of its own, so that a slow card or a dead mount never holds up a stop."""

import math
import select
import threading
import time
from collections.abc import Callable
from itertools import islice
from typing import Any

from edge_mnn.service.inbox.folder import Folder
from edge_mnn.service.inbox.gate import Gate
from edge_mnn.service.inbox.intake import Intake
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.inbox.reader import Reader
from edge_mnn.service.journal import Problems
from edge_mnn.service.system import WakeUp, return_freed_memory
from edge_mnn.store.database import HistoryError
from edge_mnn.store.history import History
from edge_mnn.store.models import Model
from edge_mnn.store.paths import Home, path_as_text
from edge_mnn.store.settings import Settings

MAX_JOBS = 256  # claimed at one time
GROUP_SECONDS = 0.25  # in a backlog, readings wait so long for others to share their commit
BUSY_JOBS, BUSY_SECONDS = 32, 0.02  # while the reader has so many jobs, its answers are collected only so often
RETRY_SECONDS = 2.0
BEAT_SECONDS = 0.5
SHOWN_LEFT = 20


class InboxWorker:
    def __init__(
        self, home: Home, settings: Settings, model: Model, problems: Problems, on_news: Callable[[], None]
    ) -> None:
        self._home, self._problems, self._on_news = home, problems, on_news
        self._history = History(home)
        self._folder = Folder(home, settings.inbox, problems)
        self._gate = Gate(settings.inbox, self._folder.is_silent)
        self._intake = Intake(self._history, settings, self._gate, problems, self._beat)
        self._reader = Reader(model, settings.inbox.page_seconds, problems)
        self._finished: list[Job] = []
        self._next_commit = self._held_until = self._full_until = 0.0
        self._listings = 0
        self._wanted: tuple[Settings, Model, threading.Event] | None = None
        self._stopping = self._untidy = self.ready = False
        self._wake_up = WakeUp()
        self._thread = threading.Thread(target=self._run, name="inbox", daemon=True)
        self._beat()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def model(self) -> Model:
        return self._reader.model

    def seconds_since_sign_of_life(self) -> float:
        return time.monotonic() - self._last_beat

    def start(self) -> None:
        self._thread.start()

    def configure(self, settings: Settings, model: Model) -> None:
        """Returns once they hold for every file that arrives from now on."""
        adopted = threading.Event()
        self._wanted = settings, model, adopted
        self._wake_up.set()
        adopted.wait(30)

    def stop(self) -> None:
        """Record what has been read, and put the other files back. It is safe not to wait for this."""
        self._stopping = True
        self._wake_up.set()
        if self.alive:
            self._thread.join()

    def status(self) -> dict[str, Any]:
        left = self._gate.left.copy()
        return {
            "ready": self.ready,
            "model": self.model.name,
            "inbox": str(self._folder.path),
            "keep": self._intake.settings.inbox.keep,
            "left_count": len(left),
            "left": {path_as_text(path): why.reason for path, why in islice(left.items(), SHOWN_LEFT)},
            "stalled_seconds": round(self.seconds_since_sign_of_life(), 1),
        }

    def _beat(self) -> None:
        self._last_beat = time.monotonic()

    def _run(self) -> None:
        try:
            while not self._stopping:
                self._beat()
                self._turn()
                self._wait()
            self._reader.stop()
            self._commit()
            for job in list(self._intake.open_jobs.values()):
                self._intake.give_back(job)
            self._history.close()
        finally:
            self._reader.stop()
            self._on_news()

    def _turn(self) -> None:
        if self._wanted and not self._wanted[2].is_set():
            self._adopt(*self._wanted)
        if self._has_capacity():
            self._take_in()
        if finished := self._reader.turn():
            if not self._finished:
                self._next_commit = time.monotonic() + GROUP_SECONDS
            self._finished += finished
        if self._finished and time.monotonic() >= self._commit_due():
            self._commit()
        if self._reader.tried and not self.ready:
            self.ready = True
            self._on_news()

    def _adopt(self, settings: Settings, model: Model, adopted: threading.Event) -> None:
        self._intake.settings, self._gate.settings = settings, settings.inbox
        self._reader.page_seconds = settings.inbox.page_seconds
        self._folder.configure(settings.inbox)
        self._gate.retry_left()
        self._reader.use(model)
        adopted.set()

    def _has_capacity(self) -> bool:
        """In a backlog, files are taken in batches, which keeps the reader busy at the least cost."""
        held = self._reader.broken or time.monotonic() < max(self._held_until, self._full_until)
        return not held and len(self._reader.jobs) <= MAX_JOBS // 2 and len(self._finished) < 2 * MAX_JOBS

    def _take_in(self) -> None:
        if not self._intake.measure_room():
            self._folder.prepare()
            self._full_until = time.monotonic() + BEAT_SECONDS
            return
        paths = self._gate.take_due(MAX_JOBS // 4)
        if not self._gate.full:
            paths += self._folder.take(MAX_JOBS // 2 - len(paths))
        if self._folder.reshaped:
            self._folder.reshaped = False
            self._gate.retry_left()
        try:
            for job in self._intake.begin(paths):
                self._reader.submit(job)
                self._untidy = True
        except HistoryError as error:
            self._hold(error)
        self._folder.spent(self._intake.idle_seconds)
        self._intake.idle_seconds = 0
        if self._listings != self._folder.listings:
            self._listings = self._folder.listings
            self._gate.forget_gone(self._folder.path)
            self._intake.review_forms()

    def _commit_due(self) -> float:
        return max(self._held_until, self._next_commit if self._reader.jobs else 0)

    def _commit(self) -> None:
        if not self._finished:
            return
        try:
            self._intake.finish(self._finished)
            self._problems.report("archive", None)
        except HistoryError as error:
            self._hold(error)
        except OSError as error:
            self._hold(f"cannot write to {self._home.archive}: {error.strerror}; check its disk, owner and mode")
        self._finished = [job for job in self._finished if self._intake.open_jobs.get(job.location) is job]
        self._on_news()

    def _hold(self, problem: object) -> None:
        self._problems.report("archive", problem)
        self._held_until = time.monotonic() + RETRY_SECONDS

    def _wait(self) -> None:
        due = self._commit_due() if self._finished else math.inf
        readable: list[Any] = [self._wake_up.receiver]
        if self._has_capacity():
            due = min(due, self._gate.due)
            if not self._gate.full:
                due = min(due, self._folder.due)
                readable += filter(None, [self._folder.events.descriptor])
        child, longest = self._reader.child, BEAT_SECONDS
        if len(self._reader.jobs) >= BUSY_JOBS:
            longest = BUSY_SECONDS
        elif child:
            readable.append(child.connection)
        writable = [child.connection] if child and child.unsent else []
        timeout = min(max(due - time.monotonic(), 0), longest)
        if not any(select.select(readable, writable, [], timeout)) and self._untidy and timeout == BEAT_SECONDS:
            self._untidy = False
            return_freed_memory()
        self._wake_up.clear()
