"""The steps that give a file its readings exactly once, wherever a crash or a power cut falls between them.

1. Claim: rename the file to a hidden name in its own folder. That name holds a new id.
2. Copy it into the archive, under a name that depends only on the claim.
3. Sync the copy, the archive's folder and the inbox's folder.
4. Commit all its readings under the claim's id.
5. Remove the claim.

A claim that is found later is removed if its id is in the history, and goes on at step 2 if not.
"""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from edge_mnn.disk import sync_folder
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.inbox.probe import open_plain
from edge_mnn.service.system import rename_unless_taken, sync_filesystem
from edge_mnn.store.archive import archive_path, make_folder
from edge_mnn.store.entries import Arrival, Origin
from edge_mnn.store.history import History
from edge_mnn.store.inbox import Stamp
from edge_mnn.store.kept import note_read
from edge_mnn.store.paths import Home

CHUNK = 2**18
SYNCED_SINGLY = 8  # for more files than this, one sync of the whole filesystem is quicker


class SourceError(Exception):
    """The dropped file cannot be read, as against the archive written."""


def claim(job: Job) -> None:
    claimed = job.claim_path()
    job.path.rename(claimed)
    job.claimed = claimed


def is_as_it_was(job: Job) -> bool:
    """Whether the file is still there, with the content that it had when it was probed."""
    try:
        stamp = Stamp.of(job.location.lstat())
    except OSError:
        return False
    return stamp.same_content(job.stamp) if job.claimed else stamp == job.stamp  # the claim was a rename


def chunks(path: Path, beat: Callable[[], None]) -> Iterator[bytes]:
    """A file's content, with a sign of life for each part, since a large file on a slow mount takes long."""
    try:
        with open_plain(path) as file:
            while chunk := file.read(CHUNK):
                beat()
                yield chunk
    except OSError as error:
        raise SourceError(error.strerror) from error


def copy(home: Home, job: Job, beat: Callable[[], None]) -> None:
    job.archived = target = _target(home, job)
    make_folder(target.parent)
    with target.open("wb") as file:
        file.writelines(chunks(job.location, beat))
    with suppress(PermissionError):  # some filesystems do not let times be set
        os.utime(target, ns=(job.stamp.modified, job.stamp.modified))


def commit(history: History, jobs: list[Job]) -> None:
    """Steps 3 and 4, for a group of files at once. Those that are kept where they lie need only step 4."""
    copies = [job.archived for job in jobs if job.archived]
    if len(copies) > SYNCED_SINGLY:
        for folder in _folders_of(copies):
            sync_filesystem(folder)
    else:
        for target in copies:
            with target.open("rb") as file:
                os.fsync(file.fileno())
    # Were the rename lost, the file would come back under its own name and be read twice.
    for folder in _folders_of([*copies, *(job.claimed for job in jobs if job.claimed)]):
        _sync_if_possible(folder)
    with history.transaction():
        history.record(
            Arrival(job.readings, job.archived or job.path, job.stamp.size, job.form, _origin(job), job.claim)
            for job in jobs
        )
        for job in jobs:
            if job.digest:
                note_read(history, job.path, job.stamp, job.digest, job.claim)


def release(job: Job) -> None:
    if job.claimed:
        job.claimed.unlink(missing_ok=True)


def give_back(home: Home, job: Job) -> Path:
    """Undo the claim of a file that is not committed, and return its path. If its name is taken, it stays claimed."""
    if job.claimed:
        with suppress(OSError):  # if this fails too, the next listing finds the claim
            _target(home, job).unlink(missing_ok=True)
        with suppress(OSError):
            rename_unless_taken(job.claimed, job.path)
            job.claimed = None
    return job.location


def _target(home: Home, job: Job) -> Path:
    return archive_path(home, job.claim, job.path.name)


def _folders_of(paths: list[Path]) -> list[Path]:
    return [Path(*parts) for parts in dict.fromkeys(path.parts[:-1] for path in paths)]


def _origin(job: Job) -> Origin:
    return "inbox" if job.claimed else "kept"


def _sync_if_possible(folder: Path) -> None:
    try:
        sync_folder(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOENT):  # a network mount; a folder just deleted
            raise
