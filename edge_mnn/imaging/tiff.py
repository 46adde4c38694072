"""The pages of a TIFF, and telling it from a camera's raw file, which starts alike."""

import math
import warnings
from collections.abc import Iterator
from enum import IntEnum
from functools import partial
from typing import Any

from PIL import Image, ImageOps

from edge_mnn.imaging import limits
from edge_mnn.imaging.decoded import Decoded, from_bands, pixel_bytes
from edge_mnn.imaging.page import ORIENTATIONS, Page, Size
from edge_mnn.imaging.source import PictureFile
from edge_mnn.imaging.tiff_rows import libtiff, tiff_bands
from edge_mnn.records import Box, PictureError


class Tag(IntEnum):
    SUBFILE_TYPE = 254
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    PHOTOMETRIC = 262
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    STRIP_LENGTHS = 279
    PLANES = 284
    TILE_OFFSETS = 324
    TILE_LENGTHS = 325
    SUB_DIRECTORIES = 330
    DNG_VERSION = 50706


THUMBNAIL_OR_MASK = 0b101  # bits of the subfile type
YCBCR, SENSOR_DATA = 6, (32803, 34892)  # photometric interpretations


class TiffFile:
    """It holds the pixels of one page at a time."""

    def __init__(self, source: PictureFile) -> None:
        self.source = source
        self._last: tuple[int, Decoded] | None = None
        with source.decoding():
            warnings.filterwarnings("error", "Corrupt EXIF|Truncated File|Possibly corrupt")  # a directory ends early
            _refuse_raw(source)
            self.image = source.open_image()
            self.page_frames = self._find_pages()

    def decoded(self, frame: int) -> Decoded:
        if self._last is None or self._last[0] != frame:
            self._last = None
            with self.source.decoding():
                self.image.seek(frame)
                self._last = frame, Decoded(self._load())
        return self._last[1]

    def _load(self) -> Image.Image:
        tags = self.image.tag_v2
        if not _is_reduced(self.image):
            self.image.load()  # which also applies the orientation
            return self.image
        mode = "L" if self.image.mode == "1" else self.image.mode
        bands = partial(tiff_bands, self.source.file, self.image)
        reduced = from_bands(bands, mode, (tags[Tag.WIDTH], tags[Tag.HEIGHT]))
        mirrored, turns = ORIENTATIONS.get(tags.get(Tag.ORIENTATION), (False, 0))
        return (ImageOps.mirror(reduced) if mirrored else reduced).rotate(-90 * turns, expand=True)

    def _find_pages(self) -> list[int]:
        """The frames that are pages and not thumbnails, once each is known to be whole and within the limits."""
        pages: list[int] = []
        length = self.source.length()
        for frame in range(2 * limits.MAX_PAGES + 2):
            try:
                self.image.seek(frame)
            except EOFError:
                return pages or [0]
            if any(start + count > length for start, count in _pieces(self.image.tag_v2)):
                raise self.source.cut_off()
            held = _reduced_bytes(self.image) if _is_reduced(self.image) else _whole_bytes(self.image)
            limits.make_room(self.image.size, held)
            if not self.image.tag_v2.get(Tag.SUBFILE_TYPE, 0) & THUMBNAIL_OR_MASK:
                pages.append(frame)
            limits.check_pages(len(pages))
        raise PictureError("the TIFF file holds more thumbnails than pages: save it again")


class TiffPage:
    def __init__(self, file: TiffFile, frame: int) -> None:
        self.file, self.frame = file, frame
        width, height = file.decoded(frame).size
        across, down = (float(dots) for dots in file.image.info.get("dpi", (1, 1)))
        # A fax has twice as many dots across as down.
        self.size = (width, round(height * across / down)) if 1.5 * down < across < 2.5 * down else (width, height)

    def part(self, region: Box, size: Size) -> Image.Image:
        return self.file.decoded(self.frame).part(region, size)


def tiff_pages(source: PictureFile, every: int) -> Iterator[Page]:
    file = TiffFile(source)
    for number, frame in list(enumerate(file.page_frames, 1))[::every]:
        yield Page(TiffPage(file, frame), number, pages_in_file=len(file.page_frames))


def _refuse_raw(source: PictureFile) -> None:
    """DNG, NEF, ARW, CR2, PEF and others are TIFFs of which Pillow would decode only a preview, or nothing."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    source.file.seek(0)
    head = source.file.read(16)
    tags = ImageFileDirectory_v2(head if head[2:3] == b"+" else head[:8])  # the first is a BigTIFF's
    source.file.seek(tags.next or 0)
    tags.load(source.file)
    is_preview = tags.get(Tag.SUBFILE_TYPE, 0) & 1 and Tag.SUB_DIRECTORIES in tags
    if Tag.DNG_VERSION in tags or tags.get(Tag.PHOTOMETRIC) in SENSOR_DATA or is_preview or head[8:11] == b"CR\x02":
        name = "DNG, " if Tag.DNG_VERSION in tags else ""
        raise PictureError(f"it is {name}a camera's raw file: export it as a JPEG")


def _pieces(tags: Any) -> list[tuple[int, int]]:
    """Where each strip or tile starts, and its length."""
    starts = tags.get(Tag.STRIP_OFFSETS) or tags.get(Tag.TILE_OFFSETS, ())
    return list(zip(starts, tags.get(Tag.STRIP_LENGTHS) or tags.get(Tag.TILE_LENGTHS, ()), strict=False))


def _whole_bytes(image: Any) -> float:
    """What decoding the present frame at once takes. libtiff maps the file, and unpacks a strip into a buffer."""
    tags, pixels = image.tag_v2, image.width * image.height
    copies = 2 if tags.get(Tag.ORIENTATION) in ORIENTATIONS else 1
    held = copies * pixels * pixel_bytes(image.mode)
    if image.info["compression"] == "raw":
        return held
    pieces = _pieces(tags)
    bits = 32 if tags.get(Tag.PHOTOMETRIC) == YCBCR else max(tags.get(Tag.BITS, [1])) * len(image.getbands())
    return held + sum(count for _, count in pieces) + pixels * bits / 8 / max(1, len(pieces))


def _reduced_bytes(image: Any) -> float:
    """What decoding the present frame row by row takes, if it allows that. libtiff reads a strip at a time."""
    tags, compression = image.tag_v2, image.info["compression"]
    can_split = (
        image.mode in ("1", "L", "LA", "RGB", "RGBA", "CMYK")
        and tags.get(Tag.PLANES, 1) == 1
        and Tag.STRIP_LENGTHS in tags
        and (compression == "jpeg" or (compression != "tiff_jpeg" and tags.get(Tag.PHOTOMETRIC) != YCBCR))
        and libtiff()
    )
    if not can_split:
        return math.inf
    strips = tags[Tag.STRIP_LENGTHS]
    is_chopped = compression == "raw" and len(strips) == 1  # into small strips, by libtiff
    return limits.REDUCED_BYTES + (0 if is_chopped else max(strips))


def _is_reduced(image: Any) -> bool:
    whole = _whole_bytes(image)
    return whole > limits.WHOLE_BYTES and _reduced_bytes(image) < whole
