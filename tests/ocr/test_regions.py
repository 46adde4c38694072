"""Forms with no template, whose regions are only places."""

import pytest

from edge_mnn import Engine, Field, Form, read
from tests.support.sheets import filled, outcome_of, paper, pile, region

LOT = Field("lot", region(60, 100, 120, 125))


def outcomes(source, *fields, **keys):
    return [outcome_of(each) for each in read(source, form=Form(None, fields, **keys))]


@pytest.mark.parametrize("x", [90, 111])
def test_a_lone_number_in_a_roomy_region_is_ok(x):
    (reading,) = read(filled(paper(), ("4725", x, 112)), form=Form(fields=[LOT]))
    assert (reading.text, reading.status) == ("4725", "ok")


@pytest.mark.parametrize("x", [118, 122, 126])
def test_a_number_that_has_slid_out_is_whole_or_unsure(x):
    assert outcomes(filled(paper(), ("47235", x, 112), height=8), LOT)[0] in ("47235", "unsure")


def test_another_number_within_a_shift_makes_it_unsure():
    assert outcomes(filled(paper(), ("4725", 90, 118), ("38", 90, 129)), LOT) == ["unsure"]


@pytest.mark.parametrize(("written", "is_read_again"), [("47", False), ("47235", True)])
def test_a_large_number_at_the_edge_is_read_again_only_if_there_is_ink_beyond(written, is_read_again, monkeypatch):
    regions, read_fields = [], Engine.read_fields
    monkeypatch.setattr(Engine, "read_fields", lambda *given: regions.append(given[1]) or read_fields(*given))
    (outcome,) = outcomes(filled(paper(), (written, 100 + 5 * len(written), 112), height=12), LOT)
    assert (outcome, len(regions)) == (("unsure", 2) if is_read_again else (written, 1))


def test_a_number_that_could_have_slid_in_from_the_next_field_is_unsure():
    rows = Field("a", region(60, 100, 120, 110)), Field("b", region(60, 110, 120, 120))
    assert outcomes(filled(paper(), ("47", 90, 115)), *rows)[1] == "unsure"


def test_pages_are_counted_off_only_if_their_number_fits(tmp_path):
    first, second = (filled(paper(), (text, 90, 112)) for text in ("47", "35"))
    late = Field("late", LOT.region, page=2)
    assert outcomes(pile(tmp_path / "a.pdf", first, second, first, second), LOT, late, every=2) == ["47", "35"] * 2
    assert outcomes(pile(tmp_path / "b.pdf", first, second, second), LOT, every=2) == ["unsure"] * 2
    assert outcomes(tmp_path / "a.pdf", LOT, late) == ["unsure"] * 4
    assert outcomes(first, late, every=2) == ["unsure"]


@pytest.mark.parametrize(
    ("written", "point", "outcome"),
    [("4725", 1, "472.5"), ("472.5", 1, "472.5"), ("47.25", 1, "unsure"), ("5", 2, "0.05"), ("-35", 1, "-3.5")],
)
def test_point_says_which_digits_are_decimals(written, point, outcome):
    assert outcomes(filled(paper(), (written, 90, 112), height=9), Field("kg", LOT.region, point=point)) == [outcome]


@pytest.mark.parametrize("degrees", [25, -3.5, 130])
def test_rotate_takes_any_angle(degrees):
    page = filled(paper(), ("4725", 90, 112)).crop((0, 261, 1260, 1521)).rotate(degrees, 2, fillcolor=255)
    assert outcomes(page, Field("lot", (0.33, 0.27, 0.53, 0.38)), rotate=degrees) == ["4725"]
