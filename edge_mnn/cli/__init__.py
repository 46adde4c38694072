"""The command `edge-mnn`. Each subcommand is the `command` of the module with its name."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from edge_mnn import __version__
from edge_mnn.cli.options import home_option
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.text import fault_text, printable

COMMANDS = [
    *("read", "serve", "log", "status", "capture"),
    *("train", "import", "evaluate", "correct", "reread", "discard", "split", "learn", "models", "backquery", "web"),
]


class Commands(click.Group):
    """Loads only the subcommand that is asked for, and turns faults into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"there is no command {cmd_name!r}, only {', '.join(COMMANDS)}")
        module = "import_" if cmd_name == "import" else cmd_name
        return import_module(f"{__name__}.{module}").command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args:  # click shows the help, by way of an error
            return super().parse_args(ctx, args)
        with _one_line(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line(ctx):
            return super().invoke(ctx)


@contextmanager
def _one_line(context: click.Context) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly when `head` has seen enough
    except click.UsageError as error:  # click puts three more lines above one that has a context
        line = f"{error.format_message().rstrip('.')} (see `{(error.ctx or context).command_path} --help`)"
        raise click.UsageError(printable(line)) from error
    except (EdgeMnnError, OSError) as error:
        raise click.ClickException(printable(fault_text(error))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="edge-mnn")
@home_option
def cli(home: Home) -> None:
    """Read handwritten digits from photos, scans and a camera.

    `edge-mnn COMMAND --help` gives a command's options and an example.
    """


def main() -> None:
    # At our sizes a second BLAS thread only slows things down. It must be set before numpy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115 - for as long as we run
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects in a code page that lacks many names' letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="edge-mnn")
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # a full disk or a closed pipe, which Python would report once more as it ends
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
