"""A field's allowed values: from a list, or from a CSV file as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path

from edge_mnn.forms.form import Field, ListFile
from edge_mnn.records import EdgeMnnError
from edge_mnn.text import fault_text

Row = tuple[int, list[str]]  # the line's number, and its cells
Cell = tuple[str, str]  # its text, and where it stands

MAX_BYTES = 20_000_000
MAX_TITLE_ROWS = 100
MOST_NAMED = 10
SEPARATORS = ";\t|,"  # the comma last: in a file of one column it is a decimal comma
NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
LIKE_A_NUMBER = re.compile(r"[\W_]*\d[\d\W_]*(?:[eE][-+]?\d+)?")  # also what a spreadsheet has made of one
NAME_HEADING = re.compile(
    r"(?<!user)(?<!user )(name|naam|navn|namn)|\b(pr[eé])?nom(e|bre)?\b|apellido|cognome", re.IGNORECASE
)
THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class ClassList:
    headings: tuple[str, ...]  # of the columns beside the numbers
    rows: dict[str, tuple[str, ...]]  # those columns for each number, in the file's order

    def name_of(self, number: str) -> str:
        """The columns that are headed like a name; else the first with letters in it."""
        cells = self.rows.get(number, ())
        names = [cell for heading, cell in zip(self.headings, cells, strict=False) if NAME_HEADING.search(heading)]
        return " ".join(filter(None, names)) or next((cell for cell in cells if any(map(str.isalpha, cell))), "")


def allowed_in_list(values: Iterable[object], field: Field, place: str) -> frozenset[str]:
    return _checked([(str(value).strip(), "") for value in values], field, place, "write each number in full, as text")


def with_list(field: Field, path: Path, column: str | None) -> Field:
    """The field, allowing the numbers in one column. Unnamed, that must be the only column whose numbers fit it."""
    allowed = _allowed(_content(path), path, column, field)
    return replace(field, allowed=allowed, list_file=ListFile(path, column))


def class_list(field: Field) -> ClassList | None:
    """The other columns of the file that a field's allowed values came from, as it is now."""
    if not field.list_file or not (path := field.list_file.file):
        return None
    header, rows, index = _columns(_content(path), path, field.list_file.column, field)
    listed = [cells for _, cells in rows if index < len(cells) and NUMBER.fullmatch(cells[index])]
    others = sorted({place for cells in listed for place, cell in enumerate(cells) if cell} - {index})
    by_number: dict[str, tuple[str, ...]] = {}
    for cells in listed:
        by_number.setdefault(cells[index].replace(",", "."), tuple(_at(cells, place) for place in others))
    return ClassList(tuple(_at(header, place) or f"column {place + 1}" for place in others), by_number)


def number_columns(path: Path) -> list[tuple[str | None, str]]:
    """Each column that holds numbers: its heading, or None if the list has no header, and its first value."""
    with _csv_text(_content(path), path) as text:
        rows = _table(text)
    places = range(max((len(cells) for _, cells in rows), default=0))
    columns = [_number_cells(rows, place) for place in places]
    most = max(map(len, columns), default=0)
    if not most:
        raise EdgeMnnError(f"{path} has no column of numbers: save the list with one, as 'CSV UTF-8'")
    found = [place for place in places if 2 * len(columns[place]) >= most]
    header = _header(rows, found[0])
    return [(_at(header, place) or None, columns[place][0][0]) for place in found]


@contextmanager
def _csv_text(content: bytes, path: Path) -> Iterator[str]:
    # The numbers are ASCII, so a list in another code page still says who is allowed.
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise EdgeMnnError(f"{path} is not UTF-8 text: save it from the spreadsheet as 'CSV UTF-8'")
    if not text.strip():
        raise EdgeMnnError(f"{path} is empty, so it lists no numbers: save the list again, as 'CSV UTF-8'")
    try:
        yield text
    except csv.Error as error:
        raise EdgeMnnError(f"{path} is not a CSV file ({error}): save it again as 'CSV UTF-8'") from error


def _at(cells: list[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise EdgeMnnError(f"the list {path} is not there: put it there, or correct its name")
        if path.stat().st_size > MAX_BYTES:
            raise EdgeMnnError(f"{path} is larger than {MAX_BYTES // 10**6} MB: keep only the column of numbers")
        return path.read_bytes()
    except OSError as error:
        raise EdgeMnnError(fault_text(error)) from error


@lru_cache(maxsize=16)  # by content, so that an edit always counts and an unchanged list costs nothing
def _allowed(content: bytes, path: Path, column: str | None, field: Field) -> frozenset[str]:
    _, rows, index = _columns(content, path, column, field)
    as_text = "format the column as text, type the numbers in full and save again"
    return _checked(_number_cells(rows, index), field, str(path), as_text)


def _columns(content: bytes, path: Path, column: str | None, field: Field) -> tuple[list[str], list[Row], int]:
    """The header if there is one, the rows, and the place of the field's column in them."""
    with _csv_text(content, path) as text:
        return _named_column(text, path, column) if column else _only_column(text, path, field)


def _rows(text: str, separator: str, limit: int | None = None) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [_bare(cell) for cell in cells]) for cells in reader)
    return list(islice((row for row in rows if any(row[1])), limit))


