"""A HEIC's main picture, which libheif turns upright."""

from collections.abc import Iterator
from contextlib import ExitStack
from ctypes import CDLL, Structure, byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p, string_at
from importlib import import_module
from itertools import product
from typing import Any

from PIL import Image

from edge_mnn.extras import optional_module
from edge_mnn.imaging import limits
from edge_mnn.imaging.decoded import from_bands, reduction
from edge_mnn.imaging.page import Size
from edge_mnn.imaging.source import PictureFile
from edge_mnn.imaging.tones import band_rows
from edge_mnn.records import EdgeMnnError, PictureError

# Bytes a pixel at the decoder's peak, as measured. Plain is 8 bits, with subsampled colour and no alpha.
PLAIN_BYTES, OTHER_BYTES = 6, 13
RGB, INTERLEAVED = 1, 10  # libheif's numbers for a colour space, and for a layout and its one channel


class _Error(Structure):
    _fields_ = ("code", c_int), ("subcode", c_int), ("message", c_char_p)


def decoded_heic(source: PictureFile) -> Image.Image:
    try:
        library = optional_module("pillow_heif", "heic", "Reading HEIC")
    except EdgeMnnError as error:
        raise PictureError(f"it is HEIC: convert it to JPEG, with `heif-convert` for one. {error}") from error
    source.file.seek(0)
    heif = library.open_heif(source.file)
    is_plain = heif.mode == "RGB" and heif.info.get("bit_depth", 8) == 8 and heif.info.get("chroma", 420) == 420
    whole_bytes = heif.size[0] * heif.size[1] * (PLAIN_BYTES if is_plain else OTHER_BYTES) + source.length()
    if whole_bytes > limits.WHOLE_BYTES and heif.mode == "RGB" and (tiling := heif.info.get("tiling")):
        tile_bytes = tiling["tile_width"] * tiling["tile_height"] * OTHER_BYTES
        if (held := limits.REDUCED_BYTES + tile_bytes + 2 * source.length()) < whole_bytes:
            limits.make_room(heif.size, held)
            return _from_tiles(source, heif.size)
    limits.make_room(heif.size, whole_bytes)
    pixels = memoryview(heif.data)  # decoding may change the size
    width, height = heif.size

    def bands(multiple: int) -> Iterator[Image.Image]:
        rows = band_rows(width, multiple)
        for top in range(0, height, rows):
            band = bytes(pixels[top * heif.stride : (top + rows) * heif.stride])
            yield Image.frombytes(heif.mode, (width, min(rows, height - top)), band, "raw", heif.mode, heif.stride)

    return from_bands(bands, heif.mode, heif.size)


def _from_tiles(source: PictureFile, size: Size) -> Image.Image:
    step = reduction("RGB", size)
    reduced = Image.new("RGB", (round(size[0] / step), round(size[1] / step)))
    source.file.seek(0)
    for x, y, tile in _tiles(source.file.read()):
        left, top, right, bottom = (round(edge / step) for edge in (x, y, x + tile.width, y + tile.height))
        reduced.paste(tile.resize((right - left, bottom - top), Image.Resampling.BOX), (left, top))
    return reduced


def _tiles(content: bytes) -> Iterator[tuple[int, int, Image.Image]]:
    """Each tile with its place. pillow-heif decodes only all of them at once, so this calls its libheif directly."""
    libheif = CDLL(import_module("_pillow_heif").__file__)
    libheif.heif_context_alloc.restype = libheif.heif_image_get_plane_readonly.restype = c_void_p

    def call(name: str, *arguments: Any) -> None:
        function = libheif[f"heif_{name}"]
        function.restype = _Error
        if (error := function(*arguments)).code:
            raise ValueError(error.message)

    context, handle, decoded, stride = c_void_p(libheif.heif_context_alloc()), c_void_p(), c_void_p(), c_int()
    with ExitStack() as stack:
        stack.callback(libheif.heif_context_free, context)
        call("context_read_from_memory_without_copy", context, content, c_size_t(len(content)), None)
        call("context_get_primary_image_handle", context, byref(handle))
        stack.callback(libheif.heif_image_handle_release, handle)
        tiling = (c_uint32 * 64)()  # a heif_image_tiling, with room for later versions of it
        call("image_handle_get_image_tiling", handle, True, tiling)
        _, columns, rows, width, height, whole_width, whole_height, down, across = tiling[:9]
        # The padding of a turned picture may lie before it. libheif's offsets say so, but give the wrong amount.
        left, top = bool(across) * (whole_width - columns * width), bool(down) * (whole_height - rows * height)
        for row, column in product(range(rows), range(columns)):
            call("image_handle_decode_image_tile", handle, byref(decoded), RGB, INTERLEAVED, None, column, row)
            plane = libheif.heif_image_get_plane_readonly(decoded, INTERLEAVED, byref(stride))
            pixels = string_at(plane, stride.value * libheif.heif_image_get_height(decoded, INTERLEAVED))
            libheif.heif_image_release(decoded)
            tile = Image.frombytes("RGB", (width, height), pixels, "raw", "RGB", stride.value)
            yield left + column * width, top + row * height, tile
