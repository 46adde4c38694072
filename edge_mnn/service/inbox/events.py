"""The kernel's news of changes in folders, as inotify(7) describes it."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edge_mnn.service.system import checked, libc
from edge_mnn.store.inbox import is_wanted

ATTRIB, CLOSE_WRITE, MOVED_TO, CREATE, DELETE_SELF, MOVE_SELF = 0x4, 0x8, 0x80, 0x100, 0x400, 0x800
UNMOUNT, OVERFLOW, ONLY_FOLDER, IS_FOLDER = 0x2000, 0x4000, 0x1000000, 0x40000000
WANTED = ATTRIB | CLOSE_WRITE | MOVED_TO | CREATE | DELETE_SELF | MOVE_SELF | ONLY_FOLDER
HEADER = struct.Struct("iIII")

# Filesystems that others can write to without this kernel's knowing.
SILENT_KINDS = {"nfs", "nfs4", "cifs", "smb3", "9p", "ceph", "afs", "vboxsf", "virtiofs", "prl_fs", "fuse"}


class Events:
    """Unread events wait in the kernel, which says when it has dropped some. So a burst costs us no memory."""

    def __init__(self) -> None:
        self.descriptor: int | None = None
        self._folders: dict[int, Path] = {}
        self._renewed: set[int] = set()

    def watch(self, folder: Path) -> None:
        """Raises OSError when the user's share of watches is spent."""
        if self.descriptor is None:
            self.descriptor = checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        watch = checked(libc.inotify_add_watch(self.descriptor, os.fsencode(folder), WANTED))
        self._folders[watch] = folder
        self._renewed.add(watch)

    def drop_unrenewed(self) -> None:
        """Stop watching the folders that were not given to `watch` since the last call."""
        for watch in self._folders.keys() - self._renewed:
            libc.inotify_rm_watch(self.descriptor, watch)
            del self._folders[watch]
        self._renewed.clear()

    def read(self) -> Iterator[Path | None]:
        """Some of the files that have changed. None means that only a new listing can tell."""
        data = b""
        if self.descriptor is not None:
            with suppress(BlockingIOError):
                data = os.read(self.descriptor, 8192)
        start = 0
        while start < len(data):
            watch, mask, _, length = HEADER.unpack_from(data, start)
            start += HEADER.size + length
            name = os.fsdecode(data[start - length : start].rstrip(b"\0"))
            if not is_wanted(name):
                continue
            if mask & (IS_FOLDER | DELETE_SELF | MOVE_SELF | UNMOUNT | OVERFLOW):
                yield None
            elif name and not name.startswith(".") and watch in self._folders:  # our own claims are no news
                yield self._folders[watch] / name


def silent_devices(mounts: Path = Path("/proc/self/mountinfo")) -> set[int]:
    """The devices of the mounts that give no events."""
    devices = set()
    for line in mounts.read_bytes().splitlines():
        kind = line.partition(b" - ")[2].split()[0].partition(b".")[0].decode()
        if kind in SILENT_KINDS:
            devices.add(os.makedev(*map(int, line.split()[2].split(b":"))))
    return devices
