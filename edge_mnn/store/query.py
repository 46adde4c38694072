"""From a filter to SQL that needs no pass over the whole history."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.database import Database
from edge_mnn.store.paths import path_as_text
from edge_mnn.store.schema import CORRECTED, IN_FORCE, TO_REVIEW
from edge_mnn.store.search import match_query

LAST_ID = 2**63 - 1
REVIEWED_STATUSES = ("unsure", "failed", "empty")
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
IDS_IN_RANGE = 4096  # rereads that lie this close are looked through together


@dataclass(frozen=True)
class Filter:
    """Which entries are wanted. The default takes every reading that is in force."""

    statuses: tuple[str, ...] = ()
    form: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # not included
    search: str = ""  # part of a text, correction or source; one or two characters must match a whole number
    to_review: bool = False  # as `Entry.to_review`
    corrected: bool = False
    arrival: int | None = None
    all: bool = False  # also those that were replaced or discarded


ALL = Filter()


def parse_time(text: str, end: bool = False) -> datetime:
    """A date stands for its start; with `end` for its end, so that `until` includes the day itself."""
    days = {"today": date.today(), "yesterday": date.today() - timedelta(days=1)}
    try:
        if ago := re.fullmatch(r"([0-9]+) ?([smhdw])", text):
            return datetime.now().astimezone() - timedelta(**{UNITS[ago[2]]: int(ago[1])})
        if text in days or len(text) <= len("2026-05-01"):
            day = (days.get(text) or date.fromisoformat(text)) + timedelta(days=end)
            return datetime(day.year, day.month, day.day).astimezone()
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, OSError):
        raise EdgeMnnError(f"{text!r} is no time: write 2026-05-01, 2026-05-01T14:30, today, 2h or 7d") from None


def conditions(wanted: Filter, changes: bool) -> tuple[str, str, list[Any]]:
    """The column of ids to order by; the SQL from after FROM to the end of WHERE; and its values."""
    key, tables = "e.id", "events e"
    terms: dict[str, Any] = {"form = ?": wanted.form and path_as_text(wanted.form), "arrival = ?": wanted.arrival}
    terms["seconds >= ?"] = wanted.since and wanted.since.timestamp()
    terms["seconds < ?"] = wanted.until and wanted.until.timestamp()
    statuses = wanted.statuses or (REVIEWED_STATUSES if wanted.to_review else ())
    by_form = "events_form" if wanted.form else "events"
    if query := match_query(wanted.search, statuses, wanted.form, wanted.corrected):
        key, tables = "words.rowid", "words CROSS JOIN events e ON e.id = words.rowid"
        terms["words MATCH ?"] = query
    elif wanted.arrival:
        tables += " INDEXED BY events_arrival"
    elif wanted.to_review:
        tables += f" INDEXED BY {by_form}_to_review"
    elif wanted.corrected and not wanted.all:
        tables += f" INDEXED BY {by_form}_corrected"
    elif wanted.form and not changes:  # left to itself, SQLite may take events_field, and sort
        tables += " INDEXED BY events_form" + "_status" * bool(statuses)
    terms = {term: value for term, value in terms.items() if value is not None}
    switches = {
        f"status IN ({', '.join('?' * len(wanted.statuses))})": wanted.statuses,
        "corrects IS NULL": not changes,
        IN_FORCE: not wanted.all,
        "correction IS NOT NULL" if wanted.all else CORRECTED: wanted.corrected,
        TO_REVIEW: wanted.to_review,
    }
    where = " AND ".join([*terms, *(term for term, on in switches.items() if on)]) or "true"
    return key, f"{tables} WHERE {where}", [*terms.values(), *map(str, wanted.statuses)]


def id_ranges(history: Database, wanted: Filter) -> list[tuple[int, int]]:
    """Separate ranges, ends included, that hold every reading within the filter's times.

    Times need not grow with ids, since the clock can jump; but each hour's ids are known.
    """
    if not (wanted.since or wanted.until):
        return [(1, LAST_ID)]
    hours = [
        time.timestamp() // 3600 if time else end for time, end in ((wanted.since, -LAST_ID), (wanted.until, LAST_ID))
    ]
    spans = "SELECT min(first_id), max(last_id) FROM {} WHERE hour BETWEEN ? AND ?"
    sql = f"{spans.format('hours')} UNION ALL {spans.format('reread_hours')} GROUP BY first_id / {IDS_IN_RANGE}"
    ranges: list[tuple[int, int]] = []
    for first, last in sorted(span for span in history.run(sql, hours * 2) if span[0]):
        if ranges and first <= ranges[-1][1] + 1:
            ranges[-1] = ranges[-1][0], max(last, ranges[-1][1])
        else:
            ranges.append((first, last))
    return ranges
