"""Probing and copying a dropped file, without decoding it."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from edge_mnn.imaging.formats import HEAD_BYTES, PAGED, is_whole, kind_by_content
from edge_mnn.service.system import has_writer

# Too short to tell, space set aside but not filled yet, or the start of a BMP's or PNM's header.
UNDECIDED = re.compile(rb".{0,11}\Z|\0{12}|(BM|P[1-6]\s).{0,64}\Z", re.DOTALL)
CHUNK = 2**18


class SourceError(Exception):
    """The dropped file cannot be read, as against the archive written."""


@dataclass(frozen=True)
class Probe:
    is_picture: bool  # by its content
    paged: bool  # more pages may follow, even if it is valid now
    final: bool  # more bytes would change nothing: it ends as its format says, or is in no format at all
    writer: bool | None  # whether someone has it open for writing; None if unknown


def open_plain(path: Path) -> BinaryIO:
    """Open a file that was an ordinary one a moment ago. If it has become a link or a pipe, neither follow nor wait."""
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0)


def chunks(path: Path, beat: Callable[[], None]) -> Iterator[bytes]:
    """A file's content, with a sign of life for each part, since a large file on a slow mount takes long."""
    try:
        with open_plain(path) as file:
            while chunk := file.read(CHUNK):
                beat()
                yield chunk
    except OSError as error:
        raise SourceError(error.strerror) from error


def probe_file(path: Path, remote: bool) -> Probe:
    with open_plain(path) as file:
        # NFS and CIFS refuse a lease whenever the server has granted them none, with the same error as for a writer.
        writer = None if remote else has_writer(file.fileno())
        head = file.read(HEAD_BYTES)
        kind = kind_by_content(head)
        final = is_whole(file, kind) if kind else not UNDECIDED.match(head)
    return Probe(kind is not None, kind in PAGED, final, writer)
