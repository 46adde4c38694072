"""A form's pile: adding files, its sheets as a table, reading them again, and their PDFs."""

import os
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge_mnn.disk import sync_folder
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.archive import DAY, require_room, safe_name
from edge_mnn.store.entries import Entry, by_sheet
from edge_mnn.store.form_edits import form_file
from edge_mnn.store.gradebook import Gradebook
from edge_mnn.store.history import LAST_ID, Filter
from edge_mnn.store.inbox import list_files
from edge_mnn.store.kept import was_read
from edge_mnn.store.settings import load_settings
from edge_mnn.web.context import as_id, history, service_status, site
from edge_mnn.web.forms import form_or_fault
from edge_mnn.web.uploads import free_path, inbox_folder, picture_kind

MOST_SHEETS, MOST_READINGS = 50, 1000  # on one page
MOST_COUNTED = 1000  # files that wait
MAX_FILE_MB = 2000

routes = Blueprint("piles", __name__)


@routes.get("/pile")
def page() -> str:
    name, run = _form_name(), site().reread.run
    form, fault = form_or_fault(name)
    sheets, older = _newest_sheets(name, request.args.get("before", LAST_ID, type=as_id))
    gradebook, status = Gradebook(form), service_status() or {}
    gradebook.count(sheets)
    is_whole = not older and "before" not in request.args
    waiting = list(islice(_waiting_files(name, status.get("left", {})), MOST_COUNTED))
    return render_template(
        "pile.html",
        name=name,
        problems=[fault] if fault else list(status.get("troubles", {}).values()) * bool(waiting),
        gradebook=gradebook,
        sheets=[(sheet[0], gradebook.grades(sheet)) for sheet in sheets],
        older=older,
        is_whole=is_whole,
        absent=_absent(gradebook) if is_whole and sheets else [],
        counts=history().counts(name),
        left=history().count_to_review(name),
        waiting=len(waiting),
        folder=load_settings(site().home).inbox_folder(site().home) / name,
        rereading=run if run and run.subject == name else None,
    )


@routes.post("/pile")
def add_piece() -> ResponseReturnValue:
    """A file comes in pieces, so that it can be of any size, and stays hidden from the service until it is whole."""
    home, name, upload = site().home, request.args["name"], request.args["upload"]
    offset, size = (request.args.get(key, 0, type=as_id) for key in ("offset", "size"))
    if not re.fullmatch("[0-9a-z]{1,40}", upload):
        abort(400, "This is no upload of the page's: open the page again.")
    if size > MAX_FILE_MB * 2**20:
        raise EdgeMnnError(f"it is over {MAX_FILE_MB} MB: scan the pile in parts")
    folder = inbox_folder(home, _form_name())
    partial = folder / f".upload-{upload}"
    try:
        require_room(home, load_settings(home).archive, size - offset)
        is_whole = _append(partial, offset, size)
        picture_kind(partial)
        if is_whole:
            with site().changing:
                partial.rename(free_path(folder, partial, name))
            sync_folder(folder)
            _remove_abandoned(folder)
    except (EdgeMnnError, OSError):
        partial.unlink(missing_ok=True)
        raise
    return "", 204


@routes.post("/pile/reread")
def reread() -> ResponseReturnValue:
    name = _form_name()
    site().renderer.rest()  # on a Pi Zero, reading needs the memory
    site().reread.start(name, f"--form={name}")
    return redirect(url_for(".page", form=name), 303)


@routes.get("/pile.zip")
def download_pdfs() -> Response:
    name, file = _form_name(), tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    missing = []
    with tempfile.TemporaryDirectory(prefix="edge-mnn-") as folder, zipfile.ZipFile(file, "w") as archive:
        for part in site().renderer.answers("split_pile", form=name, folder=folder):
            if part["path"]:
                archive.write(part["path"], Path(part["path"]).name)
                Path(part["path"]).unlink()
            else:
                missing.append(f"{part['source']}, page {part['first']}: {part['problem']}")
        if not archive.namelist():
            raise EdgeMnnError(f"there is no sheet to make a PDF of: {missing[0] if missing else 'add some first'}")
        if missing:
            archive.writestr("MISSING.txt", "\r\n".join(["These sheets have no PDF:", *missing, ""]))
    file.seek(0)
    return send_file(file, as_attachment=True, download_name=f"{safe_name(name)}.zip")


def _form_name() -> str:
    return form_file(site().home, request.args.get("form", "")).stem


def _newest_sheets(form: str, before: int) -> tuple[list[list[Entry]], int | None]:
    """Whole sheets, discarded ones too, newest first; and the id below which there may be more."""
    found = history().newest(Filter(form=form, all=True), MOST_READINGS, before)
    sheets = list(islice(by_sheet(entry for entry in found if not entry.replaced), MOST_SHEETS + 1))
    sheets, has_more = [sheet[::-1] for sheet in sheets[:MOST_SHEETS]], len(sheets) > MOST_SHEETS
    if sheets and len(found) == MOST_READINGS and not has_more:
        sheets[-1] = history().sheet(sheets[-1][0].arrival, sheets[-1][0].sheet)  # the limit may have cut it
        has_more = bool(history().newest(Filter(form=form), 1, sheets[-1][0].id))
    return sheets, sheets[-1][0].id if has_more else None


def _absent(gradebook: Gradebook) -> list[tuple[str, str]]:
    """The numbers and names on a class list that no counted sheet has."""
    return [
        (number, listed.name_of(number))
        for field, listed in gradebook.class_lists.items()
        for number in listed.rows
        if not gradebook.sheet_counts[field][number]
    ]


def _waiting_files(form: str, left: dict[str, str]) -> Iterator[str]:
    settings = load_settings(site().home)
    inbox = settings.inbox_folder(site().home)
    for path in list_files(inbox / form):
        if os.path.relpath(path, inbox) not in left and not (settings.inbox.keep and was_read(history(), path)):
            yield path


def _append(partial: Path, offset: int, size: int) -> bool:
    """Add the request's body, and return whether that was the last piece."""
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666), "ab") as file:
        if file.tell() != offset or offset + (request.content_length or 0) > size:
            raise EdgeMnnError("a part of the file was lost on the way: add it again")
        shutil.copyfileobj(request.stream, file)
        file.flush()
        os.fsync(file.fileno())
        return file.tell() == size


def _remove_abandoned(folder: Path) -> None:
    for path in folder.glob(".upload-*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - DAY:
                path.unlink()
