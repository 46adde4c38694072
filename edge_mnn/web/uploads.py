"""Files that a browser sends."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flask import request

from edge_mnn.records import EdgeMnnError

MAX_UPLOAD_MB = 64


@contextmanager
def temporary_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="edge-mnn-") as folder:
        yield Path(folder, "picture")


@contextmanager
def uploaded_picture() -> Iterator[tuple[Path, str]]:
    """The request's picture as a file for the renderer, and the name that it came with, which is only ever text."""
    upload = next(filter(None, request.files.getlist("picture")), None)
    if upload is None:
        raise EdgeMnnError("no picture was sent: choose a file first")
    with temporary_file() as path:
        upload.save(path)
        yield path, upload.filename or "upload"
