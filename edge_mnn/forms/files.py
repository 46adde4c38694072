"""A form's TOML file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edge_mnn.forms.allowed import allowed_in_file, allowed_in_list
from edge_mnn.forms.form import Field, Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.toml_tables import from_table, read_toml

FIELD_KEYS = Field.__annotations__.keys() - {"name"}
FORM_KEYS = Form.__annotations__.keys() - {"name"}


@dataclass(frozen=True)
class ListFile:
    file: Path | None = None
    column: str | None = None


def read_form(path: Path) -> Form:
    try:
        content = read_toml(path)
    except OSError as error:
        raise EdgeMnnError(f"cannot read {path}: {error.strerror}; check its owner and mode") from error
    for key in content.keys() & FIELD_KEYS:
        raise EdgeMnnError(f"{path}: {key} belongs to a field: put it under a line like [fields.number]")
    fields = [_field(path, name, keys) for name, keys in field_tables(path, content).items()]
    return from_table(Form, _named(content, path.stem, path) | {"fields": fields or [Field()]}, path)


def field_tables(path: Path, content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    tables = content.get("fields", {})
    for name, keys in tables.items() if isinstance(tables, dict) else [("NAME", None)]:
        if not isinstance(keys, dict):
            raise EdgeMnnError(f"{path}: fields.{name} must be a table: put its keys under a line like [fields.number]")
    return tables


def _named(keys: dict[str, Any], name: str, place: object) -> dict[str, Any]:
    if "name" in keys:
        raise EdgeMnnError(f"{place}: unknown key 'name'; it is called {name!r} already, so remove the line")
    return keys | {"name": name}


def _field(path: Path, name: str, keys: dict[str, Any]) -> Field:
    place = f"{path}: fields.{name}"
    for key in keys.keys() & FORM_KEYS:
        raise EdgeMnnError(f"{place}.{key} belongs to the whole form: move it above the first [fields...] line")
    if type(keys.get("length")) is int:
        keys["length"] = [keys["length"]] * 2
    elif not isinstance(keys.get("length", []), list):
        raise EdgeMnnError(f"{place}.length must be a count of digits like 8, or the fewest and the most like [4, 8]")
    allowed = keys.pop("allowed", None)
    field = from_table(Field, _named(keys, name, place), path, f"fields.{name}.")
    if allowed is None:
        return field
    if isinstance(allowed, list):
        return replace(field, allowed=allowed_in_list(allowed, field, f"{place}.allowed"))
    listed = from_table(
        ListFile, allowed if isinstance(allowed, dict) else {"file": allowed}, path, f"fields.{name}.allowed."
    )
    if listed.file is None:
        raise EdgeMnnError(f'{place}.allowed names no file: write {{ file = "class.csv", column = "Student no" }}')
    return replace(field, allowed=allowed_in_file(listed.file, listed.column, field))
