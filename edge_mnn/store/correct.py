"""What a person may change in the history: a text, whether a sheet counts, and the names of forms and fields."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

from edge_mnn.forms.form import cell_of
from edge_mnn.forms.rules import broken_rule
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import wake_service
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_names, load_form
from edge_mnn.store.history import Filter, History
from edge_mnn.store.paths import Home
from edge_mnn.store.trend import HELD_BACK, broken_trend

MAX_CORRECTION = 2000
NUMBERS = re.compile(r"-?[0-9]+(\.[0-9]+)*([ \n]-?[0-9]+(\.[0-9]+)*)*")
WHATEVER: Any = object()


class BrokenRuleError(EdgeMnnError):
    """A correction breaks a rule of its field, or the rules cannot be read. `force` overrides that."""


class AlreadyAnsweredError(EdgeMnnError):
    """Somebody gave another answer in the meantime. `entry` is the reading with that answer."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(f"reading {entry.id} was answered meanwhile, with {entry.correction or 'no number'}")
        self.entry = entry


def correct(home: Home, id: int, text: str | None, force: bool = False, seen: str | None = WHATEVER) -> Entry:
    """Append a correction and return it. "" says that there is no number; None accepts the text as it was read.

    `seen` is the reading's correction as the person last saw it, or None if it had none. If another has come since,
    nothing is stored.
    """
    with History(home, create=False) as history, history.transaction():
        entry = history.reading(id)
        if entry.discarded:
            raise EdgeMnnError(f"reading {id} is on a discarded sheet: run `edge-mnn discard --undo {id}` first")
        answer = history.get(history.get(id).corrects or id).text if text is None else tidy_correction(text)
        if seen is not WHATEVER and entry.correction not in (seen, answer):
            raise AlreadyAnsweredError(entry)
        if answer and not force:
            _require_rules(history, entry, answer)
        correction = history.change(entry, "correction", correction=answer)
    wake_service(home)
    return correction


def tidy_correction(text: str) -> str:
    """What a person typed, as readings spell it: a comma is a point, and `_` parts lines as a newline does."""
    lines = [" ".join(line.split()) for line in text.replace(",", ".").replace("_", "\n").strip().splitlines()]
    tidy = "\n".join(filter(None, lines))
    if len(tidy) > MAX_CORRECTION or (tidy and not NUMBERS.fullmatch(tidy)):
        raise EdgeMnnError(f"{text[:40]!r} is not a number: use digits, a leading -, a point or comma, and spaces")
    return tidy


def discard(home: Home, ids: Iterable[int], undo: bool = False) -> list[Entry]:
    """Take the sheets of these readings out of force, or put them back. Returns the first reading of each."""
    with History(home, create=False) as history, history.transaction():
        firsts = []
        for key in dict.fromkeys((entry.arrival, entry.sheet) for entry in map(history.reading, ids)):
            entries = history.sheet(*key)
            firsts.append(entries[0])
            for entry in entries:
                if entry.discarded == undo:
                    history.change(entry, "restore" if undo else "discard", discarded=not undo)
    wake_service(home)
    return firsts


def rename_form(history: History, old: str, new: str) -> None:
    """Give a form's readings its new name, in one commit. They join any that the new name already has."""
    if old == new:
        return
    with history.transaction():
        for entry in history.readings(Filter(form=old, all=True)):
            history.update(entry, form=new)
        history.run("UPDATE events SET form = ? WHERE form = ?", [new, old])  # the changes to them
        _rename_latest(history, old, lambda field: (new, field))


def rename_fields(history: History, form: str, names: Mapping[str, str]) -> None:
    """Give fields their new names, in one commit. Names may be swapped, and a table's name renames its cells."""

    names = dict(names)

    def new_name(name: str) -> str:
        cell = None if name in names else cell_of(name)
        return f"{names.get(cell[0], cell[0])}.{cell[1]}.{cell[2]}" if cell else names.get(name, name)

    with history.transaction():
        known = {field for (field,) in history.run("SELECT field FROM latest WHERE form = ?", [form])}
        # A field or table that the form no longer has must make room, or its readings would pass for the other's.
        in_use = known | {cell[0] for cell in map(cell_of, known) if cell}
        for deleted in in_use.intersection(names.values()).difference(names):
            names[deleted] = next(free for n in count() if (free := f"{deleted} (deleted){'+' * n}") not in in_use)
        renamed = {field: new_name(field) for field in known if new_name(field) != field}
        history.run("CREATE TEMP TABLE renamed (old TEXT PRIMARY KEY, new TEXT)")
        for pair in renamed.items():
            history.run("INSERT INTO renamed VALUES (?, ?)", pair)
        history.run("UPDATE events SET field = renamed.new FROM renamed WHERE form = ? AND field = renamed.old", [form])
        history.run("DROP TABLE renamed")
        _rename_latest(history, form, lambda field: (form, renamed.get(field, field)))


def _rename_latest(history: History, form: str, new_key: Callable[[str], tuple[str, str]]) -> None:
    for field, arrival, id in history.run("DELETE FROM latest WHERE form = ? RETURNING field, arrival, id", [form]):
        history.run(
            "INSERT INTO latest VALUES (?, ?, ?, ?) ON CONFLICT "
            "DO UPDATE SET arrival = excluded.arrival, id = excluded.id WHERE arrival <= excluded.arrival",
            [*new_key(field), arrival, id],
        )


def _require_rules(history: History, entry: Entry, answer: str) -> None:
    """By the form as it is today. A total is not held to its parts: the paper's own sum may be the mistake."""
    if entry.form not in form_names(history.home):
        return
    try:
        field = load_form(history.home, entry.form).field(entry.field)
    except EdgeMnnError as error:
        raise BrokenRuleError(f"the rules of {entry.field} cannot be checked, as {error}") from error
    if field is None:
        return
    if rule := broken_rule(answer, field) or broken_trend(history, entry.form, field, answer, entry):
        raise BrokenRuleError(f"{answer[:40]!r} breaks a rule of {entry.field}: {rule.removeprefix(HELD_BACK)}")
