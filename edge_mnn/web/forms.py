"""The list of forms, and the choice of the camera's."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.form_edits import delete_form, form_file, set_camera
from edge_mnn.store.forms import form_names, load_form
from edge_mnn.store.settings import load_settings
from edge_mnn.web.context import history, site

routes = Blueprint("forms", __name__)


@routes.get("/setup")
def page() -> str:
    home = site().home
    forms = {name: form_or_fault(name) for name in form_names(home)}
    return render_template("forms.html", forms=forms, history=history(), camera=load_settings(home).camera)


@routes.post("/setup/camera")
def choose_for_camera() -> ResponseReturnValue:
    if name := request.form["form"] or None:
        form_file(site().home, name)
    with site().changing:
        set_camera(site().home, {"form": name, "enabled": "enabled" in request.form})
    return redirect(url_for(".page", saved="camera"), 303)


@routes.post("/setup/delete")
def delete() -> ResponseReturnValue:
    with site().changing:
        delete_form(site().home, request.form["form"])
    return redirect(url_for(".page"), 303)


def form_or_fault(name: str) -> tuple[Form, str | None]:
    try:
        return load_form(site().home, name), None
    except EdgeMnnError as error:
        return Form(fields=()), str(error)
