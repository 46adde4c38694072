"""What a person may change in the history: a reading's text, whether a sheet counts, and a form's name."""

from collections.abc import Iterable
from typing import Any

from edge_mnn.forms.rules import broken_rule
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import wake_service
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_names, load_form
from edge_mnn.store.history import Filter, History, tidy_correction
from edge_mnn.store.paths import Home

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
            _require_rules(home, entry, answer)
        correction = history.change(entry, "correction", correction=answer)
    wake_service(home)
    return correction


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
        history.run(
            "INSERT INTO latest SELECT ?, field, arrival, id FROM latest WHERE form = ? ON CONFLICT "
            "DO UPDATE SET arrival = excluded.arrival, id = excluded.id WHERE arrival <= excluded.arrival",
            [new, old],
        )
        history.run("DELETE FROM latest WHERE form = ?", [old])


def _require_rules(home: Home, entry: Entry, answer: str) -> None:
    """By the form as it is today. A total is not held to its parts: the paper's own sum may be the mistake."""
    if entry.form not in form_names(home):
        return
    try:
        field = load_form(home, entry.form).field(entry.field)
    except EdgeMnnError as error:
        raise BrokenRuleError(f"the rules of {entry.field} cannot be checked, as {error}") from error
    if field is None:
        return
    rule = broken_rule(answer, field)
    if not rule and field.digits_only and not field.point and set(answer) & set(".-"):
        rule = "only digits are expected"
    if rule:
        raise BrokenRuleError(f"{answer[:40]!r} breaks a rule of {entry.field}: {rule}")
