"""Try it: read an upload, a photo or a drawing at once."""

from flask import Blueprint, render_template, request

from edge_mnn.disk import write_whole
from edge_mnn.store.forms import form_names
from edge_mnn.web.context import site
from edge_mnn.web.uploads import free_path, inbox_folder, uploaded_file

routes = Blueprint("trial", __name__)


@routes.get("/try")
def page() -> str:
    return render_template("try.html", forms=form_names(site().home))


@routes.post("/try")
def read() -> str:
    home, form, kept = site().home, request.form.get("form") or None, None
    with uploaded_file() as (path, name):
        result = site().renderer.ask("try_file", path=str(path), source=name, form=form)
        if "keep" in request.form:
            with site().changing:
                kept = free_path(inbox_folder(home, form), path, name)
                write_whole(kept, path.read_bytes())
    return render_template("try.html", forms=form_names(home), result=result, kept=kept and kept.name)
