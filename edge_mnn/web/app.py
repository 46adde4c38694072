"""The review page as a Flask application."""

from contextlib import suppress
from datetime import date, datetime

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from edge_mnn import __version__
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.access import ensure_secret
from edge_mnn.store.paths import Home, path_as_text
from edge_mnn.text import fault_text
from edge_mnn.web import health, readings, regions, review, trial
from edge_mnn.web.context import Site, close_history, history
from edge_mnn.web.guard import Guard
from edge_mnn.web.learner import Learner
from edge_mnn.web.renderer import Renderer
from edge_mnn.web.uploads import MAX_UPLOAD_MB


def create_app(home: Home) -> Flask:
    """Close `app.extensions["site"]` when done with it."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_MB * 2**20
    app.extensions["site"] = Site(home, Renderer(home), Learner(home))
    Guard(app, ensure_secret(home))
    for module in (readings, review, trial, regions, health):
        app.register_blueprint(module.routes)
    app.teardown_appcontext(close_history)
    for fault in (HTTPException, EdgeMnnError, OSError):
        app.register_error_handler(fault, _explain)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters |= {"when": _when, "percent": _percent, "duration": _duration}
    app.jinja_env.filters |= {"count": "{:,}".format, "path": path_as_text}
    app.jinja_env.globals |= {"max_upload_mb": MAX_UPLOAD_MB, "version": __version__}
    app.context_processor(_frame)
    return app


def _explain(error: Exception) -> ResponseReturnValue:
    """One line: alone for a script or a program, and on a page for a person."""
    code, message = 400, path_as_text(fault_text(error))
    if isinstance(error, RequestEntityTooLarge):
        code, message = 413, f"The upload is over {MAX_UPLOAD_MB} MB: put the file in the inbox instead."
    elif request.routing_exception:
        code, message = getattr(error, "code", 404), "There is no such page."
    elif isinstance(error, HTTPException):
        code, message = error.code or 500, error.description or error.name
    elif isinstance(error, OSError):
        code = 500
    if "text/html" not in request.headers.get("Accept", ""):
        return message + "\n", code, {"Content-Type": "text/plain; charset=utf-8"}
    return render_template("error.html", code=code, message=message), code


def _frame() -> dict[str, int]:
    """What the frame around every page shows. Without a history it shows less, so that the fault can be told."""
    with suppress(EdgeMnnError, OSError):
        if g.get("admitted"):
            return {"to_review": history().count_to_review(), "last_id": g.last_id}
    return {}


def _duration(seconds: float) -> str:
    units = [("days", 86400), ("hours", 3600), ("minutes", 60)]
    return next((f"{seconds // size:.0f} {unit}" for unit, size in units if seconds >= 2 * size), "a moment")


def _when(time: str) -> str:
    moment = datetime.fromisoformat(time).astimezone()
    if moment.date() == date.today():
        return f"today {moment:%H:%M:%S}"
    return f"{moment.day} {moment:%b %Y %H:%M}"


def _percent(share: float) -> str:
    """Rounded down, so that a doubt never shows as 100%."""
    return f"{int(share * 1000 + 1e-6) / 10:g}%"
