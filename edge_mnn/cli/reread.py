"""`edge-mnn reread`"""

import json
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import click

from edge_mnn.cli.log import nothing_found
from edge_mnn.cli.options import existing_home_option, since_option, until_option
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.text import printable

if TYPE_CHECKING:
    from edge_mnn.store.reread import Outcome

MOST_IDS = 10


@click.command("reread")
@click.argument("ids", metavar="[ID]...", type=int, nargs=-1)
@click.option("--form", metavar="NAME", help="This form's files. With IDs: read those files with this form.")
@since_option
@until_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each file, as it is done.")
@existing_home_option
def command(
    home: Home, ids: tuple[int, ...], form: str | None, since: datetime | None, until: datetime | None, as_json: bool
) -> None:
    """Read archived files again, with today's form and model. An ID stands for its whole file.

    The new readings replace the old, and corrections stay in force. The exit code is 1 if a file could not be read
    again; its old readings stay.

    Example: edge-mnn reread --form exam
    """
    if not (ids or form or since or until):
        raise click.UsageError("say which files: give --form, --since or ids")
    if ids and (since or until):
        raise click.UsageError("give either ids or times")
    from edge_mnn.ocr.engine import Engine
    from edge_mnn.ocr.files import read_file
    from edge_mnn.store.history import Filter, History
    from edge_mnn.store.models import model_path
    from edge_mnn.store.reread import chosen_files, reread

    with History(home, create=False) as history:
        wanted = Filter(form=form, since=since, until=until)
        if not (files := chosen_files(history, wanted, ids)):
            raise EdgeMnnError(nothing_found(history, wanted))
        engine, failed = Engine.load(model_path(home)), False
        for done, (arrival, its_form) in enumerate(files, 1):
            outcome = reread(history, arrival, its_form, lambda path, form: read_file(path, engine, form))
            failed |= outcome.problem is not None
            if as_json:
                click.echo(json.dumps(asdict(outcome) | {"done": done, "files": len(files)}))
            else:
                click.echo(printable(_line(outcome)), err=outcome.problem is not None)
    if failed:
        raise SystemExit(1)


def _line(outcome: "Outcome") -> str:
    if outcome.problem:
        return f"Error: {outcome.source} keeps its old readings: {outcome.problem}"
    line = f"{outcome.source}: {outcome.readings} read, {outcome.changed} changed"
    if outcome.corrections:
        line += f", {outcome.corrections} still corrected"
    if outcome.disputed:
        line += f"; now `ok` with another text than their correction: {_ids(outcome.disputed)}"
    if outcome.unplaced:
        line += f"; corrections set aside, since their field was not read this time: {_ids(outcome.unplaced)}"
    return line


def _ids(ids: list[int]) -> str:
    return "id " + ", ".join(map(str, ids[:MOST_IDS])) + (", ..." if len(ids) > MOST_IDS else "")
