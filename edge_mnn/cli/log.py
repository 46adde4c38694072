"""`edge-mnn log`"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_mnn.cli.messages import say, warn
from edge_mnn.cli.options import existing_home_option, since_option, until_option
from edge_mnn.cli.outputs import OutputFile, csv_stdout, require_one_format
from edge_mnn.records import Status
from edge_mnn.store.paths import Home, shut_out_note
from edge_mnn.text import confidence_text, printable

if TYPE_CHECKING:
    from edge_mnn.store.entries import Entry
    from edge_mnn.store.history import Filter, History

NEWEST = 20
FOLLOW_SECONDS = 0.2
COLOURS = {"unsure": "yellow", "failed": "red"}
HEADING = f"{'id':>7}  {'time':<19}  {'status':<9}  {'text':<12}  {'conf.':<5}  source\n"


@click.command("log")
@click.option("--status", "statuses", multiple=True, type=click.Choice(list(map(str, Status))), help="May be repeated.")
@click.option("--form", metavar="NAME", help="Only this form's readings.")
@since_option
@until_option
@click.option("--search", metavar="TEXT", default="", help="Part of a text, a correction or a source.")
@click.option("--review", is_flag=True, help="Only those that wait for a person.")
@click.option("--all", "everything", is_flag=True, help="Also readings that were discarded, or replaced by `reread`.")
@click.option("-n", "--limit", metavar="N", type=click.IntRange(0, 10**6), help="Only the newest N.")
@click.option("-f", "--follow", is_flag=True, help="Go on with new readings and changes, until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Every match, one JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="Every match, as CSV.")
@click.option("--xlsx", metavar="FILE", type=OutputFile(".xlsx"), help="Every match, as a spreadsheet.")
@existing_home_option
def command(
    home: Home,
    statuses: tuple[str, ...],
    form: str | None,
    since: datetime | None,
    until: datetime | None,
    search: str,
    review: bool,
    everything: bool,
    limit: int | None,
    follow: bool,
    as_json: bool,
    as_csv: bool,
    xlsx: Path | None,
) -> None:
    """Show the newest 20 readings, or export the history.

    Example: edge-mnn log --form exam --since today --xlsx marks.xlsx
    """
    require_one_format(as_json, as_csv, xlsx)
    if xlsx and (follow or limit is not None):
        raise click.UsageError("--xlsx writes every match once: leave out --follow and --limit")
    from edge_mnn.exports import text as export
    from edge_mnn.exports.workbook import write_xlsx
    from edge_mnn.store.history import Filter, History

    wanted = Filter(statuses, form, since, until, search, to_review=review, all=everything)
    if note := shut_out_note(home):
        say(note)
    with History(home, create=follow) as history:
        if not (any_match := history.newest(wanted, limit=1)):
            say(nothing_found(history, wanted))
        if xlsx:
            warn(write_xlsx(history, wanted, xlsx))
            say(f"Wrote {xlsx}")
        elif as_json:
            _print(history, wanted, limit, follow, partial(map, export.json_line))
        elif as_csv:
            csv_stdout()
            sys.stdout.write(export.CSV_HEADER)
            _print(history, wanted, limit, follow, export.csv_rows)
        else:
            if follow or any_match:
                sys.stdout.write(HEADING)
            _print(history, wanted, NEWEST if limit is None else limit, follow, partial(map, entry_line))


def _print(
    history: "History",
    wanted: "Filter",
    limit: int | None,
    follow: bool,
    spell: Callable[[Iterable["Entry"]], Iterator[str]],
) -> None:
    last = history.last_id()
    if limit is None:
        sys.stdout.writelines(spell(history.readings(wanted, before=last + 1)))
    else:
        sys.stdout.writelines(spell(reversed(history.newest(wanted, limit, before=last + 1))))
    sys.stdout.flush()
    with suppress(KeyboardInterrupt):  # the usual way to stop following
        while follow:
            time.sleep(FOLLOW_SECONDS)
            after, last = last, history.last_id()
            sys.stdout.writelines(spell(history.events(wanted, after, before=last + 1)))
            sys.stdout.flush()
            history.require_in_place()  # else it would wait for ever on a file that nobody writes to


def entry_line(entry: "Entry") -> str:
    status, text, note = entry.status, entry.text, entry.reason
    if entry.correction is not None:
        status, text, note = "corrected", entry.correction, f'read as "{entry.text}", {entry.status}'
    if not entry.in_force or entry.event == "restore":
        status, note = entry.state or "restored", status
    shown = f"{status:<9}"
    if sys.stdout.isatty():
        shown = click.style(shown, fg=COLOURS.get(status))
    confidence = confidence_text(entry.confidence) if entry.text else ""
    rest = f"{printable(text) or '-':<12}  {confidence:<5}  {printable(entry.label + (f'  ({note})' if note else ''))}"
    return f"{entry.corrects or entry.id:>7}  {entry.clock_time}  {shown}  {rest}\n"


def nothing_found(history: "History", wanted: "Filter") -> str:
    if not history.last_id():
        return f"no readings yet in {history.home.root}"
    if wanted.form and wanted.form not in history.forms():
        return f"no readings of a form {wanted.form!r}; those with readings: {', '.join(history.forms()) or 'none'}"
    if history.newest(replace(wanted, all=True), limit=1):
        return "all that matches was discarded or replaced: `edge-mnn log --all` shows it"
    return "no reading matches"
