"""A form's TOML text, cut into a section for each field, so that its comments move and go with it.

tomlkit alone will not do: it counts a comment above `[fields.NAME]` as part of the table before.
"""

import re
import tomllib
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit

from edge_mnn.forms.form import KINDS

STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
HEADER = re.compile(
    rf"""^(?P<above>(?:[ \t]*\#.*\n)*)
    (?P<header>[ \t]*\[[ \t]*(?P<group>{"|".join(KINDS)})[ \t]*\.[ \t]*(?:[\w-]+|{STRING})[ \t]*])(?P<beside>.*)\n?""",
    re.MULTILINE | re.VERBOSE,
)
COMMENT = re.compile(rf"{STRING}|(#.*)")


class Section(NamedTuple):
    group: str
    name: str
    above: str = ""  # the comments over its header
    header: str = ""
    beside: str = ""
    body: str = ""

    def changed(self, name: str, keys: dict[str, Any]) -> str:
        header = self.header if name == self.name else f"[{self.group}.{tomlkit.key(name).as_string()}]"
        return f"{self.above}{header}{self.beside}\n{with_keys(self.body, keys)}"


def split_sections(text: str) -> tuple[str, list[Section]]:
    """The text above the first field, and the sections. A file that spells its fields in another way, as inline tables
    or with dotted keys, gives only its comments, and so is written anew below them."""
    head, *pieces = HEADER.split(text)
    with suppress(tomllib.TOMLDecodeError):
        sections, content = [], tomllib.loads(head)
        is_plain = not content.keys() & KINDS.keys()
        for start in range(0, len(pieces) if is_plain else 0, HEADER.groups + 1):
            above, header, group, beside, body = pieces[start : start + HEADER.groups + 1]
            (name,) = tomllib.loads(header)[group]
            sections.append(Section(group, name, above, header, beside, body))
            content.setdefault(group, {})[name] = tomllib.loads(body)
        if is_plain and content == tomllib.loads(text):
            return head, sections
    return "\n".join(filter(None, COMMENT.findall(text))), []


def with_keys(text: str, keys: dict[str, Any]) -> str:
    """Lines of `key = value`, changed to hold these keys and no others."""
    document = tomlkit.parse(text.strip("\n") + "\n" if text.strip() else "")
    for key in document.keys() - keys.keys():
        del document[key]
    for key, value in keys.items():
        if key not in document or document[key] != value:
            document[key] = _on_one_line(value)
    return document.as_string()


def _on_one_line(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table
