"""The list of readings, one reading, their pictures, and the downloads."""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flask import Blueprint, Response, abort, current_app, render_template, request, send_file
from flask.typing import ResponseReturnValue

from edge_mnn.exports.text import csv_chunks
from edge_mnn.exports.workbook import write_xlsx
from edge_mnn.records import EdgeMnnError, Status
from edge_mnn.store.archive import safe_name
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_if_any
from edge_mnn.store.history import LAST_ID, Filter, History
from edge_mnn.store.query import parse_time
from edge_mnn.web.context import as_id, find_reading, history, site, state
from edge_mnn.web.sheets import sheet_of

PAGE_SIZE = 20
FILTERS = ("q", "status", "form", "since", "until")
LONGEST_SEARCH = 200

routes = Blueprint("readings", __name__)


@routes.get("/")
def index() -> str:
    before = request.args.get("before", LAST_ID, type=as_id)
    entries = history().newest(_wanted(), PAGE_SIZE + 1, before)
    forms = {name: form_if_any(site().home, name) for name in {entry.form for entry in entries}}
    return render_template(
        "readings.html",
        # The inputs of these would cost an alignment of the page for every row.
        aligned={name for name, form in forms.items() if form.reference or form.tables},
        entries=entries[:PAGE_SIZE],
        older=entries[PAGE_SIZE - 1].id if len(entries) > PAGE_SIZE else None,
        filters={name: value for name in FILTERS if (value := request.args.get(name))},
        counts=history().counts(request.args.get("form") or None),
        forms=history().forms(),
    )


@routes.get("/state")
def current_state() -> str:
    """What an open page polls, to know when to fetch itself again."""
    return state()


@routes.get("/readings/<int:id>")
def one(id: int) -> str:
    entry = find_reading(id)
    return render_template("reading.html", entry=entry, sheet=sheet_of(entry))


@routes.get("/readings/<int:id>/<any(close, inputs, page):view>")
def picture(id: int, view: str) -> Response:
    entry = find_reading(id)
    drawn = None
    if entry.status != Status.FAILED:  # a file that hung the service's reader would hold up every other picture
        with suppress(EdgeMnnError):
            stored_file(entry)
            drawn = site().renderer.ask(f"draw_{view}", id=entry.id)
    if drawn is None:
        return current_app.send_static_file("nothing.svg" if view == "inputs" else "no-picture.svg")
    response = Response(base64.b64decode(drawn), mimetype="image/png" if view == "inputs" else "image/jpeg")
    response.headers["Cache-Control"] = "private, max-age=86400"
    return response


@routes.get("/readings/<int:id>/original")
def original(id: int) -> Response:
    entry = find_reading(id)
    path = stored_file(entry)
    name = "".join(filter(str.isprintable, entry.source.rpartition("/")[2]))
    # Always a download of no type: a file that was dropped into the inbox must never run as part of this site.
    return send_file(
        path.open("rb"), "application/octet-stream", True, name if "." in name else name + path.suffix, etag=False
    )


@routes.get("/readings.csv")
def download_csv() -> ResponseReturnValue:
    home, wanted = site().home, _wanted()

    def chunks() -> Iterator[str]:
        with History(home) as own:  # the request's own connection closes before the download starts
            yield from csv_chunks(own.readings(wanted))

    return Response(chunks(), mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=readings.csv"})


@routes.get("/readings.xlsx")
def download_xlsx() -> Response:
    file, wanted = tempfile.TemporaryFile(), _wanted()  # noqa: SIM115 - the response closes it
    write_xlsx(history(), wanted, file)
    file.seek(0)
    return send_file(file, as_attachment=True, download_name=f"{safe_name(wanted.form or 'readings')}.xlsx")


def stored_file(entry: Entry) -> Path:
    """With `inbox.keep` others can replace the file, so a link is not followed."""
    path = Path(entry.picture or "")
    if path.is_symlink() or not path.is_file():
        raise EdgeMnnError(f"the picture of reading {entry.id} is no longer kept")
    return path


def requested_filter(search_key: str) -> Filter:
    """The form, the times and the search in the request's address."""
    since, until = request.args.get("since"), request.args.get("until")
    return Filter(
        form=request.args.get("form") or None,
        since=parse_time(since) if since else None,
        until=parse_time(until, end=True) if until else None,
        search=request.args.get(search_key, "")[:LONGEST_SEARCH],
    )


def _wanted() -> Filter:
    status = request.args.get("status", "")
    if status not in ("", "corrected", *Status):
        abort(400, f"The status must be one of {', '.join(Status)} or corrected.")
    statuses = (status,) if status in tuple(Status) else ()
    return replace(requested_filter("q"), statuses=statuses, corrected=status == "corrected")
