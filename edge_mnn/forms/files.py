"""A form's TOML file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from edge_mnn.forms.allowed import allowed_in_list, with_list
from edge_mnn.forms.form import KINDS, ONE_NUMBER, Field, Form, ListFile
from edge_mnn.records import EdgeMnnError
from edge_mnn.text import fault_text
from edge_mnn.toml_tables import from_table, read_toml

NOT_KEYS = {"name", "list_file"}  # these attributes follow from the rest of the file
FIELD_KEYS = Field.__annotations__.keys() - NOT_KEYS
FORM_KEYS = Form.__annotations__.keys() - NOT_KEYS


def read_form(path: Path) -> Form:
    try:
        content = read_toml(path)
    except OSError as error:
        raise EdgeMnnError(fault_text(error)) from error
    if not content:
        raise EdgeMnnError(f"{path} is empty: write its fields again, or delete it")
    return form_in(content, path)


def form_in(content: dict[str, Any], path: Path) -> Form:
    """The form that `path` would be with this content."""
    for key in content.keys() & FIELD_KEYS:
        raise EdgeMnnError(f"{path}: {key} belongs to a field: put it under a line like [fields.number]")
    made: dict[str, Any] = {
        group: [_field(path, group, name, keys) for name, keys in group_of(content, group, path).items()]
        for group in KINDS
    }
    made["fields"] = made["fields"] or ONE_NUMBER * (not made["tables"])
    form = from_table(Form, _named(content, path.stem, path) | made, path)
    if form.reference and not form.reference.is_file():
        kind = "template" if form.template else "sample"
        raise EdgeMnnError(f"{path}: the {kind} {form.reference} is not there: put it there, or correct its name")
    return form


def group_of(content: dict[str, Any], group: str, path: Path) -> dict[str, dict[str, Any]]:
    """The keys of each of a file's `fields`, or of its `tables`."""
    entries = content.get(group, {})
    for name, keys in entries.items() if isinstance(entries, dict) else [("NAME", None)]:
        if not isinstance(keys, dict):
            raise EdgeMnnError(f"{path}: {group}.{name} must be a table: put its keys under a line like [{group}.NAME]")
    return entries


def _named(keys: dict[str, Any], name: str, place: object) -> dict[str, Any]:
    for key in keys.keys() & NOT_KEYS:
        raise EdgeMnnError(f"{place}: unknown key {key!r}; remove that line")
    return keys | {"name": name}


def _field(path: Path, group: str, name: str, keys: dict[str, Any]) -> Field:
    prefix, place = f"{group}.{name}.", f"{path}: {group}.{name}"
    for key in keys.keys() & FORM_KEYS:
        raise EdgeMnnError(f"{place}.{key} belongs to the whole form: move it above the first [{group}...] line")
    keys = _named(keys, name, place)
    if type(keys.get("length")) is int:
        keys["length"] = [keys["length"]] * 2
    elif not isinstance(keys.get("length", []), list):
        raise EdgeMnnError(f"{place}.length must be a count of digits like 8, or the fewest and the most like [4, 8]")
    allowed = keys.pop("allowed", None)
    field = from_table(KINDS[group], keys, path, prefix)
    if allowed is None:
        return field
    if isinstance(allowed, list):
        return replace(field, allowed=allowed_in_list(allowed, field, f"{place}.allowed"))
    listed = from_table(
        ListFile, allowed if isinstance(allowed, dict) else {"file": allowed}, path, f"{prefix}allowed."
    )
    if listed.file is None:
        raise EdgeMnnError(f'{place}.allowed names no file: write {{ file = "class.csv", column = "Student no" }}')
    return with_list(field, listed.file, listed.column)
