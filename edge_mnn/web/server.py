"""The waitress server that runs the review page."""

import json
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import waitress
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask

from edge_mnn.disk import write_whole
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.access import address_file
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import WebSettings
from edge_mnn.web.app import create_app
from edge_mnn.web.uploads import MAX_UPLOAD_MB, TOO_LARGE

THREADS = 12  # a browser asks for six pictures at once, and they wait for the renderer: pages must not wait behind them


class _JsonErrorTask(ErrorTask):
    """waitress refuses a body that is far too large before Flask sees it. A program still gets its error as JSON."""

    def execute(self) -> None:
        error = self.request.error
        if getattr(self.request, "path", "").startswith("/api/"):
            body = json.dumps({"error": TOO_LARGE if error.code == 413 else error.body}).encode()
            error.to_response = lambda *_: (
                f"{error.code} {error.reason}",
                [("Content-Type", "application/json")],
                body,
            )
        super().execute()


@contextmanager
def listening(home: Home, web: WebSettings, usual: WebSettings) -> Iterator[Callable[[], None]]:
    """Open the port, and give the function that answers until SIGTERM or Ctrl-C. `usual` is what config.toml says."""
    app = create_app(home)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    HTTPChannel.error_task_class = _JsonErrorTask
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
        hint = f"it may be running already; else change [web] host or port in {home.config}"
        raise EdgeMnnError(f"the page cannot listen on {web.host}:{web.port} ({cause}): {hint}") from error
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    address_file(home).unlink(missing_ok=True)
    if web != usual or not web.port:
        write_whole(address_file(home), f"{web.host}:{getattr(server, 'effective_port', web.port)}".encode())
    try:
        with closing(app.extensions["site"]):
            yield server.run
    finally:
        address_file(home).unlink(missing_ok=True)
