"""Reading archived files again. The caller brings the engine, so that nothing here loads numpy."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from edge_mnn.disk import Stamp
from edge_mnn.forms.form import Form
from edge_mnn.records import Reading, Status
from edge_mnn.store.client import wake_service
from edge_mnn.store.entries import Entry, by_sheet, entries_of
from edge_mnn.store.forms import load_form
from edge_mnn.store.history import Filter, History
from edge_mnn.store.kept import stamp_when_read
from edge_mnn.store.spool import spooled
from edge_mnn.store.trend import with_trend

Read = Callable[[Path, Form], Iterable[Reading]]


@dataclass
class Outcome:
    """What became of one file."""

    source: str
    problem: str | None = None  # why its old readings stay
    readings: int = 0
    changed: int = 0  # of those, how many have another text or status than before
    corrections: int = 0  # that stay in force
    disputed: list[int] = field(default_factory=list)  # new `ok` readings whose correction says otherwise
    unplaced: list[int] = field(default_factory=list)  # old corrected readings whose field was not read this time


def chosen_files(history: History, wanted: Filter, ids: Sequence[int] = ()) -> list[tuple[int, Form]]:
    """The arrivals of these ids, else those that match, each with today's form. `wanted.form` overrides the ids' own.

    Every form is loaded now, so that a faulty one stops the work before it starts.
    """
    entries = map(history.get, ids) if ids else history.readings(wanted)
    arrivals = sorted({entry.arrival for entry in entries})
    form_of = cache(lambda name: load_form(history.home, name) if name else Form())
    return [(arrival, form_of(wanted.form or _last_reading(history, arrival).form)) for arrival in arrivals]


def unusable_picture(history: History, entry: Entry) -> str | None:
    """Why the entry's file is not as it was read, if so. One that was read where it lay can be overwritten."""
    if entry.picture is None:
        return "its picture is gone"
    path = Path(entry.picture)
    then = stamp_when_read(history, path)
    return "its picture has changed since" if then and not then.same_content(Stamp.of(path.stat())) else None


def reread(history: History, arrival: int, form: Form, read: Read) -> Outcome:
    """Read one file again, and replace its readings in one commit. If that would lose any, leave them as they are."""
    last = _last_reading(history, arrival)
    if problem := unusable_picture(history, last):
        return Outcome(last.source, problem)
    assert last.picture
    with spooled(replace(reading, source=last.source) for reading in read(Path(last.picture), form)) as readings:
        if not (ending := deque(readings, maxlen=1)):
            return Outcome(last.source, "nothing in it was read")
        if ending[0].status == Status.FAILED and (last.status != Status.FAILED or ending[0].page <= last.page):
            return Outcome(last.source, ending[0].reason)
        with history.transaction():
            outcome = _replace(history, last, form, readings)
    wake_service(history.home)
    return outcome


def _last_reading(history: History, arrival: int) -> Entry:
    return history.newest(Filter(arrival=arrival, all=True), limit=1)[0]


def _replace(history: History, last: Entry, form: Form, readings: Iterable[Reading]) -> Outcome:
    """The new readings keep the time of the file's arrival, so that they stay in their day."""
    arrival, before, outcome = last.arrival, history.last_id(), Outcome(last.source)
    seconds = history.value("SELECT seconds FROM events WHERE id = ?", [last.id])
    earlier = _EarlierReadings(history, arrival, before)
    for entries in by_sheet(entries_of(readings, form, last.time, arrival)):
        for entry, old, discarded in earlier.match(entries):
            new = with_trend(history, entry, form)._replace(event="reread", discarded=discarded)
            if old:
                new = new._replace(replaces=old.id, correction=old.correction)
                history.update(old, replaced=True)
            id = history.append(new, seconds)
            outcome.readings += 1
            outcome.changed += old is None or (old.text, old.status) != (new.text, new.status)
            outcome.corrections += new.correction is not None
            if new.status == Status.OK and new.correction not in (None, new.text) and not discarded:
                outcome.disputed.append(id)
    history.run("INSERT INTO reread_hours VALUES (?, ?, ?)", [int(seconds // 3600), before + 1, history.last_id()])
    for old in history.readings(Filter(arrival=arrival, all=True), before=before + 1):
        if not old.replaced:  # no new reading tells followers that this one is gone
            history.change(old, "discard", replaced=True)
            if old.correction is not None:
                outcome.unplaced.append(old.id)
    return outcome


class _EarlierReadings:
    """A file's readings from all earlier times, found by their page, since an edited form may part sheets otherwise."""

    def __init__(self, history: History, arrival: int, last_id: int) -> None:
        self._history, self._values = history, [arrival, last_id]
        self._terms = "events e INDEXED BY events_sheet WHERE arrival = ? AND id <= ? AND corrects IS NULL"
        self._sheets_on: defaultdict[int, set[int]] = defaultdict(set)
        for page, sheet in history.run(f"SELECT DISTINCT page, sheet FROM {self._terms}", self._values):
            self._sheets_on[page].add(sheet)

    def match(self, sheet: list[Entry]) -> Iterator[tuple[Entry, Entry | None, bool]]:
        """Each reading of a new sheet, the one that it replaces, and whether the sheet had been discarded."""
        pages = {entry.page for entry in sheet}
        numbers = ", ".join(str(number) for page in pages for number in self._sheets_on[page])
        olds = sorted(self._history.fetch(f"{self._terms} AND sheet IN ({numbers})", self._values))
        olds = [old for old in olds if old.page in pages]
        # The newest wins. One that was replaced long ago counts too: its field may only have been gone for a while.
        on_page, on_sheet = {(old.page, old.field): old for old in olds}, {old.field: old for old in olds}
        discarded = next((old.discarded for old in reversed(olds) if old.page == min(pages)), False)
        for entry in sheet:
            old = on_page.get((entry.page, entry.field))
            moved = on_sheet.get(entry.field)
            if moved and not moved.replaced and (old is None or old.replaced):
                old = moved  # the form now has this field on another page of the sheet
            if old and old.status == Status.FAILED and old.correction == "":
                old = old._replace(correction=None)  # that only took a file with no picture out of review
            yield entry, old, discarded
