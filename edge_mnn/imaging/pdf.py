"""The pages of a PDF, rendered by PDFium only where and as finely as is asked for."""

from collections.abc import Iterator
from ctypes import c_uint
from typing import Any

from PIL import Image

from edge_mnn.extras import optional_module
from edge_mnn.imaging import limits
from edge_mnn.imaging.formats import is_whole
from edge_mnn.imaging.page import Page, Size
from edge_mnn.imaging.pdf_scan import has_plain_pictures, scanned_page
from edge_mnn.imaging.raster import PictureFile
from edge_mnn.records import Box, EdgeMnnError, PictureError

PIXELS_PER_POINT = 300 / 72
PAGES_PER_OPENING = 8  # PDFium keeps each page's pictures until the document is closed


class PdfPage:
    def __init__(self, source: PictureFile, page: Any) -> None:
        self.source, self.page = source, page
        _check_scans(page)
        width, height = page.get_size()
        self.size = max(1, round(width * PIXELS_PER_POINT)), max(1, round(height * PIXELS_PER_POINT))

    def part(self, region: Box, size: Size) -> Image.Image:
        pdfium = _pdfium()
        left, top, right, bottom = region
        # The whole page is laid out at the scale that is wanted, with only the region over the bitmap.
        width, height = round(size[0] / max(right - left, 1e-4)), round(size[1] / max(bottom - top, 1e-4))
        bitmap = pdfium.PdfBitmap.new_native(*size, pdfium.raw.FPDFBitmap_BGR)
        pdfium.raw.FPDFBitmap_FillRect(bitmap, 0, 0, *size, 0xFFFFFFFF)
        place = -round(left * width), -round(top * height), width, height
        pdfium.raw.FPDF_RenderPageBitmap(bitmap, self.page, *place, 0, pdfium.raw.FPDF_ANNOT)
        return bitmap.to_pil()


def pdf_pages(source: PictureFile, every: int, turns: int) -> Iterator[Page]:
    # PDFium repairs a file that ends early, and would then silently give fewer pages, or blank ones.
    if not is_whole(source.file, source.kind):
        raise source.cut_off()
    document = _open(source)
    limits.check_pages(len(document))
    plain = has_plain_pictures(source.file)
    for done, index in enumerate(range(0, len(document), every)):
        if done and done % PAGES_PER_OPENING == 0:
            document = _open(source)
        with source.decoding():
            page = document[index]
            stored = (plain and scanned_page(page, _pdfium().raw)) or PdfPage(source, page)
        yield Page(stored, index + 1, turns=turns)


def _check_scans(page: Any) -> None:
    """PDFium decodes each picture on a page whole, however little of it is rendered."""
    raw, width, height = _pdfium().raw, c_uint(), c_uint()
    for scan in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        if raw.FPDFImageObj_GetImagePixelSize(scan, width, height):
            limits.check_size((width.value, height.value), 3 * width.value * height.value)


def _pdfium() -> Any:
    try:
        return optional_module("pypdfium2", "pdf", "reading a PDF")
    except EdgeMnnError as error:
        raise PictureError(str(error)) from error


def _open(source: PictureFile) -> Any:
    pdfium = _pdfium()
    with source.decoding():
        try:
            return pdfium.PdfDocument(source.file)
        except pdfium.PdfiumError as error:
            if pdfium.raw.FPDF_GetLastError() == pdfium.raw.FPDF_ERR_PASSWORD:
                raise PictureError("the PDF needs a password: save it without one") from error
            raise
