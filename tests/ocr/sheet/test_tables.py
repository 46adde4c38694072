"""Tables, with a template and without."""

import csv
import io
from dataclasses import replace

import pytest
from PIL import Image, ImageDraw

from edge_mnn import EdgeMnnError, Form, Table, read
from tests.support.sheets import MM, fed, filled, in_cells, outcome_of, paper, photographed, region, ruled

XS, YS = [30, 50, 95, 125, 180], [100, 110, 120, 130, 140, 150]
ROWS = [["7", "3.5", "", "2047"], ["", "", "", "15"], ["42", "8", "63", ""], ["5", "", "27", "9"], ["", "34", "", "72"]]
CELLS = {f"table.{row}.{column}": text for row, texts in enumerate(ROWS, 1) for column, text in enumerate(texts, 1)}
TABLE = Table(region=region(30, 100, 180, 150), rows=5, columns=4)
ANY_GRID = Form(tables=[Table()])


def blank(title="Stream survey", **lines):
    return ruled(paper(title), XS, YS, **lines)


def sheet(title="Stream survey", **lines):
    return filled(blank(title, **lines), *in_cells(ROWS, XS, YS))


def cells(source, form):
    return {each.field: outcome_of(each) for each in read(source, form=form)}


@pytest.fixture
def form_of(tmp_path):
    def made(template, table=TABLE):
        template.save(tmp_path / "blank.png")
        return Form("log", tables=[table], template=tmp_path / "blank.png")

    return made


@pytest.mark.parametrize("turn", [0, 90, 180])
def test_a_photographed_grid_needs_no_form(turn):
    assert cells(photographed(sheet(), turn).rotate(turn, expand=True), ANY_GRID) == CELLS


def test_a_grid_may_be_faint_or_open_at_its_sides():
    assert cells(fed(sheet(tone=205)), ANY_GRID) == CELLS
    open_sides = ruled(sheet(down=False), XS[1:-1], YS, across=False)
    assert cells(fed(open_sides), ANY_GRID) == CELLS


def test_a_region_picks_a_part_of_a_grid():
    part = cells(sheet(), Form(tables=[Table(region=region(48, 119, 127, 141))]))
    assert part == {"table.1.1": "8", "table.1.2": "63", "table.2.1": "", "table.2.2": "27"}


def test_a_picture_with_no_grid_fails_with_the_cause():
    for picture in sheet(across=False, down=False), Image.new("L", (2, 2)):
        (reading,) = read(picture, form=ANY_GRID)
        assert reading.status == "failed" and "no ruled grid" in reading.reason


@pytest.mark.parametrize("table", [TABLE, replace(TABLE, region=region(28, 102, 183, 149)), Table(region=TABLE.region)])
def test_cells_follow_the_template_s_ruling(form_of, table):
    assert cells(photographed(sheet()), form_of(blank(), table)) == CELLS


def test_a_bare_grid_is_a_template_too(form_of):
    assert cells(photographed(sheet(None)).rotate(180), form_of(blank(None))) == CELLS


def test_writing_tells_which_way_up_a_symmetric_template_is(form_of):
    xs, ys = range(45, 166, 30), range(124, 175, 10)
    grid = ruled(paper(), xs, ys)
    form = form_of(grid, replace(TABLE, region=region(45, 124, 165, 174)))
    assert cells(fed(filled(grid, *in_cells(ROWS, xs, ys))).rotate(180), form) == CELLS


def test_without_ruling_cells_are_even(form_of):
    xs = [30, 67.5, 105, 142.5, 180]
    assert cells(fed(filled(paper("Stream survey"), *in_cells(ROWS, xs, YS))), form_of(paper("Stream survey"))) == CELLS


def test_a_size_that_the_ruling_contradicts_is_refused(form_of):
    with pytest.raises(EdgeMnnError, match="the ruling shows 5 rows, not 6"):
        read(sheet(), form=form_of(blank(), replace(TABLE, rows=6)))


@pytest.mark.parametrize("with_template", [True, False])
def test_writing_that_crosses_a_line_stays_with_its_own_cell(form_of, with_template):
    numbers = ("47", 70, 108), ("45", 110, 122), ("638", 119, 145), ("3", 150, 125)
    read_cells = cells(fed(filled(blank(), *numbers, height=7)), form_of(blank()) if with_template else ANY_GRID)
    wanted = {"table.1.2": "47", "table.3.3": "45", "table.5.3": "638", "table.3.4": "3"}
    assert {name: text for name, text in read_cells.items() if text} == wanted


def test_a_point_on_the_ruling_is_not_lost():
    page = filled(blank(), ("7", 68, 107), ("4", 75, 107))
    ImageDraw.Draw(page).ellipse([edge * MM for edge in (71, 109.5, 72, 110.5)], 0)
    assert cells(page, ANY_GRID)["table.1.2"] in ("7.4", "unsure")


def test_with_no_template_a_part_of_a_grid_could_be_any_part():
    assert cells(fed(sheet()), Form(tables=[TABLE])) == CELLS
    part = replace(TABLE, region=region(30, 110, 180, 150), rows=4)
    assert set(cells(fed(sheet(), (0, 5)), Form(tables=[part])).values()) == {"unsure"}


def test_the_command_prints_a_table_and_draws_it(run, tmp_path):
    sheet().save(path := tmp_path / "grid.png")
    rows = csv.DictReader(io.StringIO(run("read", "--table", path, "--csv").stdout.lstrip("\ufeff")))
    assert {row["field"]: row["text"] for row in rows} == CELLS
    assert "table.3.1: 42  (" in run("read", "--table", path, "--explain", tmp_path / "seen.png").stdout
    assert Image.open(tmp_path / "seen.png").height > 12 * 150  # a panel for each filled cell
