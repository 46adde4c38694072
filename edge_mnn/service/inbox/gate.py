"""Which files are ready to be read, which must wait, and which stay where they are."""

import heapq
import logging
import math
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from edge_mnn.disk import Stamp
from edge_mnn.imaging.formats import kind_by_name
from edge_mnn.service.access import ask_for_access
from edge_mnn.service.inbox.probe import Probe, probe_file
from edge_mnn.store.inbox import CLAIM
from edge_mnn.store.settings import InboxSettings

MAX_WAITING = 5000  # further files are probed when these are through
RETRY_SECONDS = 60  # for a file that was left, in case the cause has gone without a sign
LOGGED_LEFT = 100
LINGER_SECONDS = 1.0  # a file keeps its name so long after its last change: copying tools set times and modes by name
STALE_SECONDS = 60  # a file that has not changed for so long is not about to be written over

log = logging.getLogger(__name__)


class Stage(Enum):
    GROWING = auto()  # it may be whole, but more may follow
    LINGERING = auto()  # it can be read, but must keep its name for now
    SETTLED = auto()  # it can be taken


@dataclass(frozen=True)
class Ready:
    stamp: Stamp
    stage: Stage
    fresh: bool  # its writer may be about to use its name again
    paged: bool
    sure: bool  # it seems complete, or has had its time; otherwise only decoding it can tell
    unchanged_since: float | None  # when it last changed; None once it has been quiet for long enough to be failed
    closed: bool = False  # it is known that nobody has it open for writing


@dataclass(slots=True)
class Waiting:
    stamp: Stamp
    since: float
    due: float = math.inf
    cut_off: bool = False


@dataclass(slots=True)
class Left:
    stamp: Stamp
    reason: str
    retry: float


