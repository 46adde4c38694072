"""A form as the editor holds it, and the least change to a TOML file that makes it so."""

import re
from collections import deque
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Self

from edge_mnn.forms.files import form_in, group_of
from edge_mnn.forms.form import KINDS, Form
from edge_mnn.forms.sections import Section, split_sections, with_keys
from edge_mnn.records import EdgeMnnError

LONGEST_NAME = 60


@dataclass(frozen=True)
class Part:
    """A field or a table."""

    group: str  # `fields` or `tables`
    name: str
    keys: dict[str, Any]
    was: str | None = None  # its name in the saved file


@dataclass(frozen=True)
class Draft:
    keys: dict[str, Any] = field(default_factory=dict)  # those above the first field
    parts: tuple[Part, ...] = ()

    @classmethod
    def of(cls, content: dict[str, Any], path: Path) -> Self:
        """From a file's content, which need not be a sound form: the editor is where it is put right."""
        groups = {group: group_of(content, group, path) for group in KINDS}
        parts = (Part(group, name, keys, name) for group, entries in groups.items() for name, keys in entries.items())
        return cls({key: value for key, value in content.items() if key not in KINDS}, tuple(parts))

    def form(self, path: Path) -> Form:
        """The form that `path` would be. A fault names the field, and not the file, which nobody has in view."""
        if not self.parts:
            raise EdgeMnnError("the form has no field yet: draw a box around the place where a number is written")
        content: dict[str, Any] = {**self.keys, **{group: {} for group in KINDS}}
        for part in self.parts:
            if part.name != part.was:
                _check_name(part.name)
            if part.name in content[part.group]:
                raise EdgeMnnError(f"two fields are called “{part.name}”: give each its own name")
            content[part.group][part.name] = part.keys
        try:
            return form_in(content, path)
        except EdgeMnnError as error:
            names = "|".join(re.escape(part.name) for part in sorted(self.parts, key=lambda part: -len(part.name)))
            message = re.sub(rf"^(?:fields|tables)\.({names})\.", r"“\1”: ", str(error).removeprefix(f"{path}: "))
            raise EdgeMnnError(message.replace(f"{path.parent}/", "").replace(" without quotes", "")) from error

    def files(self) -> set[str]:
        """The template and the lists, as the keys spell them."""
        lists = (part.keys.get("allowed") for part in self.parts)
        named = [self.keys.get("template"), self.keys.get("sample")]
        named += [allowed.get("file") if isinstance(allowed, dict) else allowed for allowed in lists]
        return {name for name in named if isinstance(name, str)}

    def renamed(self) -> dict[str, str]:
        return {part.was: part.name for part in self.parts if part.was and part.was != part.name}

    def written_over(self, text: str) -> str:
        """The TOML text with what differs changed. Comments, and the spelling of all else, stay."""
        head, sections = split_sections(text)
        saved = {(section.group, section.name): section for section in sections}
        # Fields take the places of fields, and tables those of tables, so that a file that mixes them stays so.
        waiting = {group: deque(part for part in self.parts if part.group == group) for group in KINDS}
        parts = [waiting[section.group].popleft() for section in sections if waiting[section.group]]
        texts = [with_keys(head, self.keys)]
        for part in chain(parts, *waiting.values()):
            section = saved.get((part.group, part.was or "")) or Section(part.group, "")
            texts.append(section.changed(part.name, part.keys))
        return "\n\n".join(filter(None, (text.strip("\n") for text in texts))) + "\n"


def _check_name(name: str) -> None:
    if not name or len(name) > LONGEST_NAME or not name.isprintable() or "*" in name or name != name.strip():
        raise EdgeMnnError(f"“{name[:80]}” cannot name a field: use 1 to {LONGEST_NAME} characters, and no *")
