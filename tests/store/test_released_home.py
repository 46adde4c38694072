"""A home that version 0.1.0 made opens whole. Never make its files again with a later version."""

import csv
import json
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from edge_mnn.store.history import History
from tests.support.service import picture

RELEASED = Path(__file__).with_name("released")
PRINTED = json.loads((RELEASED / "home-1.json").read_text())


@pytest.fixture(autouse=True)
def unpacked(home):
    with tarfile.open(RELEASED / "home-1.tar.gz") as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Bookworm's Python has no filters
        packed.extractall(home.root)


@pytest.fixture
def printed(run, home):
    def lines(*arguments):
        result = run(*arguments)
        assert result.exit_code == 0, result.stderr
        return result.stdout.replace(str(home.root), "HOME").splitlines()

    return lines


def assert_holds(rows, old_rows):
    """Later versions may add keys."""
    rows, old_rows = list(rows), list(old_rows)
    assert old_rows
    assert [{key: row[key] for key in old_rows[0]} for row in rows] == old_rows


def test_the_log_is_as_it_was(printed):
    assert printed("log") == PRINTED["log"]


@pytest.mark.parametrize("command", [command for command in PRINTED if command.startswith("log --json")])
def test_rows_filters_and_searches_are_as_they_were(printed, command):
    assert_holds(map(json.loads, printed(*command.split())), map(json.loads, PRINTED[command]))


def test_the_csv_keeps_its_columns_in_their_places(printed):
    lines = printed("log", "--csv")
    assert lines[0].startswith(PRINTED["log --csv"][0])
    assert_holds(csv.DictReader(lines), csv.DictReader(PRINTED["log --csv"]))


def test_every_correction_picture_and_place_is_there(home):
    with History(home) as history:
        events = list(history.events())
        assert history.count_to_review() == 2
    assert [(e.corrects, e.correction) for e in events if e.corrects] == [(5, "7"), (5, "17.5"), (7, ""), (1, "042")]
    assert all(Path(event.picture).is_file() for event in events)
    assert (events[8].source, events[8].region, events[8].rotate) == ("camera", (0, 0, 1, 0.5), 180)


def test_its_models_read_and_roll_back(printed, home):
    assert_holds(map(json.loads, printed("models", "--json")[1:]), map(json.loads, PRINTED["models --json"]))
    (note,) = home.archive.glob("*/note-*.png")
    for name in ("learned-b6f80c", "mine-dddc01"):
        assert json.loads(printed("read", "--json", note)[0])["model"] == name
        printed("models", "rollback")


def test_its_form_reads_its_pile_with_the_class_list(printed, home):
    (pile,) = home.archive.glob("*/pile-*.tif")
    rows = [json.loads(line) for line in printed("read", "--json", "--form", "exam", "--model", "default", pile)]
    assert [(row["page"], row["field"]) for row in rows] == [(p, f) for p in (1, 3, 5) for f in ("student", "mark")]
    assert rows[4]["status"] != "ok"  # not on the list


def test_the_service_and_corrections_go_on_from_its_last_id(printed, service):
    service.start().drop("new.png", picture("7"))
    assert (service.rows(10)[-1].id, service.rows()[-1].source) == (14, "new.png")
    printed("correct", 6, "0968")
    assert [json.loads(line)["id"] for line in printed("log", "--json", "--search", "0968")] == [6]


def test_its_pages_become_sheets_with_the_right_counts(history):
    assert [entry.sheet for entry in history.events()] == [1, 1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 1]
    assert history.counts("exam") == {"ok": 3, "unsure": 2, "empty": 1}
    assert (history.count_corrected(), [entry.id for entry in history.current()]) == (3, [6, 7, 8, 9])


KILLED = """
import os, sys, pathlib
from edge_mnn.store.database import Database
from edge_mnn.store.paths import Home

class Doomed(Database):
    def run(self, sql, values=()):
        super().run("PRAGMA cache_size = 1")  # so that half-done work reaches the disk
        if sys.argv[2] in sql:
            os.kill(os.getpid(), 9)
        return super().run(sql, values)

Doomed(Home(pathlib.Path(sys.argv[1])))
"""


def dump(home):
    with closing(sqlite3.connect(home.history)) as connection:
        tables = ("pragma_user_version", "sqlite_master", "events", "tallies")
        return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


def test_a_kill_during_the_upgrade_leaves_the_old_format_whole(home, printed):
    before = dump(home)
    for statement in ("SET sheet", "DROP TABLE tallies", "INSERT INTO tallies", "COMMIT"):
        assert subprocess.run([sys.executable, "-c", KILLED, home.root, statement]).returncode == -9
        assert dump(home) == before
    assert printed("log") == PRINTED["log"]


def test_an_old_service_may_go_on_writing_after_the_upgrade(home):
    with closing(sqlite3.connect(home.history, isolation_level=None)) as old:
        old.execute("SELECT max(id) FROM events").fetchall()
        with History(home) as history:
            # As that version spells them.
            old.execute("INSERT INTO arrivals VALUES (NULL, 'claim', 'inbox', NULL, 0, 0, 0)")
            for page, field in [(1, "student"), (1, "mark"), (3, "student"), (3, "mark"), (5, "student")]:
                old.execute(
                    "INSERT INTO events (seconds, time, arrival, status, form, field, source, page, text, confidence, "
                    "characters) VALUES (0, '', 5, 'unsure', 'exam', ?, 'late.pdf', ?, '1', 0.5, '[]')",
                    [field, page],
                )
            assert [(e.sheet, e.event) for e in history.readings(after=13)] == [(n, "reading") for n in (1, 1, 2, 2, 3)]
            assert history.count_to_review("exam") == 6
