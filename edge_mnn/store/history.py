"""The history: readings and corrections in one sequence, whose ids only grow."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from edge_mnn.records import WHOLE_PAGE, EdgeMnnError, Reading
from edge_mnn.store.database import TO_REVIEW, Database
from edge_mnn.store.entries import Arrival, Entry
from edge_mnn.store.paths import path_as_text
from edge_mnn.store.search import indexed_line, match_query

LAST_ID = 2**63 - 1
BATCH = 2000  # rows for each query of a long listing, so that a slow consumer holds no snapshot open
REVIEWED_STATUSES = ("unsure", "failed", "empty")
MAX_CORRECTION = 2000
NUMBERS = re.compile(r"-?[0-9]+(\.[0-9]+)*([ \n]-?[0-9]+(\.[0-9]+)*)*")
COPIED = "arrival, status, form, field, source, page, text, confidence, reason, model, place, characters"
COLUMNS = """e.id, time, arrival, source, page, form, field, text, status, confidence, reason, model, correction,
    corrects, characters, place, (SELECT picture FROM arrivals WHERE arrivals.id = arrival)"""


@dataclass(frozen=True)
class Filter:
    """Which entries are wanted. The default takes all."""

    statuses: tuple[str, ...] = ()
    form: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # not included
    search: str = ""  # part of a text, correction or source; one or two characters must match a whole number
    to_review: bool = False  # `unsure`, `failed` and forms' `empty` readings that nobody has corrected
    corrected: bool = False
    arrival: int | None = None


ALL = Filter()


class History(Database):
    """Use as `with History(home) as history:`."""

    def add(self, *arrivals: Arrival) -> list[Entry]:
        """Record arrivals, and return their entries."""
        with self.transaction():
            before = self.last_id()
            self.record(arrivals)
            return list(self.events(after=before))

    def record(self, arrivals: Iterable[Arrival]) -> None:
        """Record arrivals in one commit."""
        with self.transaction():
            now, age_clock = datetime.now().astimezone(), self.age_clock(store=True)
            for arrival in arrivals:
                picture = arrival.picture and self.stored_path(arrival.picture)
                self.run(
                    "INSERT INTO arrivals VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    [arrival.claim, arrival.origin, picture, arrival.size, now.timestamp(), age_clock],
                )
                number = self.value("SELECT last_insert_rowid()")
                for reading in arrival.readings:
                    self._add_reading(reading, arrival, number, now)

    def correct(self, id: int, text: str | None) -> Entry:
        """Append a correction and return it. "" says that there is no number; None accepts the text as it was read."""
        now = datetime.now().astimezone()
        with self.transaction():
            entry = self.get(self.get(id).corrects or id)
            correction = entry.text if text is None else tidy_correction(text)
            self.run(
                f"INSERT INTO events (corrects, correction, seconds, time, {COPIED}) "
                f"SELECT id, ?, ?, ?, {COPIED} FROM events WHERE id = ?",
                [correction, now.timestamp(), now.isoformat(timespec="milliseconds"), entry.id],
            )
            self.run("UPDATE events SET correction = ? WHERE id = ?", [correction, entry.id])
            old_words = indexed_line(entry.text, entry.correction, entry.source, entry.status, entry.form)
            self.run("INSERT INTO words (words, rowid, line) VALUES ('delete', ?, ?)", [entry.id, old_words])
            self._index(entry.id, indexed_line(entry.text, correction, entry.source, entry.status, entry.form))
            return self.get(self.last_id())

    def get(self, id: int) -> Entry:
        rows = self.run(f"SELECT {COLUMNS} FROM events e WHERE id = ?", [id]) if 0 < id <= LAST_ID else []
        if not rows:
            raise EdgeMnnError(f"there is no reading {id}: `edge-mnn log` shows the ids")
        return self._entry(rows[0])

    def newest(self, wanted: Filter = ALL, limit: int = 20, before: int = LAST_ID) -> list[Entry]:
        """The newest readings with an id below `before`, newest first, each with its newest correction."""
        return self._select(wanted, 0, before, "DESC", limit)

    def readings(
        self, wanted: Filter = ALL, after: int = 0, limit: int | None = None, before: int = LAST_ID
    ) -> Iterator[Entry]:
        """The readings with an id above `after`, oldest first, each with its newest correction."""
        return self._ascending(wanted, after, before, limit, corrections=False)

    def events(
        self, wanted: Filter = ALL, after: int = 0, limit: int | None = None, before: int = LAST_ID
    ) -> Iterator[Entry]:
        """Like `readings`, but each correction is an entry too."""
        return self._ascending(wanted, after, before, limit, corrections=True)

    def last_id(self) -> int:
        return self.value("SELECT max(id) FROM events") or 0

    def counts(self) -> Counter[str]:
        """How many readings have each status."""
        return Counter(dict(self.run("SELECT status, sum(count) FROM tallies GROUP BY status")))

    def count_to_review(self) -> int:
        return self.value(f"SELECT count(*) FROM events INDEXED BY events_to_review WHERE {TO_REVIEW}")

    def count_corrected(self) -> int:
        return self.value("SELECT count(*) FROM events WHERE corrects IS NULL AND correction IS NOT NULL")

    def forms(self) -> list[str]:
        """The forms that have readings."""
        return [form for (form,) in self.run("SELECT DISTINCT form FROM tallies WHERE form != '' ORDER BY form")]

    def current(self) -> list[Entry]:
        """The newest reading of each field of each form."""
        return [self.get(id) for (id,) in self.run("SELECT max(last_id) FROM tallies GROUP BY form, field ORDER BY 1")]

    def has_claim(self, claim: str) -> bool:
        return self.value("SELECT 1 FROM arrivals WHERE claim = ?", [claim]) is not None

    def age_clock(self, store: bool = False) -> float:
        """Seconds that have surely passed since the history began, whatever the wall clock did. Time off is lost."""
        uptime = time.monotonic()
        then, uptime_then = json.loads(self.recall("age_clock") or f"[0, {uptime}]")
        clock = then + (uptime - uptime_then if uptime >= uptime_then else uptime)
        if store:
            self.remember("age_clock", json.dumps([clock, uptime]))
        return clock

    def stored_path(self, path: Path | str) -> bytes:
        """A path as the tables hold it: relative to the home if it is inside, so that a home can be moved."""
        return os.fsencode(str(path).removeprefix(f"{self.home.root}{os.sep}"))

    def full_path(self, stored: bytes) -> str:
        return os.path.join(self.home.root, os.fsdecode(stored))  # noqa: PTH118 - pathlib would double an export's time

    def _add_reading(self, reading: Reading, arrival: Arrival, number: int, now: datetime) -> None:
        region = next((field.region for field in arrival.form.fields if field.name == reading.field), WHOLE_PAGE)
        place = {"region": region, "rotate": arrival.form.rotate}
        source, reason = path_as_text(reading.source), reading.reason and path_as_text(reading.reason)
        self.run(
            f"INSERT INTO events (seconds, time, {COPIED}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                *(now.timestamp(), now.isoformat(timespec="milliseconds"), number, str(reading.status), reading.form),
                *(reading.field, source, reading.page, reading.text, reading.confidence, reason, reading.model),
                None if region == WHOLE_PAGE and not arrival.form.rotate else json.dumps(place),
                json.dumps(reading.as_dict()["characters"]),
            ],
        )
        words = indexed_line(reading.text, None, source, reading.status, reading.form)
        self._index(self.value("SELECT last_insert_rowid()"), words)

    def _index(self, id: int, words: str) -> None:
        self.run("INSERT INTO words (rowid, line) VALUES (?, ?)", [id, words])

    def _ascending(
        self, wanted: Filter, after: int, before: int, limit: int | None, corrections: bool
    ) -> Iterator[Entry]:
        def batches(after: int, before: int, size: int) -> Iterator[Entry]:
            while entries := self._select(wanted, after, before, "ASC", size, corrections):
                yield from entries
                after = entries[-1].id if len(entries) == size else before

        return islice(batches(after, min(before, self.last_id() + 1), min(limit or BATCH, BATCH)), limit)

    def _select(
        self, wanted: Filter, after: int, before: int, order: str, limit: int, corrections: bool = False
    ) -> list[Entry]:
        since = wanted.since.timestamp() if wanted.since else None
        until = wanted.until.timestamp() if wanted.until else None
        if wanted.since or wanted.until:
            # Times need not grow with ids, since the clock can jump; but each hour's ids are known.
            hours = [-LAST_ID if since is None else since // 3600, LAST_ID if until is None else until // 3600]
            ((first, last),) = self.run(
                "SELECT min(first_id), max(last_id) FROM hours WHERE hour BETWEEN ? AND ?", hours
            )
            if not corrections:
                after, before = max(after, (first or 1) - 1), min(before, (last or 0) + 1)
        key, tables = "e.id", "events e"
        terms: dict[str, Any] = {"form = ?": wanted.form and path_as_text(wanted.form), "arrival = ?": wanted.arrival}
        terms |= {"seconds >= ?": since, "seconds < ?": until}
        statuses = wanted.statuses or (REVIEWED_STATUSES if wanted.to_review else ())
        if query := match_query(wanted.search, statuses, wanted.form, wanted.corrected):
            key, tables = "words.rowid", "words CROSS JOIN events e ON e.id = words.rowid"
            terms["words MATCH ?"] = query
        elif wanted.arrival:
            tables += " INDEXED BY events_arrival"
        elif wanted.to_review:
            tables += " INDEXED BY " + ("events_form_to_review" if wanted.form else "events_to_review")
        elif wanted.corrected and not corrections:
            tables += " INDEXED BY events_corrected"
        terms |= {f"{key} > ?": min(after, LAST_ID), f"{key} < ?": min(before, LAST_ID)}
        terms = {term: value for term, value in terms.items() if value is not None}
        switches = {
            f"status IN ({', '.join('?' * len(wanted.statuses))})": wanted.statuses,
            "corrects IS NULL": not corrections,
            "correction IS NOT NULL": wanted.corrected,
            TO_REVIEW: wanted.to_review,
        }
        where = " AND ".join([*terms, *(term for term, on in switches.items() if on)])
        sql = f"SELECT {COLUMNS} FROM {tables} WHERE {where} ORDER BY {key} {order} LIMIT ?"
        return [self._entry(row) for row in self.run(sql, [*terms.values(), *map(str, wanted.statuses), limit])]

    def _entry(self, row: tuple[Any, ...]) -> Entry:
        return Entry._make((*row[:-1], row[-1] and self.full_path(row[-1])))


def tidy_correction(text: str) -> str:
    """What a person typed, as readings spell it: a comma is a point, and `_` parts lines."""
    lines = [" ".join(line.split()) for line in text.replace(",", ".").replace("_", "\n").strip().splitlines()]
    tidy = "\n".join(filter(None, lines))
    if len(tidy) > MAX_CORRECTION or (tidy and not NUMBERS.fullmatch(tidy)):
        raise EdgeMnnError(f"{text[:40]!r} is not a number: use digits, a leading -, a point or comma, and spaces")
    return tidy
