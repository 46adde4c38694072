"""The history, `log` and `correct`."""

import csv
import io
import json
import signal
import sqlite3
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import openpyxl
import pytest

from edge_mnn.exports import tabs
from edge_mnn.records import Character, EdgeMnnError, Reading, Status
from edge_mnn.store import history as history_module
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import Filter, History
from tests.support.service import COMMAND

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


@pytest.fixture
def history(home):
    with History(home) as opened:
        yield opened


def add(history, text="7", status="ok", source="a.png", **more):
    return history.add(Arrival([Reading(source, text=text, status=Status(status), **more)]))[0]


def ids(history, **wanted):
    oldest_first = [entry.id for entry in history.readings(Filter(**wanted))]
    assert [entry.id for entry in history.newest(Filter(**wanted), limit=99)] == oldest_first[::-1]
    return oldest_first


def logged(run, *options):
    return [json.loads(line) for line in run("log", "--json", *options).stdout.splitlines()]


def set_clock(monkeypatch, moment):
    monkeypatch.setattr(history_module, "datetime", type("Clock", (), {"now": lambda: moment}))


def test_json_has_the_reading_and_what_the_history_adds(home, history, run):
    characters = (Character("0", 0.999, (0.1, 0.2, 0.3, 0.8)),)
    reading = Reading("scan.png", 2, "exam", "student", "042", Status.OK, 0.998, characters, None, "default-3fa9c1")
    (entry,) = history.add(Arrival([reading], home.archive / "scan.png"))
    (row,) = logged(run)
    assert row == entry.as_dict()
    assert abs(datetime.fromisoformat(row.pop("time")) - datetime.now(UTC)) < timedelta(minutes=5)
    added = {"id": 1, "arrival": 1, "picture": str(home.archive / "scan.png"), "correction": None, "value": "042"}
    assert row.items() <= (reading.as_dict() | added).items()


def test_a_correction_is_a_new_event_and_leaves_the_reading(history, run):
    add(history, "17", "unsure")
    assert history.get(1).value is None
    for arguments, value in [(["-12,5"], "-12.5"), (["--none"], ""), (["--accept"], "17"), (["007_8"], "007\n8")]:
        assert run("correct", history.last_id(), *arguments).exit_code == 0
        (row,) = logged(run)
        assert (row["id"], row["text"], row["status"], row["value"]) == (1, "17", "unsure", value)
    assert [(event.id, event.corrects) for event in history.events(after=1)] == [(2, 1), (3, 1), (4, 1), (5, 1)]
    assert history.get(2).correction == "-12.5"
    assert (history.counts(), history.count_to_review(), add(history).id) == ({"unsure": 1}, 0, 6)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([9, "1"], 1),
        ([10**30, "1"], 1),
        ([1, "=1+1"], 1),
        ([1, "٣"], 1),
        ([1], 2),
        ([1, ""], 2),
        ([1, "2", "--none"], 2),
    ],
)
def test_a_wrong_correction_is_refused(history, run, arguments, code):
    add(history)
    assert (run("correct", *arguments).exit_code, history.last_id()) == (code, 1)


def test_filters_and_the_review_queue(history):
    add(history, "20231", source="Class B/scan.pdf", form="exam")
    add(history, "42", "unsure")
    add(history, "", "empty")
    add(history, "", "empty", form="exam")
    add(history, "", "failed", source='100%_"odd".png')
    add(history, "1420", "unsure")
    history.correct(6, "555")
    history.correct(6, "999")
    assert ids(history, statuses=("unsure", "failed")) == [2, 5, 6]
    assert ids(history, form="exam", statuses=("empty",)) == [4]
    assert (ids(history, to_review=True), history.count_to_review()) == ([2, 4, 5], 3)
    assert ids(history, corrected=True) == ids(history, corrected=True, search="png") == [6]
    assert ids(history, to_review=True, form="exam") == ids(history, to_review=True, form="exam", search="png") == [4]
    assert ids(history, statuses=("unsure", "failed"), search="png") == [2, 5, 6]
    found = {"023": [1], "class b": [1], "42": [2], "142": [6], "999": [6], "555": [], '%_"': [5], "a OR b": []}
    assert {search: ids(history, search=search) for search in found} == found
    assert ([entry.id for entry in history.current()], history.forms()) == ([4, 6], ["exam"])


