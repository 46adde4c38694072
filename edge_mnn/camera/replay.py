"""A folder of pictures as a camera."""

import re
import time
from collections import deque
from pathlib import Path

from edge_mnn.camera.frames import Frame, frame_of_file
from edge_mnn.ignored import is_ignored
from edge_mnn.imaging.formats import kind_by_name
from edge_mnn.records import EdgeMnnError, PictureError
from edge_mnn.store.settings import CameraSettings


class Replay:
    """Plays a folder's pictures once, in the order of their names, then shows the last until more are added."""

    def __init__(self, folder: Path, settings: CameraSettings) -> None:
        self.folder, self.settings, self.timeout = folder, settings, settings.timeout_seconds
        self.waiting: deque[str] = deque()
        self.listed: set[str] = set()
        self.shown: Frame | None = None
        self.count = self.repeats = self.listed_at = 0

    def frame(self) -> Frame:
        if not self.waiting:
            self._list()
        while self.waiting and self.repeats <= 0:
            self._load(self.folder / self.waiting.popleft())
        if self.shown is None:
            raise EdgeMnnError(f"camera.replay: {self.folder} holds no pictures: put some frames there")
        self.count, self.repeats = self.count + 1, self.repeats - 1
        return self.shown._replace(seconds=self.count / self.settings.fps)  # so a slow machine sees the same film

    def close(self) -> None:
        """Nothing is held between frames."""

    def _list(self) -> None:
        try:
            changed = self.folder.stat().st_mtime_ns
            if changed == self.listed_at:
                return
            names = {path.name for path in self.folder.iterdir() if _is_frame(path)}
        except OSError as error:
            raise EdgeMnnError(f"camera.replay: {self.folder}: {error.strerror}; name a folder of frames") from error
        self.waiting.extend(sorted(names - self.listed, key=lambda name: re.sub(r"\d+", _padded, name)))
        self.listed = names
        if abs(time.time_ns() - changed) > 2e9:  # file times are coarse: a fresh one may yet hide another change
            self.listed_at = changed

    def _load(self, path: Path) -> None:
        try:
            self.shown = frame_of_file(path.read_bytes(), max(self.settings.size), 0)
            self.repeats = self.settings.replay_repeat
        except (PictureError, OSError) as error:
            if self.shown is None and not self.waiting:
                raise EdgeMnnError(f"camera.replay: cannot read {path}: {error}") from error
            self.listed.discard(path.name)  # perhaps it is still being written


def _is_frame(path: Path) -> bool:
    return bool(kind_by_name(path)) and not is_ignored(path.name) and path.is_file()


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)  # 2.png comes before 10.png
