"""A large PNG, a band of rows at a time. Pillow decodes only whole pictures."""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from PIL import Image

from edge_mnn.imaging.tones import band_rows

PIECE_BYTES = 2**16


def can_split(image: Any) -> bool:
    """Whether its rows come in order, with one byte for each sample."""
    _, _, _, stored_mode = image.tile[0]
    is_plain = not image.info.keys() & {"interlace", "transparency", "loop"}
    return is_plain and stored_mode in ("L", "LA", "RGB", "RGBA")


def png_bands(image: Any, multiple: int) -> Iterator[Image.Image]:
    width, height = image.size
    rows = band_rows(width, multiple)
    stride = 1 + width * len(image.mode)  # each row starts with the number of its filter
    pieces, inflater = _compressed_pieces(image.fp), zlib.decompressobj()
    above = bytes(stride)
    for top in range(0, height, rows):
        # A row is stored as its difference from the one above, so each band begins with the last of the band before.
        count = 1 + min(rows, height - top)
        filtered = bytearray(above)
        while missing := count * stride - len(filtered):
            filtered += inflater.decompress(inflater.unconsumed_tail or next(pieces), missing)
        band = Image.frombytes(image.mode, (width, count), zlib.compress(filtered, 0), "zip", image.mode)
        above = b"\0" + band.crop((0, count - 1, width, count)).tobytes()
        yield band.crop((0, 1, width, count))


def _compressed_pieces(file: BinaryIO) -> Iterator[bytes]:
    file.seek(8)
    while True:  # until a file with too few rows ends, and `unpack` raises
        length, name = struct.unpack(">I4s", file.read(8))
        if name == b"IDAT":
            for done in range(0, length, PIECE_BYTES):
                yield file.read(min(PIECE_BYTES, length - done))
        file.seek(4 if name == b"IDAT" else length + 4, os.SEEK_CUR)  # past the checksum
