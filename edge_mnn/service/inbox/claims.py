"""The steps that give a file its readings exactly once, wherever a crash or a power cut falls between them.

1. Claim: rename the file to a hidden name in its own folder. That name holds a new id.
2. Link or copy it into the archive, under a name that depends only on the claim.
3. Sync the copy, the archive's folder and the inbox's folder.
4. Commit all its readings under the claim's id.
5. Remove the claim.

A file that must keep its name for now goes through steps 2 to 4 as a copy in `versions`, and is claimed afterwards.
A claim that is found later is removed if its id is in the history, and goes on at step 2 if not.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from edge_mnn.disk import make_folder, stamp_of, sync_file, sync_folder
from edge_mnn.records import Reading
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.inbox.probe import chunks
from edge_mnn.service.system import rename_unless_taken, sync_filesystem
from edge_mnn.store.archive import archive_path
from edge_mnn.store.entries import Arrival, new_claim
from edge_mnn.store.history import History
from edge_mnn.store.kept import note_read
from edge_mnn.store.paths import Home

READABLE = stat.S_IRGRP | stat.S_IROTH  # by all who may enter the home
SYNC_SECONDS = 300  # a card that has much to write gives no sign of life meanwhile
SYNCED_SINGLY = 8  # for more files than this, one sync of the whole filesystem is quicker


def claim(job: Job) -> None:
    claimed = job.claim_path()
    job.path.rename(claimed)
    job.claimed = claimed


def is_as_it_was(job: Job) -> bool:
    """Whether the file is still there, with the content that it had when it was probed."""
    if job.version:
        return True  # nobody else writes to our copy
    if (stamp := stamp_of(job.location)) is None:
        return False
    return stamp.same_content(job.stamp) if job.claimed else stamp == job.stamp  # the claim was a rename


def copy(home: Home, job: Job, beat: Callable[[], None]) -> None:
    job.archived = target = _target(home, job)
    if _link(job, target):
        return
    make_folder(target.parent)
    target.unlink(missing_ok=True)  # an earlier run may have linked it, and writing would then empty the claim too
    if not _link(job, target):
        with target.open("xb") as file:
            file.writelines(chunks(job.location, beat))
        _set_time(job)


def _link(job: Job, target: Path) -> bool:
    """A second name spares the card a copy. Not for a file that is private, or that could still be written to."""
    with suppress(OSError):
        found = job.location.lstat()
        shared = stat.S_ISREG(found.st_mode) and found.st_mode & READABLE == READABLE
        if job.version or (job.closed and found.st_nlink == 1 and shared):
            os.link(job.location, target, follow_symlinks=False)
            return True
    return False


def commit(history: History, jobs: list[Job], beat: Callable[..., None]) -> None:
    """Steps 3 and 4, for a group of files at once. Those that are kept where they lie need only step 4."""
    beat(SYNC_SECONDS)
    copies = [job.archived for job in jobs if job.archived]
    copies += [file for job in jobs if job.version for file in (job.version.copy, job.version.note)]
    if len(copies) > SYNCED_SINGLY:
        for folder in _folders_of(copies):
            sync_filesystem(folder)
    else:
        for target in copies:
            sync_file(target)
    # Were the rename lost, the file would come back under its own name and be read twice.
    sync_folders_of([*copies, *(job.claimed for job in jobs if job.claimed)])

    def readings(job: Job) -> Iterator[Reading]:
        for reading in job.readings():
            beat()
            yield reading

    with history.transaction():
        history.record(
            Arrival(
                readings(job),
                job.archived or job.path,
                job.stamp.size,
                job.form,
                "inbox" if job.archived else "kept",
                job.claim,
            )
            for job in jobs
        )
        beat(SYNC_SECONDS)
        for job in jobs:
            if job.digest:
                note_read(history, job.path, job.stamp, job.digest, job.claim)


def release(job: Job) -> None:
    if job.claimed:
        job.claimed.unlink(missing_ok=True)


def remove_recorded(job: Job) -> None:
    """Steps 1 and 5 for a file whose copy is recorded. If it has just been written to, it becomes a new claim."""
    claim(job)
    if is_as_it_was(job):
        _set_time(job)  # which its writer may have done since
        release(job)
    else:
        job.claim = new_claim()
        job.location.rename(job.claim_path())


def give_back(home: Home, job: Job) -> Path:
    """Undo the claim of a file that is not committed, and return its path. If its name is taken, it stays claimed."""
    if job.claimed:
        with suppress(OSError):  # if this fails too, the next listing finds the claim
            _target(home, job).unlink(missing_ok=True)
        with suppress(OSError):
            rename_unless_taken(job.claimed, job.path)
            job.claimed = None
    return job.location


def _set_time(job: Job) -> None:
    with suppress(OSError):  # some filesystems do not let times be set
        if job.archived:
            os.utime(job.archived, ns=(job.stamp.modified, job.stamp.modified))


def _target(home: Home, job: Job) -> Path:
    return archive_path(home, job.claim, job.path.name)


def _folders_of(paths: list[Path]) -> list[Path]:
    return [Path(*parts) for parts in dict.fromkeys(path.parts[:-1] for path in paths)]


def sync_folders_of(paths: list[Path]) -> None:
    for folder in _folders_of(paths):
        try:
            sync_folder(folder)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOENT):  # a network mount; a deleted folder
                raise
