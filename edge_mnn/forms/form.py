"""A form, its fields and its tables. They check themselves when made, whether from a TOML file or by a program."""

import dataclasses
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from edge_mnn.records import WHOLE_PAGE, Box, EdgeMnnError
from edge_mnn.toml_tables import check_values, nearest, setting

MAX_FIELDS, MAX_CELLS = 1000, 20_000
REGION_HELP = "left, top, right, bottom as fractions 0..1 of the page, with left < right and top < bottom"
CELL_NAME = re.compile(r"(.+)\.([1-9][0-9]{0,4})\.([1-9][0-9]{0,4})")


@dataclass(frozen=True)
class ListFile:
    """Where a field's allowed values came from."""

    file: Path | None = None
    column: str | None = None


@dataclass(frozen=True)
class Field:
    """Where a number is on a page, and the rules that it must obey to be `ok`."""

    name: str = "number"
    region: Box = WHOLE_PAGE
    length: tuple[int, int] | None = setting(None, least=1)  # the fewest and the most digits
    digits_only: bool = False
    allowed: frozenset[str] | None = None
    min_confidence: float | None = setting(None, least=0, most=1)
    min: float | None = None
    max: float | None = None
    decimals: int | None = setting(None, least=0)
    page: int = setting(1, least=1)  # of the template
    optional: bool = False
    sum_of: tuple[str, ...] = ()
    display: bool = False
    point: int | None = setting(None, least=0, most=20)  # so many of the last digits are decimals
    unit: str | None = None
    increasing: bool = False
    max_rate: float | None = setting(None, least=0)  # per hour
    list_file: ListFile | None = dataclasses.field(default=None, compare=False)

    def __post_init__(self) -> None:
        check_values(self)
        left, top, right, bottom = self.region
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise EdgeMnnError(f"region is {list(self.region)}: it must be {REGION_HELP}")
        if self.length and self.length[0] > self.length[1]:
            raise EdgeMnnError(f"length is {list(self.length)}: give the fewest digits first")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise EdgeMnnError("min is above its max, so that nothing could be ok: swap them")
        if self.digits_only and self.decimals and self.point is None:
            raise EdgeMnnError("digits_only would drop the point that `decimals` expects: remove one of them")
        if self.point is not None and self.decimals is not None and self.point > self.decimals:
            raise EdgeMnnError("point is above its decimals, so that nothing could be ok: remove `decimals`")

    @property
    def digits_wanted(self) -> str:
        """`length` in words: "8", or "4 to 8"."""
        return " to ".join(map(str, sorted(set(self.length or ()))))


@dataclass(frozen=True)
class Table(Field):
    """A grid of cells, which all have its rules. Without `rows` and `columns`, its ruling says how many there are."""

    name: str = "table"
    optional: bool = True
    rows: int | None = setting(None, least=1)
    columns: int | None = setting(None, least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.rows is None) != (self.columns is None):
            raise EdgeMnnError("rows and columns go together: give both, or neither to count them from the ruling")
        if self.sum_of:
            raise EdgeMnnError("sum_of belongs to one field: give the total a [fields.NAME] of its own")

    def cell(self, row: int, column: int) -> Field:
        """A cell, counted from 1. Its region is an even share of the table's; the ruling has the last word."""
        left, top, right, bottom = region = self.region
        if self.rows and self.columns:
            across = [left + (right - left) * edge / self.columns for edge in (column - 1, column)]
            down = [top + (bottom - top) * edge / self.rows for edge in (row - 1, row)]
            region = across[0], down[0], min(across[1], right), min(down[1], bottom)
        # Not made by Field(...), which would check the table's rules, and walk its list, again for every cell.
        cell = object.__new__(Field)
        vars(cell).update({key: getattr(self, key) for key in Field.__annotations__})
        vars(cell).update(name=f"{self.name}.{row}.{column}", region=region)
        return cell

    def cells(self) -> list[Field]:
        """Row by row; none if the size is left to the ruling."""
        rows, columns = range(1, (self.rows or 0) + 1), range(1, (self.columns or 0) + 1)
        return [self.cell(row, column) for row in rows for column in columns]


