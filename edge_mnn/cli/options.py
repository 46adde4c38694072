"""Options that several commands share."""

import os
from datetime import datetime
from pathlib import Path

import click

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home, find_home


def _find_home(context: click.Context, option: click.Parameter, folder: Path | None) -> Home:
    """It may also stand earlier, as in `edge-mnn --home DIR models use NAME`. All contexts share `meta`."""
    if folder:
        context.meta[__name__] = folder
    return find_home(context.meta.get(__name__))


def _find_existing_home(context: click.Context, option: click.Parameter, folder: Path | None) -> Home:
    """A folder that was named and is not there is a slip. The default one is only not made yet."""
    home = _find_home(context, option, folder)
    if context.meta.get(__name__) or os.environ.get("EDGE_MNN_HOME"):
        try:
            home.root.stat()
        except FileNotFoundError:
            raise EdgeMnnError(f"there is no home at {home.root}: check the spelling") from None
    return home


def _parse_time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    from edge_mnn.store.query import parse_time

    try:
        return parse_time(text, end=option.name == "until")
    except EdgeMnnError as error:
        raise click.BadParameter(str(error)) from None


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