def _bare(cell: str) -> str:
    """Without the ="007" or '007 that keep leading zeros in a spreadsheet."""
    cell = cell.replace("\N{MINUS SIGN}", "-").strip().strip("\x1a\ufeff\u200b")
    bare = cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.strip("'")
    return bare if LIKE_A_NUMBER.fullmatch(bare) else cell  # a name may start with an apostrophe


def _number_cells(rows: list[Row], index: int) -> list[Cell]:
    """Cells with words in them are headings, totals and notes. None of those could be read from a sheet."""
    column = ((_at(cells, index), line) for line, cells in rows)
    return [(text, f" (line {line})") for text, line in column if LIKE_A_NUMBER.fullmatch(text)]


def _named_column(text: str, path: Path, column: str) -> tuple[list[str], list[Row], int]:
    wanted = _heading(column)
    headers = [
        (separator, line, cells)
        for separator in SEPARATORS
        for line, cells in _rows(text, separator, MAX_TITLE_ROWS)
        if wanted in map(_heading, cells)
    ]
    if not headers:
        raise EdgeMnnError(f"{path} has no column {column!r}: name one of {_headings(_table(text))}")
    separator, line, cells = max(headers, key=lambda header: len(header[2]))
    places = [index for index, cell in enumerate(cells) if _heading(cell) == wanted]
    places = [index for index in places if cells[index] == column] or places
    if len(places) > 1:
        raise EdgeMnnError(f"{path}, line {line}: several columns are headed {column!r}: rename all but one")
    return cells, [row for row in _rows(text, separator) if row[0] > line], places[0]


def _heading(cell: str) -> str:
    """What is left of a heading when case, spacing, punctuation and accented letters do not count."""
    return re.sub(r"[^a-z0-9]" if re.search("[a-zA-Z]", cell) else r"\s", "", cell.lower())


def _only_column(text: str, path: Path, field: Field) -> tuple[list[str], list[Row], int]:
    rows = _table(text)
    counts = [0] * max((len(cells) for _, cells in rows), default=1)
    fitting = counts.copy()
    for _, cells in rows:
        for index, cell in enumerate(cells):
            counts[index] += bool(LIKE_A_NUMBER.fullmatch(cell))
            fitting[index] += bool(NUMBER.fullmatch(cell)) and _fits_length(cell, field)
    places = [index for index, count in enumerate(counts) if 2 * count >= max(counts)]
    places = [index for index in places if fitting[index]] or places
    if len(places) > 1 and any(counts):
        raise EdgeMnnError(f"{path} has several columns of numbers: name the column, one of {_headings(rows)}")
    return _header(rows, places[0]), rows, places[0]


def _header(rows: list[Row], place: int) -> list[str]:
    """The fullest row above a column's first number."""
    above = takewhile(lambda row: not LIKE_A_NUMBER.fullmatch(_at(row[1], place)), rows)
    return max((cells for _, cells in above), key=lambda cells: sum(map(bool, cells)), default=[])


def _table(text: str) -> list[Row]:
    """The rows, by the first separator that splits most of them."""
    for separator in SEPARATORS:
        rows = _rows(text, separator, MAX_TITLE_ROWS)
        if 2 * sum(len(cells) > 1 for _, cells in rows) >= len(rows):
            return _rows(text, separator)
    return _rows(text, SEPARATORS[0])


def _headings(rows: list[Row]) -> str:
    header = max((list(filter(None, cells)) for _, cells in rows[:MAX_TITLE_ROWS]), key=len, default=[])
    return ", ".join(repr(cell[:40]) for cell in header[:MOST_NAMED]) or "its headings"


def _fits_length(cell: str, field: Field) -> bool:
    return field.length is None or field.length[0] <= sum(map(str.isdigit, cell)) <= field.length[1]


def _checked(cells: list[Cell], field: Field, place: str, as_text: str) -> frozenset[str]:
    """The cells as a reading would spell them. One that no sheet could match is a fault in the list."""
    if not cells:
        raise EdgeMnnError(f"{place} lists no numbers: fill it in with digits alone, or name another column")
    if odd := [cell for cell in cells if not NUMBER.fullmatch(cell[0])]:
        raise EdgeMnnError(f"{place}: not a plain number: {_named(odd)}; {as_text}")
    if (field.decimals or 0) < 3 and (odd := [cell for cell in cells if THOUSANDS.fullmatch(cell[0])]):
        raise EdgeMnnError(f"{place}: the comma may mark thousands in {_named(odd)}; remove it, or write a point")
    whole = (field.digits_only and not field.point) or field.decimals == 0
    if whole and (odd := [cell for cell in cells if not cell[0].lstrip("" if field.digits_only else "-").isdigit()]):
        raise EdgeMnnError(f"{place}: the field takes only digits, unlike {_named(odd)}; {as_text}")
    if field.length and (odd := [cell for cell in cells if not _fits_length(cell[0], field)]):
        cause = f"not {field.digits_wanted} digits long: {_named(odd)}"
        raise EdgeMnnError(f"{place}: {cause}; if leading zeros were lost, {as_text}")
    return frozenset(cell.replace(",", ".") for cell, _ in cells)


def _named(cells: list[Cell]) -> str:
    more = f" and {len(cells) - MOST_NAMED} more" if len(cells) > MOST_NAMED else ""
    return ", ".join(f"{cell[:30]!r}{where}" for cell, where in cells[:MOST_NAMED]) + more
