"""Pictures that are too large to hold, and raw files. tests/checks/memory.py measures the peaks at full size."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from edge_mnn.imaging import limits, tones
from edge_mnn.imaging.pages import open_pages, page_of
from edge_mnn.records import PictureError
from tests.imaging.test_pages import F, assert_like, grey, letter_f
from tests.support.pictures import encoded, heic

NOISY = Image.fromarray(np.random.default_rng(0).integers(0, 40, (321, 243, 3), np.uint8) + np.uint8(100))
NOISY.paste(letter_f(2).convert("RGB"), mask=ImageOps.invert(letter_f(2)))


@pytest.fixture
def small_limits(monkeypatch):
    """Such that NOISY is past them, and takes several bands."""
    monkeypatch.setattr(limits, "WHOLE_BYTES", 50_000)
    monkeypatch.setattr(limits, "REDUCED_BYTES", 40_000)
    monkeypatch.setattr(limits, "MAX_DECODED_BYTES", 60_000)
    monkeypatch.setattr(tones, "BAND_PIXELS", 10_000)


def bare_tiff(byte_order, tags, pixels):
    """With the pixels of F straight after the header, and each tag as one LONG."""
    order = "<" if byte_order == b"II" else ">"
    tags = {256: 120, 257: 160, 258: 8, 262: 1, 273: 8, 279: len(pixels)} | tags
    directory = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
    header = byte_order + struct.pack(f"{order}HI", 42, 8 + len(pixels))
    return header + pixels + struct.pack(f"{order}H", len(tags)) + directory + bytes(4)


def assert_reduced(content, whole):
    page = next(open_pages(content))
    step = round(whole.width / page.size[0])
    assert step > 1
    assert np.array_equal(page.grey(), page_of(whole.reduce(step)).grey())


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_a_large_png_is_reduced_as_it_is_decoded(mode, small_limits):
    picture = NOISY.convert(mode)
    assert_reduced(encoded(picture), picture)


def test_a_large_png_with_too_few_rows_is_refused(small_limits):
    content = encoded(NOISY)
    header = b"IHDR" + struct.pack(">II", 243, 400) + content[24:29]
    with pytest.raises(PictureError, match="damaged"):
        grey(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.parametrize("strip_size", [3000, 2**30])
@pytest.mark.parametrize(
    ("mode", "compression", "tags"),
    [
        ("RGB", "tiff_lzw", {317: 2}),
        ("RGB", "jpeg", {}),
        ("YCbCr", "jpeg", {}),
        ("RGB", "raw", {}),
        ("RGBA", "packbits", {}),
        ("CMYK", "tiff_adobe_deflate", {}),
        ("1", "group4", {}),
        ("1", "group4", {262: 0, 266: 2}),  # as a fax has it: 0 is white, and the lowest bit comes first
    ],
)
def test_a_large_tiff_is_reduced_as_it_is_decoded(mode, compression, tags, strip_size, small_limits, monkeypatch):
    content = encoded(NOISY.convert(mode), "TIFF", compression=compression, strip_size=strip_size, tiffinfo=tags)
    monkeypatch.setattr(limits, "MAX_DECODED_BYTES", 60_000 + len(content))
    whole = Image.open(io.BytesIO(content))
    assert_reduced(content, whole.convert("L") if mode == "1" else whole)


def test_each_page_of_a_large_tiff_is_its_own_and_a_damaged_one_is_refused(small_limits, capfd):
    pictures = [ImageOps.mirror(NOISY), NOISY.copy()]
    options = {"compression": "tiff_adobe_deflate", "strip_size": 3000, "save_all": True, "append_images": pictures[1:]}
    content = encoded(pictures[0], "TIFF", **options)
    for page, picture in zip(open_pages(content), pictures, strict=True):
        assert np.array_equal(page.grey(), page_of(picture.reduce(3)).grey())
    with pytest.raises(PictureError, match="damaged"):
        grey(content[:9000] + bytes(5000) + content[14000:])
    assert not capfd.readouterr().err


@pytest.mark.parametrize("options", [{}, {"quality": 100}, {"restart_marker_blocks": 7}])
def test_a_large_progressive_jpeg_with_full_size_colour_is_decoded_in_grey(options, monkeypatch):
    content = encoded(NOISY, "JPEG", progressive=True, subsampling=0, **options)
    whole = Image.open(io.BytesIO(content))
    whole.draft("L", None)
    monkeypatch.setattr(limits, "MAX_DECODED_BYTES", 500_000 if "quality" in options else 400_000)
    assert np.abs(next(open_pages(content)).grey(long_side=400).astype(int) - whole).max() <= 2
    with pytest.raises(PictureError, match="cut off"):
        grey(content[: len(content) // 2])


@pytest.mark.parametrize("tag", range(1, 9))
def test_a_reduced_tiff_is_turned_as_a_small_one_is(tag, request):
    content = encoded(letter_f(3), "TIFF", compression="tiff_lzw", strip_size=3000, tiffinfo={274: tag})
    whole = grey(content)
    request.getfixturevalue("small_limits")
    assert_like(grey(content), whole)


def test_a_large_heic_is_reduced(monkeypatch):
    monkeypatch.setattr(limits, "REDUCED_BYTES", 100_000)
    monkeypatch.setattr(tones, "BAND_PIXELS", 10_000)
    page = next(open_pages(heic(letter_f(2))))
    assert page.size == F.size
    assert_like(page.grey(), F)


@pytest.mark.parametrize("tag", range(1, 9))
def test_a_heic_in_tiles_is_decoded_a_tile_at_a_time(tag, monkeypatch):
    exif = Image.Exif()
    exif[274] = tag
    content = heic(letter_f(3).resize((300, 460)), tile_size=128, exif=exif.tobytes())
    if "tiling" not in pillow_heif.open_heif(content).info:
        pytest.skip("this pillow-heif knows no tiles")
    whole = grey(content)
    for name, most in ("WHOLE_BYTES", 400_000), ("REDUCED_BYTES", 150_000), ("MAX_DECODED_BYTES", 400_000):
        monkeypatch.setattr(limits, name, most)
    assert_like(grey(content), whole)


@pytest.mark.parametrize(
    ("format", "options"), [("WEBP", {}), ("GIF", {}), ("BMP", {}), ("TIFF", {"compression": "tiff_lzw"})]
)
def test_what_cannot_be_reduced_is_refused_before_it_is_decoded(format, options, small_limits, monkeypatch):
    content = encoded(NOISY, format, **options)
    monkeypatch.delattr(Image.Image, "load")
    with pytest.raises(PictureError, match="243x321 pixels is too large"):
        grey(content)


def test_a_jpeg_with_a_scan_for_each_colour_counts_as_a_progressive_one(small_limits):
    content = encoded(NOISY, "JPEG")
    assert grey(content).shape == (160, 121)
    start = content.index(b"\xff\xda")
    with pytest.raises(PictureError, match="too large"):
        grey(content[:start] + b"\xff\xda\0\x08\x01\x01\0\0\x3f\0" + content[start + 14 :])


def test_an_endless_strip_is_refused():
    with pytest.raises(PictureError, match="on a side"):
        grey(encoded(Image.new("1", (1, 70_000))))


@pytest.mark.parametrize(
    ("tags", "name"),
    [
        ({254: 1, 50706: 1}, "DNG"),
        ({50706: 1}, "DNG"),
        ({254: 1, 330: 8}, "raw"),  # as NEF, ARW, SRW and 3FR are laid out
        ({262: 32803}, "raw"),  # PEF
    ],
)
def test_a_raw_file_is_not_read_from_its_preview(tags, name):
    content = bare_tiff(b"II", tags, F.tobytes())
    with pytest.raises(PictureError, match=name):
        grey(content)


@pytest.mark.parametrize("order", [b"II", b"MM"])
def test_a_scan_is_not_taken_for_a_raw_file_but_a_cr2_is(order):
    def marked(first_pixels):
        pixels = first_pixels + F.tobytes()[len(first_pixels) :]
        return bare_tiff(order, {330: 8}, pixels)

    assert_like(grey(marked(b"")), F)
    with pytest.raises(PictureError, match="raw"):
        grey(marked(b"CR\2\0"))
