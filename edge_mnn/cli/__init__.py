"""The command `edge-mnn`. Each subcommand is the `command` of the module with its name."""

import os
from importlib import import_module
from typing import Any

import click

from edge_mnn import __version__
from edge_mnn.records import EdgeMnnError

COMMANDS = ["read", "serve", "log", "status", "capture", "train", "import", "evaluate", "correct", "learn", "models", "web"]


class Commands(click.Group):
    """Loads only the subcommand that is asked for, and turns faults into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        return import_module(f"{__name__}.{module}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when `head` has seen enough
        except (EdgeMnnError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="edge-mnn")
def cli() -> None:
    """Read handwritten digits from photos, scans and a camera."""


def main() -> None:
    # At our sizes a second BLAS thread only slows things down. It must be set before numpy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cli(prog_name="edge-mnn")
