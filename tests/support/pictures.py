"""Pictures as the bytes of files."""

import io

import numpy as np
import pillow_heif
import pypdfium2
from PIL import Image

from edge_mnn.datasets.drawn import draw_picture
from edge_mnn.imaging.formats import Kind


def written(text, height=64, seed=0):
    return draw_picture(text, np.random.default_rng(seed), height)


def encoded(picture, format="PNG", **options):
    content = io.BytesIO()
    Image.init()
    picture.save(content, format, **options)
    return content.getvalue()


def heic(picture, **options):
    content = io.BytesIO()
    pillow_heif.from_pillow(picture.convert("RGB")).save(content, quality=80, **options)
    return content.getvalue()


def pdf_of(first, *rest):
    return encoded(first, "PDF", resolution=300, save_all=True, append_images=rest)


def edited_pdf(content, edit):
    """After `edit` has changed its first page."""
    document, edited = pypdfium2.PdfDocument(content), io.BytesIO()
    edit(document[0])
    document.save(edited)
    return edited.getvalue()


def orientation(tag):
    exif = Image.Exif()
    exif[274] = tag
    return exif.tobytes()


FORMATS = {
    Kind.PNG: encoded,
    Kind.JPEG: lambda picture: encoded(picture, "JPEG"),
    Kind.WEBP: lambda picture: encoded(picture, "WEBP"),
    Kind.BMP: lambda picture: encoded(picture, "BMP"),
    Kind.GIF: lambda picture: encoded(picture, "GIF"),
    Kind.TIFF: lambda picture: encoded(picture, "TIFF"),
    Kind.PNM: lambda picture: encoded(picture, "PPM"),
    Kind.HEIC: heic,
    Kind.PDF: pdf_of,
}
