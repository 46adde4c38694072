"""Which files of the inbox are to be probed. Events are hints; the listing is the truth."""

import errno
import logging
import math
import os
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from edge_mnn.service.access import ask_for_access
from edge_mnn.service.inbox.events import Events, silent_devices
from edge_mnn.service.journal import Problems
from edge_mnn.service.system import reserve_folder
from edge_mnn.store.forms import form_names
from edge_mnn.store.inbox import inbox_problem, list_files
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import InboxSettings

SORTED_AT_ONCE = 5000  # files; sorting a larger backlog as a whole would let memory grow with it
ABSENT_SECONDS = 0.5  # between checks for an inbox that is not there
RESCAN_SHARE = 0.01  # of the processor's time, at most, goes to listings that no event asked for
CREATION_SECONDS = 2

log = logging.getLogger(__name__)


class Folder:
    def __init__(self, home: Home, settings: InboxSettings, problems: Problems) -> None:
        self._home, self._problems = home, problems
        self.events = Events()
        self.listings = 0  # how many are finished
        self.reshaped = False  # a folder was made, moved or given other rights; for the caller to reset
        self._news: deque[Path] = deque()
        self._listing: Iterator[Path] | None = None
        self._lock: socket.socket | None = None
        self._silent: set[int] = set()
        self._unwatched = False
        self._unreadable: set[str] = set()  # in this listing
        self._unreadable_before: set[str] = set()
        self._cost = 0.0
        self.configure(settings)

    def configure(self, settings: InboxSettings) -> None:
        self._settings = settings
        self.path = settings.path or self._home.inbox
        self._listing, self._usable = None, False
        self._news.clear()
        self._next_listing = self._next_creation = 0.0
        self._unlock()

    @property
    def due(self) -> float:
        """When `take` has something to do, unless an event comes first."""
        return 0 if self._news or self._listing else self._next_listing

    def take(self, count: int) -> list[Path]:
        """Up to `count` files that may be new or changed. Fresh ones need not wait for the end of a backlog."""
        if not self._news:
            self._read_events()
        if not self._listing and time.monotonic() >= self._next_listing:
            self._begin_listing()
        paths = [self._news.popleft() for _ in range(min(len(self._news), count // 2 if self._listing else count))]
        if self._listing:
            listed = list(islice(self._listing, count - len(paths)))
            if len(listed) < count - len(paths):
                self._end_listing()
            paths = listed + paths
        return paths

    def spent(self, seconds: float) -> None:
        """Count processor time that went to listed files which needed nothing done."""
        self._cost += seconds

    def is_silent(self, device: int) -> bool:
        """Whether files on this device can change without an event."""
        return self._unwatched or device in self._silent

    def _read_events(self) -> None:
        for path in dict.fromkeys(self.events.read()):
            if path is None:
                self._next_listing, self.reshaped = 0, True
            elif self._usable and path.parts[: len(self.path.parts)] == self.path.parts:
                self._news.append(path)

    def prepare(self) -> bool:
        """Make the inbox and the forms' folders, report what is wrong with it, and return whether it can be used."""
        problem = self._open()
        self._usable = problem is None
        self._problems.report("inbox", problem)
        return self._usable

    def _begin_listing(self) -> None:
        if not self.prepare():
            self._next_listing = time.monotonic() + ABSENT_SECONDS
            return
        self._silent, self._cost = silent_devices(), 0.0
        self._next_listing = math.inf
        self._unreadable_before, self._unreadable = self._unreadable, set()
        self._listing = self._oldest_first()

    def _end_listing(self) -> None:
        self._listing = None
        self.listings += 1
        self.events.drop_unrenewed()
        pause = max(self._settings.rescan_seconds, self._cost / RESCAN_SHARE / (10 if self._polls() else 1))
        self._next_listing = min(self._next_listing, time.monotonic() + pause)
        self._problems.report("inbox folders", min(self._unreadable, default=None))

    def _polls(self) -> bool:
        with suppress(OSError):
            return self.is_silent(self.path.stat().st_dev)
        return True

    def _open(self) -> str | None:
        """Why the inbox cannot be used, if so."""
        self._unlock()  # it may have been deleted and made again, or mounted over
        try:
            self._create_if_missing()
            if problem := inbox_problem(self.path, self._settings.keep):
                return problem
            if not self._settings.keep:
                self._lock = reserve_folder(self.path)
                if self._lock is None:
                    return f"another service takes files from {self.path}: give each its own inbox.path"
        except OSError as error:
            return f"cannot use the inbox {self.path}: {error.strerror}; check its disk, owner and mode"
        with suppress(OSError):  # a kept inbox may be read-only
            for name in form_names(self._home):
                (self.path / name).mkdir(exist_ok=True)
        return None

    def _create_if_missing(self) -> None:
        """Make the default inbox, but not under the hands of someone who has just deleted it to make it again."""
        if self._settings.path or os.path.lexists(self.path):
            self._next_creation = math.inf
            return
        self._next_creation = min(self._next_creation, time.monotonic() + CREATION_SECONDS)
        if time.monotonic() >= self._next_creation:
            self.path.mkdir(exist_ok=True)
            self._next_creation = math.inf

    def _unlock(self) -> None:
        if self._lock is not None:
            self._lock.close()
            self._lock = None

    def _oldest_first(self) -> Iterator[Path]:
        files = list_files(self.path, self._watch, self._cannot_list)
        while True:
            began = time.thread_time()
            aged = sorted(((_modified(path), path) for path in islice(files, SORTED_AT_ONCE)), reverse=True)
            self.spent(time.thread_time() - began)
            if not aged:
                return
            while aged:
                yield Path(aged.pop()[1])

    def _watch(self, folder: Path) -> None:
        try:
            self.events.watch(folder)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EMFILE, errno.ENOSYS, errno.EPERM) and not self._unwatched:
                self._unwatched = True
                log.warning("no events from the inbox, so it is polled: raise the sysctl limits in fs.inotify")

    def _cannot_list(self, folder: Path, error: OSError) -> None:
        self._unreadable.add(line := f"cannot look into {folder}: {error.strerror}; run `chmod -R a+rwX` on it")
        if line not in self._unreadable_before and isinstance(error, PermissionError):
            ask_for_access()


def _modified(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
