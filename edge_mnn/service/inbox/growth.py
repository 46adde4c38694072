"""Whether a file has only grown, or was written over with another scan. It decodes nothing."""

import mmap
import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_mnn.imaging.formats import HEAD_BYTES, Kind, kind_by_content

Span = tuple[int, int]
CHUNK = 2**20
MAX_STRIPS = 2**18  # of one page; a scan has at most one for each row
PDF_STREAM = re.compile(rb">>\s*stream\r?\n")
PDF_BOOKKEEPING = re.compile(rb"/Type\s*/(XRef|ObjStm|Metadata)")  # these streams change with each page
TIFF_DATA_TAGS = {273: 279, 324: 325, 513: 514}  # where strips, tiles or a JPEG start, and their lengths
TIFF_NUMBERS = {3: "H", 4: "I", 16: "Q"}


def has_only_grown(old: Path, new: Path) -> bool:
    """Whether `new` holds all of `old`. Scanners that add a page may write the whole document again."""
    with _mapped(old) as before, _mapped(new) as after:
        steps = ((start, min(start + CHUNK, len(before))) for start in range(0, len(before), CHUNK))
        if all(before[start:end] == after[start:end] for start, end in steps):
            return True
        parts_before, parts_after = _page_data(before), _page_data(after)
    return bool(parts_before) and parts_before < parts_after


def is_unfinished_document(path: Path) -> bool:
    """A PDF has an end mark. A TIFF has none, but it says where all its parts are."""
    with _mapped(path) as data:
        kind = kind_by_content(data[:HEAD_BYTES])
        return data.rfind(b"%%EOF") < 0 if kind == Kind.PDF else kind == Kind.TIFF and not _page_data(data)


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    """Only for our own copies: a mapped file that is cut short kills the process."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        yield data


def _page_data(data: mmap.mmap) -> Counter[tuple[int, int]]:
    """The length and checksum of each piece that pages are drawn from. None at all if the file is not whole."""
    kind = kind_by_content(data[:HEAD_BYTES])
    spans = _pdf_streams(data) if kind == Kind.PDF else _tiff_strips(data) if kind == Kind.TIFF else ()
    try:
        with memoryview(data) as view:
            return Counter((end - start, zlib.crc32(view[start:end])) for start, end in spans)
    except (ValueError, KeyError, OverflowError, struct.error):
        return Counter()


def _pdf_streams(data: mmap.mmap) -> Iterator[Span]:
    end = 0
    while found := PDF_STREAM.search(data, end):
        heading, end = max(end, data.rfind(b"obj", end, found.start())), data.find(b"endstream", found.end())
        if end < 0:
            raise ValueError
        if not PDF_BOOKKEEPING.search(data, heading, found.start()):
            yield found.end(), end


def _tiff_strips(data: mmap.mmap) -> Iterator[Span]:
    order, big = "<" if data[:2] == b"II" else ">", b"+" in data[2:4]
    word, count_word, size = ("Q", "Q", 8) if big else ("I", "H", 4)
    steps_left = len(data)  # no sound file has more entries than bytes; a loop of pages has

    def numbers(layout: str, at: int) -> tuple[int, ...]:
        nonlocal steps_left
        found = struct.unpack_from(order + layout, data, at)
        if (steps_left := steps_left - len(found)) < 0:
            raise ValueError
        return found

    (page,) = numbers(word, size)
    while page:
        (count,), at, tags = numbers(count_word, page), page + struct.calcsize(count_word), {}
        for _ in range(count):
            tag, kind, length, place = numbers(f"HH{word}{word}", at)
            if tag in TIFF_DATA_TAGS or tag in TIFF_DATA_TAGS.values():
                layout = f"{min(length, MAX_STRIPS)}{TIFF_NUMBERS[kind]}"
                tags[tag] = numbers(layout, at + 4 + size if struct.calcsize(layout) <= size else place)
            at += 4 + 2 * size
        for starts in TIFF_DATA_TAGS.keys() & tags.keys():
            for start, length in zip(tags[starts], tags[TIFF_DATA_TAGS[starts]], strict=True):
                if (steps_left := steps_left - length // 8) < 0 or start + length > len(data):
                    raise ValueError
                yield start, start + length
        (page,) = numbers(word, at)
