"""Tabs of an .xlsx, written row by row so that memory does not grow with them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from edge_mnn.disk import writing_whole
from edge_mnn.extras import optional_module

MAX_ROWS = 2**20  # of one tab, by Excel's limit; the rest go on to another
NARROW = 12  # columns of numbers are asked for no wider than this, and columns of text wider
COLOURS = {"doubtful": "#FFEB9C", "repeated": "#FFC7CE"}

Value = str | float | None
Column = tuple[str, int]  # its heading, and its width in characters


class Marked(NamedTuple):
    value: Value
    mark: str | None  # a key of COLOURS
    is_quantity: bool = False  # even if it holds a guess or nothing: what is typed over that must be a number


Cell = Value | Marked


def xlsx_library() -> Any:
    return optional_module("xlsxwriter", "xlsx", "an .xlsx")


@contextmanager
def open_book(target: Path | BinaryIO) -> Iterator["Book"]:
    library = xlsx_library()
    with ExitStack() as stack:
        file = stack.enter_context(writing_whole(target)) if isinstance(target, Path) else target
        workbook = library.Workbook(file, {"constant_memory": True})
        try:
            yield Book(workbook)
        finally:
            try:
                workbook.close()  # which also removes its temporary files
            except library.exceptions.FileCreateError as error:
                raise error.args[0] from error  # the OSError, such as a full disk


class Book:
    """Writes text only as text cells, so that none is a formula or a link, and leading zeros stay."""

    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        # Left to themselves, a number and the text in the next column touch, and read as one.
        self._headings = [workbook.add_format({"bold": True, "bottom": 1, "align": to}) for to in ("left", "center")]
        fills: dict[str | None, dict[str, str]]
        fills = {None: {}} | {mark: {"bg_color": colour} for mark, colour in COLOURS.items()}
        self._plain = {mark: workbook.add_format({**fill, "align": "center"}) for mark, fill in fills.items()}
        self._text = {mark: workbook.add_format({**fill, "num_format": "@"}) for mark, fill in fills.items()}
        self._names = {"history"}  # Excel keeps this one for itself

    def add_worksheet(self, name: str, columns: Sequence[Column]) -> Any:
        plain = title = "".join("_" if letter in "[]:*?/\\'" or letter < " " else letter for letter in name)[:26]
        number = 1
        while title.lower() in self._names:
            number += 1
            title = f"{plain} {number}"
        self._names.add(title.lower())
        worksheet = self._workbook.add_worksheet(title)
        worksheet.freeze_panes(1, 0)
        worksheet.set_landscape()
        worksheet.fit_to_pages(1, 0)
        worksheet.repeat_rows(0)
        worksheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        headings: set[str] = set()
        for column, (heading, width) in enumerate(columns):
            worksheet.set_column(column, column, max(width, min(len(heading) + 4, 30)))  # the filter's button needs 3
            unique = heading
            while unique in headings:  # spaces keep ours apart from a field of the same name
                unique += " "
            headings.add(unique)
            worksheet.write_string(0, column, _not_markup(unique), self._headings[width <= NARROW])
        return worksheet

    def write(self, worksheet: Any, row: int, column: int, cell: Cell) -> None:
        value, mark, is_quantity = cell if isinstance(cell, Marked) else (cell, None, False)
        style = (self._plain if is_quantity else self._text)[mark]
        if isinstance(value, int | float):
            worksheet.write_number(row, column, value, self._plain[mark])
        elif value:
            worksheet.write_string(row, column, _not_markup(value), style)
        elif mark:
            worksheet.write_blank(row, column, None, style)


class Tab:
    """Rows under one heading. Several tabs can be filled side by side."""

    def __init__(self, book: Book, name: str, columns: Sequence[Column]) -> None:
        self._book, self._name, self._columns = book, name, columns
        self._start()

    def add(self, cells: Sequence[Cell]) -> None:
        if self._rows == MAX_ROWS - 1:
            self.finish()
            self._start()
        self._rows += 1
        for column, cell in enumerate(cells):
            self._book.write(self._worksheet, self._rows, column, cell)

    def finish(self) -> None:
        self._worksheet.autofilter(0, 0, self._rows, len(self._columns) - 1)

    def _start(self) -> None:
        self._worksheet, self._rows = self._book.add_worksheet(self._name, self._columns), 0


def _not_markup(text: str) -> str:
    """XlsxWriter would copy text of the shape <r>...</r> into the file as it is."""
    return text + " " if text.endswith("</r>") else text
