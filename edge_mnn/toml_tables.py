"""TOML tables as dataclasses, with errors that name the file, the key and the nearest valid one."""

import dataclasses
import difflib
import math
import tomllib
from collections.abc import Iterable
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from edge_mnn.records import EdgeMnnError

Table = TypeVar("Table")
KINDS: dict[Any, str] = {
    bool: "true or false, without quotes",
    int: "a whole number without quotes",
    float: "a number without quotes",
    str: "text in quotes",
    Path: "a path in quotes",
    dict: "a table",
}


def setting(default: Any, *, least: float = -math.inf, most: float = math.inf, choices: tuple[Any, ...] = ()) -> Any:
    """A dataclass field whose value must lie in a range, or be one of a few."""
    return dataclasses.field(default=default, metadata={"range": (least, most), "choices": choices})


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise EdgeMnnError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise EdgeMnnError(f"{path} is not valid TOML: {error}; mend that line") from error


def nearest(word: str, valid: Iterable[str]) -> str:
    """The valid word that is most like a wrong one."""
    return difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)[0]


def from_table(kind: type[Table], table: dict[str, Any], file: Path, prefix: str = "", whole: Any = None) -> Table:
    """Fill a dataclass from a table of `file`, all of which is a `whole`. Relative paths count from its folder."""
    whole = whole or kind
    fields = _fields(kind)
    values = {}
    for key, value in table.items():
        if key not in fields:
            meant = _in_other_section(key, whole) or prefix + nearest(key, fields)
            raise EdgeMnnError(f"{file}: unknown key {prefix + key!r}; did you mean {meant!r}?")
        name, field = prefix + key, fields[key]
        if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            values[key] = from_table(field.type, _convert(value, dict, file, name), file, f"{name}.", whole)
            continue
        values[key] = _convert(value, field.type, file, name)
        least, most = field.metadata.get("range", (-math.inf, math.inf))
        choices = field.metadata.get("choices")
        if choices and value not in choices:
            raise _wrong(file, name, value, "one of " + ", ".join(map(repr, choices)))
        for number in value if isinstance(value, list) else [value]:
            if isinstance(number, int | float) and not least <= number <= most:
                raise _wrong(file, name, value, f"at least {least:g}" if number < least else f"at most {most:g}")
    return kind(**values)


def _fields(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(kind)}


def _in_other_section(key: str, whole: Any) -> str | None:
    """Where a key belongs whose [section] line was left out."""
    for name, field in _fields(whole).items():
        if dataclasses.is_dataclass(field.type) and key in _fields(field.type):
            return f"{name}.{key}"
    return None


def _convert(value: Any, wanted: Any, file: Path, name: str) -> Any:
    if isinstance(wanted, UnionType):  # TOML has no null: None is only ever the default
        (wanted,) = set(get_args(wanted)) - {NoneType}
    if get_origin(wanted) is tuple:
        parts = get_args(wanted)
        if not isinstance(value, list) or len(value) != len(parts):
            raise _wrong(file, name, value, f"a list of {len(parts)} values in [ ]")
        return tuple(_convert(item, part, file, name) for item, part in zip(value, parts, strict=True))
    wanted = get_origin(wanted) or wanted
    if wanted is Path and isinstance(value, str) and value and "\0" not in value:
        return file.parent / _with_user_folder(value)
    if wanted is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if wanted is not float and type(value) is wanted:
        return value
    raise _wrong(file, name, value, KINDS[wanted])


def _with_user_folder(path: str) -> Path:
    return Path(path).expanduser() if path.startswith("~/") else Path(path)


def _wrong(file: Path, name: str, value: Any, wanted: str) -> EdgeMnnError:
    shown = "" if name.endswith("password") else f", not {value!r}"  # errors go to the journal
    return EdgeMnnError(f"{file}: {name} must be {wanted}{shown}")
