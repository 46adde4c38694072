"""Some pages of a file as a PDF of their own."""

import io
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ImageOps

from edge_mnn.extras import optional_module
from edge_mnn.imaging.formats import HEAD_BYTES, Kind, kind_by_content
from edge_mnn.imaging.page import Page
from edge_mnn.imaging.pages import open_pages
from edge_mnn.records import WHOLE_PAGE, PictureError

A4_POINTS = 842  # its long side, which a picture is given
MOST_PIXELS = 3508  # along that side: 300 dpi
JPEG_QUALITY = 90


def pdf_library() -> Any:
    return optional_module("pypdfium2", "pdf", "writing PDFs")


class Excerpts:
    """Takes ranges of pages from one file, in their order. Raises PictureError."""

    def __init__(self, path: Path) -> None:
        self._path, self._pdfium = path, pdf_library()
        self._pages, self._taken = open_pages(path), 0
        with path.open("rb") as file:
            self._is_pdf = kind_by_content(file.read(HEAD_BYTES)) == Kind.PDF

    def write(self, first: int, last: int | None, turns: Mapping[int, int], target: BinaryIO) -> int:
        """Write the pages `first` to `last`, or to the end, and return the last one's number.

        `turns` has the degrees clockwise, in quarters, that set some of the pages upright.
        """
        with self._plain_errors(), closing(self._pdfium.PdfDocument.new()) as excerpt:
            (self._copy if self._is_pdf else self._draw)(first, last, excerpt)
            if not len(excerpt):
                raise PictureError(f"it has no page {first}")
            for number, page in enumerate(excerpt, first):
                page.set_rotation((page.get_rotation() + turns.get(number, 0)) % 360)
            excerpt.save(target)
            return first + len(excerpt) - 1

    def _copy(self, first: int, last: int | None, excerpt: Any) -> None:
        """As they are, with no loss."""
        # Opened anew each time, since PDFium keeps whatever it has read until the document is closed.
        with closing(self._pdfium.PdfDocument(self._path)) as whole, closing(self._pdfium.PdfDocument.new()) as draft:
            if not (indices := list(range(len(whole))[first - 1 : last])):
                return
            draft.import_pages(whole, indices)
            # Many programs list all of a file's pictures on each of its pages, so one student would get everybody's
            # scans. Writing a changed page again strikes out what it does not show, and the second copy omits it.
            for page in draft:
                for drawn in page.get_objects(max_depth=1):
                    drawn.transform(self._pdfium.PdfMatrix())
                page.gen_content()
            excerpt.import_pages(draft)

    def _draw(self, first: int, last: int | None, excerpt: Any) -> None:
        for page in islice(self._pages, first - 1 - self._taken, last and last - self._taken):
            self._taken = page.number
            picture = self._pdfium.PdfImage.new(excerpt)
            picture.load_jpeg(_jpeg(page), inline=True)
            width, height = (side * A4_POINTS / max(page.stored.size) for side in page.stored.size)
            picture.set_matrix(self._pdfium.PdfMatrix().scale(width, height))
            paper = excerpt.new_page(width, height)
            paper.insert_obj(picture)
            paper.gen_content()
            paper.set_rotation(90 * (page.turns % 4))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except self._pdfium.PdfiumError as error:
            raise PictureError(f"its pages cannot be copied ({error}): save it again") from error


def _jpeg(page: Page) -> io.BytesIO:
    """In colour, since marks are often red. It still lacks the page's turns."""
    scale = min(1, MOST_PIXELS / max(page.stored.size))
    width, height = (max(1, round(side * scale)) for side in page.stored.size)
    picture, content = page.stored.part(WHOLE_PAGE, (width, height)), io.BytesIO()
    (ImageOps.mirror(picture) if page.mirrored else picture).save(content, "JPEG", quality=JPEG_QUALITY)
    content.seek(0)
    return content
