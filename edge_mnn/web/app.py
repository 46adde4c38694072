"""The page and the HTTP interface as a Flask application."""

from contextlib import suppress
from typing import Any

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from edge_mnn import __version__
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import INSTALLED_HOME, Home, path_as_text
from edge_mnn.text import fault_text
from edge_mnn.web import api, editor, forms, health, piles, readings, review, trial, wording
from edge_mnn.web.context import Site, close_history, history, service_status, state
from edge_mnn.web.guard import Guard, is_api
from edge_mnn.web.uploads import MAX_UPLOAD_MB, TOO_LARGE


def create_app(home: Home) -> Flask:
    """Close `app.extensions["site"]` when done with it."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_MB * 2**20
    app.extensions["site"] = Site(home)
    Guard(app, home)
    for module in (readings, review, forms, editor, piles, trial, health, api):
        app.register_blueprint(module.routes)
    app.teardown_appcontext(close_history)
    for fault in (HTTPException, EdgeMnnError, OSError):
        app.register_error_handler(fault, _explain)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters |= wording.FILTERS
    app.jinja_env.globals |= {"max_upload_mb": MAX_UPLOAD_MB, "version": __version__}
    app.jinja_env.globals["is_installed"] = home.root == INSTALLED_HOME
    app.context_processor(_frame)
    return app


def _explain(error: Exception) -> ResponseReturnValue:
    """One line: as JSON for a program, alone for a script, and on a page for a person."""
    code, message = 400, path_as_text(fault_text(error))
    if isinstance(error, RequestEntityTooLarge):
        code, message = 413, TOO_LARGE
    elif request.routing_exception:
        code = getattr(error, "code", 404)
        message = f"This address does not take {request.method}." if code == 405 else "There is no such page."
    elif isinstance(error, HTTPException):
        code, message = error.code or 500, error.description or error.name
    elif isinstance(error, OSError):
        code = 500
    if is_api():
        return {"error": message}, code
    if "text/html" not in request.headers.get("Accept", ""):
        return wording.sentence(message) + "\n", code, {"Content-Type": "text/plain; charset=utf-8"}
    return render_template("error.html", code=code, message=message), code


def _frame() -> dict[str, Any]:
    """What the frame around every page shows. Without a history it shows less, so that the fault can be told."""
    if not g.get("admitted"):
        return {}
    frame: dict[str, Any] = {"stopped": service_status() is None}
    with suppress(EdgeMnnError, OSError):
        frame |= {"state": state(), "to_review": history().count_to_review()}
    return frame
