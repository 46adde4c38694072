"""What only a PDF has: form fields, layers over a scan, and an end mark that need not be the end."""

import re

import numpy as np
import pytest
from PIL import Image

from edge_mnn import read
from edge_mnn.imaging.pages import open_pages
from edge_mnn.imaging.pdf_scan import ScannedPage
from edge_mnn.records import CutOffError, PictureError
from tests.imaging.test_pages import F, assert_like, grey
from tests.support.pictures import encoded, pdf_of

FONT = b"<</Font<</Helv<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
FIELD_LIST = b"/AcroForm<</Fields[4 0 R]/DR" + FONT + b">>"


def stream(content, keys=b""):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (keys, len(content), content)


def one_page(page, *objects, catalog=b""):
    """A PDF of one page, 120 by 160 points. The objects are numbered from 4."""
    first = [b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog, b"<</Type/Pages/Count 1/Kids[3 0 R]>>"]
    content, table = b"%PDF-1.7\n", b"0000000000 65535 f \n"
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 120 160]%s>>" % page
    for number, body in enumerate([*first, page, *objects], 1):
        table += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    end = b"xref\n0 %d\n%strailer<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF\n"
    return content + end % (number + 1, table, number + 1, len(content))


def filled_in(catalog=FIELD_LIST, appearance=b"/AP<</N 5 0 R>>", flags=4):
    field = b"<</Type/Annot/Subtype/Widget/FT/Tx/T(n)/V(27)/DA(/Helv 30 Tf 0 g)/Rect[20 50 100 110]/F %d%s>>"
    drawn = stream(b"BT /Helv 30 Tf 9 20 Td (27) Tj ET", b"/Subtype/Form/BBox[0 0 80 60]/Resources" + FONT)
    return one_page(b"/Annots[4 0 R]", field % (flags, appearance), drawn, catalog=catalog)


def scanned(picture, over=b"", page=b""):
    keys = b"/Subtype/Image/Width 120/Height 160/ColorSpace/DeviceGray/BitsPerComponent 8/Filter/DCTDecode"
    resources = b"/Contents 4 0 R/Resources<</XObject<</Scan 5 0 R>>" + FONT[2:]
    contents = stream(b"q 120 0 0 160 0 0 cm /Scan Do Q " + over)
    return one_page(resources + page, contents, stream(encoded(picture, "JPEG"), keys))


@pytest.mark.parametrize("changes", [{}, {"catalog": b""}, {"appearance": b""}], ids=["usual", "merged", "value only"])
def test_a_form_field_is_drawn_with_no_highlight(changes):
    content = filled_in(**changes)
    assert read(content)[0].text == "27"
    assert np.median(next(open_pages(content)).grey((0.2, 0.35, 0.8, 0.65))) == 255


def test_a_hidden_field_is_not_drawn():
    assert grey(filled_in(flags=2)).min() == 255


def test_a_form_that_only_xfa_describes_is_refused():
    with pytest.raises(PictureError, match="XFA"):
        grey(filled_in(catalog=b"/AcroForm<</Fields[]/XFA 5 0 R>>/NeedsRendering true"))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_searchable_scan_is_taken_out_of_its_pdf_and_turned(degrees):
    page = next(open_pages(scanned(F, b"BT 3 Tr /Helv 60 Tf 50 20 Td (8) Tj ET", b"/Rotate %d" % degrees)))
    assert isinstance(page.stored, ScannedPage)
    assert_like(page.grey(), F.rotate(-degrees, expand=True))


def test_text_that_shows_on_a_scan_is_kept():
    assert read(scanned(Image.new("L", F.size, 255), b"BT /Helv 40 Tf 30 60 Td (27) Tj ET"))[0].text == "27"


@pytest.mark.parametrize(
    "after",
    [
        b"x" * 4096,
        bytes(100_000),
        b"\r\n--boundary--\r\n",
        b"<p>404</p>" * 200_000,
        np.random.default_rng(0).bytes(9999),
    ],
    ids=["letters", "zeros", "mail", "html", "noise"],
)
def test_bytes_after_the_end_mark_are_left_out(after):
    pages = list(open_pages(pdf_of(F, F) + after))
    assert [page.pages_in_file for page in pages] == [2, 2]
    assert_like(pages[1].grey(), F)


def test_a_page_that_is_being_added_is_waited_for(tmp_path):
    path = tmp_path / "growing.pdf"
    F.save(path)
    first = path.stat().st_size
    F.save(path, append=True)
    content = path.read_bytes()
    begun = re.compile(rb"\d").search(content, first).end()
    for length in [*range(begun, begun + 20), *range(begun, len(content) - 5, 97)]:
        with pytest.raises(CutOffError):
            grey(content[:length])
    assert len(list(open_pages(content))) == 2


def test_a_linearized_file_that_ends_at_its_first_mark_is_cut_off():
    with pytest.raises(CutOffError):
        grey(b"%PDF-1.4\n7 0 obj<</Linearized 1/L 5000/N 3>>endobj\nxref\ntrailer<<>>\nstartxref\n0\n%%EOF\n")
