"""Options that several commands share."""

from pathlib import Path

import click

from edge_mnn.home.paths import find_home

home_option = click.option(
    "--home",
    metavar="DIR",
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    callback=lambda context, option, folder: find_home(folder),
    help="The folder of settings, models and history. Default: $EDGE_MNN_HOME, the installed service's, or yours.",
)
