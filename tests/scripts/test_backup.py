"""scripts/backup never loses a row that its copy holds."""

import shutil

import pytest

from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from tests.scripts.test_install import back_up
from tests.support.records import add, answer


def fill(home, count):
    with History(home) as history:
        for _ in range(count):
            add(history)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def copy(home, tmp_path):
    home.config.write_text("# mine")
    fill(home, 2)
    assert back_up(tmp_path / "copy").returncode == 0
    return tmp_path / "copy"


def assert_refused(copy, cause):
    before, result = files(copy), back_up(copy)
    assert (result.returncode, cause in result.stderr, "To restore" in result.stderr) == (1, True, True), result.stderr
    assert files(copy) == before


@pytest.mark.parametrize("rows", [0, 5])
def test_a_fresh_home_at_the_same_path_is_refused(home, copy, rows):
    shutil.rmtree(home.root)
    fill(home, rows)
    home.config.write_text("# the installer's")
    assert_refused(copy, "holds 2 rows that")


def test_a_home_that_was_restored_from_an_older_copy_is_refused(home, copy):
    older = home.history.read_bytes()
    with History(home) as history:
        answer(history, 1, "8")
    assert back_up(copy).returncode == 0
    home.history.write_bytes(older)
    with History(home) as history:
        answer(history, 1, "9")
    assert_refused(copy, "holds 1 row that")


def test_a_damaged_history_is_not_copied(home, copy):
    with home.history.open("r+b") as file:
        file.seek(-8192, 2)
        file.write(b"\xff" * 8192)
    before = files(copy)
    assert (back_up(copy).returncode, files(copy)) == (1, before)


def test_a_restored_home_is_backed_up_as_before(home, copy):
    shutil.rmtree(home.root)
    shutil.copytree(copy, home.root, ignore=shutil.ignore_patterns("backup-of"))
    fill(home, 1)
    assert back_up(copy).returncode == 0
    with History(Home(copy)) as history:
        assert history.last_id() == 3
