"""Readings as JSON lines and CSV, for programs. `workbook` has the .xlsx, for people."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from edge_mnn.forms.form import Form
from edge_mnn.records import Reading
from edge_mnn.store.entries import Entry, unstored_entries
from edge_mnn.store.paths import path_as_text

# New columns go at the end, for programs that count them.
CSV_HEADER = (
    "id,time,arrival,source,page,form,field,value,text,status,confidence,correction,reason,model,picture,"
    "sheet,corrected,event,corrects,replaces,replaced,discarded\r\n"
)
FLAGS = ("false", "true")
ROWS_IN_CHUNK = 500

# Where a spreadsheet may begin a cell, also one that splits at semicolons or tabs, if a formula's sign comes next.
FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
MAY_HOLD_FORMULA = re.compile(r"""[;\t\r\n]""")

_encode = json.JSONEncoder(check_circular=False).encode


def json_line(entry: Entry) -> str:
    """`Entry.as_dict` as JSON, without parsing the characters only to spell them out again."""
    return f'{_encode(entry.plain_values())[:-1]}, "characters": {entry.characters_json}}}\n'


def csv_chunks(entries: Iterable[Entry]) -> Iterator[str]:
    """A CSV file in parts."""
    yield CSV_HEADER
    yield from csv_rows(entries)


def csv_of_readings(readings: Iterable[Reading], form: Form) -> Iterator[str]:
    """The same for readings that are in no history, and so have no id."""
    return csv_chunks(unstored_entries(readings, form))


def csv_rows(entries: Iterable[Entry]) -> Iterator[str]:
    """The lines below the header, many at a time."""
    rows = map(_csv_row, entries)
    while batch := list(islice(rows, ROWS_IN_CHUNK)):
        chunk = io.StringIO()
        csv.writer(chunk).writerows(batch)
        yield chunk.getvalue()


def defused(text: str | None) -> str | None:
    """Text that no spreadsheet takes for a formula: an apostrophe goes before the sign that would start one."""
    if not text or ((text[0].isalnum() or text[0] == "/") and not MAY_HOLD_FORMULA.search(text)):
        return text
    return FORMULA_START.sub("'", text)


_defused_name = lru_cache(maxsize=256)(defused)


def _csv_row(entry: Entry) -> tuple[Any, ...]:
    """Texts, values and corrections hold only digits, points and minus signs, and go out as they are."""
    return (
        *(entry.id or None, entry.time, entry.arrival, defused(entry.source), entry.page),
        *(_defused_name(entry.form), _defused_name(entry.field), entry.value, entry.text, entry.status),
        *(entry.confidence, entry.correction, defused(entry.reason), _defused_name(entry.model)),
        entry.picture and defused(path_as_text(entry.picture)),
        *(entry.sheet, FLAGS[entry.correction is not None], entry.event, entry.corrects, entry.replaces),
        *(FLAGS[entry.replaced], FLAGS[entry.discarded]),
    )
