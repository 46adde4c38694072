"""Try it: read an upload, a photo or a drawing at once."""

import os
import re
from pathlib import Path, PurePath

from flask import Blueprint, render_template, request

from edge_mnn.disk import write_whole
from edge_mnn.imaging.formats import HEAD_BYTES, kind_by_content
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.forms import form_names
from edge_mnn.store.settings import load_settings
from edge_mnn.web.context import site
from edge_mnn.web.uploads import uploaded_picture

routes = Blueprint("trial", __name__)


@routes.get("/try")
def page() -> str:
    return render_template("try.html", forms=form_names(site().home))


@routes.post("/try")
def read() -> str:
    home, form = site().home, request.form.get("form") or None
    with uploaded_picture() as (path, name):
        result = site().renderer.ask("try_file", path=str(path), source=name, form=form)
        kept = _put_in_inbox(path, name, form) if "keep" in request.form else None
    return render_template("try.html", forms=form_names(home), result=result, kept=kept)


def _put_in_inbox(path: Path, name: str, form: str | None) -> str:
    """Copy a file that was read well to the inbox, under a name of our own making, and return that name."""
    home, content = site().home, path.read_bytes()
    inbox = load_settings(home).inbox_folder(home)
    if inbox != home.inbox and not inbox.is_dir():
        raise EdgeMnnError(f"the inbox {inbox} is missing: mount it, or try again without keeping the picture")
    folder = inbox / (form or "")
    folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"[^\w-]+", "_", PurePath(name).stem)[:40]
    own_name = f"upload-{stem}-{os.urandom(3).hex()}.{str(kind_by_content(content[:HEAD_BYTES])).lower()}"
    write_whole(folder / own_name, content)
    return own_name
