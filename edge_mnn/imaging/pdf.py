"""The pages of a PDF, rendered by PDFium only where and as finely as is asked for."""

import io
import math
import os
from collections.abc import Iterator
from ctypes import c_uint
from typing import Any, BinaryIO

from PIL import Image

from edge_mnn.extras import optional_module
from edge_mnn.imaging import limits
from edge_mnn.imaging.formats import pdf_length
from edge_mnn.imaging.jpeg import coefficient_bytes, jpeg_source
from edge_mnn.imaging.page import Page, Size, Stored
from edge_mnn.imaging.pdf_scan import has_plain_pictures, scanned_page
from edge_mnn.imaging.source import PictureFile
from edge_mnn.records import Box, EdgeMnnError, PictureError

PIXELS_PER_POINT = 300 / 72
# PDFium keeps all that it has read until the document is closed, so it is opened anew after so many pages or bytes.
PAGES_PER_OPENING, BYTES_PER_OPENING = 8, 20_000_000
CACHED_BYTES = 60_000_000  # PDFium keeps a smaller picture decoded, and takes a larger one row by row
JPEG_2000_BYTES = 19  # for each pixel, as measured


class PdfContent(io.RawIOBase):
    """A file up to the PDF's end. With more after it, PDFium would not find the table of objects, and guess them."""

    def __init__(self, file: BinaryIO, length: int) -> None:
        self.file, self.length, self.bytes_read = file, length, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self.file.seek(self.length + offset) if whence == os.SEEK_END else self.file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        self.bytes_read += len(buffer)
        return self.file.readinto(buffer)  # type: ignore[attr-defined]


class PdfPage:
    def __init__(self, source: PictureFile, document: Any, page: Any) -> None:
        self.source, self.document, self.page = source, document, page
        self.longest_side = _check_pictures(page)
        width, height = page.get_size()
        self.size = max(1, round(width * PIXELS_PER_POINT)), max(1, round(height * PIXELS_PER_POINT))

    def __del__(self) -> None:
        self.page.close()  # pypdfium2 4 leaves a page, with its decoded pictures, to the garbage collector

    def part(self, region: Box, size: Size) -> Image.Image:
        scale = self.longest_side / max(size)
        if scale >= 1:
            return self._render(region, size)
        return self._render(region, (math.ceil(scale * size[0]), math.ceil(scale * size[1]))).resize(size)

    def _render(self, region: Box, size: Size) -> Image.Image:
        pdfium = _pdfium()
        left, top, right, bottom = region
        # The whole page is laid out at the scale that is wanted, with only the region over the bitmap.
        width, height = round(size[0] / max(right - left, 1e-4)), round(size[1] / max(bottom - top, 1e-4))
        bitmap = pdfium.PdfBitmap.new_native(*size, pdfium.raw.FPDFBitmap_BGR)
        pdfium.raw.FPDFBitmap_FillRect(bitmap, 0, 0, *size, 0xFFFFFFFF)
        place = -round(left * width), -round(top * height), width, height
        pdfium.raw.FPDF_RenderPageBitmap(bitmap, self.page, *place, 0, pdfium.raw.FPDF_ANNOT)
        pdfium.raw.FPDF_FFLDraw(self.document.formenv, bitmap, self.page, *place, 0, pdfium.raw.FPDF_ANNOT)
        return bitmap.to_pil()


def pdf_pages(source: PictureFile, every: int) -> Iterator[Page]:
    # PDFium repairs a file that ends early, and would then silently give fewer pages, or blank ones.
    length = pdf_length(source.file)
    if length is None:
        raise source.cut_off()
    content = PdfContent(source.file, length)
    document, taken = _open(source, content), 0
    count = len(document)
    limits.check_pages(count)
    plain = has_plain_pictures(source.file)
    for index in range(0, count, every):
        if taken == PAGES_PER_OPENING or content.bytes_read > BYTES_PER_OPENING:
            document, taken = _open(source, content), 0
        taken += 1
        with source.decoding():
            stored, turns = _stored(source, document, index, plain)
        yield Page(stored, index + 1, turns=turns, pages_in_file=count)


def _stored(source: PictureFile, document: Any, index: int, plain: bool) -> tuple[Stored, int]:
    """A page, and the quarter turns that it still needs."""
    page = document[index]
    if plain and (scanned := scanned_page(page, _pdfium().raw)):
        return scanned, page.get_rotation() // 90
    return PdfPage(source, document, page), 0


def _check_pictures(page: Any) -> int:
    """Refuse a page whose pictures take too much memory. Gives the longest side of a bitmap that may be rendered."""
    raw, width, height = _pdfium().raw, c_uint(), c_uint()
    held = {}  # by size and length, since a picture that is shown twice is held once
    longest_side = limits.MAX_SIDE
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=15):
        if not raw.FPDFImageObj_GetImagePixelSize(picture, width, height):
            continue
        size, length = (width.value, height.value), raw.FPDFImageObj_GetImageDataRaw(picture, None, 0)
        decoder_bytes, step = _decoder_bytes(picture, size[0] * size[1]), 1
        # A JPEG 2000 is decoded at the smallest half, quarter and so on that is still as large as the bitmap.
        while "JPXDecode" in picture.get_filters() and decoder_bytes / step**2 > CACHED_BYTES:
            step *= 2
            longest_side = min(longest_side, max(1, min(size) // step))
        held[size, length] = 2 * length + decoder_bytes / step**2
        limits.make_room(size, sum(held.values()))
    return longest_side


def _decoder_bytes(picture: Any, pixels: int) -> float:
    filters = picture.get_filters()
    if "JPXDecode" in filters:
        return JPEG_2000_BYTES * pixels
    cached = min(CACHED_BYTES, pixels / 8 if {"CCITTFaxDecode", "JBIG2Decode"} & set(filters) else 3 * pixels)
    if "DCTDecode" in filters and cached > CACHED_BYTES / 4:
        source = jpeg_source(bytes(picture.get_data(decode_simple=True)))
        return coefficient_bytes(source.open_image()) + (cached if cached < CACHED_BYTES else 0)
    return cached


def _pdfium() -> Any:
    try:
        return optional_module("pypdfium2", "pdf", "reading a PDF")
    except EdgeMnnError as error:
        raise PictureError(str(error)) from error


def _open(source: PictureFile, content: PdfContent) -> Any:
    pdfium = _pdfium()
    with source.decoding():
        try:
            document = pdfium.PdfDocument(content)
        except pdfium.PdfiumError as error:
            if pdfium.raw.FPDF_GetLastError() == pdfium.raw.FPDF_ERR_PASSWORD:
                raise PictureError("the PDF needs a password: save it without one") from error
            raise
        if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:  # its pages hold only a notice
            raise PictureError("the PDF is an XFA form, which only Adobe's viewer draws: print it to a PDF from there")
        # Merging PDFs often drops the list of fields. Viewers still draw them, but `init_forms` would do nothing.
        document.get_formtype = lambda: pdfium.raw.FORMTYPE_ACRO_FORM
        document.init_forms()
        pdfium.raw.FPDF_RemoveFormFieldHighlight(document.formenv)
    content.bytes_read = 0
    return document
