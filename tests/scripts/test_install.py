"""What can be told of an installation without one. scripts/checks/systemd makes a real one."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from edge_mnn.forms.form import Form
from edge_mnn.records import Reading
from edge_mnn.service.access import ask_for_access
from edge_mnn.store.archive import keep_frame
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import ArchiveSettings
from edge_mnn.toml_tables import with_key

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("unit", sorted((CHECKOUT / "systemd").glob("*.service")), ids=lambda unit: unit.name)
def test_a_unit_is_exposed_by_at_most_two(unit):
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[web]\nport = 1  # mine",
        "[inbox]",
        "inbox = { keep = true }",
        "[inbox]  # mine\nkeep = true\n[camera]\nform = 'path = 1'\n",
        "[ inbox ]\n# path = 'mine'\n  path='/old'\n\n[mqtt]\nhost = 'a'\n",
    ],
)
def test_setting_a_key_keeps_the_rest_of_the_file(text):
    changed, wanted = with_key(text, ("inbox", "path"), '/srv/"Größe" \\1'), tomllib.loads(text)
    wanted.setdefault("inbox", {})["path"] = '/srv/"Größe" \\1'
    assert tomllib.loads(changed) == wanted
    assert changed.count("mine") == text.count("mine")


def test_the_service_asks_for_access_where_the_path_unit_looks(tmp_path, monkeypatch):
    name, _, request = next(
        line.removeprefix("Environment=").partition("=")
        for line in (CHECKOUT / "systemd/edge-mnn.service").read_text().splitlines()
        if "ACCESS" in line
    )
    assert f"PathExists={request}\n" in (CHECKOUT / "systemd/edge-mnn-access.path").read_text()
    monkeypatch.setenv(name, str(tmp_path / "request"))
    ask_for_access()
    assert (tmp_path / "request").exists()


def back_up(folder):
    return subprocess.run([sys.executable, CHECKOUT / "scripts/backup", folder], capture_output=True, text=True)


def test_a_backup_of_a_history_in_use_is_a_home_with_every_row_and_picture(home, tmp_path):
    home.config.write_text("# mine")
    with History(home) as history:
        for text in ("1", "2"):
            keep_frame(history, ArchiveSettings(), text.encode(), [Reading("camera", text=text)], Form())
            assert back_up(tmp_path / "copy").returncode == 0
    shutil.rmtree(home.root)
    with History(Home(tmp_path / "copy")) as copy:
        assert [(entry.text, Path(entry.picture).read_text()) for entry in copy.readings()] == [("1", "1"), ("2", "2")]
    assert (tmp_path / "copy/config.toml").read_text() == "# mine"


def test_a_backup_overwrites_no_other_home_and_makes_up_no_missing_stick(home, tmp_path):
    for root in (home.root, tmp_path / "other"):
        History(Home(root)).close()
    assert "is a home and no backup" in back_up(tmp_path / "other").stderr
    assert back_up(tmp_path / "stick/edge-mnn").returncode == 1
    assert not (tmp_path / "stick").exists()
