"""One PDF for each sheet, to hand back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from edge_mnn.disk import require_writable, writing_whole
from edge_mnn.imaging.excerpts import Excerpts, pdf_library
from edge_mnn.records import PictureError, Status
from edge_mnn.store.archive import safe_name
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_if_any
from edge_mnn.store.gradebook import Gradebook
from edge_mnn.store.history import Filter, History
from edge_mnn.store.reread import unusable_picture

DEVICES = re.compile(r"^(?=(con|prn|aux|nul|com\d|lpt\d)\b)", re.IGNORECASE)  # names that Windows keeps for itself


class Part(NamedTuple):
    """The pages of one PDF, or why it could not be written."""

    source: str
    first: int
    last: int | None = None
    path: Path | None = None
    problem: str | None = None


class _Cut(NamedTuple):
    name: str
    first: int
    last: int | None  # None is the end of the file
    turns: dict[int, int]


def split(history: History, wanted: Filter, folder: Path) -> Iterator[Part]:
    """Write the sheets of `wanted.form`. Each has the pages up to the next. A PDF of the same name is replaced."""
    pdf_library()
    gradebook, taken = Gradebook(form_if_any(history.home, wanted.form)), Counter[str]()
    folder.mkdir(parents=True, exist_ok=True)
    require_writable(folder / "sheet.pdf")
    for _, sheets in groupby(history.sheets(wanted), lambda sheet: sheet[0].arrival):
        excerpts, starts = None, None
        for sheet in sheets:
            entry = min(sheet, key=lambda entry: entry.page)
            problem = entry.reason if entry.status == Status.FAILED else unusable_picture(history, entry)
            if problem or not entry.picture:
                yield Part(entry.source, entry.page, problem=problem)
                continue
            cuts = []
            if starts is None:
                starts = history.first_pages(entry.arrival)
                if starts[0] > 1:  # these belong to no sheet, and so to nobody's PDF
                    cuts.append(_Cut(f"check {entry.id} pages before", 1, starts[0] - 1, {}))
            last = next((start - 1 for start in starts if start > entry.page), None)
            cuts.append(_Cut(_name(gradebook, sheet), entry.page, last, {each.page: _turn(each) for each in sheet}))
            for cut in cuts:
                path = folder / f"{_unique(cut.name, taken)}.pdf"
                try:
                    excerpts = excerpts or Excerpts(Path(entry.picture))
                    with writing_whole(path) as file:
                        last = excerpts.write(cut.first, cut.last, cut.turns, file)
                    yield Part(entry.source, cut.first, last, path)
                except PictureError as error:
                    yield Part(entry.source, cut.first, problem=str(error))


def _name(gradebook: Gradebook, sheet: list[Entry]) -> str:
    """A guess names no file, lest a script go to the wrong student."""
    first = min(sheet, key=lambda entry: entry.page)
    if not (field := next(iter(gradebook.fields), None if gradebook.tables else first.field)):
        return f"{Path(first.source).stem} page {first.page}"
    grade = gradebook.grades(sheet).get(field)
    if not (grade and grade.value):
        return f"check {(grade.entry if grade else first).id}"
    return f"{grade.value} {gradebook.name_of(grade.entry)}"


def _turn(entry: Entry) -> int:
    return 90 * round(entry.place.rotate / 90) + entry.place.turn


def _unique(name: str, taken: Counter[str]) -> str:
    """Safe as a file's name, and unlike the others even where case and the spelling of accents do not count."""
    plain = unique = DEVICES.sub(
        "_", safe_name(unicodedata.normalize("NFC", " ".join(name.split()))).strip(". ") or "_"
    )
    while unique.casefold() in taken:
        taken[plain.casefold()] += 1
        unique = f"{plain} ({taken[plain.casefold()]})"
    taken[unique.casefold()] = 1
    return unique
