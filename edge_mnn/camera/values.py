"""When a display shows a new value. Its text decides, since its picture may flicker, or change by one small segment."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edge_mnn.camera.likeness import Comparison
from edge_mnn.camera.motion import View, differ, has_changed
from edge_mnn.camera.pictures import Picture
from edge_mnn.camera.scene import AGREEING_FRAMES, Scene
from edge_mnn.forms.form import Form
from edge_mnn.records import WHOLE_PAGE, Reading, Status
from edge_mnn.store.history import Filter, History
from edge_mnn.store.trend import HELD_BACK, broken_trend

NOTE = "camera_value_1"  # the number is the format
FIELD_SIDE = 320  # fine enough for one segment, even where the field is the whole frame
RECHECK_SECONDS = 10.0  # a change too faint or too slow to be seen is read within this time


@dataclass(frozen=True)
class Value:
    """What the last record showed."""

    arrival: int
    scene: Scene
    texts: dict[str, str]  # by field
    sure: list[str]  # the fields that were read with confidence, whether or not they were then held back


class Values:
    def __init__(self, history: History) -> None:
        self.history = history
        noted = json.loads(history.recall(NOTE) or "null")
        self.recorded = noted and Value(**noted | {"scene": Scene.from_dict(noted["scene"])})
        self.texts: dict[str, str] | None = None  # that the display has shown since `since`, in so many `frames`
        self.since = self.read_at = 0.0
        self.frames = 0
        self.views: list[View] = []  # of the frame that was last read
        self.is_judged = False

    def see(self, picture: Picture, form: Form, now: float, read: Callable[[], list[Reading]]) -> None:
        """Follow the text. A frame is read only if it looks different from the last that was."""
        views = _views(picture, form)
        if (
            now >= self.read_at + RECHECK_SECONDS
            or len(views) != len(self.views)
            or any(map(has_changed, self.views, views))
        ):
            self.shows(read(), now)
            self.views, self.is_judged = views, False
        self.frames += 1

    def shows(self, readings: Sequence[Reading], now: float) -> bool:
        """Note what was read, and say whether it is the same as before."""
        self.read_at, same = now, _texts(readings) == self.texts
        if not same:
            self.texts, self.since, self.frames = _texts(readings), now, 0
        return same

    def is_due(self, now: float, seconds: float) -> bool:
        """Whether the text has settled, and is yet to be judged."""
        return not self.is_judged and self.frames >= AGREEING_FRAMES and now - self.since >= seconds - 1e-6

    def is_new(self, scene: Scene, readings: Sequence[Reading], form: Form) -> bool:
        """Whether a value deserves a record. A blank display does not, nor one more guess at the same picture."""
        old = self.recorded
        if old is None or not any(scene.texts):
            return any(scene.texts)
        if _is_covered(old.scene, scene):
            return False
        sure = [reading for reading in readings if reading.status == Status.OK]
        if any(reading.field not in old.sure or reading.text != old.texts[reading.field] for reading in sure):
            return True
        if _texts(readings) != old.texts:
            return differ(old.scene.view, scene.view)
        return self._has_become_plausible(old, sure, form)

    def recorded_arrival(self, scene: Scene, readings: Sequence[Reading], form: Form) -> int | None:
        """The record of this value, if it has one."""
        old = self.recorded
        return old.arrival if old and old.texts == _texts(readings) and not self.is_new(scene, readings, form) else None

    def add(self, scene: Scene, readings: Sequence[Reading], arrival: int) -> None:
        sure = [reading.field for reading in readings if reading.status == Status.OK]
        value = Value(arrival, scene, _texts(readings), sure)
        self.history.remember(NOTE, json.dumps(vars(value) | {"scene": scene.as_dict()}))
        self.recorded = value

    def _has_become_plausible(self, old: Value, sure: Sequence[Reading], form: Form) -> bool:
        """A value that `max_rate` held back may only have come early, and a meter may then stand for days."""
        fields = {reading.field: form.field(reading.field) for reading in sure}
        return any(
            entry.to_review
            and (entry.reason or "").startswith(HELD_BACK)
            and (field := fields.get(entry.field))
            and not broken_trend(self.history, form.name, field, entry.text)
            for entry in self.history.readings(Filter(arrival=old.arrival))
        )


def _views(picture: Picture, form: Form) -> list[View]:
    regions = [WHOLE_PAGE] if form.reference else [field.region for field in (*form.fields, *form.tables)]
    return [picture.view(region, form.rotate, FIELD_SIDE) for region in regions]


def _is_covered(old: Scene, new: Scene) -> bool:
    """Something hides a part of the recorded value, whose other digits must not pass for a new one."""
    if not old.boxes or old.view.shape != new.view.shape or old.texts == new.texts:
        return False
    if new.sure and len(new.boxes) >= len(old.boxes):
        return False
    comparison = Comparison(old.view, new.view, old.boxes)
    if comparison.has_only_dimmed():
        return False
    return comparison.partly_covered() or (not new.sure and bool(new.boxes) and comparison.hidden(new.boxes))


def _texts(readings: Sequence[Reading]) -> dict[str, str]:
    return {reading.field: reading.text for reading in readings}
