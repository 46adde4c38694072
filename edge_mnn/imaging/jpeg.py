"""A JPEG, decoded no more finely than is needed."""

import io
import os
from typing import Any

from PIL import Image

from edge_mnn.imaging import limits
from edge_mnn.imaging.decoded import Decoded, pixel_bytes
from edge_mnn.imaging.formats import Kind
from edge_mnn.imaging.jpeg_luma import without_colour
from edge_mnn.imaging.page import Size
from edge_mnn.imaging.source import PictureFile
from edge_mnn.records import Box

START_OF_SCAN = b"\xff\xda"


class Jpeg:
    """It is decoded at an eighth, a quarter, half or all of its width as the parts that are asked for need."""

    def __init__(self, source: PictureFile, image: Any) -> None:
        held, decoded = coefficient_bytes(image), image.width * image.height * pixel_bytes(image.mode)
        has_full_colour = [sampling[1:3] for sampling in image.layer] == [(1, 1)] * 3
        if held + decoded / 4 > limits.decoding_budget() and has_full_colour and image.info.get("progressive"):
            held, decoded = held / 3 + source.length(), decoded / 4
            limits.make_room(image.size, max(held, 3 * source.length()))
            source.file.seek(0)
            source = jpeg_source(without_colour(source.file.read()))
            image = source.open_image()
        self.source, self.header, self.size = source, image, image.size
        self.draft: Decoded | None = None
        self.step = 8
        limits.make_room(self.size, held + decoded / 64)
        room = min(limits.REDUCED_BYTES, limits.decoding_budget() - held)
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


def jpeg_source(content: bytes) -> PictureFile:
    return PictureFile(io.BytesIO(content), Kind.JPEG)


def coefficient_bytes(image: Any) -> float:
    """What the decoder of a JPEG that was just opened holds, at any size of the result.

    If it comes in several scans, progressive or a colour at a time, that is two bytes for each sample.
    """
    image.fp.seek(-8 - 2 * image.layers, os.SEEK_CUR)  # Pillow stops after the header of the first scan
    if image.fp.read(2) == START_OF_SCAN and not image.info.get("progressive"):
        return 0
    samples = [across * down for _, across, down, _ in image.layer]
    return 2 * image.width * image.height * sum(samples) / max(samples)