class Gate:
    def __init__(self, settings: InboxSettings, is_remote: Callable[[int], bool]) -> None:
        self.settings, self._is_remote = settings, is_remote
        self.left: dict[Path, Left] = {}
        self._waiting: dict[Path, Waiting] = {}
        self._timers: list[tuple[float, Path]] = []

    @property
    def full(self) -> bool:
        return len(self._waiting) >= MAX_WAITING

    @property
    def due(self) -> float:
        return self._timers[0][0] if self._timers else math.inf

    def take_due(self, count: int) -> list[Path]:
        """Waiting files whose time has come for another probe."""
        paths: list[Path] = []
        while len(paths) < count and self.due <= time.monotonic():
            due, path = heapq.heappop(self._timers)
            if path in self._waiting and self._waiting[path].due == due:
                self._waiting[path].due = math.inf
                paths.append(path)
        return paths

    def admit(self, path: Path, is_done: Callable[[Path, Stamp], bool], renamed: bool = False) -> Ready | None:
        """Probe a file. If it is not settled, see to it that it is probed again in time.

        `renamed` says that it came by a rename, after which no tool goes on working on it.
        """
        waiting = self._waiting.pop(path, None)
        stamp = Stamp(0, 0, 0)
        try:
            found = path.lstat()
            stamp, left = Stamp.of(found), self.left.get(path)
            if stat.S_ISDIR(found.st_mode) or (left and left.stamp == stamp and time.monotonic() < left.retry):
                return None
            if not stat.S_ISREG(found.st_mode):
                self.leave(path, stamp, "it is a link, a pipe or a device; drop the picture itself")
            elif stamp.size and not is_done(path, stamp):  # an empty file stays: a scanner may fill it any time
                if not waiting or not waiting.stamp.same_content(stamp):
                    waiting = Waiting(stamp, time.monotonic(), waiting.due if waiting else math.inf)
                waiting.stamp = stamp
                remote = self._is_remote(found.st_dev)
                return self._judge(path, waiting, probe_file(path, remote), remote, renamed)
        except (FileNotFoundError, NotADirectoryError):
            self.left.pop(path, None)
        except BlockingIOError:  # a file server holds it for a client
            self._wait(path, Waiting(stamp, time.monotonic()), time.monotonic() + 1)
        except OSError as error:
            self.leave(path, stamp, f"the service cannot read it ({error.strerror}); run `chmod a+rw` on it", error)
        return None

    def hold_cut_off(self, path: Path, stamp: Stamp, since: float) -> None:
        """Hold back a file that has turned out to be cut off."""
        self._wait(path, Waiting(stamp, since, cut_off=True), since)

    def probe_again(self, path: Path, stamp: Stamp, at: float = 0) -> None:
        self._wait(path, self._waiting.get(path) or Waiting(stamp, time.monotonic()), at)

    def discount(self, seconds: float) -> None:
        """The service was stopped for so long, and perhaps the files' writers with it."""
        for waiting in self._waiting.values():
            waiting.since = min(waiting.since + seconds, time.monotonic())

    def leave(self, path: Path, stamp: Stamp, reason: str, cause: OSError | None = None) -> None:
        """Let a file stay where it is, and say so once."""
        before = self.left.get(path)
        if isinstance(cause, PermissionError) and not (before and before.stamp.same_content(stamp)):
            ask_for_access()
        if not before or before.reason != reason:
            if len(self.left) < LOGGED_LEFT:
                log.warning("%s stays in the inbox: %s", path, reason)
            elif len(self.left) == LOGGED_LEFT:
                log.warning("more files stay in the inbox: `edge-mnn status` counts them")
        self.left[path] = Left(stamp, reason, time.monotonic() + RETRY_SECONDS)

    def retry_left(self) -> None:
        for left in self.left.values():
            left.retry = 0

    def forget_gone(self, inbox: Path) -> None:
        self.left = {path: left for path, left in self.left.items() if _is_in(path, inbox)}

    def _judge(self, path: Path, waiting: Waiting, probe: Probe, remote: bool, renamed: bool) -> Ready | None:
        now, settings = time.monotonic(), self.settings
        quiet = now - waiting.since
        if not (probe.is_picture or probe.writer or kind_by_name(path.name) or CLAIM.fullmatch(path.name)):
            self.leave(path, waiting.stamp, "it is not a picture; move it away")
            return None
        if probe.writer and not (
            probe.is_picture and probe.final and not probe.paged and quiet >= settings.quiet_seconds
        ):
            # Its closing gives an event, but that comes a moment before the kernel counts the writer as gone.
            self._wait(path, waiting, now + min(max(quiet, 0.002), 1))
            return None
        if waiting.cut_off or not (probe.is_picture or probe.final):
            needed = settings.cut_off_seconds
        elif remote or probe.paged or (probe.writer is None and not probe.final):
            needed = settings.quiet_seconds
        else:
            needed = 0
        age = abs(time.time() - waiting.stamp.changed / 1e9)
        fresh = (remote or age < STALE_SECONDS) and not CLAIM.fullmatch(path.name)
        stage = Stage.SETTLED
        if quiet < needed:
            stage = Stage.GROWING
            self._wait(path, waiting, waiting.since + needed)
            if waiting.cut_off or probe.writer or not (probe.is_picture and fresh):
                return None
        elif fresh and max(age, quiet) < LINGER_SECONDS and not (renamed or settings.keep):
            stage = Stage.LINGERING
            self._wait(path, waiting, now + LINGER_SECONDS - max(age, quiet))
        since = waiting.since if quiet < settings.cut_off_seconds else None
        return Ready(
            waiting.stamp, stage, fresh, probe.paged, probe.final or since is None, since, probe.writer is False
        )

    def _wait(self, path: Path, waiting: Waiting, until: float) -> None:
        self._waiting[path] = waiting
        if until < waiting.due:
            waiting.due = until
            heapq.heappush(self._timers, (until, path))


def _is_in(path: Path, inbox: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return path.is_relative_to(inbox)
