"""An RTSP stream or a Video4Linux device, through OpenCV."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from edge_mnn.camera.frames import Frame
from edge_mnn.camera.streams import Decode, StreamCamera
from edge_mnn.extras import optional_module
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.camera_choice import camera_address
from edge_mnn.store.health import device_problem
from edge_mnn.store.settings import CameraSettings

SLOWEST_FPS = 5  # a device's exposure settles frame by frame


class VideoCamera(StreamCamera):
    def __init__(self, settings: CameraSettings) -> None:
        # Their own messages quote the address, with its password.
        os.environ.update(OPENCV_LOG_LEVEL="SILENT", OPENCV_FFMPEG_LOGLEVEL="-8")
        # Over UDP, a lost packet smears the picture until the next key frame.
        os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
        self._cv2 = optional_module("cv2", "sheets", "an RTSP camera" if settings.url else "camera.device")
        self._settings = settings
        place = camera_address(settings.url) if settings.url else settings.device
        super().__init__(f"the camera at {place}", settings.timeout_seconds)

    def _connect(self) -> Iterator[Decode]:
        settings = self._settings
        capture = self._open_stream(settings.url) if settings.url else self._open_device(settings.device or "")
        try:
            while capture.grab():
                yield partial(self._decode, capture)
        finally:
            capture.release()
        raise EdgeMnnError(f"{self.name} stopped sending: check its connection, and that no other program holds it")

    def _open_stream(self, url: str) -> Any:
        cv2, milliseconds = self._cv2, round(1000 * self.timeout)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, milliseconds, cv2.CAP_PROP_READ_TIMEOUT_MSEC, milliseconds]
        capture = cv2.VideoCapture(camera_address(url).parts.geturl(), cv2.CAP_FFMPEG, limits)
        if not capture.isOpened():
            hint = "check that it runs, and the path, user and password in camera.url"
            raise EdgeMnnError(f"{self.name} cannot be opened: {hint}")
        return capture

    def _open_device(self, device: str) -> Any:
        cv2, (width, height) = self._cv2, self._settings.size
        capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
        if not capture.isOpened():
            raise EdgeMnnError(_device_fault(Path(device)))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        capture.set(cv2.CAP_PROP_FPS, max(self._settings.fps, SLOWEST_FPS))
        return capture

    def _decode(self, capture: Any) -> Frame:
        is_whole, colours = capture.retrieve()
        if not is_whole:
            raise EdgeMnnError(f"{self.name} sends frames that cannot be decoded: choose H.264 or MJPEG on it")
        cv2, scale = self._cv2, max(self._settings.size) / max(colours.shape)
        if scale < 1:
            colours = cv2.resize(colours, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if colours.ndim == 2:
            return Frame(colours, time.monotonic())
        return Frame(cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY), time.monotonic(), colours=lambda: colours[..., ::-1])


def _device_fault(device: Path) -> str:
    if not device.exists():
        return f"there is no {device}: check the cable, and set camera.device to one of /dev/v4l/by-id/*"
    hint = "stop any other program that holds it, or set camera.device to another"
    return device_problem(device) or f"{device} gives no video: {hint}"
