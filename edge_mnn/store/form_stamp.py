"""Noticing that a form was edited, without reading it."""

from contextlib import suppress

from edge_mnn.store.paths import Home


def form_stamp(home: Home, name: str) -> tuple[int, int, int] | None:
    with suppress(OSError, ValueError):
        found = (home.forms / f"{name}.toml").stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None
