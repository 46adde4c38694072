"""The pictures in a folder. Standard library only."""

import os
from collections.abc import Iterator
from pathlib import Path

from edge_mnn.ignored import is_ignored
from edge_mnn.imaging.formats import HEAD_BYTES, kind_by_content, kind_by_name


def pictures_in(folder: str | os.PathLike[str]) -> Iterator[str]:
    """The paths, in order, of the files in and below a folder that are pictures by name or by content.

    Links to folders are not followed. A folder that cannot be listed is given too, so that reading it fails.
    """
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield os.fspath(folder)
        return
    for entry in entries:
        if is_ignored(entry.name):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from pictures_in(entry.path)
        elif entry.is_file() and (kind_by_name(entry.name) or _starts_as_picture(Path(entry.path))):
            yield entry.path


def _starts_as_picture(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return kind_by_content(file.read(HEAD_BYTES)) is not None
    except OSError:
        return False
