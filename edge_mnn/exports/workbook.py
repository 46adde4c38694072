"""Readings as an .xlsx: for each form its gradebook, and a tab with every reading."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from edge_mnn.exports.gradebook_tabs import add_gradebook
from edge_mnn.exports.tabs import Book, Marked, Tab, open_book, xlsx_library
from edge_mnn.forms.form import Form
from edge_mnn.records import Reading
from edge_mnn.store.entries import Entry, by_sheet, unstored_entries
from edge_mnn.store.forms import form_if_any
from edge_mnn.store.gradebook import Gradebook, list_problems, shortcomings
from edge_mnn.store.history import Filter, History
from edge_mnn.store.spool import spooled

READING_COLUMNS = {"id": 8, "time": 20, "source": 32, "page": 6, "form": 14, "field": 14, "value": 14, "text": 14}
READING_COLUMNS |= {"status": 13, "confidence": 12, "correction": 14, "reason": 50, "sheet": 7, "state": 13}


def write_xlsx(history: History, wanted: Filter, target: Path | BinaryIO) -> list[str]:
    """Write the readings that match, and return any warnings. When a form is asked for, its gradebook comes first."""
    with open_book(target) as book, history.snapshot():
        forms = [wanted.form] if wanted.form else history.forms()
        forms = [form for form in forms if wanted.form or history.newest(replace(wanted, form=form), limit=1)]
        if not wanted.form:
            _add_readings(book, history.readings(wanted))
        for form in forms:
            _add_form(book, history, replace(wanted, form=form))
        if wanted.form:
            _add_readings(book, history.readings(wanted))
        return _add_warnings(book, [line for form in forms for line in shortcomings(history.home, form)])


def write_readings(readings: Iterable[Reading], form: Form, target: Path | BinaryIO) -> list[str]:
    """The same for readings that are in no history."""
    xlsx_library()  # if it is missing, say so before the pile is read
    with spooled(readings) as spool, open_book(target) as book:
        if form.name or form.tables:
            gradebook = Gradebook(form)
            gradebook.count(by_sheet(unstored_entries(spool, form)))
            add_gradebook(book, form.name or "Sheets", gradebook, by_sheet(unstored_entries(spool, form)))
        _add_readings(book, unstored_entries(spool, form))
        return _add_warnings(book, list_problems(form))


def _add_form(book: Book, history: History, wanted: Filter) -> None:
    assert wanted.form
    gradebook = Gradebook(form_if_any(history.home, wanted.form))
    # A value repeats, and a student has a sheet, even if that sheet does not match the status or the search.
    gradebook.count(history.sheets(Filter(form=wanted.form, since=wanted.since, until=wanted.until)))
    add_gradebook(book, wanted.form, gradebook, history.sheets(wanted))


def _add_warnings(book: Book, warnings: list[str]) -> list[str]:
    """In the workbook too, since that is all that most people see."""
    if warnings:
        tab = Tab(book, "Warnings", [("warning", 160)])
        for warning in warnings:
            tab.add([Marked(warning, "doubtful")])
    return warnings


def _add_readings(book: Book, entries: Iterable[Entry]) -> None:
    tab = Tab(book, "Readings", list(READING_COLUMNS.items()))
    for entry in entries:
        mark = "doubtful" if entry.to_review else None
        tab.add(
            [
                *(entry.id or None, entry.clock_time, entry.source, entry.page, entry.form, entry.field),
                *(Marked(text, mark) for text in (entry.value, entry.text, entry.status)),
                *(entry.confidence, entry.correction, entry.reason, entry.sheet, entry.state),
            ]
        )
    tab.finish()
