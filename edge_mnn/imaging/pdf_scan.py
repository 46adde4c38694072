"""A short cut for the usual page of a scanner's PDF: one JPEG that fills it.

PDFium would decode all of that JPEG at full size. Taken out of the PDF, it is decoded only as finely as is needed.
"""

import io
import math
import re
import struct
from itertools import islice
from typing import Any, BinaryIO

from PIL import Image

from edge_mnn.imaging.formats import Kind, is_whole
from edge_mnn.imaging.jpeg import Jpeg, jpeg_source
from edge_mnn.imaging.page import Size
from edge_mnn.records import Box

# These keys change how a picture looks, and PDFium does not tell of them. A picture's keys are never compressed.
ALTERING_KEY = re.compile(rb"/(?:S?Mask|Decode|Indexed|Separation)\b")
CHUNK, OVERLAP = 2**20, 20
SLACK = 0.002  # of the page: how nearly the picture must fill it


class ScannedPage:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.jpeg = _as_jpeg(content)
        self.size = self.jpeg.size
        self.is_used = False

    def part(self, region: Box, size: Size) -> Image.Image:
        left, top, right, bottom = region
        width, height = self.size
        rows = min(height, math.ceil(bottom * height) + 16)
        if not self.is_used:
            # A baseline JPEG whose header gives a smaller height is the top of the same picture. For a field at the
            # top of a colour A4 scan at 300 dpi, decoding takes 4 ms and not 28, which is most of that sheet's time.
            header = rb"(?s)(\xff\xc0..\x08)" + re.escape(struct.pack(">HH", height, width))
            shortened = re.sub(header, lambda old: old[1] + struct.pack(">HH", rows, width), self.content, count=1)
            self.jpeg, self.is_used = self.jpeg if shortened == self.content else _as_jpeg(shortened), True
        elif rows > self.jpeg.size[1]:
            self.jpeg = _as_jpeg(self.content)
        stretch = height / self.jpeg.size[1]
        return self.jpeg.part((left, top * stretch, right, bottom * stretch), size)


def has_plain_pictures(file: BinaryIO) -> bool:
    """Whether every JPEG in a PDF looks the same outside it."""
    file.seek(0)
    while chunk := file.read(CHUNK):
        if ALTERING_KEY.search(chunk):
            return False
        if len(chunk) == CHUNK:
            file.seek(-OVERLAP, io.SEEK_CUR)
    return True


def scanned_page(page: Any, raw: Any) -> ScannedPage | None:
    """The page as its JPEG, if nothing else shows on it, before its rotation. `raw` is PDFium's own interface."""
    shown = list(islice((part for part in page.get_objects(max_depth=1) if not _is_hidden_text(part, raw)), 2))
    if len(shown) != 1 or raw.FPDFPage_GetAnnotCount(page):
        return None
    scan = shown[0]
    if scan.type != raw.FPDF_PAGEOBJ_IMAGE or scan.get_filters() != ["DCTDecode"]:
        return None
    if raw.FPDFPageObj_HasTransparency(scan) or raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(scan)) > 0:
        return None
    left, bottom, right, top = page.get_bbox()
    width, height = right - left, top - bottom
    filling = width, 0, 0, height, left, bottom
    if any(abs(found - wanted) > SLACK * width for found, wanted in zip(scan.get_matrix().get(), filling, strict=True)):
        return None
    content = bytes(scan.get_data())
    if not is_whole(io.BytesIO(content), Kind.JPEG):
        return None
    scanned = ScannedPage(content)
    is_square = abs(scanned.size[0] / scanned.size[1] * height / width - 1) < 0.02
    return scanned if is_square and scanned.jpeg.header.mode in ("L", "RGB") else None


def _is_hidden_text(part: Any, raw: Any) -> bool:
    """As a scanner lays over a page to make it searchable."""
    is_text = part.type == raw.FPDF_PAGEOBJ_TEXT
    return is_text and raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_INVISIBLE


def _as_jpeg(content: bytes) -> Jpeg:
    source = jpeg_source(content)
    return Jpeg(source, source.open_image())
