"""The history: readings, and changes to them, in one sequence whose ids only grow."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.database import Database
from edge_mnn.store.entries import Arrival, Entry, by_sheet, entries_of
from edge_mnn.store.paths import path_as_text
from edge_mnn.store.query import ALL, LAST_ID, Filter, conditions, id_ranges
from edge_mnn.store.search import indexed_line
from edge_mnn.store.trend import with_trend

__all__ = ["ALL", "LAST_ID", "Filter", "History"]

BATCH = 200  # rows for each query of a long listing, so that it holds little memory, and no snapshot open
# In the order of Entry's attributes.
STORED = """time, arrival, source, page, form, field, text, status, confidence, reason, model, correction, corrects,
    sheet, event, replaces, replaced, discarded, optional, characters, place"""
EVENT = "coalesce(event, iif(corrects, 'correction', 'reading'))"  # rows of format 1 do not say
COLUMNS = f"e.id, {STORED.replace('event', EVENT)}, (SELECT picture FROM arrivals WHERE arrivals.id = arrival)"
INSERT = f"INSERT INTO events (seconds, {STORED}) VALUES (?{', ?' * len(STORED.split(','))})"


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
            (seconds, stamp), age_clock = _now(), self.age_clock(store=True)
            for arrival in arrivals:
                picture = arrival.picture and self.stored_path(arrival.picture)
                number = self.insert(
                    "INSERT INTO arrivals VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    [arrival.claim, arrival.origin, picture, arrival.size, seconds, age_clock],
                )
                for entry in entries_of(arrival.readings, arrival.form, stamp, number):
                    self.append(with_trend(self, entry, arrival.form), seconds)

    def append(self, entry: Entry, seconds: float) -> int:
        """Add a row within a transaction, and return its id."""
        id = self.insert(INSERT, [seconds, *entry[1:-1]])
        if entry.corrects is None:
            self.run("INSERT INTO words (rowid, line) VALUES (?, ?)", [id, _words(entry)])
        return id

    def change(self, entry: Entry, event: str, **values: Any) -> Entry:
        """Set columns of a reading, and append the event that tells followers of it. Returns that event."""
        seconds, stamp = _now()
        with self.transaction():
            change = self.update(entry, **values)._replace(time=stamp, corrects=entry.id, event=event)
            return change._replace(id=self.append(change, seconds))

    def update(self, entry: Entry, **values: Any) -> Entry:
        """Set columns of a reading that was fetched in this transaction, and keep the search index in step."""
        updated = entry._replace(**values)
        columns = ", ".join(f"{name} = ?" for name in values)
        self.run(f"UPDATE events SET {columns} WHERE id = ?", [*values.values(), entry.id])
        if _words(entry) != _words(updated):
            self.run("INSERT INTO words (words, rowid, line) VALUES ('delete', ?, ?)", [entry.id, _words(entry)])
            self.run("INSERT INTO words (rowid, line) VALUES (?, ?)", [entry.id, _words(updated)])
        return updated

    def get(self, id: int) -> Entry:
        """The row with this id, as it is."""
        for entry in self.fetch("events e WHERE id = ?", [id]) if 0 < id <= LAST_ID else []:
            return entry
        raise EdgeMnnError(f"there is no reading {id}: `edge-mnn log` shows the ids")

    def reading(self, id: int) -> Entry:
        """The reading that an id stands for today: that of a change, or the one that has replaced it."""
        entry = self.get(id)
        if entry.corrects:
            entry = self.get(entry.corrects)
        while entry.replaced:
            successors = self.fetch(
                "events e INDEXED BY events_arrival WHERE arrival = ? AND id > ? AND replaces = ? LIMIT 1",
                [entry.arrival, entry.id, entry.id],
            )
            if not successors:
                raise EdgeMnnError(f"reading {id} went when its file was read again: `edge-mnn log` shows the new ids")
            entry = successors[0]
        return entry

    def newest(self, wanted: Filter = ALL, limit: int = 20, before: int = LAST_ID) -> list[Entry]:
        """The newest readings with an id below `before`, newest first, each with its newest correction."""
        return self._select(wanted, 0, before, "DESC", limit)

    def readings(
        self, wanted: Filter = ALL, after: int = 0, limit: int | None = None, before: int = LAST_ID
    ) -> Iterator[Entry]:
        """The readings with an id above `after`, oldest first, each with its newest correction."""
        return self._ascending(wanted, after, before, limit, changes=False)

    def events(
        self, wanted: Filter = ALL, after: int = 0, limit: int | None = None, before: int = LAST_ID
    ) -> Iterator[Entry]:
        """Like `readings`, but each change is an entry too, and none is left out for not being in force."""
        return self._ascending(replace(wanted, all=True), after, before, limit, changes=True)

    def sheet(self, arrival: int, sheet: int) -> list[Entry]:
        """The readings of one sheet, discarded or not, in the order in which they were read."""
        return self.fetch(
            "events e INDEXED BY events_sheet WHERE arrival = ? AND sheet = ? AND corrects IS NULL AND replaced = 0",
            [arrival, sheet],
        )

    def sheets(self, wanted: Filter = ALL, after: int = 0) -> Iterator[list[Entry]]:
        """Each sheet with a reading that matches, whole, oldest first."""
        wanted = replace(wanted, all=False)
        is_whole = wanted == Filter(form=wanted.form, since=wanted.since, until=wanted.until) and not after
        for matches in by_sheet(self.readings(wanted, after)):
            yield matches if is_whole else self.sheet(matches[0].arrival, matches[0].sheet)

    def first_pages(self, arrival: int) -> list[int]:
        """The page on which each sheet of a file starts, discarded or not."""
        sql = "SELECT min(page) FROM events WHERE arrival = ? AND corrects IS NULL AND replaced = 0 GROUP BY sheet"
        return sorted(page for (page,) in self.run(sql, [arrival]))

    def last_id(self) -> int:
        return self.value("SELECT max(id) FROM events") or 0

    def counts(self, form: str | None = None, ever: bool = False) -> Counter[str]:
        """How many readings in force have each status. With `ever`, how many were recorded, which never falls."""
        return self._tally("recorded" if ever else "count", form)

    def count_to_review(self, form: str | None = None) -> int:
        return self._tally("to_review", form).total()

    def count_corrected(self, form: str | None = None) -> int:
        return self._tally("corrected", form).total()

    def forms(self) -> list[str]:
        """The forms that have readings."""
        rows = self.run("SELECT DISTINCT form FROM tallies WHERE form != '' AND recorded ORDER BY form")
        return [form for (form,) in rows]

    def current(self) -> list[Entry]:
        """The reading of each field of each form from the newest arrival. If it is not in force, it has no value."""
        return self.fetch("events e WHERE id IN (SELECT id FROM latest) ORDER BY id", [])

    def fetch(self, tables_and_terms: str, values: Sequence[Any]) -> list[Entry]:
        """The entries that SQL selects, given from after its FROM, where `events` is called `e`."""

        @lru_cache(maxsize=1)  # the readings of a file lie together
        def picture(stored: bytes | None) -> str | None:
            path = stored and self.full_path(stored)
            return path if path and os.path.isfile(path) else None  # noqa: PTH113 - see full_path

        return [
            Entry._make((*row[:-6], bool(row[-6]), bool(row[-5]), bool(row[-4]), *row[-3:-1], picture(row[-1])))
            for row in self.run(f"SELECT {COLUMNS} FROM {tables_and_terms}", values)
        ]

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

    def _tally(self, column: str, form: str | None) -> Counter[str]:
        sql = f"SELECT status, sum({column}) FROM tallies WHERE form = coalesce(?, form) AND {column} GROUP BY status"
        return Counter(dict(self.run(sql, [form and path_as_text(form)])))

    def _ascending(self, wanted: Filter, after: int, before: int, limit: int | None, changes: bool) -> Iterator[Entry]:
        def batches(after: int, before: int, size: int) -> Iterator[Entry]:
            while entries := self._select(wanted, after, before, "ASC", size, changes):
                yield from entries
                after = entries[-1].id if len(entries) == size else before

        return islice(batches(after, min(before, self.last_id() + 1), min(limit or BATCH, BATCH)), limit)

    def _select(
        self, wanted: Filter, after: int, before: int, order: str, limit: int, changes: bool = False
    ) -> list[Entry]:
        key, terms, values = conditions(wanted, changes)
        sql = f"{terms} AND {key} > ? AND {key} < ? ORDER BY {key} {order} LIMIT ?"
        entries: list[Entry] = []
        for first, last in sorted(id_ranges(self, ALL if changes else wanted), reverse=order == "DESC"):
            low, high = max(after, first - 1), min(before, last + 1, LAST_ID)
            if low < high and len(entries) < limit:
                entries += self.fetch(sql, [*values, low, high, limit - len(entries)])
        return entries


def _now() -> tuple[float, str]:
    now = datetime.now().astimezone()
    return now.timestamp(), now.isoformat(timespec="milliseconds")


def _words(entry: Entry) -> str:
    return indexed_line(entry.text, entry.correction, entry.source, entry.status, entry.form)
