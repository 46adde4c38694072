"""Sheets that are aligned to a template or a sample."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edge_mnn import EdgeMnnError, Engine, Field, Form, read
from edge_mnn.ocr.files import field_as_read
from edge_mnn.ocr.sheet import combs
from tests.ocr.test_displays import AS_BRIGHT_AS_ITS_GROUND, panel
from tests.support.sheets import MM, fed, filled, outcome_of, paper, photographed, pile, region, ruled, typed

ROWS = [110, 122, 134, 146]
FIELDS = (
    Field("student", region(120, 32, 160, 45), digits_only=True),
    Field("q1", region(110, 110, 150, 122)),
    Field("q2", region(110, 122, 150, 134), optional=True),
    Field("total", region(110, 134, 150, 146), sum_of=("q1", "q2")),
)
TEXTS = ["2047", "15", "8", "23"]


def cover(title="Algebra, final exam"):
    sheet = ruled(ruled(paper(title), range(120, 161, 10), [32, 45]), [60, 110, 150], ROWS)
    for label, top in zip(["Question 1", "Question 2", "Total"], ROWS, strict=False):
        typed(typed(sheet, label, 63, top + 8), "/ 40", 137, top + 8)
    return sheet


def script(texts=TEXTS, sheet=None):
    digits = [(digit, 125 + 10 * place, 38.5) for place, digit in enumerate(texts[0]) if digit != " "]
    marks = [(text, 123, top + 6) for text, top in zip(texts[1:], ROWS, strict=False) if text]
    return filled(sheet or cover(), *digits, *marks)


def working():
    return filled(paper("1. Solve for x.", ["Show your working."]), ("978", 140, 38), ("5", 125, 116))


@pytest.fixture(scope="module")
def form(tmp_path_factory):
    path = tmp_path_factory.mktemp("form") / "blank.png"
    cover().save(path)
    return Form("exam", FIELDS, template=path)


def outcome(source, form):
    return [outcome_of(reading) for reading in read(source, form=form)]


@pytest.mark.parametrize(
    "scan",
    [
        pytest.param(lambda sheet: fed(sheet, (3, 12)), id="a whole row too low"),
        pytest.param(lambda sheet: fed(sheet).rotate(90, expand=True), id="on its side"),
        pytest.param(lambda sheet: fed(sheet).rotate(180), id="upside down"),
        pytest.param(lambda sheet: sheet.crop((-15, 0, 1281, 1676)).point(lambda tone: tone or 255), id="on Letter"),
        pytest.param(
            lambda sheet: sheet.resize((882, 1247)).transform(sheet.size, 0, (1, 0, -90, 0, 1, -60), fillcolor=255),
            id="shrunk",
        ),
        pytest.param(photographed, id="by phone"),
        pytest.param(lambda sheet: photographed(sheet, 1).rotate(270, expand=True), id="by phone, on its side"),
    ],
)
def test_a_sheet_is_read_however_it_lies_and_its_print_is_not(form, scan):
    assert outcome(scan(script()), form) == TEXTS


def test_boxes_and_places_are_on_the_file_s_own_page(form):
    q1 = read(script().rotate(180), form=form)[1]
    assert q1.place.turn == 180
    assert q1.place.region == pytest.approx(region(60, 175, 100, 187), abs=0.003)
    one, five = (np.reshape(character.box, (2, 2)).mean(axis=0) * (210, 297) for character in q1.characters)
    assert 80 < five[0] < 87 < one[0] < 94 and one[1] == pytest.approx(181, abs=1)


def test_a_stored_reading_leads_back_to_what_the_engine_saw(form, tmp_path):
    fed(script()).rotate(180).save(path := tmp_path / "scan.png")
    place = read(path, form=form)[0].place
    assert Engine.load().read_fields([field_as_read(path, 1, form, "student", place)])[0].text == "2047"
    page, field = field_as_read(path, 1, Form(), "student", place)  # the form is gone
    assert page.turns == 2 and field.region == pytest.approx(region(122, 24, 162, 38), abs=0.005)


def test_other_pages_belong_to_the_sheet_before_them(form, tmp_path):
    pages = fed(script()), working(), paper(), script(["3", "4", "", "4"]).rotate(180), script(), working()
    readings = read(pile(tmp_path / "pile.pdf", *pages), form=form)
    assert [(r.sheet, r.page, r.text) for r in readings if r.field == "total"] == [
        (1, 1, "23"),
        (2, 4, "4"),
        (3, 5, "23"),
    ]
    assert "unsure" not in map(outcome_of, readings)


@pytest.mark.parametrize(
    "picture", [working, paper, lambda: Image.new("L", (3000, 2)), lambda: Image.effect_noise((300, 400), 80)]
)
def test_a_file_in_which_nothing_matches_is_unsure(form, picture):
    readings = read(picture(), form=form)
    assert [(reading.status, reading.text) for reading in readings] == [("unsure", "")] * 4
    assert "matches the template" in readings[0].reason


def test_other_words_on_the_same_lines_are_another_page(tmp_path):
    paper("Algebra, final exam").save(tmp_path / "blank.png")
    lines = ["Prove that the sum is even.", "Give a counterexample, or a proof.", "What is the rank of the matrix?"]
    assert (
        outcome(script(sheet=paper("Second part: proofs", lines)), Form(None, FIELDS, template=tmp_path / "blank.png"))
        == ["unsure"] * 4
    )


def test_a_field_that_is_covered_or_cut_off_is_unsure_and_not_empty(form):
    sheet = script()
    ImageDraw.Draw(sheet).rectangle([edge * MM for edge in (115, 28, 165, 50)], 250)
    assert outcome(sheet, form) == ["unsure", *TEXTS[1:]]
    assert outcome(script().crop((0, 0, 210 * MM, 138 * MM)), form) == [*TEXTS[:3], "unsure"]


def test_a_sum_is_checked(form):
    for texts, reason in (["1", "15", "8", "24"], "which is 23"), (["1", "", "8", "8"], "q1 is empty"):
        total = read(script(texts), form=form)[3]
        assert (total.text, total.status) == (texts[3], "unsure") and reason in total.reason


def test_pages_of_one_layout_are_told_apart_and_a_sum_spans_them(tmp_path):
    blanks = [typed(cover(), f"Part {part}", 18, 40) for part in ("A", "B")]
    fields = Field("a", FIELDS[1].region), Field("b", FIELDS[1].region, page=2), replace(FIELDS[3], sum_of=("a", "b"))
    form = Form("exam", fields, template=pile(tmp_path / "blank.pdf", *blanks))
    first, second = fed(script(sheet=blanks[0])), fed(script(["", "8"], blanks[1]), (-3, 2), -1)
    readings = read(pile(tmp_path / "pile.pdf", second, first, first, first, working(), second), form=form)
    assert [(reading.sheet, reading.page, reading.field, reading.status) for reading in readings] == [
        *[(1, 1, "b", "ok"), (1, 2, "a", "ok"), (1, 2, "total", "ok")],
        *[(2, 3, "a", "ok"), (2, 3, "total", "unsure")],
        *[(3, 4, "a", "ok"), (3, 4, "total", "ok"), (3, 6, "b", "ok")],
    ]
    twins = replace(form, template=pile(tmp_path / "twins.pdf", blanks[0], blanks[0]))
    assert "look the same" in read(first, form=twins)[0].reason


def test_a_sample_s_writing_neither_shows_up_nor_is_taken_away(tmp_path):
    blank = ruled(ruled(paper("Tally of votes"), range(120, 161, 10), [32, 45]), [60, 110, 150], ROWS)
    script(["1141", "11", "17", "28"], blank).save(tmp_path / "sample.png")
    form = Form("tally", FIELDS, sample=tmp_path / "sample.png")
    for texts in ["1141", "11", "17", "28"], TEXTS, [""] * 4:
        assert outcome(fed(script(texts, blank)), form) == texts


def test_boxes_for_single_digits_make_one_number_or_none_that_is_ok(form):
    crossed = script(["  47"])
    for line in (122, 35, 128, 42), (128, 35, 122, 42):
        ImageDraw.Draw(crossed).line([edge * MM for edge in line], 0, 3)
    assert outcome(crossed, form)[0] == "47"
    assert outcome(script(["2 47"]), form)[0] == "unsure"
    for beside in -0.3, 0.5, 0.8:  # a 1 along the line between two boxes
        sheet = script(["  47"])
        ImageDraw.Draw(sheet).line([edge * MM for edge in (130 + beside, 35, 130 + beside, 42)], 0, 3)
        assert outcome(sheet, form)[0] in ("147", "unsure")


@pytest.mark.parametrize("others", [" 235", "235 ", "    "])
def test_a_digit_that_has_the_shape_of_a_cross_is_not_lost(form, others, monkeypatch):
    free = others.index(" ")
    verdicts = iter([box == free for box in range(4) if box == free or others[box] != " "])
    monkeypatch.setattr(combs, "is_cross", lambda ink: next(verdicts))  # as for about one real 4 in 400
    student = read(script([others.replace(" ", "4", 1)]), form=form)[0]
    assert student.status == "unsure" and "cross" in student.reason


def test_faint_pencil_is_not_taken_for_blank(form):
    faint = Image.blend(cover(), script(), 0.2)
    assert [reading.text for reading in read(faint, form=form)] == TEXTS


def test_a_template_may_be_one_small_box(tmp_path):
    blank = typed(ruled(Image.new("L", (320, 110), 255), [2, 51], [2, 16]), "/ 20", 35, 11)
    blank.save(tmp_path / "blank.png")
    form = Form(template=tmp_path / "blank.png")
    assert outcome(filled(blank, ("15", 26, 9), height=7), form) + outcome(blank, form) == ["15", ""]


def test_a_display_keeps_its_colours(tmp_path):
    blank = ruled(paper("Pump 4"), [40, 120], [110, 140]).convert("RGB")
    blank.save(tmp_path / "blank.png")
    blank.paste(panel("407.5", AS_BRIGHT_AS_ITS_GROUND).resize((76 * MM, 26 * MM)), (42 * MM, 112 * MM))
    form = Form(None, [Field(region=region(43, 113, 117, 137), display=True)], template=tmp_path / "blank.png")
    assert outcome(blank.rotate(2, Image.Resampling.BILINEAR, fillcolor="white").rotate(180), form) == ["407.5"]


def test_a_changed_template_counts_at_once(tmp_path):
    form = Form("exam", FIELDS, template=tmp_path / "blank.png")
    for blank, texts in (working(), ["unsure"] * 4), (cover(), TEXTS):
        blank.save(form.template)
        assert outcome(script(), form) == texts


def test_a_form_that_cannot_be_used_says_why(form, tmp_path, monkeypatch):
    (tmp_path / "text.png").write_text("no picture")
    paper().save(tmp_path / "white.png")
    for changes, said in [
        ({"template": tmp_path / "gone.png"}, "gone.png cannot be read"),
        ({"template": tmp_path / "text.png"}, "text.png cannot be read: it is not a picture"),
        ({"template": tmp_path / "white.png"}, "too little print"),
        ({"fields": [Field("late", page=2)]}, "late is on page 2, but .* has only 1"),
    ]:
        with pytest.raises(EdgeMnnError, match=said):
            read(paper(), form=replace(form, **changes))
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(EdgeMnnError, match="needs the extra `sheets`"):
        read(paper(), form=form)
