"""The pages of a TIFF, and telling it from a camera's raw file, which starts alike."""

import io
import struct
import warnings
from collections.abc import Iterator
from enum import IntEnum
from functools import partial
from itertools import accumulate
from typing import Any

from PIL import Image, ImageOps

from edge_mnn.imaging import limits
from edge_mnn.imaging.decoded import Decoded, from_bands, pixel_bytes
from edge_mnn.imaging.formats import Kind
from edge_mnn.imaging.page import ORIENTATIONS, Page, Size
from edge_mnn.imaging.source import PictureFile
from edge_mnn.imaging.tones import band_rows
from edge_mnn.records import Box, PictureError


class Tag(IntEnum):
    SUBFILE_TYPE = 254
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    ROWS_PER_STRIP = 278
    STRIP_LENGTHS = 279
    PLANES = 284
    TILE_OFFSETS = 324
    TILE_LENGTHS = 325
    SUB_DIRECTORIES = 330
    DNG_VERSION = 50706


THUMBNAIL_OR_MASK = 0b101  # bits of the subfile type
YCBCR, SENSOR_DATA = 6, (32803, 34892)  # photometric interpretations
# With bits, compression and photometric, these say how to decode a strip: fill order, samples, predictor, tables...
CODING_TAGS = (Tag.BITS, Tag.COMPRESSION, Tag.PHOTOMETRIC, 266, 277, 292, 317, 338, 339, 347, 530)
MOST_STRIP_PIXELS = 2_000_000  # in a page that is decoded a few strips at a time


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
        reduced = from_bands(partial(_bands, self.source, tags), mode, (tags[Tag.WIDTH], tags[Tag.HEIGHT]))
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
            held = limits.REDUCED_BYTES if _is_reduced(self.image) else _whole_bytes(self.image)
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


def _is_reduced(image: Any) -> bool:
    tags = image.tag_v2
    return (
        image.mode in ("1", "L", "LA", "RGB", "RGBA", "CMYK")
        and tags.get(Tag.PLANES, 1) == 1
        and Tag.STRIP_LENGTHS in tags
        and tags[Tag.WIDTH] * tags.get(Tag.ROWS_PER_STRIP, tags[Tag.HEIGHT]) <= MOST_STRIP_PIXELS
        and image.info["compression"] != "tiff_jpeg"  # the old kind, whose tables lie anywhere in the file
        and _whole_bytes(image) > limits.WHOLE_BYTES
    )


def _bands(source: PictureFile, tags: Any, multiple: int) -> Iterator[Image.Image]:
    """Pillow decodes only whole pages, so each few strips are handed to it as a TIFF of their own."""
    width, height, pieces = tags[Tag.WIDTH], tags[Tag.HEIGHT], _pieces(tags)
    strip_rows = tags.get(Tag.ROWS_PER_STRIP, height)
    rows = band_rows(width, multiple * strip_rows)
    coding = {tag: tags[tag] for tag in CODING_TAGS if tag in tags}
    for top in range(0, height, rows):
        strips = []
        for start, count in pieces[top // strip_rows : (top + rows) // strip_rows]:
            source.file.seek(start)
            strips.append(source.file.read(count))
        shape = {Tag.WIDTH: width, Tag.HEIGHT: min(rows, height - top), Tag.ROWS_PER_STRIP: strip_rows}
        small = PictureFile(io.BytesIO(_as_tiff(tags.prefix, coding | shape, strips)), Kind.TIFF)
        band = small.open_image()
        band.load()
        yield band.convert("L") if band.mode == "1" else band


def _as_tiff(byte_order: bytes, tags: dict[Any, Any], strips: list[bytes]) -> bytes:
    """A header, the strips, the values that are too long for the directory, and the directory."""
    order, lengths = "<" if byte_order == b"II" else ">", tuple(map(len, strips))
    tags = tags | {Tag.STRIP_OFFSETS: tuple(accumulate(lengths[:-1], initial=8)), Tag.STRIP_LENGTHS: lengths}
    body, directory = bytearray().join(strips), struct.pack(f"{order}H", len(tags))
    for tag, value in sorted(tags.items()):
        values = value if isinstance(value, tuple | bytes) else (value,)
        kind, code = (7, "B") if isinstance(value, bytes) else (4, "I")  # TIFF's UNDEFINED and LONG
        packed = struct.pack(f"{order}{len(values)}{code}", *values)
        field = packed if len(packed) <= 4 else struct.pack(f"{order}I", 8 + len(body))
        directory += struct.pack(f"{order}HHI4s", tag, kind, len(values), field)
        body += packed
    return byte_order + struct.pack(f"{order}HI", 42, 8 + len(body)) + body + directory + bytes(4)
