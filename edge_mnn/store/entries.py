"""What goes into the history, and what comes out."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edge_mnn.forms.form import Form
from edge_mnn.records import Box, Place, Reading, Status
from edge_mnn.store.paths import path_as_text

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

    readings: Iterable[Reading]
    picture: Path | None = None
    size: int = 0
    form: Form = field(default_factory=Form)
    origin: Origin = "inbox"
    claim: str = field(default_factory=new_claim)


class Entry(NamedTuple):
    """A reading in the history, or a change to one, which has its own `id` and `time` and repeats the rest."""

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
    corrects: int | None  # on a change: the id of its reading
    sheet: int
    event: str  # reading or reread; for a change, correction, discard or restore
    replaces: int | None  # on a reread: the reading of the same field that it took the place of
    replaced: bool
    discarded: bool
    optional: bool  # if it is empty, nobody need look
    characters_json: str
    place_json: str | None
    picture: str | None  # the full path; None once it is gone

    @property
    def value(self) -> str | None:
        """What to act on: the correction, else the text if it is `ok`. Nothing if it is not in force."""
        if self.replaced or self.discarded:
            return None
        if self.correction is not None:
            return self.correction
        return self.text if self.status == "ok" else None

    @property
    def in_force(self) -> bool:
        return not (self.replaced or self.discarded)

    @property
    def state(self) -> str | None:
        """Why it is not in force, if so."""
        return "replaced" if self.replaced else "discarded" if self.discarded else None

    @property
    def to_review(self) -> bool:
        """Whether it waits for a person. `schema.TO_REVIEW` says the same in SQL."""
        may_be_blank = self.status == "empty" and (self.optional or self.form is None)
        return self.value is None and self.in_force and not may_be_blank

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
    def place(self) -> Place:
        """Where it was read. Its form may have changed since."""
        return _place(self.place_json)

    @property
    def region(self) -> Box:
        return self.place.region

    @property
    def rotate(self) -> float:
        return self.place.rotate

    def plain_values(self) -> dict[str, Any]:
        """All that JSON shows but the characters."""
        values: dict[str, Any] = dict(zip(self._fields, self, strict=True), value=self.value)
        values["place"] = {**vars(self.place), "region": list(self.region)}
        del values["characters_json"], values["place_json"], values["optional"]
        if self.corrects is None:
            del values["corrects"]
        return values

    def as_dict(self) -> dict[str, Any]:
        """The entry as JSON shows it."""
        return self.plain_values() | {"characters": self.characters}


def entries_of(readings: Iterable[Reading], form: Form, time: str, arrival: int) -> Iterator[Entry]:
    """One file's readings as the history would hold them, with no id or picture yet."""
    sheet = 0
    for reading in readings:
        # A fault is a sheet of its own, so that it can be discarded without the good pages before it.
        sheet = max(reading.sheet, sheet + 1) if reading.status == Status.FAILED else reading.sheet
        yield _entry_of(reading, form, time, arrival, sheet)


def unstored_entries(readings: Iterable[Reading], form: Form) -> Iterator[Entry]:
    """The readings of any number of files, for an export with no history. Their id is 0."""
    now = datetime.now().astimezone().isoformat(timespec="milliseconds")
    for arrival, (source, of_file) in enumerate(groupby(readings, lambda reading: reading.source), 1):
        picture = str(Path(source).absolute())
        yield from (entry._replace(picture=picture) for entry in entries_of(of_file, form, now, arrival))


def by_sheet(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    return (list(sheet) for _, sheet in groupby(entries, lambda entry: (entry.arrival, entry.sheet)))


def _entry_of(reading: Reading, form: Form, time: str, arrival: int, sheet: int) -> Entry:
    rules = form.field(reading.field)
    source, reason = path_as_text(reading.source), reading.reason and path_as_text(reading.reason)
    return Entry(
        *(0, time, arrival, source, reading.page, reading.form, reading.field, reading.text, str(reading.status)),
        *(reading.confidence, reason, reading.model),
        correction=None,
        corrects=None,
        sheet=sheet,
        event="reading",
        replaces=None,
        replaced=False,
        discarded=False,
        optional=bool(rules and rules.optional),
        characters_json=json.dumps(reading.as_dict()["characters"]),
        place_json=None if reading.place == _place(None) else json.dumps(vars(reading.place)),
        picture=None,
    )


@lru_cache(maxsize=64)
def _place(stored: str | None) -> Place:
    return Place.from_dict(json.loads(stored)) if stored else Place()
