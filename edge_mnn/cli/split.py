"""`edge-mnn split`"""

import json
from datetime import datetime
from pathlib import Path

import click

from edge_mnn.cli.log import nothing_found
from edge_mnn.cli.messages import say, warn
from edge_mnn.cli.options import existing_home_option, since_option, until_option
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home, path_as_text
from edge_mnn.text import printable


@click.command("split")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, readable=False, path_type=Path))
@click.option("--form", metavar="NAME", required=True, help="The form whose sheets are wanted.")
@since_option
@until_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each PDF, as it is done.")
@existing_home_option
def command(home: Home, folder: Path, form: str, since: datetime | None, until: datetime | None, as_json: bool) -> None:
    """Write one PDF for each sheet into DIR, named by its first field and the class list's name.

    A sheet whose first field is in doubt is named `check ID`. The exit code is 1 if a sheet could not be written.

    Example: edge-mnn split --form exam --since today scripts
    """
    from edge_mnn.exports.pdfs import split
    from edge_mnn.store.gradebook import shortcomings
    from edge_mnn.store.history import Filter, History

    wanted, written, failed = Filter(form=form, since=since, until=until), set(), False
    with History(home, create=False) as history:
        if not history.newest(wanted, limit=1):
            raise EdgeMnnError(nothing_found(history, wanted))
        warn(shortcomings(home, form))
        for part in split(history, wanted, folder):
            failed |= part.problem is not None
            written.add(part.path and part.path.name)
            if as_json:
                click.echo(json.dumps(part._asdict() | {"path": part.path and path_as_text(part.path)}))
            elif part.path:
                pages = f"page {part.first}" if part.first == part.last else f"pages {part.first} to {part.last}"
                click.echo(printable(f"{path_as_text(part.path)}: {part.source}, {pages}"))
            else:
                say(f"Error: {part.source} page {part.first}: {part.problem}")
    if older := sorted({path.name for path in folder.glob("*.pdf")} - written):
        note = f"{path_as_text(folder)} also holds {len(older)} from before, such as {path_as_text(older[0])}"
        say(f"{note}: remove what is out of date before you hand them out")
    if failed:
        raise SystemExit(1)
