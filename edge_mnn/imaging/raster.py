"""The pages of every format that Pillow decodes."""

import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, BinaryIO

from PIL import Image

from edge_mnn.extras import optional_module
from edge_mnn.imaging import limits
from edge_mnn.imaging.formats import Kind, is_whole
from edge_mnn.imaging.page import Page, Size
from edge_mnn.imaging.tones import flattener
from edge_mnn.records import Box, CutOffError, EdgeMnnError, PictureError

# Opening by the plug-in's own class loads no other plug-in, and leaves the limit on size to us.
PLUGINS = {
    Kind.PNG: "Png",
    Kind.JPEG: "Jpeg",
    Kind.WEBP: "WebP",
    Kind.BMP: "Bmp",
    Kind.GIF: "Gif",
    Kind.TIFF: "Tiff",
    Kind.PNM: "Ppm",
}
DECODER_BYTES = {Kind.WEBP: 16, Kind.HEIC: 8}  # a pixel: these decoders hold several copies of the picture
BAND_PIXELS = 1_000_000  # flattened at a time, so that a large scan is never in memory twice
JPEG_DRAFT_BYTES = 52_000_000  # a JPEG is not decoded finer than this holds: 13 megapixels in colour
ORIENTATION_TAG = 274
# EXIF's orientations, as whether to mirror and then how many quarter turns to make clockwise.
ORIENTATIONS = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 3), 6: (False, 1), 7: (True, 1), 8: (False, 3)}


