"""`increasing` and `max_rate`: whether a value can follow those before it. Like all rules, they only demote."""

import time
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile
from typing import TYPE_CHECKING

from edge_mnn.forms.form import Field, Form
from edge_mnn.forms.rules import NUMBER
from edge_mnn.records import Status
from edge_mnn.store.entries import Entry
from edge_mnn.store.query import LAST_ID
from edge_mnn.store.schema import IN_FORCE

if TYPE_CHECKING:
    from edge_mnn.store.history import History

HELD_BACK = "held back: "  # starts the reason of a reading that nothing else speaks against
# Held-back readings that agree with each other win once they are more than the values that they contradict, and:
FEWEST_VALUES, ENOUGH_VALUES = 3, 20  # different ones, as from a meter that goes on from a new level
FEWEST_READINGS = 10  # or equal ones, which prove less, since the same picture is misread in the same way
LOOK_BACK = 500


@dataclass(frozen=True)
class Sample:
    value: Decimal
    seconds: float  # on the wall clock
    age: float  # on the history's clock, which never jumps, but stands still while the machine is off
    accepted: bool = False


def with_trend(history: "History", entry: Entry, form: Form) -> Entry:
    """A reading of a recorded arrival, `unsure` if it cannot follow the earlier values of its field."""
    field = form.field(entry.field) if entry.status == Status.OK else None
    if field is None or not _has_trend(field):
        return entry
    reason = broken_trend(history, entry.form, field, entry.text, entry)
    return entry._replace(status=str(Status.UNSURE), reason=reason) if reason else entry


def broken_trend(
    history: "History", form: str | None, field: Field, text: str, entry: Entry | None = None
) -> str | None:
    """Why the text cannot be the field's value in this entry, or without one, now."""
    if not _has_trend(field):
        return None
    if not NUMBER.fullmatch(text):
        return "not one number"
    age_now = history.age_clock()
    times = history.run("SELECT seconds, age_clock FROM arrivals WHERE id = ?", [entry.arrival]) if entry else None
    new = Sample(Decimal(text), *times[0] if times else (time.time(), age_now))
    rule = _Rule(field, booted=age_now - time.monotonic() + 1)
    place = form, field.name, *((entry.arrival, entry.page) if entry else (LAST_ID, 0))
    last = _samples(history, place, 1)
    if not last or (last[0].accepted and not rule.broken(last[0], new)):  # the usual case costs one row
        return None
    earlier = _samples(history, place, LOOK_BACK)
    accepted = [sample for sample in earlier if sample.accepted]
    if not accepted or not (reason := rule.broken(accepted[0], new)):
        return None
    contradicted = list(takewhile(lambda sample: rule.broken(sample, new), accepted))
    agreeing = [new]
    for sample in takewhile(lambda sample: not sample.accepted, earlier):
        if not rule.broken(sample, agreeing[-1]):
            agreeing.append(sample)
    return None if _outweighs(agreeing, contradicted) else HELD_BACK + reason


def _has_trend(field: Field) -> bool:
    return field.increasing or field.max_rate is not None


def _outweighs(agreeing: list[Sample], contradicted: list[Sample]) -> bool:
    values, others = (len({sample.value for sample in samples}) for samples in (agreeing, contradicted))
    if values >= max(FEWEST_VALUES, min(others + 1, ENOUGH_VALUES)):
        return True
    return len(agreeing) >= max(FEWEST_READINGS, len(contradicted) + 1)


@dataclass(frozen=True)
class _Rule:
    field: Field
    booted: float  # on the history's clock, a moment after this boot

    def broken(self, old: Sample, new: Sample) -> str | None:
        if self.field.increasing and new.value < old.value:
            return f"below the last value, {old.value}"
        if self.field.max_rate is None:
            return None
        seconds = new.age - old.age
        if old.age < self.booted:  # only the wall clock knows how long the machine was off
            seconds = max(seconds, new.seconds - old.seconds)
        # The last digit may turn at any moment, however slow the change is.
        step = Decimal(1).scaleb(min(int(sample.value.as_tuple().exponent) for sample in (old, new)))
        if abs(new.value - old.value) - step > self.field.max_rate * max(seconds, 0) / 3600:
            return f"too far from the last value, {old.value}, for a max_rate of {self.field.max_rate:.15g} an hour"
        return None


def _samples(history: "History", place: tuple[object, ...], limit: int) -> list[Sample]:
    """The accepted and the held-back values before a form's field on an arrival's page, newest first."""
    rows = history.run(
        "SELECT coalesce(correction, text), a.seconds, age_clock, correction IS NOT NULL OR status = 'ok' "
        "FROM events e INDEXED BY events_field CROSS JOIN arrivals a ON a.id = arrival "
        "WHERE form = ?1 AND field = ?2 AND arrival <= ?3 AND (arrival < ?3 OR page < ?4) "
        f"AND corrects IS NULL AND {IN_FORCE} AND coalesce(correction != '', status = 'ok' OR reason GLOB ?5) "
        "AND coalesce(correction, text) NOT GLOB ?6 ORDER BY arrival DESC, e.id DESC LIMIT ?7",
        [*place, f"{HELD_BACK}*", "*[^0-9.-]*", limit],
    )
    return [Sample(Decimal(text), *rest) for text, *rest in rows if NUMBER.fullmatch(text)]
