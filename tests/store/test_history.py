"""The history, `log` and `correct`."""

import csv
import io
import json
import shlex
import signal
import sqlite3
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from edge_mnn.records import Character, EdgeMnnError, Place, Reading, Status
from edge_mnn.store import history as history_module
from edge_mnn.store.database import HistoryMovedError
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import Filter, History
from edge_mnn.store.paths import Home
from tests.support.records import add, answer, logged
from tests.support.service import COMMAND


def ids(history, **wanted):
    oldest_first = [entry.id for entry in history.readings(Filter(**wanted))]
    assert [entry.id for entry in history.newest(Filter(**wanted), limit=99)] == oldest_first[::-1]
    return oldest_first


def set_clock(monkeypatch, moment):
    monkeypatch.setattr(history_module, "datetime", type("Clock", (), {"now": lambda: moment}))


def test_json_has_the_reading_and_what_the_history_adds(home, history, run):
    characters = (Character("0", 0.999, (0.1, 0.2, 0.3, 0.8)),)
    reading = Reading("scan.png", 2, "exam", "student", "042", Status.OK, 0.998, characters, None, "default-3fa9c1")
    reading = replace(reading, sheet=2, place=Place((0.1, 0.1, 0.5, 0.9), 3.5, 90))
    (picture := home.root / "scan.png").touch()
    (entry,) = history.add(Arrival([reading], picture))
    (row,) = logged(run)
    assert row == entry.as_dict()
    assert abs(datetime.fromisoformat(row.pop("time")) - datetime.now(UTC)) < timedelta(minutes=5)
    added = {"id": 1, "arrival": 1, "picture": str(picture), "correction": None, "value": "042"}
    added |= {"event": "reading", "replaces": None, "replaced": False, "discarded": False}
    assert row == reading.as_dict() | added
    picture.unlink()
    assert logged(run)[0]["picture"] is None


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
    answer(history, 6, "555")
    answer(history, 6, "999")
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
            answer(history, 1, "3")
            rows += [json.loads(process.stdout.readline()) for _ in range(2)]
        finally:
            process.send_signal(signal.SIGTERM)
    assert [(row["id"], row.get("corrects"), row["value"]) for row in rows] == [
        (1, None, "1"),
        (2, None, "2"),
        (3, 1, "3"),
    ]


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


def test_a_search_takes_a_comma_for_a_point(history):
    add(history, "69.9")
    add(history, "1", source="room 69,9.png")
    add(history, "6909")
    assert (ids(history, search="69,9"), ids(history, search="69.9")) == ([1, 2], [1])


@pytest.mark.parametrize("command", [["log"], ["correct", 1, "2"], ["discard", 1], ["reread", 1]])
def test_a_mistyped_home_is_refused_and_not_made(run, tmp_path, command):
    result = run(*command, "--home", tmp_path / "typo")
    assert (result.exit_code, "there is no home" in result.stderr) == (1, True)
    run(*command, "--home", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("output", "code", "lines"), [(">&-", 0, 0), (">/dev/full", 1, 1), ("| true", 0, 0)])
def test_log_survives_an_output_that_takes_nothing(history, output, code, lines):
    add(history)
    done = subprocess.run(f"{shlex.join(COMMAND)} log --csv {output}", shell=True, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (code, lines), done.stderr


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_history_that_is_moved_in_use_takes_no_more_and_stays_whole(home, history, tmp_path, is_replaced):
    add(history, "1")
    home.history.rename(tmp_path / "history.sqlite")
    if is_replaced:
        script = "import sys; from tests.store.test_history import *; add(History(Home(Path(sys.argv[1]))), '2')"
        subprocess.run([sys.executable, "-c", script, home.root], check=True, cwd=Path(__file__).parents[2])
    with pytest.raises(HistoryMovedError):
        add(history, "3")
    history.close()
    for folder, texts in [(tmp_path, ["1"]), (home.root, ["2"] * is_replaced)]:
        with History(Home(folder)) as opened:
            assert [entry.text for entry in opened.readings()] == texts
            assert opened.value("PRAGMA integrity_check") == "ok"
