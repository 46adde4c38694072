"""A progress bar for a person who is waiting."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
FEW = 16


def with_progress(items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    """Shows a bar on stderr if that is a terminal and there are more than a few items."""
    if total <= FEW or not sys.stderr.isatty():
        return iter(items)
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, since the items may come from processes that are forked later
    return iter(tqdm(items, total=total, unit=unit, leave=False))
