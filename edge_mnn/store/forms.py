"""The home's forms, `forms/<name>.toml`: where the fields of a sheet are, and their rules."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edge_mnn.disk import write_whole
from edge_mnn.forms.allowed import allowed_in_file, allowed_in_list
from edge_mnn.records import WHOLE_PAGE, Box, EdgeMnnError, Field, Form
from edge_mnn.store.paths import Home
from edge_mnn.toml_tables import from_table, nearest, read_toml, setting

MAX_FIELDS = 1000
NAME = re.compile(r"\w(?:[\w .-]{0,58}\w)?")  # of what `save_region` creates; a form's name is also a folder's
REGION_HELP = "left, top, right, bottom as fractions 0..1 of the page, with left < right and top < bottom"


@dataclass(frozen=True)
class FormTable:
    every: int = setting(1, least=1)
    rotate: int = setting(0, choices=(0, 90, 180, 270))
    fields: dict[str, Any] | None = None


@dataclass(frozen=True)
class AllowedTable:
    file: Path | None = None
    column: str | None = None


NO_LIST = AllowedTable()


@dataclass(frozen=True)
class FieldTable:
    region: Box = WHOLE_PAGE
    length: tuple[int, int] | None = setting(None, least=1)
    digits_only: bool = False
    allowed: AllowedTable = NO_LIST
    min_confidence: float | None = setting(None, least=0, most=1)
    min: float | None = None
    max: float | None = None
    decimals: int | None = setting(None, least=0)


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


def read_form(path: Path) -> Form:
    try:
        content = read_toml(path)
    except OSError as error:
        raise EdgeMnnError(f"cannot read {path}: {error.strerror}; check its owner and mode") from error
    for key in content.keys() & FieldTable.__annotations__.keys():
        raise EdgeMnnError(f"{path}: {key} belongs to a field: put it under a line like [fields.number]")
    table = from_table(FormTable, content, path)
    if len(table.fields or ()) > MAX_FIELDS:
        raise EdgeMnnError(f"{path} has more than {MAX_FIELDS} fields: split the form")
    fields = tuple(_field(path, name, keys) for name, keys in (table.fields or {}).items())
    return Form(path.stem, fields or (Field(),), table.every, table.rotate)


def is_region(edges: Sequence[float]) -> bool:
    return len(edges) == 4 and 0 <= edges[0] < edges[2] <= 1 and 0 <= edges[1] < edges[3] <= 1


def save_region(home: Home, form: str, field: str, region: Sequence[float]) -> None:
    """Set a field's region, and create the form or the field if need be. The rest of the file stays as it is."""
    edges = [round(edge, 4) for edge in region]
    if not is_region(edges):
        raise EdgeMnnError(f"{edges} is not a region: give {REGION_HELP}")
    path, exists = home.forms / f"{form}.toml", form in form_names(home)
    if not exists:
        _check_name(form, "form")
    wanted = read_toml(path) if exists else {}
    fields = wanted.setdefault("fields", {})
    if not isinstance(fields, dict) or not isinstance(fields.get(field, {}), dict):
        raise EdgeMnnError(f"{path}: each field must be a table, under a line like [fields.number]")
    if field not in fields:
        _check_name(field, "field")
    fields.setdefault(field, {})["region"] = edges
    text = _with_region(path.read_text(encoding="utf-8-sig") if exists else "", field, edges)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(text) == wanted:
            home.forms.mkdir(parents=True, exist_ok=True)
            write_whole(path, text.encode())
            return
    raise EdgeMnnError(f"{path} is laid out in a way that cannot be edited: set `region = {edges}` in it yourself")


def _check_name(name: str, what: str) -> None:
    if not NAME.fullmatch(name):
        raise EdgeMnnError(f"{name!r} cannot name a {what}: use up to 60 letters, digits, spaces, - _ and .")


def _with_region(text: str, field: str, edges: list[float]) -> str:
    line = f"region = {edges}"
    heading = re.search(rf"""^[ \t]*\[\s*fields\s*\.\s*(["']?){re.escape(field)}\1\s*\].*""", text, re.MULTILINE)
    if not heading:
        key = field if re.fullmatch(r"[\w-]+", field, re.ASCII) else json.dumps(field, ensure_ascii=False)
        return f"{text.rstrip()}\n\n[fields.{key}]\n{line}\n".lstrip()
    before, after = text[: heading.end()], text[heading.end() :]
    old = re.search(r"^[ \t]*(?:(region\s*=\s*\[[^\]]*\])|\[)", after, re.MULTILINE)  # or else the next heading
    if old and old[1]:
        return before + after[: old.start(1)] + line + after[old.end(1) :]
    return f"{before}\n{line}{after}"


def _field(path: Path, name: str, keys: Any) -> Field:
    place = f"{path}: fields.{name}"
    if not isinstance(keys, dict):
        raise EdgeMnnError(f"{place} must be a table: put each field's keys under a line like [fields.number]")
    for key in keys.keys() & {"every", "rotate"}:
        raise EdgeMnnError(f"{place}.{key} belongs to the whole form: move it above the first [fields...] line")
    keys = dict(keys)
    if type(keys.get("length")) is int:
        keys["length"] = [keys["length"]] * 2
    elif not isinstance(keys.get("length", []), list):
        raise EdgeMnnError(f"{place}.length must be a count of digits like 8, or the fewest and the most like [4, 8]")
    if isinstance(keys.get("allowed"), str):
        keys["allowed"] = {"file": keys["allowed"]}
    listed = keys.pop("allowed") if isinstance(keys.get("allowed"), list) else None
    table = from_table(FieldTable, keys, path, f"fields.{name}.")
    field = Field(name, **{key: value for key, value in vars(table).items() if key != "allowed"})
    _check_rules(field, place)
    if listed is not None:
        return replace(field, allowed=allowed_in_list(listed, field, f"{place}.allowed"))
    if "allowed" not in keys:
        return field
    if table.allowed.file is None:
        raise EdgeMnnError(f'{place}.allowed names no file: write {{ file = "class.csv", column = "Student no" }}')
    return replace(field, allowed=allowed_in_file(table.allowed.file, table.allowed.column, field))


def _check_rules(field: Field, place: str) -> None:
    if not is_region(field.region):
        raise EdgeMnnError(f"{place}.region is {list(field.region)}: it must be {REGION_HELP}")
    if field.length and field.length[0] > field.length[1]:
        raise EdgeMnnError(f"{place}.length is {list(field.length)}: give the fewest digits first")
    if field.min is not None and field.max is not None and field.min > field.max:
        raise EdgeMnnError(f"{place}.min is above its max, so that nothing could be ok: swap them")
    if field.digits_only and field.decimals:
        raise EdgeMnnError(f"{place}.digits_only would drop the point that `decimals` expects: remove one of them")
