"""The archive: where pictures are kept, and which go when a limit is passed."""

import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from edge_mnn.disk import make_folder, write_whole
from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError, Reading
from edge_mnn.store.entries import Arrival, Entry, claim_day, new_claim
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.schema import TO_REVIEW
from edge_mnn.store.settings import ArchiveSettings

MB = 10**6
DAY = 86400
UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff\\/:*?"<>|]')  # in a name, for some filesystem or terminal
SUFFIX = re.compile(r"(\.[^.]{1,7}|)$")
PRUNE_AT_ONCE = 500  # so that the caller is never held up for long
STORED = "arrivals INDEXED BY arrivals_stored WHERE picture IS NOT NULL"
ITS_EVENTS = "SELECT 1 FROM events INDEXED BY events_arrival WHERE arrival = arrivals.id"
CORRECTED = f"EXISTS ({ITS_EVENTS} AND correction IS NOT NULL)"  # also if discarded, since that can be undone
UNREVIEWED = f"EXISTS ({ITS_EVENTS} AND {TO_REVIEW})"


def archive_path(home: Home, claim: str, name: str) -> Path:
    """Where a claimed file is kept. It depends on nothing else, so that work cut short ends up in the same place."""
    stem, suffix = SUFFIX.split(UNSAFE.sub("_", name))[:2]
    return _day_folder(home, claim_day(claim)) / f"{safe_name(stem)}-{claim}{suffix}"


def safe_name(text: str) -> str:
    """Text as the start of a file's name, on any filesystem."""
    return UNSAFE.sub("_", text).encode()[:160].decode(errors="ignore")


@lru_cache(maxsize=4)  # building paths is a good part of a small file's cost
def _day_folder(home: Home, day: str) -> Path:
    return home.archive / day


def free_bytes(home: Home) -> int:
    """The room on the archive's disk, or on the history's if that is less."""
    return min((shutil.disk_usage(folder).free for folder in (home.root, home.archive) if folder.exists()), default=0)


def spare_bytes(home: Home, limits: ArchiveSettings) -> int:
    """How much more may be stored before the disk counts as full."""
    return free_bytes(home) - int(limits.min_free_mb * MB)


def disk_full(home: Home, limits: ArchiveSettings) -> str:
    return (
        f"the disk of {home.root} is nearly full (archive.min_free_mb is {limits.min_free_mb:g}), "
        "so nothing new is taken in: free some space, or set archive.max_mb"
    )


def require_room(home: Home, limits: ArchiveSettings, size: int = 0) -> None:
    if spare_bytes(home, limits) <= size:
        raise EdgeMnnError(disk_full(home, limits))


def keep_frame(
    history: History, limits: ArchiveSettings, jpeg: bytes, readings: Sequence[Reading], form: Form
) -> list[Entry]:
    """Archive a camera frame, record its readings, and hold the frames to their cap."""
    require_room(history.home, limits, len(jpeg))
    claim = new_claim()
    path = history.home.archive / "camera" / claim_day(claim) / f"{claim}.jpg"
    make_folder(path.parent)
    write_whole(path, jpeg)
    entries = history.add(Arrival(readings, path, len(jpeg), form, "camera", claim))
    _remove(history, _over_size(history, "'camera'", limits.camera_max_mb))
    return entries


def prune(history: History, limits: ArchiveSettings) -> int:
    """Delete some of the pictures that are past a limit, and return how many. Their readings stay."""
    removed = _remove(history, _over_size(history, "'camera'", limits.camera_max_mb))
    if limits.max_days is not None:
        removed += _remove(history, _over_age(history, limits.max_days * DAY))
    if limits.max_mb is not None:
        removed += _remove(history, _over_size(history, "'camera', 'inbox'", limits.max_mb))
    return removed


def _over_age(history: History, seconds: float) -> list[int]:
    # Both clocks must agree: the wall clock can jump, and the other one can when a home moves to another machine.
    rows = history.run(
        f"SELECT id FROM {STORED} AND origin IN ('camera', 'inbox') AND age_clock < ? AND seconds < ? "
        f"AND NOT {CORRECTED} LIMIT {PRUNE_AT_ONCE}",
        [history.age_clock() - seconds, time.time() - seconds],
    )
    return [id for (id,) in rows]


def _over_size(history: History, origins: str, max_mb: float) -> list[int]:
    """The oldest pictures that make up the excess. Those that wait for review go last."""
    stored = f"{STORED} AND origin IN ({origins})"
    excess = history.value(f"SELECT total(size) FROM {stored}") - max_mb * MB
    chosen: list[int] = []
    for turn in (f"NOT {UNREVIEWED}", UNREVIEWED):
        if excess <= 0 or len(chosen) >= PRUNE_AT_ONCE:
            break
        oldest = f"SELECT id, size FROM {stored} AND {turn} AND NOT {CORRECTED} ORDER BY id LIMIT {PRUNE_AT_ONCE}"
        for id, size in history.run(oldest):
            if excess > 0:
                chosen.append(id)
                excess -= size
    return chosen


def _remove(history: History, arrivals: list[int]) -> int:
    if not arrivals:
        return 0
    with history.transaction():  # so that no correction slips in between the last check and the deletion
        pictures = history.run(
            f"SELECT id, picture FROM arrivals WHERE id IN ({', '.join(map(str, arrivals))}) "
            f"AND picture IS NOT NULL AND NOT {CORRECTED}"
        )
        for id, stored in pictures:
            path = Path(history.full_path(stored))
            path.unlink(missing_ok=True)
            history.run("UPDATE arrivals SET picture = NULL WHERE id = ?", [id])
            if path.parent.name != claim_day(new_claim()):  # today's folder may be about to get a file
                with suppress(OSError):
                    path.parent.rmdir()
    return len(pictures)
