"""Saving, renaming and deleting the home's forms, with all that goes by their name: files, readings and the camera."""

import hashlib
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath

from edge_mnn.disk import write_whole, writing_whole
from edge_mnn.forms.drafts import Draft
from edge_mnn.ignored import is_ignored
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.archive import DAY
from edge_mnn.store.client import reload_service
from edge_mnn.store.correct import rename_fields, rename_form
from edge_mnn.store.forms import form_names, forms_called
from edge_mnn.store.history import History
from edge_mnn.store.inbox import list_files
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import load_settings
from edge_mnn.toml_tables import read_toml, with_key

NAME = re.compile(r"\w(?:[\w .-]{0,58}\w)?")  # a form's name is also a folder's
UPLOADED = re.compile(r"files/[\w-]*-[0-9a-f]{8}(\.\w+)?")


def form_file(home: Home, name: str) -> Path:
    if name not in form_names(home):
        raise EdgeMnnError(f"there is no form “{name}”: it may have been renamed or deleted")
    return home.forms / f"{name}.toml"


def saved_draft(home: Home, name: str) -> Draft:
    path = form_file(home, name)
    return Draft.of(read_toml(path), path)


def version_of(home: Home, name: str) -> str:
    """Differs whenever the form's file does."""
    return hashlib.sha256(form_file(home, name).read_bytes()).hexdigest()[:16]


def namesake(home: Home, name: str) -> str | None:
    """The form of this name, whatever the case: to a Mac or a memory stick they would be one file."""
    return next(iter(forms_called(name, form_names(home))), None)


def check_new_name(name: str) -> None:
    if not NAME.fullmatch(name):
        advice = "use up to 60 letters and digits, with spaces, points, - or _ between them"
        raise EdgeMnnError(f"“{name[:80]}” cannot name a form: {advice}" if name else "give the form a name")
    if is_ignored(name):
        raise EdgeMnnError(f"“{name}” cannot name a form: the inbox takes such a folder for a temporary or system one")


def save_form(home: Home, name: str, draft: Draft, was: str | None = None) -> None:
    """Write a form, which is the form `was` changed, or else a new one. The caller has checked `draft.form`."""
    path, old_files, text = home.forms / f"{name}.toml", set(), ""
    if was:
        old_files, text = saved_draft(home, was).files(), form_file(home, was).read_text("utf-8-sig")
    text = draft.written_over(text)
    if was and was != name:
        _rename(home, was, name)
    home.forms.mkdir(parents=True, exist_ok=True)
    _rewrite(path, text)
    if was and draft.renamed():
        with History(home) as history:
            rename_fields(history, name, draft.renamed())
    _remove_unused(home, old_files)


def delete_form(home: Home, name: str) -> None:
    """Its readings and their pictures stay."""
    path, files = form_file(home, name), set()
    with suppress(EdgeMnnError):
        files = saved_draft(home, name).files()
    if load_settings(home).camera.form == name:
        set_camera(home, {"form": None})
    path.unlink()
    _remove_unused(home, files)


def set_camera(home: Home, keys: Mapping[str, str | bool | None]) -> None:
    """Change keys of `[camera]`, where None removes one. When this returns, a running service has taken them up, and
    the camera's form as it now is."""
    camera = load_settings(home).camera
    old = text = home.config.read_text("utf-8-sig") if home.config.exists() else ""
    for key, value in keys.items():
        if value != getattr(camera, key):
            text = _without_camera_key(text, key) if value is None else with_key(text, ("camera", key), value)
    if text != old:
        _rewrite(home.config, text)
    reload_service(home)


def keep_file(home: Home, upload: Path, name: str) -> str:
    """Copy a template or a list to `forms/files/`, and return its name as a form spells it.

    The name holds a hash, so a saved form stays as it is until a draft with the new file is saved over it.
    """
    with upload.open("rb") as source:
        digest = hashlib.file_digest(source, "sha256").hexdigest()[:8]
        stem, suffix = re.sub(r"[^\w-]+", "_", PurePath(name).stem)[:40], PurePath(name).suffix.lower()
        suffix = suffix if re.fullmatch(r"\.\w{1,8}", suffix) else ""
        spelled = f"files/{stem}-{digest}{suffix}"
        (home.forms / "files").mkdir(parents=True, exist_ok=True)
        source.seek(0)
        with writing_whole(home.forms / spelled) as copy:
            shutil.copyfileobj(source, copy)
    return spelled


def _rename(home: Home, old: str, new: str) -> None:
    settings = load_settings(home)
    folder = settings.inbox_folder(home) / old
    if not settings.inbox.keep and next(list_files(folder), None):
        raise EdgeMnnError(f"files in {folder} are still to be read with this form: rename it when they are done")
    form_file(home, old).rename(home.forms / f"{new}.toml")
    with History(home) as history:
        rename_form(history, old, new)
    if not settings.inbox.keep:  # or the history would lose the pictures that lie in it
        with suppress(OSError):
            folder.rename(folder.with_name(new))
    if settings.camera.form == old:
        set_camera(home, {"form": new})


def _rewrite(path: Path, text: str) -> None:
    """A link to the file stays a link, and Windows' line ends stay too."""
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    write_whole(path.resolve(), text.encode())


def _without_camera_key(text: str, key: str) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    document.get("camera", {}).pop(key, None)
    return document.as_string()


def _remove_unused(home: Home, released: set[str]) -> None:
    """Uploads that no form names: those that one has just let go of, and those of a draft that was never saved."""
    texts = "".join(path.read_text("utf-8", "replace") for path in home.forms.glob("*.toml") if path.is_file())
    for path in home.forms.glob("files/*"):
        spelled = f"files/{path.name}"
        is_old = spelled in released or path.stat().st_mtime < time.time() - 7 * DAY
        if is_old and UPLOADED.fullmatch(spelled) and path.name not in texts:
            path.unlink()
