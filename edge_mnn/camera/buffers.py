"""From the bytes of a libcamera frame to its pixels, without each row's padding."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.camera.frames import Pixels

PLANAR = ("YUV420", "YVU420", "NV12", "NV21", "R8")
PACKED = ("YUYV", "YVYU", "UYVY", "VYUY")  # each name is the order of the bytes of two pixels
RGB = {"RGB888": "BGR", "BGR888": "RGB", "XRGB8888": "BGRX", "XBGR8888": "RGBX"}  # the order of a pixel's bytes
FORMATS = (*PLANAR, *PACKED, *RGB, "MJPEG")


def grey_of(buffer: NDArray[np.uint8], stream: dict[str, Any]) -> Pixels:
    kind, (width, height), stride = stream["format"], stream["size"], stream["stride"]
    if kind not in PLANAR + PACKED:
        return np.asarray(_decoded(buffer, stream).convert("L"))
    rows = buffer[: height * stride].reshape(height, stride)
    return rows[:, :width] if kind in PLANAR else rows[:, kind.index("Y") : 2 * width : 2]


def colours_of(buffer: NDArray[np.uint8], stream: dict[str, Any]) -> Pixels:
    kind, (width, height), stride = stream["format"], stream["size"], stream["stride"]
    if kind not in PLANAR + PACKED:
        return np.asarray(_decoded(buffer, stream).convert("RGB"))
    if kind == "R8":
        return grey_of(buffer, stream)
    if kind in PACKED:
        rows = buffer[: height * stride].reshape(height, stride)
        chroma = [rows[:, kind.index(letter) : 2 * width : 4] for letter in "UV"]
    else:
        rest = buffer[height * stride :][: height // 2 * stride]
        planes = (
            np.moveaxis(rest.reshape(height // 2, -1, 2), 2, 0) if "NV" in kind else rest.reshape(2, height // 2, -1)
        )
        chroma = list(planes[:: -1 if kind in ("YVU420", "NV21") else 1, :, : width // 2])
    bands = [Image.fromarray(plane).resize((width, height)) for plane in (grey_of(buffer, stream), *chroma)]
    return np.asarray(Image.merge("YCbCr", bands).convert("RGB"))


def _decoded(buffer: NDArray[np.uint8], stream: dict[str, Any]) -> Image.Image:
    if stream["format"] == "MJPEG":
        return Image.open(io.BytesIO(buffer.tobytes()), formats=["JPEG"])
    return Image.frombytes("RGB", stream["size"], buffer.tobytes(), "raw", RGB[stream["format"]], stream["stride"])
