import time
from pathlib import Path

import pytest

from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError, Reading, Status
from edge_mnn.store.archive import DAY, keep_frame, prune
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import History
from edge_mnn.store.settings import ArchiveSettings
from tests.support.records import answer
from tests.support.service import picture, wait_for

DEFAULTS = ArchiveSettings()


@pytest.fixture
def history(home):
    home.archive.mkdir()
    with History(home) as opened:
        yield opened


@pytest.fixture
def clocks(monkeypatch):
    """The wall clock and the machine's uptime, in days, for the test to set."""
    days, now = {"wall": 0, "uptime": 100}, time.time()
    monkeypatch.setattr(time, "time", lambda: now + days["wall"] * DAY)
    monkeypatch.setattr(time, "monotonic", lambda: days["uptime"] * DAY)
    return days


def dropped(history, origin="inbox", size=1000):
    path = history.home.archive / f"{history.last_id()}.png"
    path.touch()
    history.add(Arrival([Reading(path.name, status=Status.OK)], path, size, origin=origin))
    return path


def frame(history, limits, status):
    return keep_frame(history, limits, bytes(1000), [Reading("camera", text="7", status=Status(status))], Form())[0]


def with_pictures(history):
    entries = [entry for entry in history.readings() if entry.picture]
    assert {Path(entry.picture) for entry in entries} == set(history.home.archive.rglob("*.*"))
    return [entry.id for entry in entries]


def test_by_default_no_dropped_file_is_ever_pruned(history, clocks):
    path = dropped(history, size=10**12)
    clocks.update(wall=9999, uptime=9999)
    assert (prune(history, DEFAULTS), path.exists()) == (0, True)


def test_frames_are_capped_with_unreviewed_ones_last_and_corrected_ones_never(history):
    limits = ArchiveSettings(camera_max_mb=0.003)
    dropped(history)
    answer(history, frame(history, limits, "unsure").id, "1")
    for status in ("unsure", "ok", "ok"):
        frame(history, limits, status)
    assert with_pictures(history) == [1, 2, 4, 6]
    frame(history, limits, "unsure")
    frame(history, limits, "unsure")
    assert with_pictures(history) == [1, 2, 7, 8]
    assert history.counts().total() == 7


def test_a_size_limit_takes_the_oldest_but_no_file_that_is_kept_where_it_lies(history):
    for origin in ("kept", "inbox", "inbox", "inbox"):
        dropped(history, origin)
    assert prune(history, ArchiveSettings(max_mb=0.002)) == 1
    assert with_pictures(history) == [1, 3, 4]


def test_age_counts_only_time_that_has_surely_passed(history, clocks):
    limits = ArchiveSettings(max_days=30)
    dropped(history)
    clocks.update(wall=20, uptime=120)
    dropped(history)
    clocks.update(wall=5000)  # the clock jumps
    assert prune(history, limits) == 0
    clocks.update(uptime=9)  # and the machine has restarted
    assert prune(history, limits) == 0
    clocks.update(uptime=11)
    assert (prune(history, limits), with_pictures(history)) == (1, [2])
    clocks.update(wall=25, uptime=900)  # the home has moved to a machine that has been up for years
    assert prune(history, limits) == 0


def test_no_frame_is_kept_on_a_nearly_full_disk(history):
    with pytest.raises(EdgeMnnError, match="free some space"):
        frame(history, ArchiveSettings(min_free_mb=1e12), "ok")
    assert (history.last_id(), with_pictures(history)) == (0, [])


def test_the_service_holds_the_archive_to_its_limit(service):
    service.start(f"[archive]\nmax_mb = {len(picture('7')) * 1.5e-6}\n")
    for name in ("old.png", "new.png"):
        service.drop(name, picture("7"))
    service.rows(2)
    wait_for(lambda: [bool(row.picture) for row in service.rows()] == [False, True])
