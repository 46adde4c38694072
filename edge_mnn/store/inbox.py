"""What lies in an inbox: people's files, and claims, which are files that the service has renamed to work on them."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from edge_mnn.ignored import is_ignored

CLAIM = re.compile(r"\.edge-mnn\.([0-9a-f]{19})\.(.+)", re.DOTALL)
MOVE_MARK = ".edge-mnn-move"  # a user makes this file to say that the folder may be emptied
MAX_NAME = 255  # bytes
ACCESS_HINT = "fix its owner and mode (for the installed service: `sudo scripts/install --inbox DIR`)"


def claim_name(claim: str, name: str) -> str:
    """A hidden name that holds the claim and as much of the file's own name as fits."""
    prefix, encoded = f".edge-mnn.{claim}.", os.fsencode(name)
    room = MAX_NAME - len(prefix)
    if len(encoded) > room:
        name = encoded[: room - 20].decode(errors="ignore") + encoded[-20:].decode(errors="ignore")
    return prefix + name


def is_wanted(name: str) -> bool:
    return not is_ignored(name) or CLAIM.fullmatch(name) is not None


def inbox_problem(inbox: Path, keep: bool | None) -> str | None:
    """Why this user cannot take files from an inbox, with the fix."""
    try:
        if not stat.S_ISDIR(inbox.stat().st_mode):
            return f"the inbox {inbox} is not a folder: move that file away, or change inbox.path"
    except FileNotFoundError:
        return f"the inbox {inbox} is not there: make or mount it, or change inbox.path"
    except OSError as error:
        return f"the inbox {inbox} cannot be reached ({error.strerror}): check its mount, or {ACCESS_HINT}"
    if not os.access(inbox, os.R_OK | os.X_OK):
        return f"the inbox {inbox} is not readable: {ACCESS_HINT}"
    if not keep and not os.access(inbox, os.W_OK):
        return f"the inbox {inbox} is not writable: set inbox.keep = true, or {ACCESS_HINT}"
    return None


def list_files(
    inbox: Path,
    on_folder: Callable[[Path], None] = lambda folder: None,
    on_error: Callable[[Path, OSError], None] = lambda folder, error: None,
) -> Iterator[str]:
    """All in and below an inbox that is neither a folder nor ignored. No link is followed.

    `on_folder` is called before each folder is listed.
    """
    folders = [inbox]
    while folders:
        folder = folders.pop()
        on_folder(folder)
        below = []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not is_wanted(entry.name):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        below.append(folder / entry.name)
                    else:
                        yield entry.path
        except (FileNotFoundError, NotADirectoryError):
            pass  # it has just been removed
        except OSError as error:
            on_error(folder, error)
        folders += sorted(below, reverse=True)
