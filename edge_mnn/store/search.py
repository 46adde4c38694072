"""What the history's full-text index holds for a reading, and how it is asked. It knows runs of three characters."""

import re
import zlib
from collections.abc import Iterable

from edge_mnn.store.paths import path_as_text

CORRECTED = "corrected"
PRIVATE_USE, PRIVATE_COUNT = 0xE000, 6400
DECIMAL_COMMA = re.compile(r"(?<=[0-9]),|,(?=[0-9])")


def indexed_line(text: str, correction: str | None, source: str, status: str, form: str | None) -> str:
    """The outer spaces give even a single digit three characters. The tags let the index apply filters too."""
    tags = [_tag(name) for name in (status, form and f"form {form}", None if correction is None else CORRECTED) if name]
    return " ".join(["", *f"{text} {correction or ''} {source}".split(), *tags])


def match_query(search: str, statuses: Iterable[str], form: str | None, corrected: bool) -> str | None:
    """None if there is nothing to search for. Tags can collide, so the filters must still be applied to the hits."""
    words = " ".join(path_as_text(search).replace("\0", " ").split())
    if not words:
        return None
    phrase = (words if len(words) > 2 else f" {words} ").replace('"', '""')
    with_points = DECIMAL_COMMA.sub(".", phrase)  # readings have points, but a file's name may have a comma
    spellings = " OR ".join(f'"{spelling}"' for spelling in {phrase, with_points})
    choices = [statuses, [f"form {form}"] if form else [], [CORRECTED] if corrected else []]
    groups = [" OR ".join(f'"{_tag(name)}"' for name in names) for names in choices]
    return " AND ".join(f"({group})" for group in (spellings, *groups) if group)


def _tag(name: str) -> str:
    """Three characters that nobody types, which the index holds as one word.

    Without tags, each hit must be fetched to be filtered. In a million readings, a common word with a rare form,
    status or correction then took 0.3 to 1.8 s, and with them it takes 35 ms at most (tests/checks/history.py).
    """
    return chr(PRIVATE_USE + zlib.crc32(name.encode(errors="replace")) % PRIVATE_COUNT) * 3
