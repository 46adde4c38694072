"""Decoding, checked on the pixels. What is read in them is in test_read.py."""

import io
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pypdfium2.raw as pdfium
import pytest
from PIL import Image, ImageDraw, ImageOps

from edge_mnn.imaging import limits
from edge_mnn.imaging.formats import Kind, kind_by_content, kind_by_name
from edge_mnn.imaging.pages import open_pages, page_of
from edge_mnn.imaging.pdf import PdfPage
from edge_mnn.imaging.pdf_scan import ScannedPage
from edge_mnn.records import CutOffError, NotAPictureError, PictureError
from tests.support.pictures import FORMATS, edited_pdf, encoded, orientation, pdf_of


def letter_f(scale=1):
    """Black on white, and like none of its turns and mirror images."""
    picture = Image.new("L", (120, 160), 255)
    for box in (24, 16, 39, 143), (24, 16, 103, 31), (24, 64, 79, 79):
        ImageDraw.Draw(picture).rectangle(box, 0)
    return picture.resize((120 * scale, 160 * scale), Image.Resampling.NEAREST)


F = letter_f()
INK = np.asarray(F) == 0


def grey(content, **options):
    return next(open_pages(content, **options)).grey(long_side=160)


def assert_like(pixels, picture):
    assert pixels.shape == np.shape(picture)
    assert np.abs(pixels.astype(int) - picture).mean() < 5


def contrast(pixels):
    return float(np.median(pixels[~INK]) - np.median(pixels[INK]))


def decode_all(content):
    return [page.grey() for page in open_pages(content)]


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_known_by_content_and_gives_the_same_pixels(kind, tmp_path):
    path = tmp_path / "misnamed.txt"
    path.write_bytes(FORMATS[kind](F))
    assert kind_by_content(path.read_bytes()) == kind
    assert_like(grey(path), F)


@pytest.mark.parametrize(
    "text", ["BMW,Audi,Opel,Fiat,Seat", "P1 is the first pupil", "notes on %PDF-1.4", "%!PS-Adobe-3.0"]
)
def test_text_that_starts_like_a_picture_is_not_one(text):
    with pytest.raises(NotAPictureError):
        grey(text.encode())


def test_names_are_known_in_any_case():
    assert [kind_by_name(name) for name in ("a.JFIF", "b.Tif", "c.png.txt", "png")] == [
        Kind.JPEG,
        Kind.TIFF,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *((mode, "PNG") for mode in ("1", "P", "LA", "RGB", "RGBA")),
        *((mode, "TIFF") for mode in ("1", "P", "CMYK", "I", "F", "LA")),
        *(("CMYK", "JPEG"), ("RGB", "JPEG"), ("1", "BMP"), ("RGBA", "BMP"), ("1", "PPM"), ("RGB", "PPM")),
    ],
)
def test_colour_modes_give_the_same_pixels(mode, format):
    assert_like(grey(encoded(F.convert(mode), format)), F)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_small_palettes_give_the_same_pixels(bits):
    assert_like(grey(encoded(F.quantize(2), bits=bits)), F)


@pytest.mark.parametrize(("ink", "paper", "white"), [(8000, 60000, 65535), (500, 3750, 4095), (31, 233, 255)])
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_deep_pictures_are_scaled_and_not_clipped(ink, paper, white, format):
    values = np.where(INK, ink, paper).astype(np.uint16)
    assert np.array_equal(grey(encoded(Image.fromarray(values), format)), np.rint(values * (255 / white)))


def test_sixteen_bit_pgm_and_big_endian_tiff_are_scaled():
    values = np.where(INK, 8000, 60000).astype(">u2").tobytes()
    for content in b"P5 120 160 65535\n" + values, encoded(Image.frombytes("I;16B", F.size, values), "TIFF"):
        assert_like(grey(content), np.where(INK, 31, 233))


def test_floats_between_zero_and_one_are_scaled():
    assert_like(grey(encoded(Image.fromarray(np.asarray(F, np.float32) / 255), "TIFF")), F)


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "GIF"])
def test_ink_on_a_transparent_ground_of_its_own_colour_shows(ink, mode):
    if mode in ("P", "GIF"):
        picture = Image.frombytes("P", F.size, INK.tobytes())
        picture.putpalette([ink] * 3 + [abs(ink - 1)] * 3)
        content = encoded(picture, "GIF" if mode == "GIF" else "PNG", transparency=0)
    else:
        content = encoded(Image.merge("LA", [Image.new("L", F.size, ink), ImageOps.invert(F)]).convert(mode))
    assert_like(grey(content), F if ink == 0 else ImageOps.invert(F))


