"""A large page of a TIFF, a band of rows at a time. Pillow decodes only whole pages, so this calls its libtiff."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from ctypes import CDLL, CFUNCTYPE, byref, c_char, c_int, c_ssize_t, c_uint64, c_void_p, create_string_buffer
from functools import cache
from typing import Any

from PIL import Image

from edge_mnn.imaging.tones import band_rows

JPEG_COLOUR_MODE, AS_RGB = 65538, 1
READ, SEEK = CFUNCTYPE(c_ssize_t, c_void_p, c_void_p, c_ssize_t), CFUNCTYPE(c_uint64, c_void_p, c_uint64, c_int)
CLOSE, SIZE = CFUNCTYPE(c_int, c_void_p), CFUNCTYPE(c_uint64, c_void_p)


@cache
def libtiff() -> CDLL | None:
    """None where Pillow has it built in, as on Windows."""
    with suppress(AttributeError):
        library = CDLL(Image.core.__file__)
        library.TIFFClientOpen.restype, library.TIFFScanlineSize.restype = c_void_p, c_ssize_t
        library.TIFFSetField.argtypes = c_void_p, c_int  # the rest are variadic
        library.TIFFSetWarningHandler(None)
        library.TIFFSetErrorHandler(None)
        return library
    return None


def tiff_bands(file: Any, image: Any, multiple: int) -> Iterator[Image.Image]:
    """The frame that `image` is at, as it is stored. It must be in strips, with its samples side by side."""
    library: Any = libtiff()
    length, directory = file.seek(0, os.SEEK_END), image.tag_v2.offset
    width, height = image.tag_v2[256], image.tag_v2[257]
    # libtiff gives bits and bytes in the machine's order, whatever the file's.
    stored_mode = re.sub(";?R$", "", re.sub(";16[BL]", ";16N", image.tile[0][3][0]))
    read = READ(lambda _, to, count: file.readinto((c_char * count).from_address(to)))
    seek = SEEK(lambda _, offset, whence: file.seek(min(offset, length), whence))
    callbacks = read, READ(lambda *_: -1), seek, CLOSE(lambda _: 0), SIZE(lambda _: length)
    file.seek(0)
    if not (tiff := c_void_p(library.TIFFClientOpen(b"", b"rm", None, *callbacks, None, None))):
        raise ValueError("libtiff cannot open it")
    try:
        if not library.TIFFSetSubDirectory(tiff, c_uint64(directory)):
            raise ValueError("libtiff cannot find the page")
        if image.info["compression"] == "jpeg":
            library.TIFFSetField(tiff, JPEG_COLOUR_MODE, AS_RGB)
        rows, stride = band_rows(width, multiple), library.TIFFScanlineSize(tiff)
        pixels = create_string_buffer(rows * stride)
        for top in range(0, height, rows):
            count = min(rows, height - top)
            if any(library.TIFFReadScanline(tiff, byref(pixels, y * stride), top + y, 0) < 0 for y in range(count)):
                raise ValueError("a row cannot be decoded")
            band = Image.frombytes(image.mode, (width, count), pixels.raw, "raw", stored_mode, stride)
            yield band.convert("L") if band.mode == "1" else band
    finally:
        library.TIFFClose(tiff)