class PictureFile:
    """An open file of a known kind. It stays open for as long as one of its pages is in use."""

    def __init__(self, file: BinaryIO, kind: Kind) -> None:
        self.file, self.kind = file, kind

    def __del__(self) -> None:
        self.file.close()

    def open_image(self) -> Any:
        """A Pillow picture of which only the header has been read."""
        self.file.seek(0)
        if self.kind != Kind.HEIC:
            name = PLUGINS[self.kind]
            return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(self.file)
        try:
            heif = optional_module("pillow_heif", "heic", "Reading HEIC")
        except EdgeMnnError as error:
            raise PictureError(f"it is HEIC: convert it to JPEG, with `heif-convert` for one. {error}") from error
        return heif.HeifImageFile(self.file)

    def cut_off(self) -> CutOffError:
        return CutOffError(f"the {self.kind} file is cut off or damaged: copy or scan it again")

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Turn whatever a decoder raises into a PictureError."""
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="PIL")  # about odd tags, in pictures that decode well
                yield
        except EdgeMnnError:
            raise
        except (MemoryError, Image.DecompressionBombError) as error:
            raise PictureError("it is too large for the memory: save it smaller, or as a baseline JPEG") from error
        except Exception as error:  # decoders raise a dozen types for bad bytes
            if not is_whole(self.file, self.kind):
                raise self.cut_off() from error
            raise PictureError(f"the {self.kind} file is damaged or of an unusual type: save it again") from error


class Decoded:
    """A picture that is in memory, in any mode."""

    def __init__(self, image: Image.Image) -> None:
        self.image, self.size = image, image.size
        self.flatten = flattener(image)

    def part(self, region: Box, size: Size) -> Image.Image:
        width, height = self.image.size
        return self.resized((region[0] * width, region[1] * height, region[2] * width, region[3] * height), size)

    def resized(self, box: Box, size: Size) -> Image.Image:
        """A box in pixels at the given size, in mode L or RGB."""
        left, top = min(int(box[0]), self.image.width - 1), min(int(box[1]), self.image.height - 1)
        right, bottom = max(math.ceil(box[2]), left + 1), max(math.ceil(box[3]), top + 1)
        step = max(1, int(min((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1])))
        part = self._reduced((left, top, right, bottom), step)
        if abs(box[2] - box[0] - size[0]) <= 0.5 and abs(box[3] - box[1] - size[1]) <= 0.5:
            x, y = min(round(box[0]) - left, part.width - size[0]), min(round(box[1]) - top, part.height - size[1])
            return part if part.size == size else part.crop((x, y, x + size[0], y + size[1]))  # sharp, as stored
        within = (box[0] - left) / step, (box[1] - top) / step, (box[2] - left) / step, (box[3] - top) / step
        return part.resize(size, Image.Resampling.HAMMING, within)

    def _reduced(self, box: tuple[int, int, int, int], step: int) -> Image.Image:
        """The mean of each square of `step` pixels."""
        left, top, right, bottom = box
        if box == (0, 0, *self.image.size) and (self.flatten is None or right * bottom <= BAND_PIXELS):
            flat = self.flatten(self.image) if self.flatten else self.image
            return flat if step == 1 else flat.reduce(step)
        if self.flatten is None:
            return self.image.reduce(step, box)
        rows = step * max(1, BAND_PIXELS // (step * (right - left)))
        bands = [
            self.flatten(self.image.crop((left, y, right, min(y + rows, bottom)))).reduce(step)
            for y in range(top, bottom, rows)
        ]
        if len(bands) == 1:
            return bands[0]
        whole = Image.new(bands[0].mode, (bands[0].width, sum(band.height for band in bands)))
        for index, band in enumerate(bands):
            whole.paste(band, (0, index * rows // step))
        return whole


class Jpeg:
    """A JPEG, decoded at an eighth, a quarter, half or all of its width as the parts that are asked for need."""

    def __init__(self, source: PictureFile, image: Any) -> None:
        self.source, self.header, self.size = source, image, image.size
        self.draft: Decoded | None = None
        self.step = 8
        pixels = image.width * image.height
        # A progressive JPEG keeps two bytes for each of its samples until the last scan, at any size of the result.
        samples = [across * down for _, across, down, _ in image.layer]
        held = 2 * pixels * sum(samples) / max(samples) if image.info.get("progressive") else 0
        decoded = pixels * _pixel_bytes(image)
        limits.check_size(self.size, held + decoded / 64, limits.MAX_JPEG_PIXELS)
        room = min(JPEG_DRAFT_BYTES, limits.memory_budget() - held)
        self.finest = next((step for step in (1, 2, 4) if decoded / step**2 <= room), 8)

    def part(self, region: Box, size: Size) -> Image.Image:
        left, top, right, bottom = (edge * side for edge, side in zip(region, self.size * 2, strict=True))
        shrink = max(right - left, bottom - top) / max(size)
        # A phone's photo costs little more at a quarter than at an eighth, which often saves a second decoding.
        steps = (4, 2) if 3000 < max(self.size) < 6000 else (8, 4, 2)
        step = max(self.finest, next((step for step in steps if step <= shrink), 1))
        # Decoding again costs as much as the first time, so a draft that is nearly fine enough has to do.
        if self.draft is None or (step < self.step and self.step > 1.5 * shrink):
            self.draft = None
            self.draft, self.step = self._decode(step)
        return self.draft.resized((left / self.step, top / self.step, right / self.step, bottom / self.step), size)

    def _decode(self, step: int) -> tuple[Decoded, int]:
        with self.source.decoding():
            image, self.header = self.header or self.source.open_image(), None
            _, (_, _, width, _) = image.draft(None, (max(1, image.width // step), max(1, image.height // step)))
            image.load()
            return Decoded(image), round(self.size[0] / width)


class TiffPage:
    """One page of a TIFF. The pages share one picture, so only one of them is in memory at a time."""

    def __init__(self, source: PictureFile, image: Any, index: int) -> None:
        self.source, self.image, self.index = source, image, index
        self._load()
        self.decoded = Decoded(image)
        width, height = image.size
        across, down = (float(dots) for dots in image.info.get("dpi", (1, 1)))
        # A fax has twice as many dots across as down.
        self.size = (width, round(height * across / down)) if 1.5 * down < across < 2.5 * down else (width, height)

    def part(self, region: Box, size: Size) -> Image.Image:
        if self.image.tell() != self.index:
            self._load()
        return self.decoded.part(region, size)

    def _load(self) -> None:
        with self.source.decoding():
            self.image.seek(self.index)
            self.image.load()  # which also applies the orientation


def raster_pages(source: PictureFile, every: int, turns: int) -> Iterator[Page]:
    with source.decoding():
        if source.kind == Kind.PNG and not is_whole(source.file, source.kind):
            source.open_image().verify()  # the zeros of a copy that is not filled in yet would decode as pixels
        image = source.open_image()
    if source.kind == Kind.TIFF:
        for number, index in list(enumerate(_tiff_pages(source, image), 1))[::every]:
            yield Page(TiffPage(source, image, index), number, turns=turns)
        return
    with source.decoding():
        stored = Jpeg(source, image) if source.kind == Kind.JPEG else Decoded(_loaded(image, source.kind))
        mirrored, own_turns = _orientation(image)
    del image
    yield Page(stored, 1, mirrored, own_turns + turns)


def _pixel_bytes(image: Image.Image) -> int:
    return 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4


def _check_size(image: Image.Image, kind: Kind) -> None:
    limits.check_size(image.size, image.width * image.height * DECODER_BYTES.get(kind, _pixel_bytes(image)))


def _loaded(image: Image.Image, kind: Kind) -> Image.Image:
    _check_size(image, kind)
    image.load()
    return image


def _orientation(image: Image.Image) -> tuple[bool, int]:
    if image.info.keys() & {"exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif"}:
        with suppress(Exception):  # broken EXIF data does not spoil the picture
            return ORIENTATIONS.get(image.getexif().get(ORIENTATION_TAG, 1), (False, 0))
    return False, 0


def _tiff_pages(source: PictureFile, image: Any) -> list[int]:
    """The frames that are pages and not thumbnails, once each is known to be whole and within the limits."""
    from PIL import TiffImagePlugin as tiff

    new_subfile_type, thumbnail_or_mask = 254, 0b101
    pages: list[int] = []
    with source.decoding():
        warnings.filterwarnings("error", "Corrupt EXIF|Truncated File|Possibly corrupt")  # a directory ends early
        length = source.file.seek(0, os.SEEK_END)
        source.open_image()
        for index in range(2 * limits.MAX_PAGES + 2):
            try:
                image.seek(index)
            except EOFError:
                return pages or [0]
            tags = image.tag_v2
            starts = tags.get(tiff.STRIPOFFSETS) or tags.get(tiff.TILEOFFSETS, ())
            lengths = tags.get(tiff.STRIPBYTECOUNTS) or tags.get(tiff.TILEBYTECOUNTS, ())
            if any(start + count > length for start, count in zip(starts, lengths, strict=False)):
                raise source.cut_off()
            _check_size(image, source.kind)
            if not tags.get(new_subfile_type, 0) & thumbnail_or_mask:
                pages.append(index)
            limits.check_pages(len(pages))
    raise PictureError("the TIFF file holds more thumbnails than pages: save it again")
