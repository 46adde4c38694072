"""CSV, the workbook and its gradebook."""

import csv
import io

import openpyxl

from edge_mnn.exports import tabs
from edge_mnn.exports.text import csv_of_readings
from edge_mnn.exports.workbook import write_readings
from edge_mnn.forms.form import Form, Table
from edge_mnn.records import Reading, Status
from edge_mnn.store.entries import Arrival
from tests.support.records import EXAM, add, add_pile, answer, readings_of, write_form

FORMULAS = [
    "=1+1.png",
    "+cmd.png",
    "-2+3.png",
    "@SUM(A1).png",
    "\t=1.png",
    " =1.png",
    "a;=1.png",
    'a;"=1.png',
    "a\n=1.png",
]


def test_no_file_name_is_a_formula_in_csv(history, run):
    for name in FORMULAS:
        add(history, "-5", source=name)
    text = run("log", "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["source"].replace("'", "") for row in rows] == FORMULAS
    assert {row["value"] for row in rows} == {"-5"}
    for delimiter in ",;\t":
        cells = {cell.strip() for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row}
        assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} <= {"-5"}


def test_xlsx_cells_are_text_and_a_long_history_spans_tabs(history, run, tmp_path, monkeypatch):
    monkeypatch.setattr(tabs, "MAX_ROWS", 6)
    names = [*FORMULAS, "<r><f>1</r>", "{=1+1}"]
    for name in names:
        add(history, "007", source=name)
    assert run("log", "--xlsx", tmp_path / "all.xlsx").exit_code == 0
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    rows = [row for tab in book for row in tab.iter_rows(min_row=2)]
    assert book.sheetnames == ["Readings", "Readings 2", "Readings 3"]
    assert [(row[2].value.rstrip(" "), row[2].data_type, row[6].value) for row in rows] == [
        (n, "s", "007") for n in names
    ]


def test_a_forms_xlsx_has_a_row_for_each_sheet_with_doubts_and_repeats_marked(home, history, run, tmp_path):
    home.forms.mkdir()
    (home.forms / "exam.toml").write_text("[fields.student]\nlength = 3\n[fields.mark]\nmax = 20\n")
    sheets = [("001", "ok"), ("002", "unsure"), ("003", "ok"), ("008", "unsure"), ("", "empty")]
    readings = [
        Reading("pile.pdf", page, "exam", field, text, Status(status), sheet=page)
        for page, student in enumerate(sheets, 1)
        for field, (text, status) in [("student", student), ("mark", ("15", "ok"))]
    ]
    history.add(Arrival(readings), Arrival([Reading("bad.png", 1, "exam", "student", reason="cut off")]))
    answer(history, 7, "003")
    add(history)

    def table(*options):
        run("log", "--form", "exam", "--xlsx", tmp_path / "exam.xlsx", *options)
        return list(openpyxl.load_workbook(tmp_path / "exam.xlsx").active.iter_rows(max_col=5))

    heading, *rows = table()
    assert [cell.value for cell in heading] == ["source", "page", "student", "mark", "check"]
    assert [row[2].value for row in rows] == ["001", "002?", "003", "003", None, None]
    plain, yellow, red = "000000", "FFEB9C", "FFC7CE"
    assert [row[2].fill.fgColor.rgb[2:] for row in rows] == [plain, yellow, red, red, yellow, yellow]
    assert {row[3].fill.fgColor.rgb[2:] for row in rows} == {plain}, "many sheets rightly share a mark"
    assert ("repeated" in rows[2][4].value, "cut off" in rows[5][4].value) == (True, True)
    assert [[cell.value for cell in row[1:4]] for row in table("--status", "unsure")[1:2]] == [[2, "002?", 15]]


def workbook(run, tmp_path, *options):
    assert run("log", "--form", "exam", "--xlsx", tmp_path / "exam.xlsx", *options).exit_code == 0
    return tabs_of(tmp_path / "exam.xlsx")


def tabs_of(path):
    return {tab.title: list(tab.values) for tab in openpyxl.load_workbook(path)}


def test_csv_tells_no_number_from_never_answered(history, run):
    add(history, "1", "unsure")
    answer(history, add(history, "1", "unsure").id, "")
    rows = csv.DictReader(io.StringIO(run("log", "--csv").stdout))
    assert [(row["value"], row["corrected"]) for row in rows] == [("", "false"), ("", "true")]


