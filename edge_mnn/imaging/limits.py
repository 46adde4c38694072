"""How much of a file is decoded at most. Each limit is checked from the file's header, before any decoding."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from edge_mnn.records import PictureError

MAX_PAGES = 500
MAX_PIXELS = 150_000_000  # A4 at 1200 dpi has 139 million
MAX_JPEG_PIXELS = 300_000_000  # a JPEG can be decoded at an eighth of its width
MAX_DECODED_BYTES = 1_000_000_000


@cache
def memory_budget() -> int:
    """The bytes that decoding one page may take: half of the machine's memory, or of its container's."""
    memories = [2 * MAX_DECODED_BYTES]
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        memories.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):  # absent, or "max"
        memories.append(int(Path("/sys/fs/cgroup/memory.max").read_bytes()))
    return min(memories) // 2


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise PictureError(f"it has more than {MAX_PAGES} pages: split it into smaller files")


def check_size(size: tuple[int, int], decoded_bytes: float, max_pixels: int = MAX_PIXELS) -> None:
    width, height = size
    if width * height > max_pixels:
        cause = f"the limit is {max_pixels // 10**6} megapixels"
    elif decoded_bytes > memory_budget():
        cause = f"it needs {decoded_bytes / 1e6:.0f} MB, and the limit on this machine is {memory_budget() / 1e6:.0f}"
    else:
        return
    raise PictureError(f"{width}x{height} pixels is too large ({cause}): save it smaller, or as a baseline JPEG")
