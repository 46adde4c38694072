"""What commands tell a person, on standard error: one line each, and a progress bar."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

from edge_mnn.text import printable

Item = TypeVar("Item")
FEW = 16


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


def with_progress(items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    """Shows a bar on stderr if that is a terminal and there are more than a few items."""
    if total <= FEW or not sys.stderr.isatty():
        return iter(items)
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, since the items may come from processes that are forked later
    return iter(tqdm(items, total=total, unit=unit, leave=False))
