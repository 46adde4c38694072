"""Time what is done with a pile's readings, at 100 sheets and at 1,000. Each step runs in a process of its own."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from edge_mnn.exports.workbook import write_readings, write_xlsx
from edge_mnn.forms.form import Form
from edge_mnn.records import Reading
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import Filter, History
from edge_mnn.store.paths import Home
from edge_mnn.store.reread import reread
from tests.support.records import EXAM, readings_of, write_form

STEPS = ("record", "reread", "log --xlsx", "read --xlsx")


def pile(form: Form, sheets: int) -> Iterator[Reading]:
    sheet = readings_of(form, "007 1 2? 3" + " 14" * 60)
    return (replace(reading, page=number, sheet=number) for number in range(1, sheets + 1) for reading in sheet)


def run_step(home: Home, step: str, sheets: int) -> None:
    form = write_form(home, EXAM + "[tables.marks]\nrows = 10\ncolumns = 6")
    began = time.process_time()
    with History(home) as history:
        if step == "record":
            history.record([Arrival(pile(form, sheets), home.forms / "class.csv", form=form)])
        elif step == "reread":
            assert reread(history, 1, form, lambda path, form: pile(form, sheets)).readings == 64 * sheets
        elif step == "log --xlsx":
            write_xlsx(history, Filter(form="exam"), home.root / "exam.xlsx")
        else:
            write_readings(pile(form, sheets), form, home.root / "exam.xlsx")
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000
    click.echo(f"{step}, {sheets} sheets of 64 fields: {time.process_time() - began:.2f} s, {peak:.0f} MB")


@click.command(help=__doc__)
@click.option("--one", type=(Path, str, int), hidden=True)
def main(one: tuple[Path, str, int] | None) -> None:
    if one:
        run_step(Home(one[0]), *one[1:])
        return
    for sheets in (100, 1000):
        with tempfile.TemporaryDirectory() as home:
            for step in STEPS:
                subprocess.run([sys.executable, "-m", __spec__.name, "--one", home, step, str(sheets)], check=True)


if __name__ == "__main__":
    main()
