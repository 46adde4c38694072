import itertools
import re
import subprocess
import sys
from pathlib import Path

import pytest

from edge_mnn.store.inbox import claim_name
from tests.checks import inbox as inbox_checks
from tests.support.service import picture, wait_for


def claim_steps(home, names, die_before=0, came="renamed", mode=0o644):
    """The steps that were taken, with dates and claims made alike."""
    home.inbox.mkdir(exist_ok=True)
    for name in names:
        (home.inbox / name).write_bytes(picture("7"))
        (home.inbox / name).chmod(mode)
    script = Path(__file__).parents[1] / "support/claim_steps.py"
    done = subprocess.run(
        [sys.executable, script, home.root, str(die_before), came, *names], capture_output=True, text=True
    )
    assert done.returncode in (0, -9), done.stderr
    return re.sub(r"\d{4}-\d\d-\d\d", "DAY", re.sub(r"[0-9a-f]{19}", "ID", done.stdout)).splitlines()


def test_all_is_synced_before_the_commit_and_the_claim_goes_last(home):
    home.archive.mkdir()
    steps = [step for step, _ in itertools.groupby(claim_steps(home, ["a.png"], mode=0o600))]
    assert steps == [
        "rename inbox/a.png",
        "read .",
        "mkdir archive/DAY",
        "fsync archive",
        "unlink archive/DAY/a-ID.png",
        "write .",
        "utime archive/DAY/a-ID.png",
        "fsync archive/DAY/a-ID.png",
        "fsync archive/DAY",
        "fsync inbox",
        "BEGIN .",
        "COMMIT .",
        "unlink inbox/.edge-mnn.ID.a.png",
        "done .",
    ]


def test_a_backlog_shares_its_syncs_and_its_commit(home):
    steps = claim_steps(home, [f"{number}.png" for number in range(20)])
    kinds = [kind for kind, _ in itertools.groupby(step.split()[0] for step in steps)]
    assert kinds[-7:] == ["link", "sync_filesystem", "fsync", "BEGIN", "COMMIT", "unlink", "done"]
    assert steps.count("COMMIT .") == 1
    assert steps[steps.index("BEGIN .") - 1] == "fsync inbox"


@pytest.mark.parametrize(("came", "mode"), [("renamed", 0o644), ("renamed", 0o600), ("fresh", 0o644)])
def test_a_kill_before_each_single_step_loses_and_repeats_nothing(home, service, came, mode):
    names = []
    for number in itertools.count(1):
        names.append(f"{number}.png")
        if "done ." in claim_steps(home, names[-1:], die_before=number, came=came, mode=mode):
            break
    assert len(names) >= (16 if came == "fresh" else 10)
    service.start()
    wait_for(lambda: not any(home.inbox.iterdir()))
    rows = service.rows()
    assert sorted(row.source for row in rows) == sorted(names)
    assert {str(path) for path in home.archive.rglob("*.*")} == {row.picture for row in rows}
    assert all(Path(row.picture).read_bytes() == picture("7") for row in rows)


def test_random_kills_lose_and_repeat_nothing(home):
    home.inbox.mkdir()
    assert inbox_checks.faults_after_kills(home, files=400, kills=3, seed=2) == []


def test_the_claim_of_a_longest_name_still_fits_and_keeps_the_ending():
    name = claim_name("0" * 19, "é" * 125 + ".png")
    assert len(name.encode()) <= 255
    assert name.endswith("é.png")
