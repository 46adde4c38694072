"""Tables of numbers in text files, as scripts and spreadsheets save them: for MNIST's CSVs and for weights."""

import csv
import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from edge_mnn.imaging.formats import HEAD_BYTES, kind_by_content
from edge_mnn.nn.header import ZIP_ERRORS
from edge_mnn.nn.network import Floats
from edge_mnn.records import EdgeMnnError

File = Path | zipfile.Path
Line = tuple[int, str]  # its number and its text

SEPARATORS = ";\t|,"  # the comma last, since beside any other it is a decimal comma; else spaces
MAX_LINE = 64 * 2**20  # characters; a flattened matrix is one line
MAX_TITLE_LINES = 100
LINES_AT_ONCE = 256


@dataclass(frozen=True)
class Rows:
    """Rows that follow each other and have the same width."""

    values: Floats  # (rows, width)
    lines: list[int]
    header: list[str]  # the names of the columns, or none


@dataclass(frozen=True)
class _Layout:
    separator: str | None
    margin: int  # empty columns on the left
    worded: set[int]  # columns that may hold words


@contextmanager
def open_data(file: File) -> Iterator[IO[bytes]]:
    """Open a file, gzipped or not. Damage that shows while it is read becomes one line."""
    raw: Any
    try:
        with file.open("rb") as raw:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw  # type: ignore[misc]
    except (*ZIP_ERRORS, gzip.BadGzipFile) as error:
        raise EdgeMnnError(f"{file} is cut off or damaged: download or copy it again") from error


def read_table(file: File) -> Iterator[Rows]:
    """The rows of numbers in a file, a few hundred at a time, without titles, header, blank lines and row numbers."""
    lines = _lines(file)
    above, first = _split_at_numbers(file, lines)
    separator = _separator(first[1])
    header, first_cells = _cells(above, separator), _cells(first[1], separator)
    numbered = header[:1] == [""] and first_cells[0] != "" and len(header) == len(first_cells)  # by pandas
    header, margin = _trimmed(header, len(header)), next(index for index, cell in enumerate(first_cells) if cell)
    # A column with a name like "file" or "note" may hold words. They become NaN, which whoever uses it refuses.
    worded = {column for column, name in enumerate(header, numbered) if not any(map(str.isdigit, name))}
    layout = _Layout(separator, margin, worded)
    lines = (line for line in chain([first], lines) if line[1] != above)  # joined files repeat their header
    while chunk := list(islice(lines, LINES_AT_ONCE)):
        for values, numbers in _parse(file, chunk, layout):
            values = values[:, int(numbered) :]
            yield Rows(values, numbers, header if len(header) == values.shape[1] else [])


def _lines(file: File) -> Iterator[Line]:
    with open_data(file) as raw:
        if kind_by_content(raw.read(HEAD_BYTES)):
            raise EdgeMnnError(f"{file} is a picture: give it to `edge-mnn read`, or give <label>/<picture> folders")
        raw.seek(0)
        # Only titles and headers hold anything but ASCII, so what cannot be decoded does not matter.
        text = io.TextIOWrapper(raw, encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if "\0" in line:
                raise EdgeMnnError(f"{file} is not UTF-8 text: save it as 'CSV UTF-8'")
            if len(line) == MAX_LINE:
                raise EdgeMnnError(f"{file}, line {number} is longer than {MAX_LINE >> 20} MB: check the file")
            if line.strip(SEPARATORS + ' "\n\x1a\xa0') and not line.startswith(("# ", "```")):
                yield number, line.rstrip("\n\x1a")


def _split_at_numbers(file: File, lines: Iterator[Line]) -> tuple[str, Line]:
    """The first line that is mostly numbers, and the text of the line above it."""
    above = ""
    for line in islice(lines, MAX_TITLE_LINES):
        numbers = [_number(cell) for cell in _cells(line[1], _separator(line[1])) if cell]
        counts_columns = len(numbers) > 2 and numbers == list(range(len(numbers)))  # pandas's header
        if 2 * numbers.count(None) < len(numbers) and not counts_columns:
            return above, line
        above = line[1]
    raise EdgeMnnError(f"{file} holds no rows of numbers: give text with commas, semicolons or spaces between them")


def _parse(file: File, lines: list[Line], layout: _Layout) -> list[tuple[Floats, list[int]]]:
    """Runs of equally wide rows, each with its line numbers."""
    with suppress(ValueError):  # ten times as fast, but only for clean lines
        values = np.loadtxt([text for _, text in lines], delimiter=layout.separator, comments=None, ndmin=2)
        return [(values, [number for number, _ in lines])]
    rows = [(number, _row(file, (number, text), layout)) for number, text in lines]
    runs = [list(run) for _, run in groupby(rows, key=lambda row: len(row[1]))]
    return [(np.array([values for _, values in run]), [number for number, _ in run]) for run in runs]


def _row(file: File, line: Line, layout: _Layout) -> list[float | None]:
    cells = _trimmed(_cells(line[1], layout.separator), layout.margin)
    numbers = [_number(cell) for cell in cells]
    for column in layout.worded:
        if numbers[column : column + 1] == [None]:
            numbers[column] = np.nan
    if None in numbers:
        field = numbers.index(None)
        raise EdgeMnnError(
            f"{file}, line {line[0]}: field {field + 1} is {cells[field][:20]!r}, not a number: fix that line"
        )
    return numbers


def _separator(text: str) -> str | None:
    return next((separator for separator in SEPARATORS if separator in text), None)


def _cells(text: str, separator: str | None) -> list[str]:
    cells = text.split(separator)
    if '"' in text:
        with suppress(csv.Error):
            cells = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _trimmed(cells: list[str], margin: int) -> list[str]:
    """Without the empty columns that a spreadsheet leaves on either side; on the left, at most so many."""
    filled = [index for index, cell in enumerate(cells) if cell]
    return cells[min(filled[0], margin) : filled[-1] + 1] if filled else []


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