def test_a_thin_white_stroke_in_a_large_transparent_picture_shows():
    picture = Image.new("RGBA", (1500, 1500), (255, 255, 255, 0))
    ImageDraw.Draw(picture).line((703, 200, 703, 900), "white", 2)
    assert np.ptp(next(open_pages(encoded(picture))).grey(long_side=750)) > 100


@pytest.mark.parametrize("card", [F, ImageOps.invert(F)])
def test_transparent_margins_take_the_colour_of_the_card(card):
    picture = Image.new("RGBA", (240, 320))
    picture.paste(card, (60, 80))
    pixels = next(open_pages(encoded(picture))).grey(long_side=320)
    assert np.array_equal(pixels, ImageOps.expand(card, (60, 80), card.getpixel((0, 0))))


@pytest.mark.parametrize(
    ("ink", "paper"),
    [
        *((ink, "white") for ink in ("yellow", "cyan", "orange", "lime", "red", "blue")),
        *(("blue", "black"), ("red", "black"), ("black", "yellow"), ("black", "red"), ("red", "#008200")),
    ],
)
@pytest.mark.parametrize("kind", [Kind.PNG, Kind.JPEG, Kind.PDF])
def test_coloured_ink_does_not_vanish_in_grey(ink, paper, kind):
    assert abs(contrast(grey(FORMATS[kind](ImageOps.colorize(F, ink, paper))))) > 70


