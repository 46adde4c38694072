"""Some pages of a file as a PDF of their own."""

import io
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby, islice
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ImageOps

from edge_mnn.extras import optional_module
from edge_mnn.imaging.formats import HEAD_BYTES, Kind, kind_by_content, pdf_length
from edge_mnn.imaging.page import Page
from edge_mnn.imaging.pages import open_page, open_pages
from edge_mnn.imaging.pdf import PdfContent
from edge_mnn.records import WHOLE_PAGE, PictureError

A4_POINTS = 842  # its long side, which a picture is given
MOST_PIXELS = 3508  # along that side: 300 dpi
JPEG_QUALITY = 90
COMPARED_PIXELS = 400  # along a page, when its copy is checked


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
        # Opened anew each time, since PDFium keeps whatever it has read until the document is closed.
        with self._path.open("rb") as file, ExitStack() as stack:
            whole = stack.enter_context(closing(self._pdfium.PdfDocument(PdfContent(file, pdf_length(file) or 0))))
            whole.init_forms()
            if not (indices := list(range(len(whole))[first - 1 : last])):
                return
            draft = stack.enter_context(closing(self._pdfium.PdfDocument.new()))
            draft.import_pages(whole, indices)
            faithful = [self._strip(draft, index) == _rendered(whole, own) for index, own in enumerate(indices)]
            for is_faithful, run in groupby(range(len(indices)), faithful.__getitem__):
                if is_faithful:
                    excerpt.import_pages(draft, list(run))
                    continue
                for index in run:  # such as a filled-in form field, or a gradient that PDFium cannot write
                    self._add_picture(open_page(self._path, first + index), excerpt)

    def _strip(self, draft: Any, index: int) -> bytes:
        """Strike from a page's resources what it does not show, and return how it then looks.

        Many programs list all of a file's pictures on each of its pages, so one student would get everybody's scans.
        PDFium drops the unused ones when it writes a changed page, and a further copy then leaves them behind.
        """
        with closing(draft[index]) as page:
            for drawn in page.get_objects(max_depth=1):
                drawn.transform(self._pdfium.PdfMatrix())
            page.gen_content()
        return _rendered(draft, index)

    def _draw(self, first: int, last: int | None, excerpt: Any) -> None:
        for page in islice(self._pages, first - 1 - self._taken, last and last - self._taken):
            self._taken = page.number
            self._add_picture(page, excerpt)

    def _add_picture(self, page: Page, excerpt: Any) -> None:
        picture = self._pdfium.PdfImage.new(excerpt)
        picture.load_jpeg(_jpeg(page), inline=True)
        width, height = (side * A4_POINTS / max(page.stored.size) for side in page.stored.size)
        picture.set_matrix(self._pdfium.PdfMatrix().scale(width, height))
        with closing(excerpt.new_page(width, height)) as paper:
            paper.insert_obj(picture)
            paper.gen_content()
            paper.set_rotation(90 * (page.turns % 4))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except self._pdfium.PdfiumError as error:
            raise PictureError(f"its pages cannot be copied ({error}): save it again") from error


def _rendered(document: Any, index: int) -> bytes:
    with closing(document[index]) as page:
        return page.render(COMPARED_PIXELS / max(page.get_size())).to_pil().tobytes()


def _jpeg(page: Page) -> io.BytesIO:
    """In colour, since marks are often red. It still lacks the page's turns."""
    scale = min(1, MOST_PIXELS / max(page.stored.size))
    width, height = (max(1, round(side * scale)) for side in page.stored.size)
    picture, content = page.stored.part(WHOLE_PAGE, (width, height)), io.BytesIO()
    (ImageOps.mirror(picture) if page.mirrored else picture).save(content, "JPEG", quality=JPEG_QUALITY)
    content.seek(0)
    return content
