"""The page of each format that holds only one."""

from contextlib import suppress
from functools import partial
from typing import Any

from PIL import Image

from edge_mnn.imaging import limits
from edge_mnn.imaging.decoded import Decoded, from_bands, pixel_bytes
from edge_mnn.imaging.formats import Kind, is_whole
from edge_mnn.imaging.heic import decoded_heic
from edge_mnn.imaging.jpeg import Jpeg
from edge_mnn.imaging.page import ORIENTATION_TAG, ORIENTATIONS, Page, Stored
from edge_mnn.imaging.png import can_split, png_bands
from edge_mnn.imaging.source import PictureFile

WEBP_BYTES = 12  # a pixel, at the decoder's peak, as measured


def single_page(source: PictureFile) -> Page:
    with source.decoding():
        if source.kind == Kind.HEIC:
            return Page(Decoded(decoded_heic(source)))
        if source.kind == Kind.PNG and not is_whole(source.file, source.kind):
            source.open_image().verify()  # the zeros of a copy that is not filled in yet would decode as pixels
        image = source.open_image()
        if source.kind != Kind.JPEG:
            image = _webp(source, image) if source.kind == Kind.WEBP else _loaded(source, image)
        stored: Stored = Jpeg(source, image) if source.kind == Kind.JPEG else Decoded(image)
        mirrored, turns = _orientation(image)
    return Page(stored, 1, mirrored, turns)


def _loaded(source: PictureFile, image: Any) -> Image.Image:
    decoded = image.width * image.height * pixel_bytes(image.mode)
    if source.kind == Kind.PNG and decoded > limits.WHOLE_BYTES and can_split(image):
        limits.make_room(image.size, limits.REDUCED_BYTES)
        reduced = from_bands(partial(png_bands, image), image.mode, image.size)
        reduced.info = image.info
        return reduced
    # The decoders that are written in Python, and those of animations, work on copies.
    has_copies = image.tile[0][0] in Image.DECODERS or source.kind == Kind.GIF or "loop" in image.info
    limits.make_room(image.size, decoded * (3 if has_copies else 1))
    image.load()
    return image


def _webp(source: PictureFile, image: Any) -> Image.Image:
    limits.make_room(image.size, image.width * image.height * WEBP_BYTES + source.length())
    # Pillow's `load` keeps the decoder's two canvases while it copies the pixels: 50 MB more for a phone's photo.
    pixels, _ = image._decoder.get_next()
    del image._decoder
    decoded = Image.frombytes(image.mode, image.size, pixels, "raw", image.rawmode)
    decoded.info = image.info
    return decoded


def _orientation(image: Image.Image) -> tuple[bool, int]:
    if image.info.keys() & {"exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif"}:
        with suppress(Exception):  # broken EXIF data does not spoil the picture
            return ORIENTATIONS.get(image.getexif().get(ORIENTATION_TAG, 1), (False, 0))
    return False, 0
