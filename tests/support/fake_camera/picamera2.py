"""Stands in for picamera2, to play the faults that libcamera's virtual camera cannot.

The folder $FAKE_CAMERA holds `scene.png`; `plan`, with a word for each opening in turn (the last one repeats);
and `calls`, to which each opening and closing is added.
"""

import io
import json
import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

FOLDER = Path(os.environ["FAKE_CAMERA"])
PADDING = 32
# Camera Module 3's sizes, each with the part of the sensor that it sees.
MODES = {(1536, 864): (768, 432, 3072, 1728), (2304, 1296): (0, 0, 4608, 2592), (4608, 2592): (0, 0, 4608, 2592)}
HELD_BACK = 8  # frames, while the exposure settles


def note(call, **details):
    with (FOLDER / "calls").open("a") as calls:
        calls.write(json.dumps({"call": call, "time": time.monotonic(), **details}) + "\n")


class Picamera2:
    def __init__(self, camera_num=0):
        note("open", pid=os.getpid())
        plan = (FOLDER / "plan").read_text().split()
        self.fault = plan[min((FOLDER / "calls").read_text().count('"open"'), len(plan)) - 1]
        self.count, self.stuck = 0, False
        self.camera_controls = {"FrameDurationLimits": (100, 10**8, 33333), "AfMode": (0, 2, 0)}
        self.camera_controls |= {"LensPosition": (0.0, 15.0, 1.0), "ExposureTime": (1, 10**6, 20000)}
        if not self.fault.isupper():  # a format stands for a USB camera
            self.camera_controls |= dict.fromkeys(["ScalerCrop", "ScalerCrops", "AfWindows", "AfMetering"], ())
            self.sensor_modes = [{"size": size, "bit_depth": 10, "crop_limits": crop} for size, crop in MODES.items()]
        if self.fault == "missing":
            raise RuntimeError(f"No camera number {camera_num} found")
        if self.fault == "missing-in-0.3.31":
            raise IndexError("list index out of range")
        if self.fault == "busy":
            raise RuntimeError("Camera __init__ sequence did not complete.") from RuntimeError(
                "Device or resource busy"
            )

    def create_preview_configuration(self, main, buffer_count, sensor):
        return {"main": main, "sensor": sensor}

    def configure(self, configuration):
        note("configure", **configuration)
        self.format = self.fault if self.fault.isupper() else configuration["main"]["format"]
        self.controls = {"ScalerCrops": [(0, 0, 4608, 2592)]} if "ScalerCrops" in self.camera_controls else {}

    def set_controls(self, controls):
        self.controls |= controls

    def camera_configuration(self):
        size = self.scene().size
        stride = (size[0] + PADDING) * {"YUYV": 2, "UYVY": 2, "RGB888": 3}.get(self.format, 1)
        return {"main": {"format": self.format, "size": size, "stride": stride}}

    def scene(self):
        return Image.open(io.BytesIO((FOLDER / "scene.png").read_bytes()))

    def start(self):
        note("start", controls=self.controls)

    def capture_buffers(self, names, wait):
        self.count += 1
        start = HELD_BACK * self.controls["FrameDurationLimits"][0] / 1e6
        if self.count == 1 and self.fault == "starts-slowly" and start > wait:
            raise TimeoutError
        if self.count == 3:
            self.fail()
        grey = np.asarray(self.scene())
        padded, colour = (np.pad(plane, [(0, 0), (0, PADDING)]) for plane in (grey, np.full_like(grey, 128)))
        jpeg = io.BytesIO()
        if self.format == "MJPEG":
            self.scene().convert("RGB").save(jpeg, "JPEG", quality=100)
        buffer = {
            "YUV420": np.vstack([padded, colour[::2]]),
            "YUYV": np.dstack([padded, colour]),
            "UYVY": np.dstack([colour, padded]),
            "NV12": np.vstack([padded, colour[::2]]),
            "RGB888": np.dstack([padded] * 3),
            "MJPEG": np.frombuffer(jpeg.getvalue(), np.uint8),
        }[self.format]
        return [buffer.ravel()], {"AfState": 1 if self.fault == "focuses" and self.count < 3 else 2}

    def fail(self):
        if self.fault == "times-out":
            self.stuck = True
            raise TimeoutError
        if self.fault == "hangs":
            note("hang")
            self.stuck = None  # nothing frees it
            time.sleep(600)
        if self.fault == "unplugged":
            raise OSError(19, "No such device")
        if self.fault == "crashes":
            os._exit(9)

    def cancel_all_and_flush(self):
        if self.stuck:
            self.stuck = False

    def stop(self):
        if self.stuck is not False:
            time.sleep(600)

    def close(self):
        note("close")
