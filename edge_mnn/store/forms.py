"""The home's forms, `forms/<name>.toml`: where the fields of a sheet are, and their rules."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from edge_mnn.disk import write_whole
from edge_mnn.forms.files import entries_of, read_form
from edge_mnn.forms.form import Field, Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.toml_tables import nearest, read_toml, with_key

NAME = re.compile(r"\w(?:[\w .-]{0,58}\w)?")  # of what `save_region` creates; a form's name is also a folder's


def form_names(home: Home) -> list[str]:
    return sorted(path.stem for path in home.forms.glob("[!.]*.toml"))


def load_form(home: Home, name: str) -> Form:
    """A form of the home, with its lists as they are now."""
    names = form_names(home)
    if name not in names:
        mend = f"did you mean {nearest(name, names)!r}?" if names else "write one, as docs/forms.md shows"
        raise EdgeMnnError(f"there is no form {name!r} in {home.forms}; {mend}")
    return read_form(home.forms / f"{name}.toml")


def form_if_any(home: Home, name: str | None) -> Form:
    """A form with no fields stands in for one that is gone or faulty, as that of an old reading may be."""
    with suppress(EdgeMnnError):
        if name:
            return load_form(home, name)
    return Form(fields=())


def save_region(home: Home, form: str, field: str, region: Sequence[float]) -> None:
    """Set a field's region, and create the form or the field if need be. The rest of the file stays as it is."""
    edges: Any = [round(edge, 4) for edge in region]
    Field(field, edges)  # refuses what is no region
    path, exists = home.forms / f"{form}.toml", form in form_names(home)
    if not exists:
        _check_name(form, "form")
    if not exists or field not in entries_of(read_toml(path), "fields", path):
        _check_name(field, "field")
    text = with_key(path.read_text(encoding="utf-8-sig") if exists else "", ("fields", field, "region"), edges)
    home.forms.mkdir(parents=True, exist_ok=True)
    write_whole(path, text.encode())


def _check_name(name: str, what: str) -> None:
    if not NAME.fullmatch(name):
        raise EdgeMnnError(f"{name!r} cannot name a {what}: use up to 60 letters, digits, spaces, - _ and .")
