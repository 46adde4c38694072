"""Set up: aim the camera, and drag the regions of a form's fields."""

import base64

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_mnn.forms.form import REGION_HELP
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import ask
from edge_mnn.store.forms import form_if_any, form_names, load_form, save_region
from edge_mnn.store.history import Filter
from edge_mnn.store.settings import load_settings
from edge_mnn.web.context import find_reading, history, site
from edge_mnn.web.readings import stored_file
from edge_mnn.web.uploads import temporary_file, uploaded_picture

EDGES = ("left", "top", "right", "bottom")

routes = Blueprint("regions", __name__)


@routes.get("/setup")
def page() -> str:
    home = site().home
    settings, names = load_settings(home), form_names(home)
    name = request.args.get("form", settings.camera.form or next(iter(names), ""))
    form, fault = None, None
    try:
        form = load_form(home, name) if name in names else None
    except EdgeMnnError as error:
        fault = str(error)
    recent = history().newest(Filter(form=form.name), 20) if form else []
    sheets = [entry for entry in [*recent, *history().newest(limit=20)] if entry.picture and entry.status != "failed"]
    return render_template(
        "setup.html",
        names=names,
        name=name,
        form=form,
        fault=fault,
        sheet=sheets[0] if sheets else None,
        camera=settings.camera,
        inbox=settings.inbox_folder(home),
        edges=EDGES,
    )


@routes.post("/setup")
def save() -> ResponseReturnValue:
    form, field = request.form["form"].strip(), request.form["field"].strip()
    try:
        region = [float(request.form[edge]) for edge in EDGES]
    except ValueError as error:
        raise EdgeMnnError(f"there is no region yet: drag a box on the picture, or type {REGION_HELP}") from error
    save_region(site().home, form, field, region)
    return redirect(url_for(".page", form=form, saved=field), 303)


@routes.get("/setup/frame")
def frame() -> Response:
    jpeg = ask(site().home, "frame")["jpeg"]
    if rotate := _rotation():
        with temporary_file() as path:
            path.write_bytes(base64.b64decode(jpeg))
            jpeg = site().renderer.ask("draw_file", path=str(path), rotate=rotate)
    return _jpeg(jpeg)


@routes.get("/setup/sheet/<int:id>")
def recent_sheet(id: int) -> Response:
    entry = find_reading(id)
    stored_file(entry)
    return _jpeg(site().renderer.ask("draw_page", id=entry.id, plain=True, rotate=_rotation()))


@routes.post("/setup/sheet")
def uploaded_sheet() -> Response:
    with uploaded_picture() as (path, _):
        return _jpeg(site().renderer.ask("draw_file", path=str(path), rotate=_rotation()))


def _rotation() -> float:
    """Regions count from the page as its form turns it, so the picture to drag on must be turned the same way."""
    return form_if_any(site().home, request.args.get("form")).rotate


def _jpeg(encoded: str) -> Response:
    return Response(base64.b64decode(encoded), mimetype="image/jpeg")
