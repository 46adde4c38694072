"""Options that several commands share."""

import os
import re
from datetime import date, datetime, timedelta
from pathlib import Path

import click

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home, find_home

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _find_home(context: click.Context, option: click.Parameter, folder: Path | None) -> Home:
    """It may also stand earlier, as in `edge-mnn --home DIR models use NAME`. All contexts share `meta`."""
    if folder:
        context.meta[__name__] = folder
    return find_home(context.meta.get(__name__))


def _find_existing_home(context: click.Context, option: click.Parameter, folder: Path | None) -> Home:
    """A folder that was named and is not there is a slip. The default one is only not made yet."""
    home = _find_home(context, option, folder)
    if (context.meta.get(__name__) or os.environ.get("EDGE_MNN_HOME")) and not home.root.exists():
        raise EdgeMnnError(f"there is no home at {home.root}: check the spelling")
    return home


def _parse_time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """A date stands for its start, but for --until for its end, so that the day itself is included."""
    if text is None:
        return None
    days = {"today": date.today(), "yesterday": date.today() - timedelta(days=1)}
    try:
        if ago := re.fullmatch(r"([0-9]+) ?([smhdw])", text):
            return datetime.now().astimezone() - timedelta(**{UNITS[ago[2]]: int(ago[1])})
        if text in days or len(text) <= len("2026-05-01"):
            day = (days.get(text) or date.fromisoformat(text)) + timedelta(days=option.name == "until")
            return datetime(day.year, day.month, day.day).astimezone()
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter(f"{text!r} is no time: write 2026-05-01, 2026-05-01T14:30, today, 2h or 7d") from None


home_option, existing_home_option = (
    click.option(
        "--home",
        metavar="DIR",
        type=click.Path(file_okay=False, readable=False, path_type=Path),
        callback=find,
        help="The folder of settings, models and history. Default: $EDGE_MNN_HOME, the installed service's, or yours.",
    )
    for find in (_find_home, _find_existing_home)
)
since_option = click.option(
    "--since", metavar="TIME", callback=_parse_time, help="Such as 2026-05-01, 2026-05-01T14:30, today or 2h."
)
until_option = click.option("--until", metavar="TIME", callback=_parse_time, help="A date includes that day.")
