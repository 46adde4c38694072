"""A sheet as the page shows it: each reading in its place, names beside numbers, and sums beside their parts."""

from decimal import Decimal
from typing import NamedTuple

from edge_mnn.forms.form import Form
from edge_mnn.forms.near import near_values
from edge_mnn.forms.rules import NUMBER
from edge_mnn.records import WHOLE_PAGE, Box
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_if_any
from edge_mnn.store.gradebook import Grade, Gradebook
from edge_mnn.web.boxes import free_side, upright
from edge_mnn.web.context import history, site

MOST_OFFERED, MOST_ROWS = 4, 50
MOST_SPACED = 60  # with more fields on a page, their texts stay within their boxes
MOST_DRAWN = 500  # with more, the blank ones are not drawn
CHARACTER_WIDTH = 0.028  # of a page on a phone


class Sum(NamedTuple):
    parts: list[Grade]  # those with writing, or a doubt
    total: str  # "?" while a part is no number


class Sheet:
    def __init__(self, form: Form, entries: list[Entry]) -> None:
        self.form, self.gradebook = form, Gradebook(form)
        # A discarded sheet still shows what is on it.
        self.grades = self.gradebook.grades([entry._replace(discarded=False, replaced=False) for entry in entries])

    def listed(self, doubtful_cells: bool = False) -> list[Grade]:
        return [
            grade
            for name, grade in self.grades.items()
            if not self.gradebook.cell(name) or (doubtful_cells and grade.mark)
        ]

    def tables(self, shown: Entry | None = None) -> dict[str, dict[int, list[Grade]]]:
        """The cells of each table by row. Rows with nothing in them are left out, and so are those far from view."""
        tables: dict[str, dict[int, list[Grade]]] = {}
        for name, grade in self.grades.items():
            if cell := self.gradebook.cell(name):
                tables.setdefault(cell[0], {}).setdefault(cell[1], []).append(grade)
        in_view = shown and self.gradebook.cell(shown.field)
        for table, rows in tables.items():
            middle = in_view[1] if in_view and in_view[0] == table else 0
            filled = [row for row, cells in rows.items() if row == middle or any(c.text or c.mark for c in cells)]
            nearest = sorted(filled, key=lambda row: abs(row - middle))[:MOST_ROWS]
            tables[table] = {row: rows[row] for row in sorted(nearest)}
        return tables

    def on_page(self, page: int) -> list[tuple[Grade, Box, str]]:
        """The readings of a page, each with its region on the upright picture, and the side for its text."""
        grades = [g for g in self.grades.values() if g.entry.page == page and g.entry.region != WHOLE_PAGE]
        if len(grades) > MOST_DRAWN:
            grades = [grade for grade in grades if grade.text or grade.mark][:MOST_DRAWN]
        boxes = [upright(grade.entry.region, grade.entry.place.turn) for grade in grades]
        is_crowded = len(boxes) > MOST_SPACED
        return [
            (grade, box, "inside" if is_crowded else free_side(box, CHARACTER_WIDTH * (len(grade.text) + 1), boxes))
            for grade, box in zip(grades, boxes, strict=True)
        ]

    def first_on(self, shown: Entry) -> Entry:
        """All readings of a page show this one's picture of it, so that a browser fetches that once."""
        return next((grade.entry for grade in self.grades.values() if grade.entry.page == shown.page), shown)

    def sum_for(self, name: str) -> Sum | None:
        field = self.form.field(name)
        if not field or not field.sum_of:
            return None
        grades = (self.grades.get(part.name) for part in self.form.parts_of(field))
        parts = [grade for grade in grades if grade and (grade.text or grade.mark)]
        if not all(NUMBER.fullmatch(grade.text) for grade in parts):
            return Sum(parts, "?")
        return Sum(parts, f"{sum((Decimal(grade.text) for grade in parts), Decimal(0)).normalize():f}")

    def offers(self, entry: Entry) -> list[tuple[str, str]]:
        """The allowed values that are near to what was read, each with its name on the class list."""
        field, listed = self.form.field(entry.field), self.gradebook.class_lists.get(entry.field)
        values = near_values(entry.text, field.allowed, MOST_OFFERED) if field and field.allowed else []
        return [(value, listed.name_of(value) if listed else "") for value in values]


def sheet_of(entry: Entry) -> Sheet:
    entries = [entry] if entry.replaced else history().sheet(entry.arrival, entry.sheet)
    return Sheet(form_if_any(site().home, entry.form), entries)
