"""Ordinary accidents lose no file, record none twice, and pass no wrong `ok`."""

import errno
import fcntl
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from edge_mnn import NeuralNetwork
from edge_mnn.children import Child
from edge_mnn.disk import Stamp
from edge_mnn.forms.form import Form
from edge_mnn.records import Reading
from edge_mnn.service.access import grant
from edge_mnn.service.inbox import claims
from edge_mnn.service.inbox.gate import Gate, Stage
from edge_mnn.service.inbox.growth import has_only_grown, is_unfinished_document
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.inbox.versions import Versions
from edge_mnn.store.models import choice_file, new_model_path, use_model
from edge_mnn.store.settings import InboxSettings
from tests.service.test_inbox import QUICK, read_so_far, reader_of
from tests.support.service import picture, wait_for

PATIENT = "[inbox]\nquiet_seconds = 9999\n"  # documents wait until the test says otherwise


def document(kind, *texts, **options):
    pages, file = [Image.open(io.BytesIO(picture(text))) for text in texts], io.BytesIO()
    pages[0].save(file, kind, save_all=True, append_images=pages[1:], **options)
    return file.getvalue()


def write_scan(home, path, content):
    """Write in place, as a scanner does, and wait until the service has seen it."""
    path.write_bytes(content)

    def is_copied():
        try:
            return any(note.with_suffix("").read_bytes() == content for note in home.versions.glob("*.held"))
        except FileNotFoundError:
            return False

    wait_for(is_copied)


@pytest.mark.parametrize("keep", ["", "keep = true\n"])
def test_each_scan_under_one_name_is_read_once_and_a_growing_one_is_one(home, service, keep):
    service.start(PATIENT + keep)
    for name, kind in [("scan.pdf", "PDF"), ("scan.tif", "TIFF")]:
        for texts in (["2"], ["3"], ["3", "4"]):
            write_scan(home, home.inbox / name, document(kind, *texts))
    service.stop(signal.SIGKILL)
    for name, kind in [("scan.pdf", "PDF"), ("scan.tif", "TIFF")]:
        (home.inbox / name).unlink()
        (home.inbox / name).write_bytes(document(kind, "5"))
    service.start(QUICK + keep)
    service.rows(8)
    wait_for(lambda: not any(home.versions.iterdir()))
    for name in ("scan.pdf", "scan.tif"):
        rows = [row for row in service.rows() if row.source == name]
        assert sorted((row.text, row.page) for row in rows) == [("2", 1), ("3", 1), ("4", 2), ("5", 1)]
        assert len({row.picture for row in rows if Path(row.picture).exists()}) == 3


@pytest.mark.parametrize("keep", ["", "keep = true\n"])
def test_scans_that_are_written_over_while_one_is_being_read_are_all_read(home, service, keep):
    service.start(PATIENT + keep)
    os.kill(reader := reader_of(service), signal.SIGSTOP)
    write_scan(home, home.inbox / "scan.tif", document("TIFF", "2"))
    service.reload("[inbox]\nquiet_seconds = 0\n" + keep)
    service.reload("[inbox]\nquiet_seconds = 0\n" + keep)  # the loop has gone round since: the reader has been given it
    service.reload(PATIENT + keep)
    for text in "34":
        write_scan(home, home.inbox / "scan.tif", document("TIFF", text))
    service.reload(QUICK + keep)
    os.kill(reader, signal.SIGCONT)
    service.rows(3)
    wait_for(lambda: not any(home.versions.iterdir()))
    assert sorted(row.text for row in service.rows()) == ["2", "3", "4"]


def test_a_scan_is_read_even_if_its_copy_is_deleted(home, service):
    service.start(PATIENT)
    write_scan(home, home.inbox / "scan.pdf", document("PDF", "2"))
    shutil.rmtree(home.versions)
    service.reload(QUICK)
    assert [row.text for row in service.rows(1)] == ["2"]


def test_a_scan_that_is_renamed_or_taken_back_while_it_waits_is_not_read_twice(home, service):
    service.start(PATIENT)
    scan = home.inbox / "scan.pdf"
    write_scan(home, home.inbox / "mistake.pdf", document("PDF", "8"))
    (home.inbox / "mistake.pdf").unlink()
    write_scan(home, scan, document("PDF", "2"))
    scan.rename(home.inbox / "first.pdf")
    write_scan(home, scan, document("PDF", "3"))
    service.reload(QUICK)
    wait_for(lambda: not any(home.versions.iterdir()) and not any(home.inbox.iterdir()))
    assert sorted(read_so_far(service)) == [("first.pdf", "2"), ("scan.pdf", "3")]