ONE_NUMBER = (Field(),)
KINDS = {"fields": Field, "tables": Table}


@dataclass(frozen=True)
class Form:
    """The fields of a sheet. The default reads one number from the whole of every page."""

    name: str | None = None
    fields: tuple[Field, ...] = ONE_NUMBER
    every: int = setting(1, least=1)  # pages to a sheet, where there is no template to tell
    rotate: float = setting(0, least=-360, most=360)  # degrees clockwise that turn the page upright
    tables: tuple[Table, ...] = ()
    template: Path | None = None  # the empty sheet
    sample: Path | None = None  # or a filled one

    def __post_init__(self) -> None:
        if self.tables and self.fields is ONE_NUMBER:
            object.__setattr__(self, "fields", ())
        check_values(self)
        if self.rotate == int(self.rotate):  # so that it is shown and stored as 90, not 90.0
            object.__setattr__(self, "rotate", int(self.rotate))
        if self.template and self.sample:
            raise EdgeMnnError("template and sample do the same job: keep the template")
        if any(isinstance(field, Table) for field in self.fields):
            raise EdgeMnnError("fields holds a Table: give it in `tables`")
        if len(self.fields) > MAX_FIELDS:
            raise EdgeMnnError(f"there are more than {MAX_FIELDS} fields: split the form")
        if sum((table.rows or 0) * (table.columns or 0) for table in self.tables) > MAX_CELLS:
            raise EdgeMnnError(f"the tables have more than {MAX_CELLS} cells: split the form")
        names: set[str] = set()
        for field in (*self.all_fields, *self.tables):
            if field.name in names:
                raise EdgeMnnError(f"several fields or tables have the same name, {field.name!r}: give each its own")
            names.add(field.name)
        for field in self.fields:
            self.parts_of(field)

    @cached_property
    def all_fields(self) -> tuple[Field, ...]:
        """The fields, and then the cells of each table whose size is given."""
        return (*self.fields, *(cell for table in self.tables for cell in table.cells()))

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.all_fields}

    @property
    def first_name(self) -> str:
        """The field under which a file that cannot be read is recorded."""
        return next((field.name for field in (*self.fields, *self.tables)), "number")

    @property
    def reference(self) -> Path | None:
        """What pages are aligned to: the template or the sample."""
        return self.template or self.sample

    def field(self, name: str) -> Field | None:
        """The field or cell that a reading names, if the form still has it."""
        if name not in self._by_name and (cell := cell_of(name)):
            return next(
                (table.cell(*cell[1:]) for table in self.tables if table.name == cell[0] and not table.rows), None
            )
        return self._by_name.get(name)

    def parts_of(self, total: Field) -> list[Field]:
        """The fields that its `sum_of` names, each once. A `*` stands for any row or column, but never for itself."""
        parts: dict[str, Field] = {}
        for name in total.sum_of:
            pattern = re.compile("[^.]*".join(map(re.escape, name.split("*"))))
            found = {each.name: each for each in self.all_fields if pattern.fullmatch(each.name)}
            found.pop(total.name, None)
            if not found:
                others = self._by_name.keys() - {total.name}
                hint = f"did you mean {nearest(name, others)!r}?" if others else "remove it"
                raise EdgeMnnError(f"fields.{total.name}.sum_of names {name!r}, which is no other field; {hint}")
            parts |= found
        return list(parts.values())

    def as_dict(self) -> dict[str, Any]:
        """In JSON's types, for a child process."""
        return _plain(self)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        def made(kind: type[Field], keys: dict[str, Any]) -> Field:
            if listed := keys["list_file"]:
                keys = {**keys, "list_file": ListFile(Path(listed["file"]), listed["column"])}
            return kind(**keys)

        typed: dict[str, Any] = {group: [made(kind, keys) for keys in values[group]] for group, kind in KINDS.items()}
        return cls(**values | typed)


def cell_of(name: str) -> tuple[str, int, int] | None:
    """The table, row and column in a name like `marks.3.2`."""
    match = CELL_NAME.fullmatch(name)
    return (match[1], int(match[2]), int(match[3])) if match else None


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, tuple | frozenset):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