def test_dates_filter_rightly_when_the_clock_has_jumped(history, run, monkeypatch):
    for moment in ("2026-05-01T23:59", "1999-01-01T12:00", "2026-05-02T00:00", "2026-05-01T08:00", "2026-05-01T08:30"):
        set_clock(monkeypatch, datetime.fromisoformat(moment))
        add(history)
    assert [row["id"] for row in logged(run, "--since", "2026-05-01", "--until", "2026-05-01")] == [1, 4, 5]
    assert [row["id"] for row in logged(run, "--since", "2026-05-01T08:15")] == [1, 3, 5]
    assert [row["id"] for row in logged(run, "--until", "2000-01-01")] == [2]
    monkeypatch.undo()
    add(history)
    assert [
        [row["id"] for row in logged(run, "--since", since, "--home", history.home.root)][-1]
        for since in ("2h", "today")
    ] == [6, 6]
    assert run("log", "--since", "01/02/2026").exit_code == 2


def test_log_shows_the_newest_twenty_and_exports_all(history, run, monkeypatch):
    monkeypatch.setattr(history_module, "BATCH", 10)
    history.add(*[Arrival([Reading("\x1b[2Jclear.png", text="0\n1", status=Status.OK)]) for _ in range(30)])
    lines = run("log").stdout.splitlines()[1:]
    assert [int(line.split()[0]) for line in lines] == list(range(11, 31))
    assert "\\x1b[2Jclear.png" in lines[0]
    assert [row["id"] for row in logged(run)] == list(range(1, 31))
    assert [row["id"] for row in logged(run, "-n", 2)] == [29, 30]
    assert len(list(csv.DictReader(io.StringIO(run("log", "--csv").stdout)))) == 30


def test_follow_gives_readings_and_corrections_as_they_come(history):
    add(history, "1")
    with subprocess.Popen([*COMMAND, "log", "--json", "--follow"], stdout=subprocess.PIPE) as process:
        try:
            rows = [json.loads(process.stdout.readline())]
            add(history, "2")
            history.correct(1, "3")
            rows += [json.loads(process.stdout.readline()) for _ in range(2)]
        finally:
            process.send_signal(signal.SIGTERM)
    assert [(row["id"], row.get("corrects"), row["value"]) for row in rows] == [
        (1, None, "1"),
        (2, None, "2"),
        (3, 1, "3"),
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
        Reading("pile.pdf", page, "exam", field, text, Status(status))
        for page, student in enumerate(sheets, 1)
        for field, (text, status) in [("student", student), ("mark", ("15", "ok"))]
    ]
    history.add(Arrival(readings), Arrival([Reading("bad.png", 1, "exam", "student", reason="cut off")]))
    history.correct(7, "003")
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
    assert [[cell.value for cell in row[1:4]] for row in table("--status", "unsure")[1:2]] == [[2, "002?", "15"]]


def test_an_arrival_is_recorded_whole_or_not_at_all(history):
    first = Arrival([Reading("a.png")])
    history.add(first)
    with pytest.raises(sqlite3.IntegrityError):
        history.add(Arrival([Reading("b.png")]), first)
    assert (history.last_id(), history.counts().total()) == (1, 1)


def test_many_can_open_a_new_history_at_once(home):
    def write():
        with History(home) as history:
            add(history)

    threads = [threading.Thread(target=write) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with History(home) as history:
        assert history.last_id() == 6


def test_a_newer_or_damaged_history_is_refused_and_left_alone(home, run):
    with History(home) as history:
        history.run("PRAGMA user_version = 99")
    with pytest.raises(EdgeMnnError, match="upgrade"):
        History(home)
    home.history.write_bytes(b"not a database" * 100)
    result = run("log")
    assert (result.exit_code, "backup" in result.stderr) == (1, True)
    assert home.history.read_bytes() == b"not a database" * 100