def test_the_gradebook_has_names_numbers_to_sum_and_the_gaps_in_the_class(home, history, run, tmp_path):
    form = write_form(home, EXAM)
    add_pile(history, form, "007 4 5.5 9.5", "012 1 - 1", "012 02 2? 4", "033? 1 1 2")
    book = workbook(run, tmp_path)
    assert list(book) == ["exam", "exam class list", "Readings"]
    assert [row[1:8] for row in book["exam"]] == [
        ("page", "student", "Name", "Group", "q1", "q2", "total"),
        (1, "007", "=Ann", "01", 4, 5.5, 9.5),
        (3, "012", "B/../Bo", "02", 1, None, 1),
        (5, "012", "B/../Bo", "02", 2, "2?", 4),
        (7, "033?", None, None, 1, 1, 2),
    ]
    assert [(row[0], row[1], row[3]) for row in book["exam class list"][1:]] == [
        ("012", "B/../Bo", 2),
        ("033", "Cy", 0),
    ]
    assert openpyxl.load_workbook(tmp_path / "exam.xlsx").active["D2"].data_type == "s"
    assert (history.count_to_review(), history.count_to_review("other")) == (2, 0), "a blank optional field is no task"


def test_a_total_follows_the_corrections_of_its_parts(home, history, run, tmp_path):
    form = write_form(home, EXAM)
    readings = readings_of(form, "007 4 1 11", "012 1 1 2", "033 1 1 2?")
    readings[3] = Reading(
        **vars(readings[3]) | {"status": Status.UNSURE, "reason": "not the sum of its parts, which is 5"}
    )
    history.add(Arrival(readings, form=form))

    def totals():
        return [row[7] for row in workbook(run, tmp_path)["exam"][1:]]

    assert totals() == ["11?", 2, "2?"]
    assert run("correct", 3, "7").stderr == ""
    assert "total (id 8) is unsure: not the sum of its parts, which is 8" in run("correct", 7, "7").stderr
    assert totals() == [11, "2?", "2?"]
    assert run("correct", 8, "--accept").exit_code == 0
    assert totals()[1] == "2?", "the paper's own sum is wrong"
    run("correct", 8, "8")
    assert totals()[1] == 8


def test_a_small_table_is_in_the_sheets_row_and_on_a_tab_of_its_own(home, history, run, tmp_path):
    form = write_form(home, "[fields.student]\nlength = 3\n[tables.marks]\nrows = 2\ncolumns = 2\n")
    add_pile(history, form, "007 1 2 - 4?", "012 1 2 3 007")
    book = workbook(run, tmp_path)
    assert book["exam"][1][2:7] == ("007", 1, 2, None, "4?")
    assert [row[2:6] for row in book["marks"]] == [
        ("student", "row", "1", "2"),
        *[("007", 1, 1, 2), ("007", 2, None, "4?"), ("012", 1, 1, 2), ("012", 2, 3, "007")],
    ]


def test_readings_with_no_history_give_the_same_exports(tmp_path):
    form = Form(tables=(Table(),))
    readings = [
        Reading(source, 1, None, f"table.{row}.{column}", f"{row}{column}", Status.OK)
        for source in ("a.png", "b.png")
        for row in (1, 2)
        for column in (1, 2, 3)
    ] + [Reading("c.png", field="table", reason="cut off")]
    write_readings(iter(readings), form, tmp_path / "grid.xlsx")
    book = tabs_of(tmp_path / "grid.xlsx")
    assert list(book) == ["table", "Sheets", "Readings"]
    assert [(row[0], *row[3:6]) for row in book["table"][2:4]] == [("a.png", 21, 22, 23), ("b.png", 11, 12, 13)]
    assert book["Sheets"][3][2] == "table is failed: cut off"
    rows = list(csv.DictReader(io.StringIO("".join(csv_of_readings(readings, form)))))
    assert [(row["id"], row["arrival"], row["value"]) for row in rows[5:7]] == [("", "1", "23"), ("", "2", "11")]


def test_a_spoilt_class_list_or_a_faulty_form_is_not_passed_over_in_silence(home, history, run, tmp_path):
    add_pile(history, write_form(home, EXAM), "007 4 5 9")
    (home.forms / "class.csv").write_text("Name,No\nZoë,007\n", "cp1252")
    assert "UTF-8" in workbook(run, tmp_path)["Warnings"][1][0]
    (home.forms / "class.csv").unlink()
    assert "without their rules" in run("log", "--xlsx", tmp_path / "all.xlsx").stderr
    assert tabs_of(tmp_path / "all.xlsx")["exam"][1][2:6] == ("007", "4", "5", "9")
