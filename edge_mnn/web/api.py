"""The HTTP interface for programs. docs/http.md is its contract."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from flask import Blueprint, Response, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.wsgi import wrap_file

from edge_mnn.disk import make_folder, writing_whole
from edge_mnn.exports.text import json_line
from edge_mnn.records import EdgeMnnError, Reading, Status
from edge_mnn.store.archive import archive_path, require_room
from edge_mnn.store.client import wake_service
from edge_mnn.store.correct import BrokenRuleError, correct
from edge_mnn.store.entries import Arrival, Entry, new_claim
from edge_mnn.store.forms import form_if_any
from edge_mnn.store.history import LAST_ID
from edge_mnn.store.settings import load_settings
from edge_mnn.store.spool import spooled
from edge_mnn.toml_tables import nearest
from edge_mnn.web.context import find_reading, history, site
from edge_mnn.web.readings import requested_filter
from edge_mnn.web.uploads import uploaded_file

USUAL_LIMIT, MAX_LIMIT = 1000, 10_000
IN_MEMORY = 2**19  # bytes of an answer; the rest waits in a file
MAX_JSON = 2**16

routes = Blueprint("api", __name__, url_prefix="/api")


@routes.post("/read")
def read() -> Response:
    _allow_only("form", "keep", "name")
    form, keep = request.args.get("form") or None, _flag("keep")
    with uploaded_file() as (path, name):
        answers = site().renderer.answers("read_upload", path=str(path), source=name, form=form)
        with closing(answers), spooled(map(Reading.from_dict, answers)) as readings:
            for first in islice(readings, 1):
                if first.status == Status.FAILED:
                    raise EdgeMnnError(f"{name}: {first.reason}")
            if keep:
                return _listing(map(json_line, _record(readings, path, name, form)))
            return _listing(json.dumps(reading.as_dict()) + "\n" for reading in readings)


@routes.get("/readings")
def readings() -> Response:
    _allow_only("after", "limit", "status", "form", "since", "until", "search", "review", "all")
    statuses = tuple(status for listed in request.args.getlist("status") for status in listed.split(","))
    if not set(statuses) <= set(Status):
        raise EdgeMnnError(f"status must be one of {', '.join(Status)}")
    wanted = replace(requested_filter("search"), statuses=statuses, to_review=_flag("review"), all=_flag("all"))
    after, limit = _count("after", 0, LAST_ID), _count("limit", USUAL_LIMIT, MAX_LIMIT)
    return _listing(map(json_line, history().readings(wanted, after, limit)))


@routes.post("/readings/<int:id>/correction")
def correction(id: int) -> ResponseReturnValue:
    _allow_only()
    entry = find_reading(id)
    sent = None
    with suppress(ValueError, RecursionError):
        sent = json.loads(request.stream.read(MAX_JSON))
    match sent:
        case {"text": str(text), **rest} if rest in ({}, {"force": True}, {"force": False}):
            try:
                correct(site().home, entry.id, text, bool(rest.get("force")))
            except BrokenRuleError as error:
                abort(409, f'{error}; to store it all the same, add "force": true')
            return Response(json_line(find_reading(id)), mimetype="application/json")
    raise EdgeMnnError('send JSON like {"text": "42"}, with the text in quotes; "" says that there is no number')


def _record(readings: Iterable[Reading], upload: Path, name: str, form: str | None) -> Iterable[Entry]:
    """Archive the file and store its readings, as if it had come through the inbox."""
    home, claim, size = site().home, new_claim(), upload.stat().st_size
    require_room(home, load_settings(home).archive, size)
    path = archive_path(home, claim, name.rpartition("/")[2])
    make_folder(path.parent)
    with upload.open("rb") as source, writing_whole(path) as copy:
        shutil.copyfileobj(source, copy)
    try:
        with history().transaction():
            after = history().last_id()
            history().record([Arrival(readings, path, size, form_if_any(home, form), claim=claim)])
            last = history().last_id()
    except EdgeMnnError:
        path.unlink()
        raise
    wake_service(home)
    return history().events(after=after, before=last + 1)


def _listing(lines: Iterable[str]) -> Response:
    body = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115 - the response closes it
    body.write(b'{"readings": [\n')
    for count, line in enumerate(lines):
        body.write(b"," * bool(count) + line.encode())
    body.write(b"]}\n")
    headers = {"Content-Length": str(body.tell())}
    body.seek(0)
    return Response(wrap_file(request.environ, body), None, headers, "application/json", direct_passthrough=True)


def _allow_only(*names: str) -> None:
    """A slip in a filter's name must not pass for no filter."""
    for name in request.args.keys() - {*names, "key"}:
        hint = f"did you mean {nearest(name, names)!r}?" if names else "leave it out"
        raise EdgeMnnError(f"unknown parameter {name!r}; {hint}")


def _flag(name: str) -> bool:
    text = request.args.get(name, "false").lower()
    if text not in ("true", "1", "false", "0"):
        raise EdgeMnnError(f"{name} must be true or false")
    return text in ("true", "1")


def _count(name: str, usual: int, most: int) -> int:
    text = request.args.get(name, str(usual))
    if not text.isdecimal() or len(text) > len(str(most)) or int(text) > most:
        raise EdgeMnnError(f"{name} must be a whole number from 0 to {most}")
    return int(text)
