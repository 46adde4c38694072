"""`split`"""

from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from edge_mnn.records import Place
from edge_mnn.store.entries import Arrival
from tests.support.pictures import encoded, orientation, pdf_of
from tests.support.records import EXAM, add_pile, readings_of, write_form


def pages(count):
    """Each is known by how red it is."""
    return [Image.new("RGB", (210, 297), (20 * number, 200, 0)) for number in range(1, count + 1)]


def tiff_of(first, *rest):
    return encoded(first, "TIFF", save_all=True, append_images=rest)


def stream(keys, content):
    return b"<<%s/Length %d>>\nstream\n%s\nendstream" % (keys, len(content), content)


def pdf_from(objects):
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF\n"


def contents(folder):
    def number(page):
        return round(page.render().to_pil().getpixel((9, 9))[0] / 20)

    return {path.name: list(map(number, pypdfium2.PdfDocument(path))) for path in folder.iterdir()}


@pytest.mark.parametrize("file_of", [pdf_of, tiff_of])
def test_each_sheet_gets_its_own_pages_under_a_safe_name(home, history, run, tmp_path, file_of):
    sheets = [f"{student} 1 1 2" for student in ("007", "012", "033", "033?", "012")]
    add_pile(history, write_form(home, EXAM), *sheets, content=file_of(*pages(12)), first_page=2)
    run("discard", 9)
    assert run("split", "--form", "exam", tmp_path / "out").exit_code == 0
    assert contents(tmp_path / "out") == {
        "check 1 pages before.pdf": [1],
        "007 =Ann.pdf": [2, 3],
        "012 B_.._Bo.pdf": [4, 5],
        "check 13.pdf": [8, 9],
        "012 B_.._Bo (2).pdf": [10, 11, 12],
    }
    run("correct", 13, "--accept")
    assert "check 13.pdf" in run("split", "--form", "exam", tmp_path / "out").stderr
    assert contents(tmp_path / "out")["033 Cy.pdf"] == [8, 9]


def test_a_file_that_is_gone_costs_only_its_own_sheets(home, history, run, tmp_path):
    form = write_form(home, EXAM)
    for student in ("007", "033"):
        add_pile(history, form, f"{student} 1 1 2", content=encoded(*pages(1)))
    (home.root / "pile-0.pdf").unlink()
    result = run("split", "--form", "exam", tmp_path)
    assert (result.exit_code, "is gone" in result.stderr, contents(tmp_path)) == (1, True, {"033 Cy.pdf": [1]})


def test_a_photo_comes_out_upright(home, history, run, tmp_path):
    form, upright = write_form(home, EXAM), Image.new("L", (200, 300), 255)
    upright.paste(0, (0, 0, 100, 100))
    # The camera's tag makes up for one quarter turn, and the reading found two more.
    (photo := home.root / "photo.jpg").write_bytes(
        encoded(upright.rotate(270, expand=True), "JPEG", exif=orientation(6))
    )
    history.add(Arrival([replace(each, place=Place(turn=180)) for each in readings_of(form, "033 1 1 2")], photo))
    run("split", "--form", "exam", tmp_path)
    shown = pypdfium2.PdfDocument(tmp_path / "033 Cy.pdf")[0].render().to_pil().convert("L")
    assert shown.height > shown.width
    assert shown.getpixel((50, 50)) < 50


def test_no_pdf_holds_another_sheets_scan_where_all_pages_share_one_list_of_pictures(home, history, run, tmp_path):
    rng = np.random.default_rng(0)
    scans = [encoded(Image.fromarray(rng.integers(256, size=(64, 64), dtype=np.uint8)), "JPEG") for _ in range(2)]

    image = b"/Subtype/Image/Width 64/Height 64/ColorSpace/DeviceGray/BitsPerComponent 8/Filter/DCTDecode"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[4 0 R 5 0 R]/Count 2/MediaBox[0 0 64 64]>>",
        b"<</XObject<</I0 8 0 R/I1 9 0 R>>>>",
        *(b"<</Type/Page/Parent 2 0 R/Resources 3 0 R/Contents %d 0 R>>" % (6 + page) for page in range(2)),
        *(stream(b"", b"64 0 0 64 0 0 cm /I%d Do" % page) for page in range(2)),
        *(stream(image, scan) for scan in scans),
    ]
    add_pile(history, write_form(home, EXAM), "007 1 1 2", "033 1 1 2", content=pdf_from(objects), every=1)
    run("split", "--form", "exam", tmp_path)
    assert [[scan in path.read_bytes() for scan in scans] for path in sorted(tmp_path.iterdir())] == [
        [True, False],
        [False, True],
    ]


def test_what_pdfium_cannot_write_again_still_shows(home, history, run, tmp_path):
    red = b"<</ShadingType 2/ColorSpace/DeviceRGB/Coords[0 0 64 0]/Function<</FunctionType 2/Domain[0 1]/N 1%s>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1/MediaBox[0 0 64 64]>>",
        b"<</Type/Page/Parent 2 0 R/Resources<</Shading<</S 5 0 R>>>>/Contents 4 0 R>>",
        stream(b"", b"/S sh"),
        red % b"/C0[0.4 0 0]/C1[0.4 1 0]",
    ]
    add_pile(history, write_form(home, EXAM), "033 1 1 2", content=pdf_from(objects))
    run("split", "--form", "exam", tmp_path)
    assert contents(tmp_path) == {"033 Cy.pdf": [5]}
