"""How much of a file is decoded at most. Each limit is checked from the file's header, before any decoding."""

import ctypes
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from edge_mnn.records import PictureError

MAX_PAGES = 500
MAX_PIXELS = 300_000_000  # a phone's largest photo has 200 million
MAX_SIDE = 65_535
MAX_DECODED_BYTES = 165_000_000  # with the libraries and the reading itself, a process stays under 250 MB
WHOLE_BYTES = 100_000_000  # a larger PNG or TIFF is reduced as it is decoded, if its layout allows
REDUCED_BYTES = 52_000_000  # what is reduced is brought down to this: 13 megapixels in colour


@cache
def memory_budget() -> int:
    """The bytes that reading may take in all: half of the machine's memory, or of its container's, and at most 1 GB."""
    memories = [2_000_000_000]
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        memories.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):  # absent, or "max"
        memories.append(int(Path("/sys/fs/cgroup/memory.max").read_bytes()))
    return min(memories) // 2


def decoding_budget() -> int:
    return min(MAX_DECODED_BYTES, memory_budget())


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise PictureError(f"it has more than {MAX_PAGES} pages: split it into smaller files")


def make_room(size: tuple[int, int], decoded_bytes: float) -> None:
    """Refuse a picture that is past the limits, and clear the way for one that is near them."""
    width, height = size
    cause = None
    if width * height > MAX_PIXELS or max(size) > MAX_SIDE:
        cause = f"the limit is {MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE:,} on a side"
    elif decoded_bytes > decoding_budget():
        cause = f"decoding it takes {decoded_bytes / 1e6:.0f} MB, and the limit is {decoding_budget() / 1e6:.0f}"
    if cause:
        raise PictureError(f"{width}x{height} pixels is too large ({cause}): save it smaller, or as a baseline JPEG")
    if decoded_bytes >= REDUCED_BYTES:
        with suppress(AttributeError, OSError, TypeError):  # only glibc has this, and needs it
            ctypes.CDLL(None).malloc_trim(0)  # else up to 60 MB that earlier pictures freed would add to the peak
