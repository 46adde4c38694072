"""From a file, its bytes or pixels in memory to upright pages."""

import io
import os
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.imaging.decoded import Decoded
from edge_mnn.imaging.formats import HEAD_BYTES, Kind, kind_by_content
from edge_mnn.imaging.page import Page
from edge_mnn.imaging.pdf import pdf_pages
from edge_mnn.imaging.raster import single_page
from edge_mnn.imaging.source import PictureFile
from edge_mnn.imaging.tiff import tiff_pages
from edge_mnn.imaging.tilt import turned
from edge_mnn.imaging.tones import as_bytes, tone_range
from edge_mnn.records import CutOffError, NotAPictureError, PictureError

__all__ = ["File", "Page", "open_page", "open_pages", "page_of"]

File = str | os.PathLike[str] | bytes  # a file's path, or its content


def open_pages(file: File, every: int = 1, rotate: float = 0) -> Iterator[Page]:
    """The first of each `every` pages, upright, and then turned clockwise by `rotate` degrees.

    Raises PictureError, here or in `Page.grey`, since a page is decoded only when its pixels are asked for.
    """
    source = _open(file)
    paged = {Kind.PDF: pdf_pages, Kind.TIFF: tiff_pages}.get(source.kind)
    for page in paged(source, every) if paged else [single_page(source)]:
        yield turned(page, rotate)


def open_page(file: File, number: int = 1, rotate: float = 0) -> Page:
    """One page, counted from 1. Raises PictureError."""
    # Taking every (number - 1)th page reaches ours as the second, and decodes none in between.
    for page in islice(open_pages(file, max(1, number - 1), rotate), int(number > 1), None):
        return page
    raise PictureError(f"it has no page {number}")


def page_of(pixels: NDArray[Any] | Image.Image, rotate: float = 0) -> Page:
    """Grey pixels (height, width), colour pixels (height, width, 3 or 4) or a Pillow picture, as a page."""
    return turned(Page(Decoded(pixels if isinstance(pixels, Image.Image) else _as_image(pixels))), rotate)


def _as_image(pixels: NDArray[Any]) -> Image.Image:
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise PictureError(
            f"an array of shape {pixels.shape} is no picture: give (height, width) or (height, width, 3)"
        )
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else as_bytes(pixels, tone_range([pixels])))


def _open(file: File) -> PictureFile:
    try:
        stream = io.BytesIO(file) if isinstance(file, bytes) else _open_regular(Path(file))
        head = stream.read(HEAD_BYTES)
    except OSError as error:
        raise PictureError(f"it cannot be opened ({error.strerror}): check its path and its permissions") from error
    if kind := kind_by_content(head):
        return PictureFile(stream, kind)
    stream.close()
    if not head:
        raise CutOffError("the file is empty: copy or scan it again")
    raise NotAPictureError(f"it is not a picture: save it as one of {', '.join(Kind)}")


def _open_regular(path: Path) -> BinaryIO:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        os.scandir(path).close()  # a folder that cannot be listed comes here to fail with its own cause
    if not stat.S_ISREG(mode):  # opening a pipe would wait for ever
        raise NotAPictureError("it is not an ordinary file: give the path of a picture")
    return path.open("rb")
