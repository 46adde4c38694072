"""From frames to rows: one record for each card, one at each interval, or one on request."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from edge_mnn.camera.cards import Cards
from edge_mnn.camera.motion import Rest
from edge_mnn.camera.scene import Scene, agreed, jpeg_of, read_frame, scene_of, thumbnail_of, too_dark
from edge_mnn.camera.sources import Frame, turn
from edge_mnn.forms.form import Form
from edge_mnn.ocr.engine import Engine
from edge_mnn.records import EdgeMnnError, Reading
from edge_mnn.store.archive import keep_frame
from edge_mnn.store.entries import Entry
from edge_mnn.store.forms import load_form
from edge_mnn.store.history import Filter, History
from edge_mnn.store.models import model_path
from edge_mnn.store.settings import Settings

AGREEING_FRAMES = 3
RETRY_SECONDS = 5.0


class Watcher:
    def __init__(self, history: History, settings: Settings, on_reading: Callable[[], None] = lambda: None) -> None:
        """`on_reading` is called before frames are read, which takes far longer than looking at one."""
        self.history, self.settings, self.on_reading = history, settings, on_reading
        self.cards, self.rest = Cards(history), Rest()
        self.frames: deque[NDArray[np.uint8]] = deque(maxlen=AGREEING_FRAMES)
        self.form: Form | None = None
        self.engine: Engine | None = None
        self.problem: str | None = None
        self.now = self.due = 0.0
        self.judged: float | None = None  # when the rest began that was last looked at
        self.reload()

    def reload(self, model: bool = True) -> None:
        """Take up the form and the model in use. If one is bad, the old stays in force."""
        home, name = self.history.home, self.settings.camera.form
        self.problem = None
        try:
            self.engine = Engine.load(model_path(home)) if model else self.engine
        except (EdgeMnnError, OSError) as error:
            self.problem = None if self.engine else str(error)  # else the supervisor has said so
        try:
            self.form = load_form(home, name) if name else Form()
        except (EdgeMnnError, OSError) as error:
            self.problem = str(error)

    @property
    def has_frames(self) -> bool:
        return len(self.frames) == AGREEING_FRAMES

    @property
    def at_rest(self) -> bool:
        return self.rest.frames >= AGREEING_FRAMES and self.rest.seconds >= self.settings.camera.rest_seconds - 1e-6

    def see(self, frame: Frame) -> None:
        camera = self.settings.camera
        self.frames.append(turn(frame.pixels, camera.rotate, camera.hflip, camera.vflip))
        self.now, self.due = frame.seconds, self.due or frame.seconds + camera.rest_seconds
        thumbnail = thumbnail_of(self.frames[-1], self.form or Form())
        self.rest.see(thumbnail, self.now)
        if self.judged != self.rest.since:
            with suppress(EdgeMnnError):  # if the history cannot be written, the next record says so
                self.cards.glimpse(thumbnail)

    def record_if_due(self) -> list[Entry]:
        """Record a card that has come to rest, or the scene if the interval is over. A fault is kept in `problem`."""
        every = self.settings.camera.every_seconds
        ready = self.has_frames if every else self.at_rest and self.judged != self.rest.since
        if not ready or self.now < self.due - 1e-6:
            return []
        try:
            if every:
                self.due = max(self.due + every, self.now)
                return self._record(*self._read_scene())
            entries = self._record_new_card()
        except (EdgeMnnError, OSError) as error:
            self.problem, self.due = str(error), max(self.due, self.now + RETRY_SECONDS)
            return []
        self.judged = self.rest.since
        return entries

    def capture(self, again: bool) -> tuple[list[Entry], bool]:
        """Record the scene, and say whether the rows are new: a card keeps the rows it has, unless `again`."""
        readings, scene = self._read_scene()
        if not again and not self.settings.camera.every_seconds and (card := self.cards.find(scene)):
            return list(self.history.readings(Filter(arrival=card.arrival))), False
        return self._record(readings, scene), True

    def jpeg(self) -> bytes:
        return jpeg_of(self.frames[-1])

    def _record_new_card(self) -> list[Entry]:
        if too_dark(list(self.frames)):
            return []
        unread = scene_of(self.frames[-1], self.form or Form(), [])
        readings, scene = (
            ([], unread) if self.cards.is_bare_table(unread.view) else self._read_scene(self.cards.is_familiar)
        )
        return self._record(readings, scene) if self.cards.is_new(scene) else []

    def _read_scene(self, is_enough: Callable[[Scene], bool] = lambda scene: False) -> tuple[list[Reading], Scene]:
        """Read the last frame, and the others too unless that is enough: nothing is watched meanwhile."""
        self.on_reading()
        self.reload(model=self.engine is None)  # a form's list of allowed numbers may have been edited
        if self.form is None or self.engine is None:
            raise EdgeMnnError(self.problem)
        *earlier, last = self.frames
        readings = read_frame(last, self.engine, self.form)
        if is_enough(scene := scene_of(last, self.form, readings)):
            return readings, scene
        pages = [*(read_frame(frame, self.engine, self.form) for frame in earlier), readings]
        readings = [agreed(field) for field in zip(*pages, strict=True)]
        return readings, scene_of(last, self.form, readings)

    def _record(self, readings: list[Reading], scene: Scene) -> list[Entry]:
        assert self.form is not None
        try:
            with self.history.transaction():
                entries = keep_frame(self.history, self.settings.archive, self.jpeg(), readings, self.form)
                self.cards.add(scene, entries[0].arrival)
        except (EdgeMnnError, OSError):
            self.cards = Cards(self.history)  # the card is not recorded after all
            raise
        return entries
