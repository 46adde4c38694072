"""Where frames come from: a camera behind picamera2, or a folder of pictures."""

import re
import time
from collections import deque
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from edge_mnn.ignored import is_ignored
from edge_mnn.imaging.formats import kind_by_name
from edge_mnn.imaging.pages import open_pages
from edge_mnn.records import WHOLE_PAGE, EdgeMnnError, PictureError
from edge_mnn.store.health import device_problem
from edge_mnn.store.settings import CameraSettings
from edge_mnn.toml_tables import nearest

CONTINUOUS_FOCUS = 2  # libcamera's AfModeContinuous
LUMA_CHANNEL = {"YUYV": 0, "YVYU": 0}  # in every other packed format channel 1 is luma, or green, which will do


class Frame(NamedTuple):
    pixels: NDArray[np.uint8]  # (height, width), grey
    seconds: float  # on a clock that never jumps


class Source(Protocol):
    def frame(self) -> Frame: ...

    def close(self) -> None: ...


def open_source(settings: CameraSettings) -> Source:
    return Replay(settings.replay, settings) if settings.replay else PiCamera(settings)


def turn(pixels: NDArray[np.uint8], degrees: float, hflip: bool = False, vflip: bool = False) -> NDArray[np.uint8]:
    """Turn clockwise by the nearest quarter, then mirror. It is a view, so frames that are never read cost no copy."""
    return np.rot90(pixels, -round(degrees / 90))[:: -1 if vflip else 1, :: -1 if hflip else 1]


class PiCamera:
    """A Pi's camera module, or a USB camera that libcamera serves."""

    def __init__(self, settings: CameraSettings) -> None:
        self.timeout = settings.timeout_seconds
        self.camera = _open(_import_picamera2(), settings.number)
        try:
            stream = {"format": "YUV420", "size": settings.size}
            controls = _controls(self.camera.camera_controls, settings)
            self.camera.configure(self.camera.create_preview_configuration(stream, buffer_count=3, controls=controls))
            self.stream = self.camera.camera_configuration()["main"]  # the camera may have chosen otherwise
            self.camera.start()
        except EdgeMnnError:
            self.camera.close()
            raise
        except Exception as error:
            self.camera.close()
            raise EdgeMnnError(f"the camera did not start ({error}): check camera.size and camera.controls") from error

    def frame(self) -> Frame:
        try:
            array = self.camera.capture_array("main", wait=self.timeout)
        except TimeoutError as error:
            raise EdgeMnnError(f"the camera gave no frame for {self.timeout:g} s: check its cable") from error
        width, height = self.stream["size"]
        if array.ndim == 3:
            array = array[..., LUMA_CHANNEL.get(self.stream["format"], 1)]
        return Frame(array[:height, :width], time.monotonic())  # less the colour planes and each row's padding

    def close(self) -> None:
        self.camera.cancel_all_and_flush()  # else `stop` waits behind a capture that never ends
        self.camera.stop()
        self.camera.close()


