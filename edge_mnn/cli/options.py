"""Options that several commands share."""

from pathlib import Path

import click

from edge_mnn.store.paths import Home, find_home


def _find_home(context: click.Context, option: click.Parameter, folder: Path | None) -> Home:
    """It may also stand earlier, as in `edge-mnn --home DIR models use NAME`. All contexts share `meta`."""
    if folder:
        context.meta[__name__] = folder
    return find_home(context.meta.get(__name__))


home_option = click.option(
    "--home",
    metavar="DIR",
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    callback=_find_home,
    help="The folder of settings, models and history. Default: $EDGE_MNN_HOME, the installed service's, or yours.",
)
