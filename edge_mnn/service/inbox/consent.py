"""Whether the user has agreed that files be moved out of this folder. The history remembers the last answer."""

import json
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from edge_mnn.imaging.formats import kind_by_name
from edge_mnn.store.history import History
from edge_mnn.store.inbox import CLAIM, MOVE_MARK, list_files
from edge_mnn.store.settings import InboxSettings

NOTE = "inbox"  # the folder that was last in use, and what inbox.keep was: true, false, or null for not set
COUNTED = 1000


def missing_consent(history: History, settings: InboxSettings, folder: Path, chosen_ns: int) -> str | None:
    """Why the files must stay for now, with how to go on. `chosen_ns` is when we learnt of this folder."""
    home, mark = history.home, folder / MOVE_MARK
    noted = history.recall(NOTE)
    last_folder, last_keep = json.loads(noted) if noted else _before_notes(history, settings, folder)
    moves_here = last_folder == str(folder) and not last_keep
    # A `keep = false` that was written for another folder says nothing about this one.
    agreed = mark.exists() or (settings.keep is False and last_keep is not False)
    if not (settings.keep or moves_here or agreed):
        go_on = "set inbox.keep = false" if settings.keep is None and last_keep is not False else f"run `touch {mark}`"
        choice = f"set inbox.keep = true to read files where they lie, or {go_on} to have them moved to the archive"
        if last_folder and not home.config.exists():
            return f"{home.config} is gone, so no file is taken: put it back; or write a new one, and {choice}"
        if last_folder == str(folder):
            return f"files in {folder} were kept where they lie, and inbox.keep is no longer set: {choice}; then reload"
        if settings.path and (pictures := _pictures_from_before(folder, chosen_ns)):
            count = f"{len(pictures)}{' or more' * (len(pictures) == COUNTED)} picture{'s' * (len(pictures) > 1)}"
            return f"{folder} already holds {count}, such as {min(pictures)}, so none is taken: {choice}; then reload"
    if noted != (now := json.dumps([str(folder), settings.keep])):
        history.remember(NOTE, now)
    with suppress(OSError):
        mark.unlink()
    return None


def _before_notes(history: History, settings: InboxSettings, folder: Path) -> tuple[str | None, bool | None]:
    """A history of an earlier release has no note, but its last file tells how the inbox was used."""
    last = history.run("SELECT origin, seconds FROM arrivals WHERE origin != 'camera' ORDER BY id DESC LIMIT 1")
    with suppress(OSError):
        if last and last[0][0] == "kept":
            return str(folder), True
        if last and (not settings.path or history.home.config.stat().st_mtime < last[0][1]):
            return str(folder), None
    return None, None


def _pictures_from_before(folder: Path, chosen_ns: int) -> list[str]:
    """A picture without a picture's name would be taken too, so any file counts that has no other suffix."""

    def counts(path: Path) -> bool:
        with suppress(OSError):
            named = kind_by_name(path) or not path.suffix
            return bool(named) and not CLAIM.fullmatch(path.name) and path.lstat().st_ctime_ns <= chosen_ns
        return False

    return [os.path.relpath(path, folder) for path in islice(filter(counts, map(Path, list_files(folder))), COUNTED)]
