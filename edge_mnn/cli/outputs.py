"""Where commands write their data: the type of every option that names a file, and the choice of a format."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from edge_mnn.disk import require_writable


class OutputFile(click.Path):
    """Fails before the work, not after it. It replaces only a file of its own kind, so that a slip loses no data."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        require_writable(path)
        is_free = not path.exists() or (path.is_file() and not path.stat().st_size)
        if not is_free and path.suffix.lower() not in self.suffixes:
            self.fail(f"{path} exists and would be lost: give a name that ends in {self.suffixes[0]}", param, ctx)
        return path


PLOT_FILE = OutputFile(".png", ".svg", ".pdf", ".jpg", ".jpeg")


def require_one_format(as_json: bool, as_csv: bool, xlsx: Path | None) -> None:
    if as_json + as_csv + bool(xlsx) > 1:
        raise click.UsageError("give only one of --json, --csv and --xlsx")


def csv_stdout() -> None:
    """CSV is UTF-8 and brings its own line ends, whatever the terminal's are."""
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
