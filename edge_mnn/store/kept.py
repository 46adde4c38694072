"""With `inbox.keep`: which files have been read where they lie, so that each is read again only when it changes."""

import os
from pathlib import Path

from edge_mnn.disk import Stamp
from edge_mnn.store.history import History


def was_read(history: History, path: str) -> bool:
    """Whether a file of this name has been read, in this version or another."""
    return history.value("SELECT 1 FROM kept WHERE path = ?", [history.stored_path(path)]) is not None


def has_any(history: History) -> bool:
    return history.value("SELECT 1 FROM kept LIMIT 1") is not None


def stamp_when_read(history: History, path: Path) -> Stamp | None:
    rows = history.run("SELECT size, modified, changed FROM kept WHERE path = ?", [history.stored_path(path)])
    return Stamp(*rows[0]) if rows else None


def has_content(history: History, path: Path, digest: bytes) -> bool:
    """Whether this is what the file held when it was last read."""
    return history.value("SELECT digest FROM kept WHERE path = ?", [history.stored_path(path)]) == digest


def recognise(history: History, path: Path, stamp: Stamp, digest: bytes) -> bool:
    """Whether this is a file that was read, and has only been touched or renamed. If so, note where it is now."""
    stored = history.stored_path(path)
    rows = history.run("SELECT path, claim FROM kept WHERE path = ? AND digest = ?", [stored, digest]) or [
        (former, claim)
        for former, claim in history.run(
            "SELECT path, claim FROM kept WHERE digest = ? AND modified = ?", [digest, stamp.modified]
        )
        if not os.path.lexists(history.full_path(former))  # else this one is a copy, and a new arrival
    ]
    if not rows:
        return False
    former, claim = rows[0]
    with history.transaction():
        history.run("DELETE FROM kept WHERE path = ?", [former])
        note_read(history, path, stamp, digest, claim)
        history.run("UPDATE arrivals SET picture = ? WHERE claim = ?", [stored, claim])
    return True


def note_read(history: History, path: Path, stamp: Stamp, digest: bytes, claim: str) -> None:
    """Note that a file has been read. Earlier readings of that path lose their picture, which is no longer there."""
    stored = history.stored_path(path)
    history.run("UPDATE arrivals SET picture = NULL WHERE claim = (SELECT claim FROM kept WHERE path = ?)", [stored])
    history.run("REPLACE INTO kept VALUES (?, ?, ?, ?, ?, ?)", [stored, *stamp, digest, claim])
