"""Files that a browser or a program sends."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from flask import request

from edge_mnn.ignored import is_ignored
from edge_mnn.imaging.formats import HEAD_BYTES, Kind, kind_by_content
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.archive import safe_name
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import load_settings

MAX_UPLOAD_MB = 64
LONGEST_NAME = 255
TOO_LARGE = f"the upload is over {MAX_UPLOAD_MB} MB: add it to a form's pile, or put it in the inbox"


@contextmanager
def temporary_file() -> Iterator[Path]:
    """Not in a folder of its own, since removing one can wait for the disk."""
    descriptor, name = tempfile.mkstemp(prefix="edge-mnn-")
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        with suppress(OSError):  # on Windows, the renderer may still have it open
            Path(name).unlink()


@contextmanager
def uploaded_file() -> Iterator[tuple[Path, str]]:
    """The request's file, sent as multipart or as the body, and the name that it came with, which is only ever text."""
    stream, name = request.stream, request.args.get("name")
    if request.mimetype == "multipart/form-data":
        uploads = [upload for _, upload in request.files.items(multi=True) if upload]
        if len(uploads) != 1:
            raise EdgeMnnError("send one file at a time" if uploads else "no file was sent: choose a file first")
        stream, name = uploads[0].stream, name or uploads[0].filename
    with temporary_file() as path:
        with path.open("ab") as file:  # ext4 writes a truncated file out as it is closed
            shutil.copyfileobj(stream, file)
        if not path.stat().st_size:
            raise EdgeMnnError("the file is empty, or none was sent: choose a file first")
        yield path, (name or "upload")[-LONGEST_NAME:]


def inbox_folder(home: Home, form: str | None) -> Path:
    """The folder of the inbox whose files are read with this form, made if need be."""
    inbox = load_settings(home).inbox_folder(home)
    if inbox != home.inbox and not inbox.is_dir():
        raise EdgeMnnError(f"the inbox {inbox} is missing: mount it, and try again")
    folder = inbox / (form or "")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def free_path(folder: Path, upload: Path, name: str) -> Path:
    """Where an upload can go: under its own name if that is safe, free, and not one that the service passes over."""
    kind = picture_kind(upload)
    name = safe_name(re.split(r"[/\\]", name)[-1]).lstrip(".~ ")
    if not PurePath(name).suffix or is_ignored(name):
        name = f"{name.replace('.', '_') or 'upload'}.{kind.lower()}"
    path, count = folder / name, 1
    while path.is_symlink() or path.exists():
        count += 1
        path = folder / f"{PurePath(name).stem} ({count}){PurePath(name).suffix}"
    return path


def picture_kind(upload: Path) -> Kind:
    with upload.open("rb") as file:
        if kind := kind_by_content(file.read(HEAD_BYTES)):
            return kind
    raise EdgeMnnError(f"it is not a picture: save it as one of {', '.join(Kind)}")
