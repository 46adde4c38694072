"""What the commands that make models share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_mnn.cli.options import home_option
from edge_mnn.cli.outputs import OutputFile
from edge_mnn.store.paths import Home

if TYPE_CHECKING:
    from edge_mnn.training.keep import Destination

EXISTING = click.Path(exists=True, path_type=Path)
NICENESS = 10

test_option = click.option("--test", metavar="DATA", multiple=True, type=EXISTING, help="Digits to score the model on.")


def destination_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that `destination` takes."""
    file = OutputFile(".npz")
    command = home_option(command)
    command = click.option("--output", type=file, help="Write only this file, and leave the home alone.")(command)
    command = click.option("--use", is_flag=True, help="Put the model in use, also in a running service.")(command)
    return click.option("--name", help="The start of the model's name; a hash of its weights follows.")(command)


def destination(home: Home, name: str | None, use: bool, output: Path | None) -> "Destination":
    if use and output:
        raise click.UsageError("--output writes only a file, which cannot be put in use: leave out one of the two")
    from edge_mnn.training.keep import Destination

    chosen = Destination(home, name, use, output)
    chosen.check()
    return chosen


def give_way() -> None:
    """Let the service, and all else, have the processor first."""
    if hasattr(os, "nice"):
        os.nice(max(0, NICENESS - os.nice(0)))