class Replay:
    """Plays a folder's pictures once, in the order of their names, then shows the last until more are added."""

    def __init__(self, folder: Path, settings: CameraSettings) -> None:
        self.folder, self.settings = folder, settings
        self.waiting: deque[str] = deque()
        self.listed: set[str] = set()
        self.pixels: NDArray[np.uint8] | None = None
        self.count = self.repeats = self.listed_at = 0

    def frame(self) -> Frame:
        if not self.waiting:
            self._list()
        while self.waiting and self.repeats <= 0:
            self._load(self.folder / self.waiting.popleft())
        if self.pixels is None:
            raise EdgeMnnError(f"camera.replay: {self.folder} holds no pictures: put some frames there")
        self.count, self.repeats = self.count + 1, self.repeats - 1
        return Frame(self.pixels, self.count / self.settings.fps)  # so a slow machine sees the same film

    def close(self) -> None:
        """Nothing is held between frames."""

    def _list(self) -> None:
        try:
            changed = self.folder.stat().st_mtime_ns
            if changed == self.listed_at:
                return
            names = {path.name for path in self.folder.iterdir() if kind_by_name(path) and not is_ignored(path.name)}
        except OSError as error:
            raise EdgeMnnError(f"camera.replay: {self.folder}: {error.strerror}; name a folder of frames") from error
        self.waiting.extend(sorted(names - self.listed, key=lambda name: re.sub(r"\d+", _padded, name)))
        self.listed = names
        if abs(time.time_ns() - changed) > 2e9:  # file times are coarse: a fresh one may yet hide another change
            self.listed_at = changed

    def _load(self, path: Path) -> None:
        try:
            self.pixels = next(open_pages(path)).grey(WHOLE_PAGE, max(self.settings.size))
            self.repeats = self.settings.replay_repeat
        except (PictureError, OSError) as error:
            if self.pixels is None and not self.waiting:
                raise EdgeMnnError(f"camera.replay: cannot read {path}: {error}") from error
            self.listed.discard(path.name)  # perhaps it is still being written


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)  # 2.png comes before 10.png


def _import_picamera2() -> ModuleType:
    try:
        import picamera2
    except Exception as error:
        if re.search(r"numpy|dtype|_ARRAY_API", str(error), re.IGNORECASE) or isinstance(error, ValueError):
            raise EdgeMnnError(
                f"picamera2 does not fit numpy {np.__version__} ({error}): run `pip uninstall numpy` in this venv "
                "so that the system's is used, or run `sudo scripts/install` again"
            ) from error
        raise EdgeMnnError(
            f"picamera2 cannot be imported ({error}): run `sudo apt install python3-picamera2`, "
            "and make the venv with --system-site-packages"
        ) from error
    return picamera2


def _open(picamera2: ModuleType, number: int) -> Any:
    try:
        return picamera2.Picamera2(number)
    except Exception as error:
        if isinstance(error, IndexError) or re.search(r"No camera|not found", str(error)):
            raise EdgeMnnError(
                device_problem()
                or f"no camera number {number} was found: check its cable, and that `rpicam-hello` sees it"
            ) from error
        raise EdgeMnnError(
            f"the camera is busy ({error.__cause__ or error}): another program may hold it; stop that program"
        ) from error


def _controls(offered: dict[str, tuple[Any, Any, Any]], settings: CameraSettings) -> dict[str, Any]:
    """Our defaults, as far as the camera offers them (each as least, most, default), and then the user's."""
    controls: dict[str, Any] = {}
    if "FrameDurationLimits" in offered:  # picamera2 spends time on every frame, also on those that we skip
        least, most, _ = offered["FrameDurationLimits"]
        controls["FrameDurationLimits"] = (int(min(max(1e6 / settings.fps, least), most)),) * 2
    if "AfMode" in offered and "LensPosition" not in settings.controls:  # libcamera's default is to focus far away
        controls["AfMode"] = CONTINUOUS_FOCUS
    for name, value in settings.controls.items():
        if name not in offered:
            hint = f"did you mean {nearest(name, offered)!r}?" if offered else "it has none: remove it"
            raise EdgeMnnError(f"camera.controls: this camera has no control {name!r}; {hint}")
        controls[name] = _named_value(name, value) if isinstance(value, str) else value
    return controls


def _named_value(control: str, word: str) -> Any:
    """`AfMode = "Manual"` stands for libcamera's `AfModeEnum.Manual`."""
    from libcamera import controls

    enum = getattr(controls, f"{control}Enum", None) or getattr(controls.draft, f"{control}Enum", None)
    values = getattr(enum, "__members__", {})
    if word not in values:
        wanted = "one of " + ", ".join(values) if values else "a number, a list, true or false"
        raise EdgeMnnError(f"camera.controls: {control} must be {wanted}, not {word!r}")
    return values[word]
