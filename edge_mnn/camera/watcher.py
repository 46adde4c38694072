"""From frames to rows: one record for each card or value, one at each interval, or one on request."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from edge_mnn.camera.cards import Cards
from edge_mnn.camera.frames import Frame
from edge_mnn.camera.motion import Rest
from edge_mnn.camera.pictures import Picture
from edge_mnn.camera.scene import (
    AGREEING_FRAMES,
    Scene,
    agreed_fields,
    has_display,
    jpeg_of,
    read_frame,
    scene_of,
    thumbnail_of,
    too_dark,
)
from edge_mnn.camera.values import Values
from edge_mnn.forms.form import Form
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import prepare
from edge_mnn.records import EdgeMnnError, Reading
from edge_mnn.store.archive import keep_frame
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import form_stamp, load_form
from edge_mnn.store.history import Filter, History
from edge_mnn.store.models import model_path
from edge_mnn.store.settings import Settings

RETRY_SECONDS = 5.0
RESTLESS_SECONDS = 10.0  # of movement without a pause, after which cards are looked for in spite of it
FOCUS_SECONDS = 30.0
HUNTING = "the camera's lens does not come to rest: give it more light, or set LensPosition under [camera.controls]"


class Watcher:
    def __init__(self, history: History, settings: Settings, on_reading: Callable[[], None] = lambda: None) -> None:
        """`on_reading` is called before frames are read, which takes far longer than looking at one."""
        self.history, self.settings, self.on_reading = history, settings, on_reading
        self.cards, self.values, self.rest = Cards(history), Values(history), Rest()
        self.pictures: deque[Picture] = deque(maxlen=AGREEING_FRAMES)  # the last that were in focus
        self.newest: Picture | None = None
        self.form: Form | None = None
        self.engine: Engine | None = None
        self.now = self.due = self.focused_at = self.next_search = 0.0
        self.judged: float | None = None  # when the rest began that was last looked at
        self.searched: list[str] = []  # the texts last found in a restless scene
        self.reload()

    def reload(self, model: bool = True) -> None:
        """Take up the form and the model in use. If one is bad, the old stays in force."""
        home, name = self.history.home, self.settings.camera.form
        self.fault: str | None = None
        try:
            self.engine = Engine.load(model_path(home)) if model else self.engine
        except (EdgeMnnError, OSError) as error:
            self.fault = None if self.engine else str(error)  # else the supervisor has said so
        self.stamp = name and form_stamp(home, name)
        try:
            form = load_form(home, name) if name else Form()
            prepare(form)
        except (EdgeMnnError, OSError) as error:
            self.fault = str(error)
            return
        if form != self.form:
            self.form, self.judged, self.values = form, None, Values(self.history)

    @property
    def problem(self) -> str | None:
        patience = FOCUS_SECONDS + 2 * AGREEING_FRAMES / self.settings.camera.fps
        return self.fault or (HUNTING if self.now - self.focused_at > patience else None)

    @property
    def has_frames(self) -> bool:
        return len(self.pictures) == AGREEING_FRAMES

    @property
    def at_rest(self) -> bool:
        return self.rest.frames >= AGREEING_FRAMES and self.rest.seconds >= self.settings.camera.rest_seconds - 1e-6

    def see(self, frame: Frame) -> None:
        camera = self.settings.camera
        if self.newest is None:
            self.due, self.focused_at = frame.seconds + camera.rest_seconds, frame.seconds
            self.next_search = frame.seconds + RESTLESS_SECONDS
        self.now, self.newest = frame.seconds, Picture(frame, camera)
        if camera.form and self.stamp != form_stamp(self.history.home, camera.form):
            self.on_reading()
            self.reload(model=False)  # at once, or a card in a new region would go unseen
        if frame.focusing:
            self.pictures.clear()
            self.rest = Rest()
            return
        self.pictures.append(self.newest)
        self.focused_at = self.now if self.has_frames else self.focused_at
        thumbnail = thumbnail_of(self.newest, self._form)
        self.rest.see(thumbnail, self.now)
        if self.at_rest:
            self.next_search, self.searched = self.now + RESTLESS_SECONDS + camera.rest_seconds, []
        if self.judged != self.rest.since and not self._follows_values:
            with suppress(EdgeMnnError):  # if the history cannot be written, the next record says so
                self.cards.glimpse(thumbnail)

    def record_if_due(self) -> list[Entry]:
        """Record a new card or value, or the scene if the interval is over. A fault is kept in `problem`."""
        if not self.pictures or (self.fault and self.now < self.due):
            return []
        try:
            if self.settings.camera.every_seconds:
                return self._record_at_interval(self.settings.camera.every_seconds)
            return self._record_new_value() if self._follows_values else self._record_new_card()
        except (EdgeMnnError, OSError) as error:
            self.fault, self.due = str(error), max(self.due, self.now + RETRY_SECONDS)
            return []

    def capture(self, again: bool) -> tuple[list[Entry], bool]:
        """Record the scene, and say whether the rows are new: a card or value keeps its rows, unless `again`."""
        if not self.has_frames:
            raise EdgeMnnError(self.problem)
        readings = self._agreed(self._read_last())
        if not again and not self.settings.camera.every_seconds and (arrival := self._recorded_arrival(readings)):
            return list(self.history.readings(Filter(arrival=arrival))), False
        return self._record(readings), True

    def jpeg(self) -> bytes:
        assert self.newest is not None
        return jpeg_of(self.newest.upright(in_colour=True))

    @property
    def _follows_values(self) -> bool:
        return has_display(self._form)

    @property
    def _form(self) -> Form:
        return self.form or Form()

    def _record_at_interval(self, every: float) -> list[Entry]:
        if not self.has_frames or self.now < self.due - 1e-6:
            return []
        self.due = max(self.due + every, self.now)
        return self._record(self._agreed(self._read_last()))

    def _record_new_value(self) -> list[Entry]:
        read_last = cache(self._read_last)
        self.values.see(self.pictures[-1], self._form, self.now, read_last)
        if not self.has_frames or not self.values.is_due(self.now, self.settings.camera.rest_seconds):
            return []
        entries = []
        if self._is_new_value(read_last()) and self._is_new_value(readings := self._agreed(read_last())):
            entries = self._record(readings)
        self.values.is_judged = self.values.frames > 0  # else the text has changed unseen, and must settle again
        return entries

    def _is_new_value(self, readings: list[Reading]) -> bool:
        scene = self._scene(readings)
        if not self.values.shows(readings, self.now) or (not scene.sure and too_dark(list(self.pictures))):
            return False
        return self.values.is_new(scene, readings, self._form)

    def _record_new_card(self) -> list[Entry]:
        if not self.at_rest:
            return self._search_restless_scene() if self.has_frames and self.now >= self.next_search else []
        if self.judged == self.rest.since:
            return []
        entries, readings = [], []
        if not too_dark(list(self.pictures)):
            scene = self._scene([])
            if not self.cards.is_bare_table(scene.view):
                readings = self._read_last()
                scene = self._scene(readings)
                if not self.cards.is_familiar(scene):  # else one frame is enough: nothing is watched meanwhile
                    readings = self._agreed(readings)
                    scene = self._scene(readings)
            entries = self._record(readings) if self.cards.is_new(scene) else []
        self.judged = self.rest.since
        return entries

    def _search_restless_scene(self) -> list[Entry]:
        """Beside a fan or a blinking lamp, a card has come to rest when it reads the same twice."""
        self.next_search = self.now + self.settings.camera.rest_seconds
        readings = [] if too_dark(list(self.pictures)) else self._read_last()
        scene = self._scene(readings)
        before, self.searched = self.searched, scene.texts
        if not scene.boxes or scene.texts != before or self.cards.find(scene):
            return []
        readings = self._agreed(readings)
        scene = self._scene(readings)
        return self._record(readings) if scene.texts == before and self.cards.is_new(scene) else []

    def _recorded_arrival(self, readings: list[Reading]) -> int | None:
        if self._follows_values:
            return self.values.recorded_arrival(self._scene(readings), readings, self._form)
        card = self.cards.find(self._scene(readings))
        return card.arrival if card else None

    def _scene(self, readings: list[Reading]) -> Scene:
        return scene_of(self.pictures[-1], self._form, readings)

    def _read_last(self) -> list[Reading]:
        self.on_reading()
        self.reload(model=self.engine is None)  # a form's list of allowed numbers may have been edited
        if self.form is None or self.engine is None:
            raise EdgeMnnError(self.fault)
        return read_frame(self.pictures[-1], self.engine, self.form)

    def _agreed(self, last: list[Reading]) -> list[Reading]:
        """The readings of the last frame, as far as the frames before it bear them out."""
        assert self.engine is not None
        return agreed_fields([*(read_frame(one, self.engine, self._form) for one in list(self.pictures)[:-1]), last])

    def _record(self, readings: list[Reading]) -> list[Entry]:
        scene, jpeg = self._scene(readings), jpeg_of(self.pictures[-1].upright(in_colour=self._follows_values))
        try:
            with self.history.transaction():
                entries = keep_frame(self.history, self.settings.archive, jpeg, readings, self._form)
                if self._follows_values:
                    self.values.add(scene, readings, entries[0].arrival)
                else:
                    self.cards.add(scene, entries[0].arrival)
        except (EdgeMnnError, OSError):
            self.cards, self.values = Cards(self.history), Values(self.history)  # it is not recorded after all
            raise
        return entries
