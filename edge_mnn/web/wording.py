"""Times, shares and messages as the templates show them."""

import re
from collections.abc import Callable
from datetime import date, datetime

from edge_mnn.store.paths import path_as_text


def duration(seconds: float) -> str:
    units = [("days", 86400), ("hours", 3600), ("minutes", 60)]
    return next((f"{seconds // size:.0f} {unit}" for unit, size in units if seconds >= 2 * size), "a moment")


def when(time: str) -> str:
    moment = datetime.fromisoformat(time).astimezone()
    if moment.date() == date.today():
        return f"today {moment:%H:%M:%S}"
    return f"{moment.day} {moment:%b %Y %H:%M}"


def percent(share: float) -> str:
    """Rounded down, so that a doubt never shows as 100%."""
    return f"{int(share * 1000 + 1e-6) / 10:g}%"


def sentence(message: str) -> str:
    """With a capital, unless it starts with a path or the name of a file, a key or a model."""
    return re.sub(r"^[a-z](?=[a-z]* )", lambda letter: letter[0].upper(), path_as_text(message))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


FILTERS: dict[str, Callable[..., str]] = {each.__name__: each for each in (duration, when, percent, sentence, counted)}
FILTERS |= {"count": "{:,}".format, "path": path_as_text}
