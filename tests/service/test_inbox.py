"""The inbox, through a real service."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from edge_mnn.service.inbox.events import silent_devices
from edge_mnn.service.inbox.gate import Gate, Stage
from edge_mnn.service.system import reserve_folder
from edge_mnn.store.settings import InboxSettings
from tests.support import usage
from tests.support.service import COMMAND, picture, wait_for

QUICK = "[inbox]\nquiet_seconds = 0.2\ncut_off_seconds = 0.6\nrescan_seconds = 0.1\n"


def read_so_far(service):
    """Sources and texts, once all that is ready has had its turn: a file dropped last is read last."""
    name = f"last-{time.monotonic_ns()}.png"
    service.drop(name, picture("1"))
    wait_for(lambda: name in [row.source for row in service.rows()])
    return [(row.source, row.text) for row in service.rows() if not row.source.startswith("last-")]


def reader_of(service):
    return wait_for(lambda: usage.family(service.process.pid)[1:])[0]


def test_files_are_read_and_archived_however_they_arrive(home, service, tmp_path):
    home.inbox.mkdir()
    (home.inbox / "before.png").write_bytes(picture("2"))
    service.start("[inbox]\nrescan_seconds = 9999\n")
    (home.inbox / "copied.jpg").write_bytes(picture("3", "JPEG"))
    (home.inbox / "no-end-mark.bmp").write_bytes(picture("4", "BMP"))
    (home.inbox / "no suffix").write_bytes(picture("5"))
    (tmp_path / "linked").write_bytes(picture("6"))
    (home.inbox / "linked.png").hardlink_to(tmp_path / "linked")
    (tmp_path / "tree/deep").mkdir(parents=True)
    (tmp_path / "tree/deep/moved.png").write_bytes(picture("8"))
    (tmp_path / "tree").rename(home.inbox / "tree")
    expected = {
        "before.png": ("2", "PNG"),
        "copied.jpg": ("3", "JPEG"),
        "no-end-mark.bmp": ("4", "BMP"),
        "no suffix": ("5", "PNG"),
        "linked.png": ("6", "PNG"),
        "tree/deep/moved.png": ("8", "PNG"),
    }
    rows = service.rows(6)
    assert sorted((row.source, row.text) for row in rows) == sorted((name, v[0]) for name, v in expected.items())
    assert all(Path(row.picture).read_bytes() == picture(*expected[row.source]) for row in rows)
    wait_for(lambda: not [path for path in home.inbox.rglob("*") if path.is_file()])
    wait_for(lambda: all(service.output.count(f" {name}: ") == 1 for name in expected))


def test_the_archive_shares_no_file_that_could_still_be_written_to(home, service, tmp_path):
    service.start(QUICK)
    (other_name := tmp_path / "mine.png").write_bytes(picture("2"))
    (home.inbox / "linked.png").hardlink_to(other_name)
    with (home.inbox / "open.png").open("wb", buffering=0) as still_open:
        still_open.write(picture("2"))
        wait_for(lambda: not any(home.inbox.iterdir()))
        still_open.write(b"more")
    other_name.write_bytes(b"other")
    assert [Path(row.picture).read_bytes() for row in service.rows(2)] == [picture("2")] * 2


def test_any_name_is_taken_and_stays_text(service):
    names = [os.fsdecode(b"caf\xe9.png"), "two\nlines\x1b[31m.png", "é" * 125 + ".png", "-'\"%s;{x}.png", "same.png"]
    service.start()
    for name in names:
        service.drop(name, picture("7"))
    service.rows(len(names))
    for digit in "2345":  # a name used again as soon as it is free
        path = service.drop("same.png", picture(digit))
        wait_for(lambda path=path: not path.exists())
    rows = service.rows(len(names) + 4)
    assert {row.source for row in rows[:5]} == {"caf\\xe9.png", *names[1:]}
    assert [Path(row.picture).read_bytes() for row in rows] == [picture(digit) for digit in "777772345"]
    wait_for(lambda: "two\\nlines\\x1b[31m.png" in service.output)


def test_unfinished_files_are_read_once_they_are_whole(home, service):
    service.start()
    jpeg, bmp = picture("5", "JPEG"), picture("4", "BMP")
    empty, temporary = service.drop("scan.jpg", b""), service.drop("renamed.jp~", jpeg)
    with (home.inbox / "slow.jpg").open("wb", buffering=0) as slow, (home.inbox / "set-aside.bmp").open("wb") as aside:
        aside.write(bmp[:2000].ljust(len(bmp), b"\0"))
        aside.flush()
        for start in range(0, len(jpeg), len(jpeg) // 5 + 1):
            assert read_so_far(service) == []
            chunk = jpeg[start : start + len(jpeg) // 5 + 1]
            slow.write(chunk)
            with (home.inbox / "reopened.jpg").open("ab") as reopened:
                reopened.write(chunk)
        aside.seek(0)
        aside.write(bmp)
    empty.write_bytes(jpeg)
    temporary.rename(home.inbox / "renamed.jpg")
    service.rows(5 + 5)
    names = ["renamed.jpg", "reopened.jpg", "scan.jpg", "slow.jpg"]
    assert sorted(read_so_far(service)) == sorted([("set-aside.bmp", "4"), *((name, "5") for name in names)])
    assert {Path(row.picture).read_bytes() for row in service.rows() if row.source in names} == {jpeg}


def test_a_document_waits_until_it_is_quiet_and_its_pages_share_one_arrival(home, service):
    service.start("[inbox]\nquiet_seconds = 9999\n")
    service.drop("pile.tif", picture("3", "TIFF"))
    assert read_so_far(service) == []
    service.drop("pile.tif", picture("3", "TIFF", pages=3))
    service.reload(QUICK)
    pages = service.rows(4)[1:]
    assert [(row.page, row.text) for row in pages] == [(1, "3"), (2, "3"), (3, "3")]
    assert len({row.arrival for row in pages}) == 1


def test_bad_pictures_fail_are_kept_and_stop_nothing(home, service):
    service.start(QUICK)
    jpeg = picture("5", "JPEG")
    bad = {
        "cut.png": picture("5")[:200],
        "cut-at-an-end-mark.jpg": jpeg[:100] + b"\xff\xd9",
        "cut.pdf": picture("5", "PDF")[:300],
        "text.png": b"this is no picture at all",
        "zeros.png": bytes(500),
    }
    for name, content in bad.items():
        service.drop(name, content)
    empty = service.drop("empty.png", b"")
    rows = service.rows(len(bad))
    assert {row.source: Path(row.picture).read_bytes() for row in rows} == bad
    assert all(row.status == "failed" and row.reason for row in rows)
    assert len(read_so_far(service)) == len(bad)
    assert empty.exists()


def test_ignored_files_links_pipes_and_other_files_stay(home, service, run, tmp_path):
    ignored = ["._3.png", ".DS_Store", ".stversions/old.png", ".stfolder/x", ".syncthing.new.png.tmp", "x.jp~"]
    ignored += ["a.png.part", "b.tmp", "c.png.crdownload", "Thumbs.db", "desktop.ini", "@eaDir/3.png/thumb.jpg"]
    (tmp_path / "private.png").write_bytes(picture("9"))
    service.start(QUICK)
    for name in ignored:
        service.drop(name, picture("8"))
    (home.inbox / "link.png").symlink_to(tmp_path / "private.png")
    (home.inbox / "linked folder").symlink_to(tmp_path)
    os.mkfifo(home.inbox / "pipe.png")
    service.drop("notes.txt", b"remember the milk")
    service.drop("3.png", picture("3"))
    wait_for(lambda: service.status()["left_count"] == 4)
    service.reload(QUICK)  # which has them all probed again
    assert read_so_far(service) == [("3.png", "3")]
    assert all((home.inbox / name).read_bytes() == picture("8") for name in ignored)
    assert [service.output.count(name) for name in ("link.png", "pipe.png", "notes.txt", "Thumbs")] == [1, 1, 1, 0]
    status = run("status")
    assert (status.exit_code, "notes.txt: it is not a picture" in status.stdout) == (0, True)
    (home.inbox / "notes.txt").unlink()
    wait_for(lambda: service.status()["left_count"] == 3)


def test_kept_files_are_read_again_only_when_they_change(home, service):
    service.start(QUICK + "keep = true\n")
    first = service.drop("a.png", picture("2"))
    assert service.rows(1)[0].picture == str(first)
    renamed = first.rename(home.inbox / "b.png")
    wait_for(lambda: service.rows()[0].picture == str(renamed))
    renamed.touch()
    service.stop()
    service.start()
    assert read_so_far(service) == [("a.png", "2")]
    shutil.copy2(renamed, home.inbox / "copy.png")
    service.rows(3)
    renamed.write_bytes(picture("4"))
    service.rows(4)
    assert read_so_far(service) == [("a.png", "2"), ("copy.png", "2"), ("b.png", "4")]
    assert service.rows()[0].picture is None, "that picture is no longer there"
    assert not any(home.archive.iterdir())


def test_a_change_without_an_event_is_found_by_the_listing(home, service, tmp_path):
    service.start(QUICK)
    (tmp_path / "other name").touch()
    (home.inbox / "silent.png").hardlink_to(tmp_path / "other name")
    assert read_so_far(service) == []
    (tmp_path / "other name").write_bytes(picture("6"))  # the events of this go to the other folder
    assert [(row.source, row.text) for row in service.rows(2)[1:]] == [("silent.png", "6")]


def test_a_burst_that_overflows_the_events_is_read_once(home, service):
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if queue > 200_000:
        pytest.skip("this machine's queue of events is too long to fill")
    service.start("[inbox]\nrescan_seconds = 9999\n")
    read_so_far(service)
    service.process.send_signal(signal.SIGSTOP)
    ignored = [service.drop(f"{number}.tmp", b"") for number in range(2)]
    for number in range(queue + 10):
        ignored[number % 2].chmod(0o644)
    for number in range(300):
        (home.inbox / f"{number}.png").write_bytes(picture("7"))
    service.process.send_signal(signal.SIGCONT)
    service.rows(301)
    assert sorted(read_so_far(service)) == sorted((f"{number}.png", "7") for number in range(300))


def test_an_inbox_on_another_filesystem_may_come_late_and_be_made_again(home, service):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as mount:
        inbox = Path(mount) / "scans"
        service.start(f"[inbox]\npath = '{inbox}'\nrescan_seconds = 9999\n")
        assert "is not there" in service.status()["troubles"]["inbox"]
        assert not inbox.exists(), "it may be an absent mount"
        for count, digit in enumerate("35", 1):
            inbox.mkdir()
            (inbox / "a.png").write_bytes(picture(digit))
            assert Path(service.rows(count)[-1].picture).read_bytes() == picture(digit)
            wait_for(lambda: not any(inbox.iterdir()))
            assert service.status()["troubles"] == {}
            inbox.rmdir()


def test_a_forms_folder_is_made_and_its_files_wait_while_the_form_is_faulty(home, service):
    home.forms.mkdir()
    form = home.forms / "exam.toml"
    form.write_text("[fields.student]\nlenght = 2\n")
    service.start(QUICK)
    wait_for((home.inbox / "exam").is_dir)
    sheet = service.drop("exam/class b/sheet.png", picture("42"))
    assert "lenght" in service.problem("form exam")
    assert sheet.exists()
    form.write_text("[fields.student]\nallowed = ['42']\n[fields.mark]\nlength = 3\nregion = [0, 0, 1, 0.99]\n")
    student, mark = service.rows(2)
    assert (student.form, student.field, student.text) == ("exam", "student", "42")
    assert (mark.text, mark.status, mark.region) == ("42", "unsure", (0, 0, 1, 0.99))
    wait_for(lambda: not service.status()["troubles"])


def test_files_wait_while_the_disk_is_full_or_the_archive_is_unusable(home, service):
    service.start(QUICK + "[archive]\nmin_free_mb = 1e12\n")
    assert home.inbox.is_dir()
    path = service.drop("a.png", picture("2"))
    assert "nearly full" in service.problem("disk")
    assert path.exists()
    home.archive.rmdir()
    home.archive.touch()
    service.reload(QUICK)
    assert "cannot write" in service.problem("archive")
    assert service.rows() == []
    home.archive.unlink()
    assert [row.text for row in service.rows(1)] == ["2"]
    wait_for(lambda: not service.status()["troubles"])


def test_a_hung_reader_fails_only_its_file_and_a_killed_one_none(home, service):
    service.start()
    hung = reader_of(service)
    os.kill(hung, signal.SIGSTOP)
    path = service.drop("survives.png", picture("2"))
    wait_for(lambda: not path.exists())
    os.kill(hung, signal.SIGKILL)
    assert service.rows(1)[0].text == "2"

    os.kill(reader_of(service), signal.SIGSTOP)
    service.reload("[inbox]\npage_seconds = 0.3\n")
    service.drop("hangs.png", picture("3"))
    failed = service.rows(2)[1]
    assert (failed.status, "page_seconds" in failed.reason) == ("failed", True)
    assert Path(failed.picture).read_bytes() == picture("3")
    service.reload("")
    assert read_so_far(service) == [("survives.png", "2"), ("hangs.png", "")]


def test_a_file_that_always_kills_the_reader_fails_and_the_rest_go_on(service):
    poisoned = (
        "import os, sys\n"
        "if 'edge_mnn.service.inbox.child' in sys.orig_argv:\n"
        "    sys.addaudithook(lambda event, args: event == 'open' and 'poison' in str(args[0]) and os._exit(11))\n"
    )
    service.start(hook=poisoned)
    service.drop("poison.png", picture("2"))
    service.drop("sound.png", picture("3"))
    poison, sound = service.rows(2)
    assert (poison.status, "crash" in poison.reason, sound.text) == ("failed", True, "3")


def test_a_stop_does_not_wait_for_the_reader_and_puts_files_back(home, service):
    service.start(hook="from edge_mnn.service import supervisor; supervisor.STOP_SECONDS = 9999")
    reader = reader_of(service)
    os.kill(reader, signal.SIGSTOP)
    path = service.drop("a.png", picture("2"))
    wait_for(lambda: not path.exists())
    assert service.stop() == 0
    assert list(home.inbox.iterdir()) == [path]
    wait_for(lambda: not Path(f"/proc/{reader}").exists())


def test_a_second_service_is_refused_a_home_and_an_inbox(home, service):
    home.inbox.mkdir()
    other_service = reserve_folder(home.inbox)
    service.start()
    assert "another service" in service.status()["troubles"]["inbox"]
    second = subprocess.run([*COMMAND, "serve"], capture_output=True, text=True, timeout=60)
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "already running" in second.stderr
    other_service.close()
    assert read_so_far(service) == []


def test_on_a_mount_without_events_even_a_whole_picture_waits_until_it_is_quiet(tmp_path, monkeypatch):
    path, now = tmp_path / "a.png", [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    gate = Gate(InboxSettings(), is_remote=lambda device: True)

    def is_ready(at):
        now[0] = at
        return gate.admit(path, lambda path, stamp: False).stage == Stage.SETTLED

    path.write_bytes(picture("2"))
    assert (is_ready(0), is_ready(6)) == (False, False)
    path.write_bytes(picture("23"))
    assert (is_ready(7), is_ready(16.9), is_ready(17)) == (False, False, True)


def test_network_mounts_are_known_to_give_no_events(tmp_path):
    (tmp_path / "mountinfo").write_text(
        "25 1 179:2 / / rw,noatime shared:1 - ext4 /dev/root rw\n"
        "61 25 0:47 / /mnt/a\\040b rw - cifs //nas/scans rw\n"
        "62 25 0:48 / /mnt/c rw shared:9 master:2 - fuse.sshfs pi@nas: rw\n"
        "63 25 8:1 / /media/stick rw - fuseblk /dev/sda1 rw\n"
    )
    assert silent_devices(tmp_path / "mountinfo") == {os.makedev(0, 47), os.makedev(0, 48)}
