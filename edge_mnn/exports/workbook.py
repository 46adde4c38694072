"""The history as an .xlsx: a tab with every reading, and for each form a tab with one row for each sheet of paper."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from edge_mnn.disk import write_whole
from edge_mnn.extras import optional_module
from edge_mnn.forms.form import Field
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_if_any
from edge_mnn.store.history import Filter, History

MAX_ROWS = 2**20  # of one tab, by Excel's limit; the rest go on to another
COLOURS = {"doubtful": "#FFEB9C", "repeated": "#FFC7CE"}
READING_COLUMNS = {"id": 8, "time": 20, "source": 32, "page": 6, "form": 12, "field": 12, "value": 14, "text": 14}
READING_COLUMNS |= {"status": 9, "confidence": 12, "correction": 14, "reason": 50}

Cell = str | float | None


def write_xlsx(history: History, wanted: Filter, target: Path | BinaryIO) -> None:
    """Write the readings that match. When a form is asked for, its tab comes first."""
    xlsxwriter = optional_module("xlsxwriter", "xlsx", "an .xlsx")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content if isinstance(target, Path) else target, {"constant_memory": True}) as workbook:
        book = Book(workbook)
        if wanted.form:
            _add_form(book, history, wanted)
        book.add_table("Readings", READING_COLUMNS, map(_reading_row, history.readings(wanted)))
        for form in [] if wanted.form else history.forms():
            if history.newest(replace(wanted, form=form), limit=1):
                _add_form(book, history, replace(wanted, form=form))
    if isinstance(target, Path):
        write_whole(target, content.getvalue())


class Book:
    """Writes text only as text cells, so that none is a formula or a link, and leading zeros stay."""

    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._heading = workbook.add_format({"bold": True, "bottom": 1})
        self._styles = {mark: workbook.add_format({"num_format": "@", "bg_color": c}) for mark, c in COLOURS.items()}
        self._text = workbook.add_format({"num_format": "@"})
        self._names = {"history"}  # Excel keeps this one for itself

    def add_table(
        self, name: str, widths: dict[str, int], rows: Iterable[tuple[Sequence[Cell], dict[int, str]]]
    ) -> None:
        """Each row is its cells, and the marks of some of them by column."""
        tab, number = self._add_tab(name, widths), 0
        for cells, marks in rows:
            if number == MAX_ROWS - 1:
                tab.autofilter(0, 0, number, len(widths) - 1)
                tab, number = self._add_tab(name, widths), 0
            number += 1
            for column, cell in enumerate(cells):
                style = self._styles[marks[column]] if column in marks else self._text
                if isinstance(cell, int | float):
                    tab.write_number(number, column, cell)
                elif cell:  # XlsxWriter would copy text of the shape <r>...</r> into the file as markup
                    tab.write_string(number, column, cell + " " if cell.endswith("</r>") else cell, style)
                elif column in marks:
                    tab.write_blank(number, column, None, style)
        tab.autofilter(0, 0, number, len(widths) - 1)

    def _add_tab(self, name: str, widths: dict[str, int]) -> Any:
        plain = title = "".join("_" if letter in "[]:*?/\\'" else letter for letter in name)[:26]
        number = 1
        while title.lower() in self._names:
            number += 1
            title = f"{plain} {number}"
        self._names.add(title.lower())
        tab = self._workbook.add_worksheet(title)
        tab.freeze_panes(1, 0)
        tab.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        for column, (heading, width) in enumerate(widths.items()):
            tab.set_column(column, column, width)
            tab.write_string(0, column, heading, self._heading)
        return tab


def _reading_row(entry: Entry) -> tuple[Sequence[Cell], dict[int, str]]:
    cells = (
        *(entry.id, entry.clock_time, entry.source, entry.page, entry.form, entry.field, entry.value, entry.text),
        *(entry.status, entry.confidence, entry.correction, entry.reason),
    )
    return cells, dict.fromkeys([6, 7, 8], "doubtful") if _is_doubtful(entry) else {}


def _add_form(book: Book, history: History, wanted: Filter) -> None:
    assert wanted.form
    # A sheet is shown whole if any of its fields matches, and a value repeats even if its twin does not match.
    whole = Filter(form=wanted.form, since=wanted.since, until=wanted.until)
    chosen = None if wanted == whole else {(entry.arrival, entry.page) for entry in history.readings(wanted)}
    fields = {field.name: field for field in form_if_any(history.home, wanted.form).fields}
    seen: Counter[tuple[str, str | None]] = Counter()
    for entry in history.readings(whole):
        if _is_identifier(fields.setdefault(entry.field, Field(entry.field))) and entry.value:
            seen[entry.field, entry.value] += 1

    def rows() -> Iterator[tuple[Sequence[Cell], dict[int, str]]]:
        for sheet, entries in groupby(history.readings(whole), lambda entry: (entry.arrival, entry.page)):
            if chosen is None or sheet in chosen:
                yield _sheet_row({entry.field: entry for entry in entries}, list(fields), seen)

    # The spaces keep our headings apart from a field of the same name.
    ours = {name: name + " " * (name in fields) for name in ("source", "page", "check", "time")}
    widths = {ours["source"]: 32, ours["page"]: 7, **dict.fromkeys(fields, 14), ours["check"]: 60, ours["time"]: 20}
    book.add_table(wanted.form, widths, rows())


def _sheet_row(
    entries: dict[str, Entry], fields: list[str], seen: Counter[tuple[str, str | None]]
) -> tuple[Sequence[Cell], dict[int, str]]:
    first = next(iter(entries.values()))
    cells: list[Cell] = [first.source, first.page]
    marks, notes = {}, []
    for field in fields:
        entry = entries.get(field)
        cell = entry and entry.value
        if entry and _is_doubtful(entry):
            # The question mark survives copying and a black-and-white print, and keeps a guess out of a look-up.
            cell, marks[len(cells)] = entry.text and f"{entry.text}?", "doubtful"
            notes.append(f"{field} is {entry.status} (id {entry.id})" + (f": {entry.reason}" if entry.reason else ""))
        elif entry and seen[field, entry.value] > 1:
            marks[len(cells)] = "repeated"
            notes.append(f"{field} is repeated (id {entry.id}): it is on {seen[field, entry.value]} sheets")
        cells.append(cell)
    return [*cells, "; ".join(notes), first.clock_time], marks


def _is_doubtful(entry: Entry) -> bool:
    return entry.value is None and (entry.status != "empty" or entry.form is not None)


def _is_identifier(field: Field) -> bool:
    """A field with a range or decimals and no length is a quantity, such as a mark, which many sheets share."""
    return field.length is not None or (field.min, field.max, field.decimals) == (None, None, None)
