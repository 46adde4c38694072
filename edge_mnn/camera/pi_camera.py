"""A Pi's camera module, or a USB camera that libcamera serves, through picamera2."""

import re
import time
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from edge_mnn.camera.buffers import FORMATS, colours_of, grey_of
from edge_mnn.camera.frames import Frame
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.health import device_problem
from edge_mnn.store.settings import CameraSettings
from edge_mnn.toml_tables import nearest

CONTINUOUS_FOCUS, SCANNING = 2, 1  # libcamera's AfModeContinuous and AfStateScanning
# Exposure and focus settle in so many frames, of which libcamera holds back the first. So the sensor is kept brisk.
LONGEST_FRAME = 200_000  # microseconds
STARTING_FRAMES = 10
RECTANGLE_LISTS = ("ScalerCrops", "AfWindows")


class PiCamera:
    def __init__(self, settings: CameraSettings) -> None:
        self.timeout = settings.timeout_seconds
        self.camera = _open(_import_picamera2(), settings.number)
        try:
            self._start(settings)
        except EdgeMnnError:
            self.camera.close()
            raise
        except Exception as error:
            self.camera.close()
            raise EdgeMnnError(f"the camera did not start ({error}): check camera.size and camera.controls") from error

    def frame(self) -> Frame:
        try:  # as bytes, since Bookworm's picamera2 makes no array of NV12
            (buffer,), metadata = self.camera.capture_buffers(["main"], wait=self.timeout)
        except TimeoutError as error:
            raise EdgeMnnError(f"the camera gave no frame for {self.timeout:g} s: check its cable") from error
        focusing, colours = metadata.get("AfState") == SCANNING, partial(colours_of, buffer, self.stream)
        return Frame(grey_of(buffer, self.stream), time.monotonic(), focusing, colours)

    def close(self) -> None:
        self.camera.cancel_all_and_flush()  # else `stop` waits behind a capture that never ends
        self.camera.stop()
        self.camera.close()

    def _start(self, settings: CameraSettings) -> None:
        camera, size, sensor = self.camera, settings.size, {}
        if mode := _full_field_mode(camera, size[0]):
            sensor = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]}
            if not {"ScalerCrop", "ScalerCrops"} & settings.controls.keys():  # another shape would be cut from it
                size = size[0], 2 * round(size[0] * mode["size"][1] / mode["size"][0] / 2)
        stream = {"format": "YUV420", "size": size}
        camera.configure(camera.create_preview_configuration(stream, buffer_count=3, sensor=sensor))
        # Only now: the controls' limits depend on the mode, and `configure` puts its own ScalerCrops over any given.
        controls = _controls(camera.camera_controls, settings)
        camera.set_controls(controls)
        if (duration := max(controls.get("FrameDurationLimits", [0]))) > LONGEST_FRAME:
            self.timeout += STARTING_FRAMES * duration / 1e6
        self.stream = camera.camera_configuration()["main"]  # the camera may have chosen otherwise
        if self.stream["format"] not in FORMATS:
            raise EdgeMnnError(f"the camera gives the unknown format {self.stream['format']}: try camera.device")
        camera.start()


def _full_field_mode(camera: Any, width: int) -> dict[str, Any] | None:
    """The smallest sensor mode that sees the whole field and is wide enough. A USB camera has none."""
    if "ScalerCrop" not in camera.camera_controls:
        return None
    modes = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
    areas = [mode["crop_limits"][2] * mode["crop_limits"][3] for mode in modes]
    whole = [mode for mode, area in zip(modes, areas, strict=True) if area >= 0.99 * max(areas)]
    return min(
        whole, key=lambda mode: (max(width - mode["size"][0], 0), mode["size"], -mode["bit_depth"]), default=None
    )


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
    chosen = {name: _checked(name, value, offered) for name, value in settings.controls.items()}
    controls: dict[str, Any] = {}
    if "FrameDurationLimits" in offered:  # picamera2 spends time on every frame, also on those that we skip
        least, most, _ = offered["FrameDurationLimits"]
        duration = max(min(1e6 / settings.fps, LONGEST_FRAME), chosen.get("ExposureTime", 0))
        controls["FrameDurationLimits"] = (int(min(max(duration, least), most)),) * 2
    if "AfMode" in offered and "LensPosition" not in chosen:  # libcamera's default is to focus far away
        controls["AfMode"] = CONTINUOUS_FOCUS
    if "ScalerCrops" in offered and "ScalerCrop" in chosen:  # which picamera2's own ScalerCrops would override
        controls["ScalerCrops"] = [chosen["ScalerCrop"]]
    if "AfMetering" in offered and "AfWindows" in chosen:  # else they are ignored
        controls["AfMetering"] = 1
    return controls | chosen


def _checked(name: str, value: Any, offered: dict[str, Any]) -> Any:
    if name not in offered:
        hint = f"did you mean {nearest(name, offered)!r}?" if offered else "it has none: remove it"
        raise EdgeMnnError(f"camera.controls: this camera has no control {name!r}; {hint}")
    if name == "ScalerCrop":
        return _rectangle(name, value)
    if name in RECTANGLE_LISTS:
        is_list = isinstance(value, list) and value and isinstance(value[0], list)
        return [_rectangle(name, each) for each in (value if is_list else [value])]
    return _named_value(name, value) if isinstance(value, str) else value


def _rectangle(control: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list) or len(value) != 4 or not all(type(each) is int and each >= 0 for each in value):
        raise EdgeMnnError(f"camera.controls: {control} takes [left, top, width, height] in the sensor's pixels")
    return tuple(value)


def _named_value(control: str, word: str) -> Any:
    """`AfMode = "Manual"` stands for libcamera's `AfModeEnum.Manual`."""
    from libcamera import controls

    enum = getattr(controls, f"{control}Enum", None) or getattr(controls.draft, f"{control}Enum", None)
    values = getattr(enum, "__members__", {})
    if word not in values:
        wanted = "one of " + ", ".join(values) if values else "a number, a list, true or false"
        raise EdgeMnnError(f"camera.controls: {control} must be {wanted}, not {word!r}")
    return values[word]
