"""Which kind of picture a file is, by its name and by its content. Standard library only."""

import os
import re
from enum import StrEnum
from pathlib import PurePath
from typing import BinaryIO

HEAD_BYTES = 1024  # enough of a file's start for `kind_by_content`


class Kind(StrEnum):
    PNG = "PNG"
    JPEG = "JPEG"
    WEBP = "WebP"
    BMP = "BMP"
    GIF = "GIF"
    TIFF = "TIFF"
    PNM = "PNM"
    HEIC = "HEIC"
    PDF = "PDF"


PAGED = frozenset({Kind.TIFF, Kind.PDF})  # these can be valid after their first page, and still be growing

_SUFFIXES = {
    Kind.PNG: ".png .apng",
    Kind.JPEG: ".jpg .jpeg .jpe .jfif .mpo",
    Kind.WEBP: ".webp",
    Kind.BMP: ".bmp",
    Kind.GIF: ".gif",
    Kind.TIFF: ".tif .tiff",
    Kind.PNM: ".pnm .pbm .pgm .ppm",
    Kind.HEIC: ".heic .heif .hif",
    Kind.PDF: ".pdf",
}
_KIND_OF_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# The short marks of BMP and PNM also begin ordinary text, so those patterns go on into the header.
_STARTS = {
    Kind.PNG: rb"\x89PNG\r\n\x1a\n",
    Kind.JPEG: rb"\xff\xd8\xff",
    Kind.WEBP: rb"RIFF....WEBP",
    Kind.BMP: rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    Kind.GIF: rb"GIF8[79]a",
    Kind.TIFF: rb"II[*+]\0|MM\0[*+]",
    Kind.PNM: rb"P[1-6](?:\s|#[^\r\n]*+)++\d++(?:\s|#[^\r\n]*+)++\d+\s",
    Kind.HEIC: rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    Kind.PDF: rb"(?:\xef\xbb\xbf)?\s*%PDF-",
}
_PATTERNS = {kind: re.compile(start, re.DOTALL) for kind, start in _STARTS.items()}
_ENDS = {Kind.PNG: b"IEND\xaeB`\x82", Kind.JPEG: b"\xff\xd9", Kind.GIF: b"\0;"}
_PDF_TAIL_BYTES = (2**12, 2**23)  # searched for the end mark: first the little that nearly always holds it
# A PDF that was edited, or laid out for the web, goes on after an end mark with more objects.
_MORE_PDF = re.compile(rb"%PDF-|\d\s+obj\b|\bxref\b|\A(?:\s|%[^\r\n]*+)*+\d[\d\s]*+(?:ob?)?\Z")


def kind_by_name(name: str | os.PathLike[str]) -> Kind | None:
    return _KIND_OF_SUFFIX.get(PurePath(name).suffix.lower())


def kind_by_content(head: bytes) -> Kind | None:
    """The kind of a file that starts with these bytes; give HEAD_BYTES of them."""
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.match(head)), None)


def is_whole(file: BinaryIO, kind: Kind) -> bool:
    """Whether a file ends as its format says it must. False for formats that have no such sign."""
    length = file.seek(0, os.SEEK_END)
    if kind == Kind.WEBP:
        file.seek(4)
        return length >= 8 + int.from_bytes(file.read(4), "little")
    if kind == Kind.PDF:
        return pdf_length(file) is not None
    if kind not in _ENDS:
        return False
    file.seek(max(0, length - 65536))
    return file.read().rstrip(b"\0").endswith(_ENDS[kind])  # scanners pad files to whole blocks


def pdf_length(file: BinaryIO) -> int | None:
    """A PDF's length without what a mailer, a server or a scanner put after it; None if it is cut off."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    stated = re.search(rb"/Linearized\b[^>]*?/L\s+(\d+)", file.read(HEAD_BYTES))
    for size in _PDF_TAIL_BYTES:
        start = file.seek(max(0, length - size))
        before, mark, after = file.read().rpartition(b"%%EOF")
        if mark:
            end = start + len(before) + len(mark)
            # The first of a linearized file's two marks comes before most of its pages, and follows `startxref 0`.
            is_first = stated and end < int(stated[1]) and before[-40:].split()[-2:] == [b"startxref", b"0"]
            return None if is_first or _MORE_PDF.search(after.rstrip(b"\0")) else end
    return None
