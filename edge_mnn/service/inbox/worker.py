"""The inbox's work loop. It has a thread of its own, so that a slow card or a dead mount never holds up a stop."""

import math
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from edge_mnn.service.inbox.folder import Folder
from edge_mnn.service.inbox.gate import Gate
from edge_mnn.service.inbox.intake import Intake
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.inbox.reader import Reader
from edge_mnn.service.journal import Problems
from edge_mnn.service.system import WakeUp, return_freed_memory
from edge_mnn.store.database import HistoryError, HistoryMovedError
from edge_mnn.store.history import History
from edge_mnn.store.models import Model
from edge_mnn.store.paths import Home, path_as_text
from edge_mnn.store.settings import Settings

BATCH = 128  # files that are taken at a time, once the reader is down to as many pictures
MAX_JOBS, SMALL_BYTES = 384, 2**22  # while they are small it gets more, to last through a commit
MAX_OPEN = 5000  # files with documents, of which many may wait without holding up a picture
GROUP_SECONDS = 0.25  # in a backlog, readings wait so long for others to share their commit
BUSY_JOBS, BUSY_SECONDS = 100, 0.04  # while the reader has so many jobs, its answers are collected only so often
RETRY_SECONDS = 2.0
BEAT_SECONDS = 0.5
TIDY_SECONDS = 0.1  # without work
SHOWN_LEFT = 20


