"""News of changes in the inbox, from watchdog. They are hints: any may be lost, and the listing is the truth."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from watchdog.events import EVENT_TYPE_MODIFIED, EVENT_TYPE_MOVED
from watchdog.observers.api import EventQueue, ObservedWatch
from watchdog.observers.inotify import InotifyFullEmitter
from watchdog.observers.inotify_c import InotifyConstants as In

from edge_mnn.ignored import is_ignored

with suppress(ImportError):
    # Before version 4 the events cannot be chosen, and all wait 0.5 s behind a move whose other half has not come.
    from watchdog.observers.inotify_buffer import InotifyBuffer

    InotifyBuffer.delay = 0

WANTED = In.IN_ATTRIB | In.IN_CLOSE_WRITE | In.IN_MOVED_TO | In.IN_CREATE | In.IN_DELETE_SELF
BURST = 4000  # events; the kernel drops them past 16,384, and watchdog before version 7 does not tell

# Filesystems that others can write to without this kernel's knowing.
SILENT_KINDS = {"nfs", "nfs4", "cifs", "smb3", "9p", "ceph", "afs", "vboxsf", "virtiofs", "prl_fs", "fuse"}


class _Emitter(InotifyFullEmitter):
    """Hands each event over on its own thread, so that a burst fills no further queue."""

    def __init__(self, folder: str, on_event: Callable[[Any], None]) -> None:
        super().__init__(EventQueue(), ObservedWatch(folder, recursive=True))
        self._on_event = on_event

    def get_event_mask_from_filter(self) -> Any:
        return WANTED  # not our own opening and removing of files, which would cost more than the rest

    def queue_event(self, event: Any) -> None:
        self._on_event(event)


class Events:
    def __init__(self, wake: Callable[[], None]) -> None:
        self.reshaped = False  # a folder was made, moved or deleted, which watchdog does not always follow
        self.overflowed = False  # events may have been lost. Both are for the caller to reset
        self._wake = wake
        self._emitter: _Emitter | None = None
        self._inbox, self._real_inbox = Path(), ""
        self._files: dict[str, bool] = {}  # each with whether it came by a rename
        self._lock = threading.Lock()
        self._count = 0

    @property
    def pending(self) -> bool:
        return bool(self._files)

    def watch(self, inbox: Path) -> None:
        """Watch a folder and all below it afresh. Raises OSError when the user's share of watches is spent."""
        self.stop()
        self._inbox, self._real_inbox = inbox, os.path.realpath(inbox)
        self._emitter = _Emitter(self._real_inbox, self._note)
        self._emitter.start()

    def stop(self) -> None:
        if self._emitter:
            with suppress(OSError):
                self._emitter.stop()
            self._emitter = None

    def take(self, count: int) -> dict[Path, bool]:
        """Some of the files that have changed, each with whether it came by a rename."""
        with self._lock:
            return {self._inbox / name: self._files.pop(name) for name in list(islice(self._files, count))}

    def _note(self, event: Any) -> None:
        moved = event.event_type == EVENT_TYPE_MOVED
        path = event.dest_path if moved else event.src_path
        if not path or "/.edge-mnn." in path or (event.is_directory and event.event_type == EVENT_TYPE_MODIFIED):
            return  # our own claims are no news, nor is the echo of each event in its folder
        name = path[len(self._real_inbox) + 1 :]
        is_news = not any(map(is_ignored, name.split("/")))
        with self._lock:
            self._count += 1
            if is_news and event.is_directory:
                self.reshaped = True
            if self._count % BURST == 0 or (is_news and len(self._files) >= BURST):
                self.overflowed = True
            elif not is_news:
                return
            elif not event.is_directory:
                was_idle, self._files[name] = not self._files, moved
                if not (was_idle or self.overflowed):
                    return
        self._wake()


def silent_devices(mounts: Path = Path("/proc/self/mountinfo")) -> set[int]:
    """The devices of the mounts that give no events."""
    devices = set()
    for line in mounts.read_bytes().splitlines():
        kind = line.partition(b" - ")[2].split()[0].partition(b".")[0].decode()
        if kind in SILENT_KINDS:
            devices.add(os.makedev(*map(int, line.split()[2].split(b":"))))
    return devices
