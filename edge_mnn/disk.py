"""Stored files: checks before use, and writing so that a power cut leaves the old one or the new, never half."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from edge_mnn.records import EdgeMnnError


class Stamp(NamedTuple):
    """Differs whenever a file was written to or replaced."""

    size: int
    modified: int
    changed: int  # also moves with a rename or a change of owner or mode

    @classmethod
    def of(cls, found: os.stat_result) -> Self:
        return cls(found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    def same_content(self, other: "Stamp") -> bool:
        return (self.size, self.modified) == (other.size, other.modified)


def stamp_of(path: Path | str, follow_links: bool = False) -> Stamp | None:
    """None if the file is not there, or cannot be reached."""
    with suppress(OSError, ValueError):
        return Stamp.of(os.stat(path, follow_symlinks=follow_links))  # noqa: PTH116 - listings give plain strings
    return None


def inode_of(path: Path) -> int | None:
    with suppress(OSError):
        return path.lstat().st_ino
    return None


def require_format(path: Path, found: int, known: int) -> None:
    if found > known:
        raise EdgeMnnError(f"{path} has format {found} and this edge-mnn reads {known}: upgrade edge-mnn")


def require_writable(path: Path) -> None:
    """Fail now, not after long work, if this file could not be made."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise EdgeMnnError(f"cannot write into {path.parent}: make that folder, or choose one that you may write to")


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    if os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Make a folder and those above it, so that they survive a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_file(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    with writing_whole(path, mode) as file:
        file.write(content)


@contextmanager
def writing_whole(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write a file under a hidden name, sync it, and only then give it its own, with any old mode and group."""
    partial = path.with_name(f".{os.urandom(6).hex()}.part")
    try:
        with open(partial, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(OSError):  # there is no old file, or its group is not ours to give
                old = path.stat()
                partial.chmod(stat.S_IMODE(old.st_mode) | stat.S_IWUSR)
                if os.name != "nt":
                    os.chown(partial, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):  # not about this file
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error  # the hidden name means nothing to the user
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)
