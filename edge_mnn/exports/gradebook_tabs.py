"""A form's tabs in the workbook: a row for each sheet, each table as a table, and the gaps in the class list."""

import re
from collections.abc import Iterable

from edge_mnn.exports.tabs import Book, Cell, Column, Marked, Tab
from edge_mnn.forms.allowed import ClassList
from edge_mnn.forms.form import Field
from edge_mnn.store.entries import Entry
from edge_mnn.store.gradebook import Grade, Gradebook

MOST_INLINE_CELLS = 60  # a table up to this size, such as the marks of one script, is in the sheet's row too
MOST_NOTES = 12
NUMBER = re.compile(r"-?(?=.{1,15}$)[0-9]+(\.[0-9]+)?")  # a spreadsheet keeps 15 digits
LEADING_ZERO = re.compile(r"-?0[0-9]")
PLACE_COLUMNS = [("source", 26), ("page", 7)]
CHECK_COLUMN = ("check", 70)

Grades = dict[str, Grade]


def add_gradebook(book: Book, name: str, gradebook: Gradebook, sheets: Iterable[list[Entry]]) -> None:
    """The gradebook has counted its sheets. A form of tables alone starts with them."""
    layout = _Layout(gradebook)
    columns = [*PLACE_COLUMNS, *layout.columns(layout.inline), CHECK_COLUMN, ("time", 20)]
    main = Tab(book, name, columns) if gradebook.fields else None
    tables = {table: Tab(book, table, layout.table_columns(table)) for table in gradebook.tables}
    main = main or Tab(book, name, columns)
    unknown = dict.fromkeys(layout.class_lists, 0)
    for entries in sheets:
        grades = gradebook.grades(entries)
        first = min(entries, key=lambda entry: entry.page)
        cells = layout.cells(layout.inline, grades)
        main.add([first.source, first.page, *cells, _notes(grades.values()), first.clock_time])
        for table, tab in tables.items():
            for row in layout.table_rows(table, grades):
                tab.add(row)
        for field in unknown:
            unknown[field] += field not in grades or grades[field].value is None
    for tab in (main, *tables.values()):
        tab.finish()
    for field, count in unknown.items():
        _add_gaps(book, name, gradebook, field, count)


class _Layout:
    def __init__(self, gradebook: Gradebook) -> None:
        self._gradebook = gradebook
        # A list's columns stand beside the first field that uses it.
        self.class_lists: dict[str, ClassList] = {}
        for field, listed in gradebook.class_lists.items():
            if listed not in self.class_lists.values():
                self.class_lists[field] = listed
        cells = [
            f"{table}.{row}.{column}"
            for table, (rows, columns) in gradebook.tables.items()
            if gradebook.fields and rows * columns <= MOST_INLINE_CELLS
            for row in range(1, rows + 1)
            for column in range(1, columns + 1)
        ]
        totals = [field.name for field in gradebook.form.fields if field.sum_of] if cells else []
        self.inline = [*(field for field in gradebook.fields if field not in totals), *cells, *totals]
        self._label = [field for field in gradebook.fields if gradebook.is_identifier(field)][:1]

    def columns(self, fields: list[str]) -> list[Column]:
        columns = []
        for name in fields:
            field = self._gradebook.form.field(name) or Field(name)
            is_short = field.sum_of or (field.max is not None and field.max < 1000)
            width = 14 if self._gradebook.is_identifier(name) else 8 if is_short else 12
            columns.append((f"{name} ({field.unit})" if field.unit else name, width))
            if name in self.class_lists:
                columns += [(heading, 22) for heading in self.class_lists[name].headings]
        return columns

    def cells(self, fields: list[str], grades: Grades) -> list[Cell]:
        cells = []
        for name in fields:
            cells.append(self._cell(grade := grades.get(name)))
            if listed := self.class_lists.get(name):
                # A guess gets no name: that would make it look settled.
                cells += listed.rows.get((grade and grade.value) or "", [None] * len(listed.headings))
        return cells

    def table_columns(self, table: str) -> list[Column]:
        numbers = [(str(column), 10) for column in range(1, self._gradebook.tables[table][1] + 1)]
        return [*PLACE_COLUMNS, *self.columns(self._label), ("row", 6), *numbers, CHECK_COLUMN]

    def table_rows(self, table: str, grades: Grades) -> Iterable[list[Cell]]:
        rows, columns = self._gradebook.tables[table]
        label = self.cells(self._label, grades)
        for row in range(1, rows + 1):
            line = [grades.get(f"{table}.{row}.{column}") for column in range(1, columns + 1)]
            if found := [grade for grade in line if grade]:
                yield [found[0].entry.source, found[0].entry.page, *label, row, *map(self._cell, line), _notes(found)]

    def _cell(self, grade: Grade | None) -> Cell:
        if grade is None:
            return None
        name = grade.entry.field
        is_quantity = not self._gradebook.is_identifier(name)
        if grade.value is None:
            # The question mark survives copying and a print in grey, and keeps a guess out of sums and look-ups.
            return Marked(grade.text and f"{grade.text}?", grade.mark, is_quantity)
        if is_quantity and LEADING_ZERO.match(grade.value):  # in a table with no rules, 007 is somebody's number
            is_quantity = self._gradebook.is_surely_quantity(name)
        if is_quantity and NUMBER.fullmatch(grade.value):
            return Marked(float(grade.value), grade.mark)
        return Marked(grade.value, grade.mark, is_quantity and not grade.value)


def _notes(grades: Iterable[Grade]) -> str:
    notes = [
        f"{grade.entry.field} {grade.note}" + (f" (id {grade.entry.id})" if grade.entry.id else "")
        for grade in grades
        if grade.note
    ]
    more = len(notes) - MOST_NOTES
    return "; ".join(notes[:MOST_NOTES]) + (f"; and {more} more" if more > 0 else "")


def _add_gaps(book: Book, name: str, gradebook: Gradebook, field: str, unknown: int) -> None:
    """Who on the list has no sheet, and who has several."""
    listed, counts = gradebook.class_lists[field], gradebook.sheet_counts[field]
    columns = [(field, 14), *((heading, 22) for heading in listed.headings), ("sheets", 8), CHECK_COLUMN]
    tab = Tab(book, f"{name[:15]} class list", columns)
    maybe = f", unless it is {'the one' if unknown == 1 else f'one of the {unknown}'} whose number is in doubt"
    for number, others in listed.rows.items():
        if not counts[number]:
            tab.add([Marked(number, "doubtful"), *others, 0, "no sheet" + maybe * bool(unknown)])
        elif counts[number] > 1:
            tab.add([Marked(number, "repeated"), *others, counts[number], f"{counts[number]} sheets"])
    tab.finish()