class InboxWorker:
    def __init__(
        self, home: Home, settings: Settings, model: Model | None, problems: Problems, on_news: Callable[[], None]
    ) -> None:
        self._home, self._problems, self._on_news = home, problems, on_news
        self._history = History(home)
        self._wake_up, self._beaten = WakeUp(), time.monotonic()
        self._folder = Folder(self._history, settings.inbox, problems, self._wake_up.set, self._beat)
        self._gate = Gate(settings.inbox, self._folder.is_remote)
        self._intake = Intake(self._history, settings, self._gate, problems, self._beat)
        self._reader = Reader(model, settings.inbox.page_seconds, problems)
        self._finished: list[Job] = []
        self._next_commit = self._held_until = self._full_until = 0.0
        self._listings = 0
        self.suspended = False  # for good: nothing more is taken or recorded
        self._wanted: tuple[Settings, Model | None, threading.Event] | None = None
        self._stopping = self._needs_tidying = self.ready = False
        self._thread = threading.Thread(target=self._run, name="inbox", daemon=True)
        self._beat()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def model(self) -> Model | None:
        return self._reader.model

    @property
    def model_name(self) -> str | None:
        return self._reader.model_name

    def seconds_since_sign_of_life(self) -> float:
        return max(0, time.monotonic() - self._last_beat)

    def start(self) -> None:
        self._thread.start()

    def configure(self, settings: Settings, model: Model | None) -> None:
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
            "model": self.model_name,
            "inbox": str(self._folder.path),
            "keep": bool(self._intake.settings.inbox.keep),
            "recorded_count": sum(bool(each.archived) for each in self._intake.versions.all.copy().values()),
            "left_count": len(left),
            "left": {path_as_text(path): why.reason for path, why in islice(left.items(), SHOWN_LEFT)},
            "stalled_seconds": round(self.seconds_since_sign_of_life(), 1),
        }

    def _beat(self, slow_seconds: float = 0) -> None:
        """A sign of life. Before a step that can give none, it may stand for some seconds to come."""
        now = time.monotonic()
        if (stopped := now - self._beaten - BEAT_SECONDS) > BEAT_SECONDS:
            self._gate.discount(stopped)
        self._beaten, self._last_beat = now, now + slow_seconds

    def _run(self) -> None:
        try:
            while not self._stopping:
                self._beat()
                self._step()
                self._beat()
                self._wait()
            self._reader.stop()
            self._commit()
            with suppress(HistoryError):
                self._intake.close()
            self._history.close()
        finally:
            self._reader.stop()
            self._on_news()

    def _step(self) -> None:
        if self._wanted and not self._wanted[2].is_set():
            self._adopt(*self._wanted)
        if self._has_capacity():
            try:
                self._take_in()
            except HistoryError as error:
                self._hold(error)
        if finished := self._reader.poll():
            if not self._finished:
                self._next_commit = time.monotonic() + GROUP_SECONDS
            self._finished += finished
        if self._finished and time.monotonic() >= self._commit_due():
            self._commit()
        if self._reader.tried and not self.ready:
            self.ready = True
            self._on_news()

    def _adopt(self, settings: Settings, model: Model | None, adopted: threading.Event) -> None:
        self._intake.settings, self._gate.settings = settings, settings.inbox
        self._reader.page_seconds = settings.inbox.page_seconds
        self._folder.configure(settings.inbox)
        self._gate.retry_left()
        self._intake.forms.retry_refused()
        if model:
            self._reader.use(model)
        adopted.set()

    def _has_capacity(self) -> bool:
        """In a backlog, files are taken in batches, which keeps the reader busy at the least cost."""
        held = self.suspended or time.monotonic() < max(self._held_until, self._full_until)
        room = len(self._intake.open_jobs) < MAX_OPEN and len(self._finished) < 2 * MAX_JOBS
        small = self._intake.open_bytes < SMALL_BYTES
        return room and not held and self._reader.pictures <= (MAX_JOBS if small else BATCH)

    def _take_in(self) -> None:
        self._history.require_in_place()
        if self._intake.paused and not self._reader.broken:
            self._folder.list_again()
        self._intake.paused = self._reader.broken
        if not self._intake.measure_room():
            self._folder.prepare()
            self._full_until = time.monotonic() + BEAT_SECONDS
            return
        news, renamed = self._folder.take(BATCH) if not self._gate.full else ([], set())
        paths = self._gate.take_due(BATCH) + news
        if self._folder.reshaped:
            self._folder.reshaped = False
            self._gate.retry_left()
        for job in self._intake.begin(paths, renamed) if self._folder.usable else ():
            self._reader.submit(job)
            self._needs_tidying = True
        self._folder.spent(self._intake.idle_seconds)
        self._intake.idle_seconds = 0
        if self._listings != self._folder.listings:
            self._listings = self._folder.listings
            self._gate.forget_gone(self._folder.path)
            self._intake.forms.review(self._folder.path)

    def _commit_due(self) -> float:
        due = max(self._held_until, self._next_commit if self._reader.pictures else 0)
        return math.inf if self.suspended else due

    def _commit(self) -> None:
        if not self._finished or self.suspended:
            return
        try:
            self._intake.finish(self._finished)
            self._problems.report("archive", None)
        except HistoryError as error:
            self._hold(error)
        except OSError as error:
            self._hold(f"cannot write to {self._home.archive}: {error.strerror}; check its disk, owner and mode")
        self._finished = [job for job in self._finished if self._intake.open_jobs.get(job.claim) is job]
        self._on_news()

    def _hold(self, problem: object) -> None:
        if not isinstance(problem, HistoryMovedError):  # which the supervisor sees to
            self._problems.report("archive", problem)
        self._held_until = time.monotonic() + RETRY_SECONDS
        self._on_news()

    def _wait(self) -> None:
        due = self._commit_due() if self._finished else math.inf
        if self._has_capacity():
            due = 0 if self._intake.paused and not self._reader.broken else due
            due = min(due, self._gate.due, math.inf if self._gate.full else self._folder.due)
            due = min(due, self._intake.versions.due if self._folder.usable else math.inf)
        child, busy = self._reader.child, self._reader.pictures >= BUSY_JOBS
        readable = [self._wake_up.receiver, *([child.connection] if child and not busy else [])]
        writable = [child.connection] if child and child.unsent else []
        longest = BUSY_SECONDS if busy else TIDY_SECONDS if self._needs_tidying else BEAT_SECONDS
        timeout = min(max(due - time.monotonic(), 0), longest)
        woken = any(select.select(readable, writable, [], timeout))
        self._wake_up.clear()
        if self._needs_tidying and not woken and timeout == longest and not self._intake.open_jobs:
            self._needs_tidying = False
            self._history.checkpoint()  # so that the file is whole by itself, should someone move or copy it
            return_freed_memory()
