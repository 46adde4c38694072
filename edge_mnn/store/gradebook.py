"""Sheets as a teacher sees them: values with their doubts, sums as they now stand, and the class list."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from edge_mnn.forms.allowed import ClassList, class_list
from edge_mnn.forms.form import Field, Form, cell_of
from edge_mnn.forms.rules import broken_rule, broken_sum, is_about_sum
from edge_mnn.records import EdgeMnnError, Status
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_if_any, load_form
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home


class Grade(NamedTuple):
    """One reading of a sheet."""

    entry: Entry
    value: str | None  # None if it is in doubt; "" if there is no number
    mark: Literal["doubtful", "repeated"] | None = None
    note: str = ""  # what is the matter, as words that follow the field's name
    wrong_sum: bool = False

    @property
    def text(self) -> str:
        """The value, or else the best guess."""
        return self.entry.text if self.entry.correction is None else self.entry.correction


class Gradebook:
    """The sheets of one form. `count` all of them first, if repeats and the class list's gaps are wanted."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self.fields = dict.fromkeys(field.name for field in form.fields)  # in order; then those that it no longer has
        self.tables = {table.name: (table.rows or 0, table.columns or 0) for table in form.tables}
        self.class_lists: dict[str, ClassList] = {}
        self.sheet_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)  # of each identifier's values
        self._parts = {field.name: form.parts_of(field) for field in form.fields if field.sum_of}
        self._summed = {*self._parts, *(part.name for parts in self._parts.values() for part in parts)}
        for field in form.fields:
            with suppress(EdgeMnnError):  # the list went after the form was loaded
                if self.is_identifier(field.name) and (listed := class_list(field)):
                    self.class_lists[field.name] = listed

    def count(self, sheets: Iterable[list[Entry]]) -> None:
        for entries in sheets:
            for entry in entries:
                if cell := self.cell(entry.field):
                    rows, columns = self.tables.get(cell[0], (0, 0))
                    self.tables[cell[0]] = max(rows, cell[1]), max(columns, cell[2])
                elif entry.field not in self.tables:  # a file that failed is recorded under a table's name
                    self.fields.setdefault(entry.field)
                    if entry.value and self.is_identifier(entry.field):
                        self.sheet_counts[entry.field][entry.value] += 1

    def cell(self, name: str) -> tuple[str, int, int] | None:
        """The table, row and column, if this names a table's cell."""
        return None if name in self.fields else cell_of(name)

    def is_identifier(self, name: str) -> bool:
        """Whether its values are names, such as a student number, and not quantities, such as a mark."""
        field = self.form.field(name) or Field(name)
        is_free_cell = self.cell(name) and field.length is None and field.list_file is None
        return not (self.is_surely_quantity(name) or is_free_cell)

    def is_surely_quantity(self, name: str) -> bool:
        """Whether the form says so: by a sum, a unit or a point, or by a range or decimals without a length."""
        field = self.form.field(name) or Field(name)
        if name in self._summed or field.unit or field.point is not None:
            return True
        return field.length is None and (field.min, field.max, field.decimals) != (None, None, None)

    def grades(self, entries: list[Entry]) -> dict[str, Grade]:
        """A sheet's readings by field."""
        grades = {entry.field: self._grade(entry) for entry in entries}
        for name, parts in self._parts.items():
            if name in grades:
                grades[name] = _with_sum(grades[name], [(part, _as_part(grades.get(part.name))) for part in parts])
        return grades

    def name_of(self, entry: Entry) -> str:
        """The class list's name for a reading's value. A guess has none."""
        listed = self.class_lists.get(entry.field)
        return listed.name_of(entry.value) if listed and entry.value else ""

    def _grade(self, entry: Entry) -> Grade:
        if entry.to_review:
            return Grade(entry, None, "doubtful", f"is {entry.status}" + (f": {entry.reason}" if entry.reason else ""))
        if not entry.value:
            return Grade(entry, "")
        if entry.field in self.sheet_counts and (count := self.sheet_counts[entry.field][entry.value]) > 1:
            return Grade(entry, entry.value, "repeated", f"is repeated: it is on {count} sheets")
        field = self.form.field(entry.field)
        if field and (rule := broken_rule(entry.value, field)):
            # A person insisted on it, or else the rule is newer than the reading and nobody has looked.
            if entry.correction is None:
                return Grade(entry, None, "doubtful", f"breaks a rule: {rule}")
            return Grade(entry, entry.value, None, f"was confirmed against a rule: {rule}")
        return Grade(entry, entry.value)


def shortcomings(home: Home, name: str) -> list[str]:
    """What a person should know of this form's gradebook before they rely on it."""
    try:
        return list_problems(load_form(home, name))
    except EdgeMnnError as error:
        return [f"the sheets of {name} come without their rules, sums and names: {error}"]


def list_problems(form: Form) -> list[str]:
    return [
        f"the class list of {field} is not UTF-8, so some names are spoilt: save it as 'CSV UTF-8'"
        for field, listed in Gradebook(form).class_lists.items()
        if any("\N{REPLACEMENT CHARACTER}" in cell for cells in listed.rows.values() for cell in cells)
    ]


def wrong_sums(home: Home, entry: Entry) -> list[Grade]:
    """The totals on an entry's sheet that are not the sum of their parts."""
    with History(home, create=False) as history:
        sheet = history.sheet(entry.arrival, entry.sheet)
    grades = Gradebook(form_if_any(home, entry.form)).grades(sheet)
    return [grade for grade in grades.values() if grade.wrong_sum]


def _as_part(grade: Grade | None) -> str | None:
    """A part that a person called blank counts as 0."""
    return grade and ("0" if grade.entry.correction == "" else grade.text)


def _with_sum(total: Grade, parts: list[tuple[Field, str | None]]) -> Grade:
    """The total, judged by its parts as they are now."""
    entry = total.entry
    only_for_its_sum = entry.status == Status.UNSURE and entry.correction is None and is_about_sum(entry.reason)
    if not total.text or (total.value is None and not only_for_its_sum):
        return total
    if reason := broken_sum(total.text, parts):
        return Grade(entry, None, "doubtful", f"is unsure: {reason}", wrong_sum=True)
    return Grade(entry, total.text) if only_for_its_sum else total
