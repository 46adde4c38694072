"""A form and its fields. They check themselves when made, whether from a TOML file or by a program."""

from dataclasses import dataclass

from edge_mnn.records import WHOLE_PAGE, Box, EdgeMnnError
from edge_mnn.toml_tables import check_values, setting

MAX_FIELDS = 1000
REGION_HELP = "left, top, right, bottom as fractions 0..1 of the page, with left < right and top < bottom"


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

    def __post_init__(self) -> None:
        check_values(self)
        left, top, right, bottom = self.region
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise EdgeMnnError(f"region is {list(self.region)}: it must be {REGION_HELP}")
        if self.length and self.length[0] > self.length[1]:
            raise EdgeMnnError(f"length is {list(self.length)}: give the fewest digits first")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise EdgeMnnError("min is above its max, so that nothing could be ok: swap them")
        if self.digits_only and self.decimals:
            raise EdgeMnnError("digits_only would drop the point that `decimals` expects: remove one of them")

    @property
    def digits_wanted(self) -> str:
        """`length` in words: "8", or "4 to 8"."""
        return " to ".join(map(str, sorted(set(self.length or ()))))


@dataclass(frozen=True)
class Form:
    """The fields of a sheet. The default reads one number from the whole of every page."""

    name: str | None = None
    fields: tuple[Field, ...] = (Field(),)
    every: int = setting(1, least=1)  # read the first of each `every` pages
    rotate: int = setting(0, choices=(0, 90, 180, 270))  # degrees clockwise that turn the page upright

    def __post_init__(self) -> None:
        check_values(self)
        if len(self.fields) > MAX_FIELDS:
            raise EdgeMnnError(f"there are more than {MAX_FIELDS} fields: split the form")
        if len({field.name for field in self.fields}) < len(self.fields):
            raise EdgeMnnError("several fields have the same name: give each its own")
