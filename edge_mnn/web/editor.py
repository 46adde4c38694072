"""The form editor. The browser holds the draft, and sends all of it to try it or to save it."""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_mnn.forms.allowed import number_columns
from edge_mnn.forms.drafts import Draft, Part
from edge_mnn.forms.form import KINDS, Form
from edge_mnn.records import EdgeMnnError, Reading, Status
from edge_mnn.store import form_edits
from edge_mnn.store.client import ask
from edge_mnn.store.entries import unstored_entries
from edge_mnn.store.forms import form_names
from edge_mnn.store.history import Filter
from edge_mnn.store.settings import load_settings
from edge_mnn.web.context import as_id, find_reading, history, site
from edge_mnn.web.forms import form_or_fault
from edge_mnn.web.readings import stored_file
from edge_mnn.web.sheets import Sheet
from edge_mnn.web.uploads import temporary_file, uploaded_file

FRAME_NAME = "camera frame.jpg"

routes = Blueprint("editor", __name__)


@routes.get("/setup/form")
def page() -> str:
    """The saved `form`, or with none a new one."""
    home, name = site().home, request.args.get("form") or None
    version = name and form_edits.version_of(home, name)
    draft = form_edits.saved_draft(home, name) if name else Draft()
    recent = [*history().newest(Filter(form=name), 5), *history().newest(limit=5)]
    start = asdict(draft) | {"was": name, "version": version, "columns": _columns_of(draft)}
    return render_template(
        "editor.html",
        name=name,
        # TOML has dates and `inf`, which JSON lacks. As text they are refused on saving, with the key's name.
        start=json.dumps(json.loads(json.dumps(start, default=str), parse_constant=str)),
        fault=name and form_or_fault(name)[1],
        names=form_names(home),
        latest=next((entry for entry in recent if entry.picture and entry.status != Status.FAILED), None),
        has_readings=bool(name and history().counts(name)),
        camera=load_settings(home).camera,
    )


@routes.post("/setup/form")
def save() -> ResponseReturnValue:
    """409 asks whether to write over another form, or over changes that the editor has not seen."""
    home, name, was = site().home, request.form["name"].strip(), request.form.get("was") or None
    draft, form = _sent_draft()
    if form.reference:
        site().renderer.ask("check_form", form=form.as_dict())
    with site().changing:
        other = form_edits.namesake(home, name)
        if was and other not in (None, was):
            raise EdgeMnnError(f"there is already a form called “{other}”: choose another name")
        if not was and other:
            _require_consent(f"There is already a form called “{other}”. Replace its fields and rules with these?")
            name = was = other
        elif was and form_edits.version_of(home, was) != request.form.get("version"):
            _require_consent(f"“{was}” was changed elsewhere since you opened it. Save your version over that?")
        if name != was:
            form_edits.check_new_name(name)
        was_cameras = was and load_settings(home).camera.form == was
        form_edits.save_form(home, name, draft, was)
        if "camera" in request.form or was_cameras:
            form_edits.set_camera(home, {"form": name if "camera" in request.form else None})
    return url_for(".page", form=name, saved="yes")


@routes.post("/setup/try")
def try_draft() -> str:
    """The first sheet of an upload, or of the picture in view, as the draft reads it."""
    form = _sent_draft()[1]
    with uploaded_file() if request.files else _viewed() as (path, _):
        tried = site().renderer.ask("try_sheet", path=str(path), form=form.as_dict())
    entries = list(unstored_entries(map(Reading.from_dict, tried["readings"]), form))
    return render_template("tried.html", sheet=Sheet(form, entries), pictures=tried["pictures"])


@routes.get("/setup/picture")
def picture() -> Response:
    """What the fields are drawn on, turned as the draft turns it. A header tells the file's count of pages."""
    page, rotate = request.args.get("page", 1, type=as_id), request.args.get("rotate", 0.0, type=float)
    with _viewed() as (path, name):
        if name == FRAME_NAME and not rotate:  # several times a second, and as it is: that needs no renderer
            return Response(path.read_bytes(), mimetype="image/jpeg")
        drawn = site().renderer.ask("draw_file", path=str(path), page=page, rotate=Form(rotate=rotate).rotate)
    return Response(base64.b64decode(drawn["jpeg"]), mimetype="image/jpeg", headers={"X-Pages": drawn["pages"]})


@routes.post("/setup/template")
def keep_template() -> ResponseReturnValue:
    """An upload, or the picture in view."""
    with uploaded_file() if request.files else _viewed() as (path, name):
        site().renderer.ask("draw_file", path=str(path))  # refuses what is no picture
        return {"file": form_edits.keep_file(site().home, path, name)}


@routes.post("/setup/list")
def keep_list() -> ResponseReturnValue:
    with uploaded_file() as (path, name):
        try:
            columns = number_columns(path)
        except EdgeMnnError as error:
            raise EdgeMnnError(str(error).replace(str(path), f"“{name}”")) from error
        return {"file": form_edits.keep_file(site().home, path, name), "columns": columns}


def _sent_draft() -> tuple[Draft, Form]:
    try:
        sent = json.loads(request.form["draft"])
        parts = [Part(p["group"], p["name"].strip(), {**p["keys"]}, p.get("was")) for p in sent["parts"]]
        draft = Draft({**sent["keys"]}, tuple(part for part in parts if part.group in KINDS))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        abort(400, "This is no draft of the editor's: open the page again.")
    _require_known(draft.files())
    return draft, draft.form(site().home.forms / "draft.toml")


def _require_known(files: Iterable[str]) -> None:
    """The editor may name its own uploads and what the saved form names, but no other file of the machine."""
    if others := {file for file in files if not form_edits.UPLOADED.fullmatch(file)}:
        was = request.values.get("was")
        for file in others - (form_edits.saved_draft(site().home, was).files() if was else set()):
            raise EdgeMnnError(f"{file} is no file of this form: upload it")


def _require_consent(question: str) -> None:
    if "overwrite" not in request.form:
        abort(409, question)


@contextmanager
def _viewed() -> Iterator[tuple[Path, str]]:
    """The editor's picture as a file, and a name for it: a `file` of the form, a `reading`'s, or the camera's frame."""
    home = site().home
    if file := request.values.get("file"):
        _require_known([file])
        yield home.forms / Path(file).expanduser(), file
    elif id := request.values.get("reading", type=as_id):
        path = stored_file(find_reading(id))
        yield path, f"sample{path.suffix}"
    else:
        with temporary_file() as path:
            path.write_bytes(base64.b64decode(ask(home, "frame")["jpeg"]))
            yield path, FRAME_NAME


def _columns_of(draft: Draft) -> dict[str, Any]:
    columns = {}
    for file in draft.files() - {str(draft.keys.get(key)) for key in ("template", "sample")}:
        with suppress(EdgeMnnError):  # the form's own fault says why
            columns[file] = number_columns(site().home.forms / Path(file).expanduser())
    return columns
