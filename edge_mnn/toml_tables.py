"""TOML tables as dataclasses, with errors that name the file, the key and the nearest valid one."""

import dataclasses
import difflib
import math
import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from os import PathLike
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
NUMBERS: dict[Any, Any] = {int: Integral, float: Real}
TYPESET = re.compile("[\xa0\u2018-\u201e]")  # from a word processor or a web page, and hard to see


def setting(default: Any, *, least: float = -math.inf, most: float = math.inf, choices: tuple[Any, ...] = ()) -> Any:
    """A dataclass field whose value must lie in a range, or be one of a few."""
    return dataclasses.field(default=default, metadata={"range": (least, most), "choices": choices})


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise EdgeMnnError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        is_typeset = place and TYPESET.search(text.split("\n")[int(place[1]) - 1])
        hint = "type its curly quotes or no-break spaces again, as plain ones" if is_typeset else "fix that line"
        raise EdgeMnnError(f"{path} is not valid TOML: {error}; {hint}") from error


def nearest(word: str, valid: Iterable[str]) -> str:
    """The valid word that is most like a wrong one."""
    return difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)[0]


def from_table(kind: type[Table], table: dict[str, Any], file: Path, prefix: str = "", whole: Any = None) -> Table:
    """Fill a dataclass from a table of `file`, all of which is a `whole`. Relative paths count from its folder."""
    whole = whole or kind
    fields = _fields(kind)
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in fields:
            meant = _in_other_section(key, whole) or prefix + nearest(key, fields)
            raise EdgeMnnError(f"{file}: unknown key {prefix + key!r}; did you mean {meant!r}?")
        name, field = f"{file}: {prefix}{key}", fields[key]
        if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            values[key] = from_table(field.type, _convert(value, dict, name), file, f"{prefix}{key}.", whole)
        else:
            value = _checked(value, field, name)
            values[key] = file.parent / value if isinstance(value, Path) else value
    try:
        return kind(**values)
    except EdgeMnnError as error:  # from a class that checks itself, whose message starts with the key
        raise EdgeMnnError(f"{file}: {prefix}{error}") from error


def check_values(made: Any) -> None:
    """For the `__post_init__` of a frozen dataclass: refuse the values that `from_table` would."""
    for field in dataclasses.fields(made):
        if (value := getattr(made, field.name)) is not field.default:
            object.__setattr__(made, field.name, _checked(value, field, field.name))


def with_key(text: str, keys: Sequence[str], value: object) -> str:
    """TOML text with one key set, below the tables named before it. Comments and all else stay as they are."""
    import tomlkit

    table = document = tomlkit.parse(text)
    for key in keys[:-1]:
        table = table.setdefault(key, {})
    table[keys[-1]] = value
    return document.as_string()


def _checked(value: Any, field: dataclasses.Field[Any], name: str) -> Any:
    converted = _convert(value, field.type, name)
    least, most = field.metadata.get("range", (-math.inf, math.inf))
    choices = field.metadata.get("choices")
    if choices and value not in choices:
        raise _wrong(name, value, "one of " + ", ".join(map(repr, choices)))
    for number in converted if isinstance(converted, tuple) else [converted]:
        if isinstance(number, int | float) and not least <= number <= most:
            raise _wrong(name, value, f"at least {least:g}" if number < least else f"at most {most:g}")
    return converted


def _fields(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(kind)}


def _in_other_section(key: str, whole: Any) -> str | None:
    """Where a key belongs whose [section] line was left out."""
    for name, field in _fields(whole).items():
        if dataclasses.is_dataclass(field.type) and key in _fields(field.type):
            return f"{name}.{key}"
    return None


def _convert(value: Any, wanted: Any, name: str) -> Any:
    if isinstance(wanted, UnionType):  # TOML has no null: None is only ever the default
        (wanted,) = set(get_args(wanted)) - {NoneType}
    wanted, parts = get_origin(wanted) or wanted, get_args(wanted)
    if wanted in (tuple, frozenset):
        any_length = wanted is frozenset or parts[-1] is ...
        if (
            isinstance(value, str | dict)
            or not isinstance(value, Collection)
            or not (any_length or len(value) == len(parts))
        ):
            raise _wrong(name, value, "a list in [ ]" if any_length else f"a list of {len(parts)} values in [ ]")
        if wanted is frozenset and set(map(type, value)) <= {parts[0]}:  # a class list may be long
            return frozenset(value)
        return wanted(_convert(item, parts[0], name) for item in value)
    if wanted is Path and isinstance(value, str | PathLike) and value and "\0" not in str(value):
        return Path(value).expanduser() if str(value).startswith("~/") else Path(value)
    if wanted in NUMBERS:
        if isinstance(value, NUMBERS[wanted]) and not isinstance(value, bool) and abs(value) < 1e308:
            return wanted(value)
    elif isinstance(value, wanted):
        return value
    raise _wrong(name, value, KINDS.get(wanted, f"a {wanted.__name__}"))


def _wrong(name: str, value: Any, wanted: str) -> EdgeMnnError:
    shown = "" if name.endswith(("password", "url")) else f", not {value!r}"  # errors go to the journal
    return EdgeMnnError(f"{name} must be {wanted}{shown}")
