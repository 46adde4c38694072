"""What goes into the history, and what comes out."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edge_mnn.forms.form import Field, Form
from edge_mnn.records import WHOLE_PAGE, Box, Reading

Origin = Literal["inbox", "kept", "camera"]


def new_claim() -> str:
    """A name that no other arrival has. It starts with the time only so that folders and indexes stay in order."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(3).hex()}"


def claim_day(claim: str) -> str:
    """The date of a claim, in UTC so that it is the same whenever it is asked for."""
    return time.strftime("%Y-%m-%d", time.gmtime(int(claim[:13], 16) // 10**6))


@dataclass(frozen=True)
class Arrival:
    """One file or camera frame, with all its readings."""

    readings: Sequence[Reading]
    picture: Path | None = None
    size: int = 0
    form: Form = field(default_factory=Form)
    origin: Origin = "inbox"
    claim: str = field(default_factory=new_claim)


class Entry(NamedTuple):
    """A reading in the history, or a correction of one, which has its own `id` and `time` and repeats the rest."""

    id: int
    time: str
    arrival: int
    source: str
    page: int
    form: str | None
    field: str
    text: str
    status: str
    confidence: float
    reason: str | None
    model: str | None
    correction: str | None  # "" says that there is no number
    corrects: int | None  # on a correction: the id of its reading
    characters_json: str
    place_json: str | None
    picture: str | None  # the full path; None once it is pruned

    @property
    def value(self) -> str | None:
        """What to act on: the correction, else the text if it is `ok`."""
        if self.correction is not None:
            return self.correction
        return self.text if self.status == "ok" else None

    @property
    def clock_time(self) -> str:
        """The date and time as the clock on the wall showed them."""
        return self.time[:19].replace("T", " ")

    @property
    def label(self) -> str:
        """The source, with the page and the field where they tell readings apart."""
        page = f" page {self.page}" if self.page > 1 else ""
        return f"{self.source}{page}" + (f" {self.field}" if self.form else "")

    @property
    def characters(self) -> list[dict[str, Any]]:
        return json.loads(self.characters_json)

    @property
    def region(self) -> Box:
        """The field's region when it was read. Its form may have changed since."""
        return tuple(json.loads(self.place_json)["region"]) if self.place_json else WHOLE_PAGE

    @property
    def rotate(self) -> int:
        """Degrees clockwise that the picture was turned by before it was read."""
        return json.loads(self.place_json)["rotate"] if self.place_json else 0

    def field_in(self, form: Form) -> Field:
        """What it takes to read the field again: its region as it was, and whether the form now ignores marks."""
        digits_only = any(each.digits_only for each in form.fields if each.name == self.field)
        return Field(self.field, self.region, digits_only=digits_only)

    def plain_values(self) -> dict[str, Any]:
        """All that JSON shows but the characters."""
        values = dict(zip(self._fields, self, strict=True), value=self.value)
        del values["characters_json"], values["place_json"]
        if self.corrects is None:
            del values["corrects"]
        return values

    def as_dict(self) -> dict[str, Any]:
        """The entry as JSON shows it."""
        return self.plain_values() | {"characters": self.characters}
