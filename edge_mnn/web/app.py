"""The review page as a Flask application, and the server that runs it."""

import logging
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime

import waitress
from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from edge_mnn import __version__
from edge_mnn.home.access import ensure_secret
from edge_mnn.home.paths import Home, path_as_text
from edge_mnn.home.settings import WebSettings
from edge_mnn.records import EdgeMnnError
from edge_mnn.web import health, readings, regions, review, trial
from edge_mnn.web.context import Site, close_history, history
from edge_mnn.web.guard import Guard
from edge_mnn.web.learner import Learner
from edge_mnn.web.painter import Painter
from edge_mnn.web.uploads import MAX_UPLOAD_MB

THREADS = 12  # a browser asks for six pictures at once, and they wait for the painter: pages must not wait behind them


def create_app(home: Home) -> Flask:
    """Close `app.extensions["site"]` when done with it."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_MB * 2**20
    app.extensions["site"] = Site(home, Painter(home), Learner(home))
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


def serve(home: Home, web: WebSettings, on_ready: Callable[[int], None]) -> None:
    """Answer until SIGTERM or Ctrl-C. `on_ready` gets the port."""
    app = create_app(home)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = waitress.create_server(
            app,
            host=web.host,
            port=web.port,
            threads=THREADS,
            ident="edge-mnn",
            max_request_body_size=(MAX_UPLOAD_MB + 1) * 2**20,
            outbuf_high_watermark=2**20,  # a slow download waits, and does not pile up in memory
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        mend = f"it may be running already; else change [web] host or port in {home.config}"
        raise EdgeMnnError(f"the page cannot listen on {web.host}:{web.port} ({cause}): {mend}") from error
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        on_ready(int(getattr(server, "effective_port", web.port)))
        server.run()
    finally:
        app.extensions["site"].close()


def _explain(error: Exception) -> ResponseReturnValue:
    """One line: alone for a script or a program, and on a page for a person."""
    code, message = 400, path_as_text(str(error))
    if isinstance(error, RequestEntityTooLarge):
        code, message = 413, f"The upload is over {MAX_UPLOAD_MB} MB: put the file in the inbox instead."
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