def test_yellow_ink_shows_beside_black_print_and_pale_ruling_stays_pale():
    picture = ImageOps.colorize(F, "yellow", "white")
    picture.paste("black", (0, 0, 120, 8))
    picture.paste((190, 215, 240), (0, 150, 120, 152))
    pixels = grey(encoded(picture))
    assert contrast(pixels) > 100
    assert pixels[150, 60] == picture.convert("L").getpixel((60, 150))


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_orientation_is_applied_once_and_regions_follow_it(tag, format):
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(F, exif=orientation(tag)))))
    page = next(open_pages(encoded(F, format, exif=orientation(tag)), rotate=90))
    turned = np.rot90(upright, -1)
    height, width = turned.shape
    assert page.size == (width, height)
    assert_like(page.grey((0.1, 0.25, 0.5, 1)), turned[height // 4 :, width // 10 : width // 2])


def test_a_turned_heic_is_turned_once():
    """It has both a rotation and an EXIF orientation, as a phone's has. Old pillow-heif cannot write the first."""
    assert_like(grey(Path(__file__).with_name("turned.heic")), F)


def test_broken_exif_data_does_not_spoil_the_picture():
    assert_like(grey(encoded(F, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")), F)


@pytest.mark.parametrize("kind", [Kind.PNG, Kind.JPEG, Kind.PDF])
def test_a_region_is_seen_at_the_resolution_it_needs(kind):
    sheet = Image.new("L", (2400, 3200), 255)
    sheet.paste(F, (1200, 800))
    page = next(open_pages(FORMATS[kind](sheet)))
    assert page.grey().shape == (256, 192)
    assert_like(page.grey((0.5, 0.25, 0.55, 0.3), 1000), F)


@pytest.mark.parametrize("mode", ["L", "1", "P", "RGBA"])
def test_reducing_averages_and_leaves_no_seams(mode):
    stripes = Image.fromarray(np.tile(np.uint8([[0], [255], [255]]), (600, 1512))).convert(mode)
    assert (page_of(stripes).grey(long_side=200) == 170).all()


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 2)])
@pytest.mark.parametrize(("format", "mode"), [("PNG", "L"), ("JPEG", "L"), ("PDF", "L"), ("PDF", "P")])
def test_any_shape_and_any_sliver_of_it_gives_pixels(size, format, mode):
    page = next(open_pages(encoded(Image.new("L", size, 90).convert(mode), format)))
    for region in (0, 0, 1, 1), (0.5, 0.5, 0.50001, 0.50001), (-1, 0.99999, 2, 1), (1, 1, 1, 1):
        assert 1 <= min(page.grey(region).shape) <= max(page.grey(region).shape) <= 256
    assert abs(np.median(page.grey()) - 90) <= 2


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_every_page_is_given_and_stays_usable(format):
    first, *rest = (Image.new("L", (40 + tone, 60), tone) for tone in range(0, 200, 10))
    content = encoded(first, format, save_all=True, append_images=rest)
    assert [round(np.median(page.grey()) / 10) for page in list(open_pages(content))] == list(range(20))
    assert [page.number for page in open_pages(content, every=8)] == [1, 9, 17]


def test_a_pdf_page_is_turned_and_cropped_as_it_says():
    assert_like(grey(edited_pdf(pdf_of(F.rotate(90, expand=True)), lambda page: page.set_rotation(90))), F)
    assert_like(grey(edited_pdf(pdf_of(F), lambda page: page.set_cropbox(0, 0, 28.8, 19.2))), F.crop((0, 80, 120, 160)))


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_scan_taken_out_of_its_pdf_looks_as_it_does_when_rendered(mode):
    content = pdf_of(letter_f(6).convert(mode))
    annotated = edited_pdf(content, lambda page: pdfium.FPDFPage_CreateAnnot(page, pdfium.FPDF_ANNOT_LINK))
    taken, rendered = next(open_pages(content)), next(open_pages(annotated))
    assert (type(taken.stored), type(rendered.stored)) == (ScannedPage, PdfPage)
    for region in (0.1, 0, 0.9, 0.25), (0.1, 0.05, 0.4, 0.2), (0, 0.3, 0.8, 1), (0, 0, 1, 1):
        assert_like(taken.grey(region, 200), rendered.grey(region, 200))


def test_a_scan_that_its_pdf_inverts_is_seen_inverted():
    content = pdf_of(F).replace(b"/DCTDecode", b"/DCTDecode /Decode [1 0]")
    assert_like(grey(content), ImageOps.invert(F))


def test_a_fax_is_stretched_to_square_pixels():
    fax = F.resize((120, 80), Image.Resampling.NEAREST).convert("1")
    assert_like(grey(encoded(fax, "TIFF", compression="group4", dpi=(200, 100))), F)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_file_that_ends_early_is_cut_off(kind, share):
    content = FORMATS[kind](Image.fromarray(np.random.default_rng(0).integers(0, 255, (90, 90), np.uint8)))
    with pytest.raises(CutOffError):
        decode_all(content[: int(share * len(content))])


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_cut_anywhere_never_loses_pages_silently(compression, capfd):
    page = F.resize((30, 40))
    content = encoded(page, "TIFF", save_all=True, append_images=[page, page], compression=compression)
    for length in range(8, len(content.rstrip(b"\0")), 23):
        with pytest.raises(CutOffError):
            decode_all(content[:length])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", [Kind.JPEG, Kind.PNG, Kind.PDF])
def test_a_file_whose_end_is_not_filled_in_yet_is_cut_off(kind):
    content = FORMATS[kind](letter_f(4))
    with pytest.raises(CutOffError):
        decode_all(content[: len(content) * 2 // 3].ljust(len(content), b"\0"))


@pytest.mark.parametrize("kind", [Kind.JPEG, Kind.PNG, Kind.PDF])
def test_bytes_after_the_end_do_no_harm(kind):
    assert_like(grey(FORMATS[kind](F) + b"a phone's own notes" + bytes(5000)), F)


def test_a_whole_file_with_damage_inside_is_not_waited_for():
    content = encoded(F)
    with pytest.raises(PictureError, match="damaged") as fault:
        grey(content[:50] + b"\xff" * 20 + content[70:])
    assert not isinstance(fault.value, CutOffError)


@pytest.mark.parametrize("kind", FORMATS)
def test_damaged_bytes_give_pixels_or_a_picture_error(kind):
    rng, content = np.random.default_rng(0), FORMATS[kind](F.resize((24, 32)))
    refused = 0
    for _ in range(60):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(min(len(content), 400), size=4)] = rng.integers(256, size=4)
        try:
            assert all(pixels.dtype == np.uint8 for pixels in decode_all(damaged.tobytes()))
        except PictureError:
            refused += 1
    assert refused or kind == Kind.PNM  # nearly all of a PNM is pixels


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_too_many_pages_are_refused_before_the_first(format):
    page = Image.new("L", (8, 8))
    content = encoded(page, format, save_all=True, append_images=[page] * 500)
    with pytest.raises(PictureError, match="more than 500 pages"):
        next(open_pages(content))


def test_a_huge_picture_is_refused_by_its_header():
    content = encoded(F)
    header = b"IHDR" + struct.pack(">II", 60000, 50000) + content[24:29]
    with pytest.raises(PictureError, match="60000x50000 pixels is too large"):
        grey(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def test_a_small_memory_takes_a_baseline_jpeg_but_not_what_must_be_decoded_whole(monkeypatch):
    monkeypatch.setattr(limits, "memory_budget", lambda: 1_000_000)
    large = letter_f(10)
    assert_like(grey(encoded(large, "JPEG")), F)
    for content in (
        encoded(large),
        encoded(large, "JPEG", progressive=True),
        encoded(large, "TIFF"),
        pdf_of(large.convert("P")),
    ):
        with pytest.raises(PictureError, match="too large"):
            grey(content)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(NotAPictureError, match="not an ordinary file"):
        grey(tmp_path / "pipe.png")