@pytest.mark.parametrize(
    ("kind", "options"),
    [("PDF", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"}), ("TIFF", {"big_tiff": True})],
)
def test_growth_is_told_from_another_scan(tmp_path, kind, options):
    def file(content):
        (path := tmp_path / str(hash(content))).write_bytes(content)
        return path

    one, two, other = (file(document(kind, *texts, **options)) for texts in ("2", "23", "43"))
    assert [has_only_grown(*pair) for pair in [(one, two), (one, other), (two, one)]] == [True, False, False]
    whole = one.read_bytes()
    assert not is_unfinished_document(one)
    assert all(is_unfinished_document(file(whole[:length])) for length in (9, 100, len(whole) // 2))


def test_a_fresh_picture_is_read_at_once_but_keeps_its_name_for_its_writer(home, service, run):
    service.start(hook="from edge_mnn.service.inbox import gate; gate.LINGER_SECONDS = 9999")
    path = home.inbox / "a.png"
    for count, digit in enumerate("223", 1):  # the same picture again is a new drop too
        path.write_bytes(picture(digit))
        service.rows(count)
        wait_for(lambda: json.loads(run("status", "--json").stdout)["backlog"] == 0)
        os.utime(path, (10**9, 10**9))  # what shutil.copy2 does after closing the file
        path.chmod(0o600)
    path.rename(home.inbox / "b.png")
    wait_for(lambda: not any(home.inbox.iterdir()) and not any(home.versions.iterdir()))
    assert [Path(row.picture).read_bytes() for row in service.rows()] == [picture(digit) for digit in "223"]
    assert Path(service.rows()[-1].picture).stat().st_mtime == 10**9


def test_copying_never_fails_and_with_keep_the_same_content_is_read_once(home, service, tmp_path):
    (source := tmp_path / "source.png").write_bytes(picture("7"))
    service.start(hook="from edge_mnn.service.inbox import gate; gate.LINGER_SECONDS = 3")  # the test may be held up
    for number in range(150):
        shutil.copy2(source, home.inbox / f"{number}.png")
        time.sleep(0.002)
    wait_for(lambda: not any(home.inbox.iterdir()))
    assert sorted(row.source for row in service.rows()) == sorted(f"{number}.png" for number in range(150))
    service.reload(QUICK + "keep = true\n")
    for number in range(700):
        shutil.copy2(source, home.inbox / "same.png")
        time.sleep(number % 7 / 5000)
    service.rows(151)
    assert read_so_far(service)[150:] == [("same.png", "7")]


def test_the_files_of_a_form_that_is_gone_wait_and_case_does_not_matter(home, service):
    home.forms.mkdir()
    (form := home.forms / "exam.toml").write_text("[fields.student]\nlength = 3\n")
    service.start(QUICK)
    service.drop("Exam/a.png", picture("42"))
    assert [(row.form, row.status) for row in service.rows(1)] == [("exam", "unsure")]
    service.stop()
    form.rename(home.forms / "test.toml")
    sheet = service.drop("exam/b.png", picture("42"))
    service.start()
    assert "exam.toml is gone" in service.problem("form exam")
    form.write_text("# nothing\n")
    wait_for(lambda: "is empty" in service.problem("form exam"))
    assert (sheet.exists(), len(service.rows())) == (True, 1)
    sheet.rename(home.inbox / "test/b.png")
    assert service.rows(2)[1].form == "test"
    wait_for(lambda: not service.status()["troubles"])


@pytest.mark.parametrize("cause", ["unreadable", "no OpenCV"])
def test_the_files_of_a_form_that_the_reader_cannot_use_wait(home, service, cause):
    home.forms.mkdir()
    (home.forms / "exam.toml").write_text("template = 'blank.png'\n[fields.student]\nregion = [0.1, 0.1, 0.9, 0.9]\n")
    (home.forms / "blank.png").write_bytes(picture("1") if cause == "no OpenCV" else b"no picture")
    service.start(QUICK, hook="import sys; sys.modules['cv2'] = None" * (cause == "no OpenCV"))
    sheet = service.drop("exam/a.png", picture("42"))
    assert ("`sheets`" if cause == "no OpenCV" else "blank.png") in service.problem("form exam")
    assert (read_so_far(service), sheet.exists(), service.output.count("files wait")) == ([], True, 1)


def test_a_kept_folder_is_not_emptied_when_the_settings_go_missing(home, service):
    service.start(QUICK + "keep = true\n")
    old = service.drop("old.png", picture("2"))
    service.rows(1)
    service.stop()
    home.config.unlink()
    new = service.drop("new.png", picture("3"))
    service.start()
    assert "config.toml is gone" in service.problem("inbox")
    service.reload("")
    wait_for(lambda: "no longer set" in service.problem("inbox"))
    assert (old.exists(), new.exists(), len(service.rows())) == (True, True, 1)
    service.reload(QUICK + "keep = false\n")
    wait_for(lambda: not new.exists())
    assert (read_so_far(service), old.exists()) == ([("old.png", "2"), ("new.png", "3")], True)


def test_a_folder_that_already_holds_pictures_is_emptied_only_when_the_user_says_so(home, service, tmp_path):
    for name in ("first", "second"):
        (tmp_path / name / "2019").mkdir(parents=True)
        (tmp_path / name / "2019/holiday.jpg").write_bytes(picture("2", "JPEG"))
    service.start(f"[inbox]\npath = '{tmp_path}/first'\n")
    assert "already holds 1 picture, such as 2019/holiday.jpg" in service.problem("inbox")
    assert "keep = false" in service.problem("inbox")
    for count, name in enumerate(("first", "second"), 1):
        assert (tmp_path / name / "2019/holiday.jpg").exists()
        service.reload(f"[inbox]\npath = '{tmp_path / name}'\nkeep = false\n")
        if name == "second":  # that `keep = false` was meant for the first
            Path(service.problem("inbox").split("`")[1].removeprefix("touch ")).touch()
        service.rows(count)
    service.stop()
    (tmp_path / "second/while-stopped.png").write_bytes(picture("3"))
    assert service.start().rows(3)[2].text == "3"


@pytest.mark.parametrize("lost", ["the model", "the choice", "the folder"])
def test_files_wait_while_the_model_in_use_is_lost(home, service, run, lost):
    network = NeuralNetwork(784, 10, 10, 0.1, seed=1)
    network.save(path := new_model_path(home, network.name))
    use_model(home, network.name)
    {"the model": path.unlink, "the choice": choice_file(home).unlink}.get(lost, lambda: shutil.rmtree(home.models))()
    waiting = service.drop("a.png", picture("2"))
    service.start()
    assert "files wait" in service.problem("choice of model")
    status = run("status")
    assert (status.exit_code, status.stdout.count("is gone"), waiting.exists(), service.rows()) == (1, 1, True, [])
    for digit in "34":  # a scanner with one name goes on meanwhile
        write_scan(home, home.inbox / "scan.png", picture(digit))
    if lost == "the model":
        network.save(path)
    else:
        assert run("models", "use", "default").exit_code == 0
    assert [row.model == network.name for row in service.rows(3)] == [lost == "the model"] * 3
    assert service.status()["troubles"] == {}


@pytest.mark.parametrize("accident", ["moved", "deleted"])
def test_no_file_is_taken_without_the_history_and_its_rows_survive(home, service, tmp_path, accident):
    service.start()
    service.drop("a.png", picture("2"))
    service.rows(1)
    wait_for(lambda: not any(home.inbox.iterdir()))  # a claim that is still there would go into a new history too
    home.history.rename(tmp_path / "moved.sqlite") if accident == "moved" else home.history.unlink()
    service.drop("b.png", picture("3"))
    assert accident in service.problem("history")
    (saved,) = [*tmp_path.glob("moved.sqlite"), *home.root.glob("history-rescued-*.sqlite")]
    with closing(sqlite3.connect(shutil.copy(saved, tmp_path / "alone.sqlite"))) as alone:
        assert alone.execute("SELECT text FROM events").fetchall() == [("2",)]
    assert any(home.inbox.iterdir())
    if accident == "moved":
        saved.rename(home.history)
    else:
        service.process.send_signal(signal.SIGHUP)
    wait_for(lambda: not any(home.inbox.iterdir()))
    expected = ["2", "3"] if accident == "moved" else ["3"]
    assert [row.text for row in service.rows(len(expected))] == expected


def test_a_lost_model_and_a_lost_history_are_published(broker, home, service, tmp_path):
    home.models.mkdir()
    choice_file(home).write_text('{"format": 1, "used": ["mine"]}')
    heard = broker.start().collect()
    service.start(f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}\n")
    wait_for(lambda: "mine.npz, is gone" in str(heard.on("/problem")))
    home.history.rename(tmp_path / "moved.sqlite")
    wait_for(lambda: "history.sqlite was moved" in str(heard.on("/problem")))


def test_a_picture_passes_a_long_document_between_two_of_its_pages(service):
    slow_pages = (
        "import sys, time\n"
        "if 'edge_mnn.service.inbox.child' in sys.orig_argv:\n"
        "    from edge_mnn.ocr import files\n"
        "    real = files.read_pages\n"
        "    files.read_pages = lambda *given: (time.sleep(0.1) or page for page in real(*given))\n"
    )
    service.start("[inbox]\nquiet_seconds = 0\n", hook=slow_pages)
    long = service.drop("long.pdf", picture("3", "PDF", pages=300))
    wait_for(lambda: not long.exists())
    service.drop("a.png", picture("2"))
    service.drop("short.tif", picture("4", "TIFF"))
    assert sorted(row.source for row in service.rows(2)) == ["a.png", "short.tif"]


def test_a_long_commit_gives_a_sign_of_life_for_each_row(home, history):
    job, rows_at_beats = Job(home.inbox / "pile.tif", "pile.tif", Stamp(1, 0, 0), Form()), []
    job.add_page([Reading("pile.tif", page).as_dict() for page in range(1, 9)])
    claims.commit(history, [job], lambda *slow: rows_at_beats.append(history.last_id()))
    assert set(rows_at_beats) == set(range(9))


SUSPEND = """
import os, sys, time
real_clock, slept = time.monotonic, []

def clock():
    if sys._getframe(1).f_code.co_qualname == os.environ["SUSPEND_IN"] and os.path.exists(os.environ["SUSPEND"]):
        slept.append(3600)
        os.remove(os.environ["SUSPEND"])
    return real_clock() + sum(slept)

time.monotonic = clock
"""


@pytest.mark.parametrize("step", ["InboxWorker._wait", "InboxWorker._has_capacity"])
def test_time_for_which_the_service_was_stopped_does_not_count_against_a_picture(service, tmp_path, step):
    service.start(env={"SUSPEND": str(suspend := tmp_path / "suspend"), "SUSPEND_IN": step}, hook=SUSPEND)
    os.kill(reader := reader_of(service), signal.SIGSTOP)
    half = service.drop("half.tif", picture("4", "TIFF")[:5])
    path = service.drop("a.png", picture("2"))
    wait_for(lambda: not path.exists())
    suspend.touch()
    wait_for(lambda: not suspend.exists())
    for _ in range(2):  # between two reloads the loop goes round, and checks its deadlines
        service.reload("")
    os.kill(reader, signal.SIGCONT)
    assert (read_so_far(service), half.exists()) == ([("a.png", "2")], True)


@pytest.mark.parametrize(("content", "is_known"), [(b"one scan", True), (b"another.", False)])
def test_a_file_is_known_by_its_bytes_after_its_times_are_set_back_and_it_is_renamed(home, content, is_known):
    home.inbox.mkdir()
    versions, first, second = Versions(home, lambda claim: False, lambda: None), home.inbox / "a", home.inbox / "b"
    first.write_bytes(b"one scan")
    version = versions.update(first, "a", Stamp.of(first.stat()), settled=True)
    first.write_bytes(content)
    os.utime(first, (1e9, 1e9))
    first.rename(second)
    assert (versions.update(second, "b", Stamp.of(second.stat()), settled=True) is version) == is_known


def test_a_childs_silence_leaves_out_long_gaps(monkeypatch):
    child, now = Child("this"), [time.monotonic()]
    child.stop()
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    child.reset_silence()
    for step in (0.5, 3600, 0.25):
        now[0] += step
        silence = child.silence()
    assert silence == pytest.approx(0.75)


def test_a_share_that_refuses_every_lease_is_not_taken_for_a_writer(tmp_path, monkeypatch):
    def no_delegation(*arguments):
        raise OSError(errno.EAGAIN, "as NFSv4 and CIFS answer")

    monkeypatch.setattr(fcntl, "fcntl", no_delegation)
    (path := tmp_path / "scan.pdf").write_bytes(picture("2", "PDF"))
    remote, local = (Gate(InboxSettings(quiet_seconds=0), lambda device, kind=kind: kind) for kind in (True, False))
    assert remote.admit(path, lambda *file: False, renamed=True).stage == Stage.SETTLED
    assert local.admit(path, lambda *file: False, renamed=True) is None


@pytest.mark.skipif(not shutil.which("setfacl"), reason="needs setfacl")
def test_access_is_given_to_the_inbox_and_to_nothing_that_is_linked_into_it(tmp_path):
    inbox, private = tmp_path / "inbox", tmp_path / "private"
    for folder in (inbox / "pile", private):
        folder.mkdir(parents=True, mode=0o700)
        for name in ("a.png", "b.png"):
            (folder / name).touch(0o600)
    (inbox / "hard.png").hardlink_to(private / "a.png")
    (inbox / "soft.png").symlink_to(private / "b.png")
    (inbox / "folder").symlink_to(private)
    if not grant(inbox, "u:60001:rwX,d:u:60001:rwX"):
        pytest.skip("this disk has no ACLs")
    paths = [path for path in tmp_path.rglob("*") if not path.is_symlink() and "folder" not in path.parts]
    granted = [path for path in paths if b"60001" in subprocess.check_output(["getfacl", "-pn", path])]
    assert sorted(granted) == [inbox, inbox / "pile", inbox / "pile/a.png", inbox / "pile/b.png"]
    with pytest.raises(NotADirectoryError):
        grant(inbox / "folder", "u:60001:rwX")
