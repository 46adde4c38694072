"""Readings that wait in a temporary file, so that a large pile takes no more memory than a small one."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from edge_mnn.records import Reading


class Spool:
    """Can be gone through any number of times, one after the other."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def __iter__(self) -> Iterator[Reading]:
        self._file.seek(0)
        return (Reading.from_dict(json.loads(line)) for line in self._file)


@contextmanager
def spooled(readings: Iterable[Reading]) -> Iterator[Spool]:
    with tempfile.TemporaryFile("w+", encoding="ascii") as file:
        file.writelines(json.dumps(reading.as_dict()) + "\n" for reading in readings)
        yield Spool(file)
