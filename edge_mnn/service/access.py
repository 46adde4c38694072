"""Access to what a person has dropped. `cp -r` and `mv` bring modes that shut the service's user out.

The service asks, and root runs this module: `python -m edge_mnn.service.access FOLDER ACL_ENTRIES`. Others can write to
that folder meanwhile, so each file is held by a handle, and none that has a name elsewhere gets a right.
"""

import os
import stat
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

AT_ONCE = 200  # files for one run of setfacl
CLOCK_SECONDS = 0.05  # well over the step of the clock that stamps files
TRIES = 3


def ask_for_access() -> None:
    """Have edge-mnn-access.service open up the inbox. Outside the installed unit nobody hears it."""
    if request := os.environ.get("EDGE_MNN_ACCESS_REQUEST"):
        with suppress(OSError):
            Path(request).touch()


def grant(folder: Path, entries: str) -> bool:
    """Add ACL entries to a folder and all in it, `d:` entries only to folders. Returns whether the folder took them."""
    top = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    device, for_files = os.fstat(top).st_dev, ",".join(each for each in entries.split(",") if each[:2] != "d:")
    with ExitStack() as stack:
        stack.callback(os.close, top)
        for _, folders, names, parent in os.fwalk(dir_fd=top):  # which follows no link, even one swapped in under it
            if os.fstat(parent).st_dev != device:
                folders.clear()
                continue
            _set_acl([parent], entries)
            for start in range(0, len(names), AT_ONCE):
                with ExitStack() as batch:
                    files = [_open_if_only_name(parent, name, batch) for name in names[start : start + AT_ONCE]]
                    _set_acl([file for file in files if file is not None], for_files)
        return _set_acl([top], entries)


def _open_if_only_name(parent: int, name: str, closing: ExitStack) -> int | None:
    """A handle on an ordinary file that has this name and no other."""
    for _ in range(TRIES):
        opened = time.time()
        try:
            handle = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=parent)
        except OSError:
            return None
        found = os.fstat(handle)
        closing.callback(os.close, handle)
        if not stat.S_ISREG(found.st_mode) or found.st_nlink != 1:
            return None
        # A second name may have been removed since the opening. That would show as a fresh change.
        if not opened - CLOCK_SECONDS < found.st_ctime < time.time() + CLOCK_SECONDS:
            return handle
        time.sleep(CLOCK_SECONDS)
    return None


def _set_acl(handles: Sequence[int], entries: str) -> bool:
    command = ["setfacl", "--modify", entries, *(f"/proc/self/fd/{handle}" for handle in handles)]
    return not handles or subprocess.run(command, pass_fds=handles, capture_output=True).returncode == 0


if __name__ == "__main__":
    try:
        sys.exit(not grant(Path(sys.argv[1]), sys.argv[2]))
    except OSError as error:
        sys.exit(f"cannot open up {sys.argv[1]}: {error.strerror}; it must be a folder, and no link")
