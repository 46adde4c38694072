"""Small Linux services: locks, leases, syncs and waking a loop."""

import ctypes
import errno
import fcntl
import os
import socket
from contextlib import suppress
from pathlib import Path

AT_FDCWD, RENAME_NOREPLACE = -100, 1

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    """The result of a C call, or its error raised."""
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


class WakeUp:
    """Wakes a `select` on `receiver` from another thread or from a signal."""

    def __init__(self) -> None:
        self.receiver, self.sender = socket.socketpair(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)

    def set(self) -> None:
        with suppress(OSError):  # full, so it is set already; or closed
            self.sender.send(b"!")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self.receiver.recv(65536)

    def close(self) -> None:
        self.receiver.close()
        self.sender.close()


def lock_folder(folder: Path) -> int | None:
    """A descriptor that holds the folder's lock until it is closed, or None if another process has the lock."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    except OSError as error:
        if error.errno not in (errno.EBADF, errno.ENOLCK, errno.ENOTSUP):  # network mounts may have no such locks
            raise
    return descriptor


def reserve_folder(folder: Path) -> socket.socket | None:
    """Like `lock_folder`, but it leaves the folder closed, so that its disk can be unmounted. Nothing listens on it."""
    found, token = folder.stat(), socket.socket(socket.AF_UNIX)
    try:
        token.bind(f"\0edge-mnn/{found.st_dev}/{found.st_ino}")
    except OSError as error:
        token.close()
        if error.errno != errno.EADDRINUSE:
            raise
        return None
    return token


def has_writer(descriptor: int) -> bool | None:
    """Whether any process has this file open for writing. None if the kernel will not tell us."""
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


def sync_filesystem(folder: Path) -> None:
    """Make all that was written to a folder's filesystem survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        checked(libc.syncfs(descriptor))
    finally:
        os.close(descriptor)


def rename_unless_taken(source: Path, target: Path) -> None:
    """Rename a file, but never over another."""
    try:
        checked(libc.renameat2(AT_FDCWD, os.fsencode(source), AT_FDCWD, os.fsencode(target), RENAME_NOREPLACE))
    except OSError as error:
        if error.errno != errno.EINVAL or os.path.lexists(target):  # NFS lacks the flag
            raise
        source.rename(target)


def resident_bytes() -> int:
    """This process's own memory, without the libraries' code."""
    resident, shared = map(int, Path("/proc/self/statm").read_text().split()[1:3])
    return (resident - shared) * os.sysconf("SC_PAGE_SIZE")


def return_freed_memory() -> None:
    """Hand the heap's free pages back to the system, which glibc does not do by itself."""
    with suppress(AttributeError):
        libc.malloc_trim(0)
