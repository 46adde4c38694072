"""Which files of the inbox are to be probed. Events are hints; the listing is the truth."""

import errno
import logging
import math
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from edge_mnn.disk import stamp_of
from edge_mnn.service.access import ask_for_access
from edge_mnn.service.inbox.consent import missing_consent
from edge_mnn.service.inbox.events import Events, silent_devices
from edge_mnn.service.journal import Problems
from edge_mnn.service.system import reserve_folder
from edge_mnn.store.forms import form_names
from edge_mnn.store.history import History
from edge_mnn.store.inbox import inbox_problem, list_files
from edge_mnn.store.settings import InboxSettings

SORTED_AT_ONCE = 5000  # files; sorting a larger backlog as a whole would let memory grow with it
ABSENT_SECONDS = 0.5  # between checks for an inbox that is not there
RESCAN_SHARE = 0.01  # of the processor's time, at most, goes to listings that no event asked for
CREATION_SECONDS = 2
ACCESS_SECONDS = 2  # for a closed folder to be opened up, once we have asked

log = logging.getLogger(__name__)


class Folder:
    def __init__(
        self,
        history: History,
        settings: InboxSettings,
        problems: Problems,
        wake: Callable[[], None],
        beat: Callable[[], None],
    ) -> None:
        self._history, self._home, self._problems, self._beat = history, history.home, problems, beat
        self.events = Events(wake)
        self.listings = 0  # how many are finished
        self.reshaped = False  # a folder was made, moved or given other rights; for the caller to reset
        self._listing: Iterator[Path] | None = None
        self._lock: socket.socket | None = None
        self._silent: set[int] = set()
        self._unwatched = False
        self._unreadable: set[str] = set()  # in this listing
        self._unreadable_before: set[str] = set()
        self._shape = 0  # a hash of the folders in this listing
        self._watched_shape: int | None = None  # the same, of the first listing since the watch began
        self._cost = 0.0
        self.configure(settings)

    def configure(self, settings: InboxSettings) -> None:
        self._settings, self._chosen_ns = settings, time.time_ns()
        self.path = settings.path or self._home.inbox
        self._listing, self.usable = None, False
        self._next_listing = self._next_creation = 0.0
        self.events.stop()
        self.events.reshaped = True
        self._unlock()

    @property
    def due(self) -> float:
        """When `take` has something to do, unless an event comes first."""
        news = self.events.pending or (self.usable and (self.events.reshaped or self.events.overflowed))
        return 0 if news or self._listing else self._next_listing

    def take(self, count: int) -> tuple[list[Path], set[Path]]:
        """Up to `count` files that may be new or changed, and those of them that came by a rename.

        Fresh ones need not wait for the end of a backlog.
        """
        if self.usable and (self.events.reshaped or self.events.overflowed):
            self._next_listing = 0
        if not self._listing and time.monotonic() >= self._next_listing:
            self._begin_listing()
        news = self.events.take(count // 2 if self._listing else count)
        if not self.usable:
            return [], set()
        listed = list(islice(self._listing, count - len(news))) if self._listing else []
        if self._listing and len(listed) < count - len(news):
            self._end_listing()
        return [*listed, *news], {path for path, renamed in news.items() if renamed}

    def list_again(self) -> None:
        self._next_listing = 0

    def spent(self, seconds: float) -> None:
        """Count processor time that went to listed files which needed nothing done."""
        self._cost += seconds

    def is_remote(self, device: int) -> bool:
        """Whether files on this device can be written without this machine's knowing."""
        return device in self._silent

    def prepare(self) -> bool:
        """Make the inbox and the forms' folders, report what is wrong with it, and return whether it can be used."""
        problem = self._open()
        self.usable = problem is None
        self._problems.report("inbox", problem)
        return self.usable

    def _begin_listing(self) -> None:
        began = time.thread_time()
        if not self.prepare():
            self.events.stop()
            self.events.reshaped = True
            self._next_listing = time.monotonic() + max(ABSENT_SECONDS, (time.thread_time() - began) / RESCAN_SHARE)
            return
        self._silent, self._cost, self._shape = silent_devices(), 0.0, 0
        self.events.overflowed = False
        if self.events.reshaped:
            self._watch()
        self._next_listing = math.inf
        self._unreadable_before, self._unreadable = self._unreadable, set()
        self._listing = self._oldest_first()

    def _end_listing(self) -> None:
        self._listing = None
        self.listings += 1
        if self._watched_shape is None:
            self._watched_shape = self._shape
        elif self._watched_shape != self._shape:  # no event tells of a mount, or of a folder that has become readable
            self.events.reshaped = True
        pause = max(self._settings.rescan_seconds, self._cost / RESCAN_SHARE / (10 if self._unwatched else 1))
        if self._unreadable - self._unreadable_before:
            pause = min(pause, ACCESS_SECONDS)
        self._next_listing = min(self._next_listing, time.monotonic() + pause)
        self._problems.report("inbox folders", min(self._unreadable, default=None))

    def _watch(self) -> None:
        self.events.reshaped, self.reshaped, self._watched_shape = False, True, None
        self.events.stop()
        try:
            unwatched = self.is_remote(self.path.stat().st_dev)
            if not unwatched:
                self.events.watch(self.path)
        except OSError as error:
            unwatched = True
            if error.errno in (errno.ENOENT, errno.ENOTDIR):  # a folder went while they were gone through
                self.events.reshaped = True
            elif not self._unwatched:
                log.warning("no events from the inbox, so it is polled: raise the sysctl limits in fs.inotify")
        self._unwatched = unwatched

    def _open(self) -> str | None:
        """Why the inbox cannot be used, if so."""
        self._unlock()  # it may have been deleted and made again, or mounted over
        try:
            self._create_if_missing()
            problem = inbox_problem(self.path, self._settings.keep)
            if problem := problem or missing_consent(self._history, self._settings, self.path, self._chosen_ns):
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
        files = list_files(self.path, self._note_folder, self._cannot_list)
        while True:
            began = time.thread_time()
            aged = sorted(((_modified(path), path) for path in islice(files, SORTED_AT_ONCE)), reverse=True)
            self.spent(time.thread_time() - began)
            if not aged:
                return
            while aged:
                yield Path(aged.pop()[1])

    def _note_folder(self, folder: Path) -> None:
        self._beat()
        with suppress(OSError):
            found = folder.stat()
            self._shape += hash((folder, found.st_dev, found.st_ino, found.st_mode, found.st_uid))

    def _cannot_list(self, folder: Path, error: OSError) -> None:
        self._unreadable.add(line := f"cannot look into {folder}: {error.strerror}; run `chmod -R a+rwX` on it")
        if line not in self._unreadable_before and isinstance(error, PermissionError):
            ask_for_access()


def _modified(path: str) -> int:
    return stamp.modified if (stamp := stamp_of(path)) else 0
