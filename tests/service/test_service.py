"""The supervisor: systemd, the socket, reloads, models and `status`."""

import json
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from edge_mnn import NeuralNetwork
from edge_mnn.disk import stamp_of, write_whole
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.journal import LineFormatter
from edge_mnn.store import health, paths
from edge_mnn.store.client import NotRunningError, ask, reload_service
from edge_mnn.store.models import choice_file, new_model_path, rollback, use_model
from edge_mnn.store.paths import Home, find_home
from tests.support import usage
from tests.support.service import COMMAND, Service, picture, wait_for


@pytest.fixture
def systemd():
    """The socket that a unit's messages go to."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0edge-mnn-test-{os.getpid()}")
        listener.settimeout(60)
        yield listener


def hear(systemd, start):
    return wait_for(lambda: (message := systemd.recv(4096).decode()).startswith(start) and message)


def unheard(systemd):
    """Take the messages that wait. The kernel keeps only a few, and refuses more."""
    messages = []
    while select.select([systemd], [], [], 0)[0]:
        messages.append(systemd.recv(4096))
    return messages


def unit_environment(systemd):
    return {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode(), "WATCHDOG_USEC": "400000"}


def test_systemd_hears_of_start_problem_and_stop_and_bad_settings_change_nothing(home, service, systemd, run):
    service.start(env=unit_environment(systemd))
    assert f"STATUS=Watching {home.inbox}" in hear(systemd, "READY=1")
    hear(systemd, "WATCHDOG=1")
    home.config.write_text("[inbox]\nkep = true\n")
    service.process.send_signal(signal.SIGHUP)
    assert "inbox.keep" in hear(systemd, "STATUS=")
    status = run("status")
    assert (status.exit_code, status.stdout.count("inbox.kep")) == (1, 1)
    path = service.drop("a.png", picture("2"))
    assert service.rows(1)[0].picture != str(path)

    home.config.write_text("[inbox]\nkeep = true\n")
    service.process.send_signal(signal.SIGHUP)
    hear(systemd, "STATUS=Watching")
    ask(home, "reload")  # returns only when the inbox has the new settings
    service.drop("a.png", picture("3"))
    assert service.rows(2)[1].picture == str(path)
    status = json.loads(run("status", "--json").stdout)
    assert (status["running"], status["backlog"], status["troubles"]) == (True, 0, [])
    unheard(systemd)
    service.process.terminate()
    hear(systemd, "STOPPING=1")
    assert service.process.wait(30) == 0


def test_the_watchdog_starves_when_the_work_loop_hangs_and_a_stop_still_works(service, systemd):
    dead_mount = (
        "import sys, time\n"
        "sys.addaudithook(lambda name, args: name == 'os.rename' and 'dead-mount' in str(args) and time.sleep(999))"
    )
    service.start(env=unit_environment(systemd), hook=dead_mount)
    hear(systemd, "WATCHDOG=1")
    service.drop("dead-mount.png", picture("2"))
    stalled = wait_for(lambda: (seconds := service.status()["stalled_seconds"]) > 2.1 and seconds)
    service.status()  # by which time any message that was under way has been sent
    unheard(systemd)
    wait_for(lambda: service.status()["stalled_seconds"] > stalled + 0.5)
    assert b"WATCHDOG=1" not in unheard(systemd)
    assert service.stop() == 0


def test_the_model_changes_without_a_restart_and_a_bad_one_is_refused(home, service):
    network = NeuralNetwork(784, 10, 10, 0.1, seed=1)
    network.save(new_model_path(home, network.name))
    service.start()
    shipped = service.status()["model"]
    for number in range(20):
        (home.inbox / f"{number}.png").write_bytes(picture("2"))
    use_model(home, network.name)
    reload_service(home)
    service.drop("after.png", picture("2"))
    rows = service.rows(21)
    assert (len({row.source for row in rows}), rows[-1].model) == (21, network.name)

    rollback(home)  # nobody tells the service this time
    wait_for(lambda: service.status()["model"] == shipped)
    new_model_path(home, network.name).write_bytes(b"damaged")
    write_whole(choice_file(home), json.dumps({"format": 1, "used": [network.name]}).encode())
    reload_service(home)
    assert "stays in use" in wait_for(lambda: str(service.status()["troubles"]).strip("{}"))
    service.drop("last.png", picture("2"))
    assert service.rows(22)[-1].model == shipped


def test_an_idle_service_writes_nothing_and_only_its_child_loads_numpy(home, service):
    service.start("[inbox]\nrescan_seconds = 0.05\n")
    path = service.drop("a.png", picture("2"))
    service.drop("notes.txt", b"something that stays")
    wait_for(lambda: "a.png: " in service.output and "notes.txt" in service.output and not any(path.parent.glob(".*")))

    def stays_unwritten():
        before = on_disk()
        time.sleep(1.5)
        return on_disk() == before

    def on_disk():
        return {path: stamp_of(path) for path in [service.output_file, *home.root.rglob("*")]}

    wait_for(stays_unwritten, 15)  # it is idle only after a last checkpoint, of which nothing tells
    supervisor, reader = (Path(f"/proc/{pid}/maps").read_text() for pid in usage.family(service.process.pid))
    assert ("numpy" in supervisor, "numpy" in reader) == (False, True)


def test_the_socket_works_in_a_deep_home_and_outlasts_bad_requests(tmp_path):
    home = Home(tmp_path / ("long" * 40))
    reload_service(home)  # with no service there is nothing to do
    service = Service(home, tmp_path / "output.txt").start()
    try:
        with pytest.raises(EdgeMnnError, match="no command 'dance'"):
            ask(home, "dance")
        (tmp_path / "short").symlink_to(home.root)
        with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as garbled:
            for connection in (silent, garbled):
                connection.connect(str(tmp_path / "short" / home.socket.name))
            garbled.sendall(b"\xff not JSON\n")
            assert "error" in json.loads(garbled.recv(1000))
            assert service.status()["pid"] == service.process.pid
    finally:
        service.stop(signal.SIGKILL)
    with pytest.raises(NotRunningError):
        ask(home, "status")


def test_journal_lines_carry_priorities_and_cannot_be_forged():
    def line(level):
        return LineFormatter(for_journal=True).format(logging.LogRecord("x", level, "", 0, "a\n<0>b", (), None))

    assert [line(logging.INFO), line(logging.WARNING), line(logging.ERROR)] == [f"<{n}>a\\n<0>b" for n in (6, 4, 3)]


def test_bad_settings_keep_the_service_from_starting(home):
    home.config.write_text("[inbox]\nkeep = 'yes'\n")
    done = subprocess.run([*COMMAND, "serve"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n"), "inbox.keep" in done.stderr) == (1, 1, True)


@pytest.mark.parametrize(
    ("config", "fix"),
    [
        ("", "start it with `edge-mnn serve`"),
        ("[inbox]\npath = 'absent'", "make or mount it"),
        ("[archive]\nmin_free_mb = 1e12", "free some space"),
        ("[camera]\nenabled = true\nreplay = 'absent'", "fix camera.replay"),
        ("[camra]", "did you mean 'camera'"),
    ],
)
def test_status_names_the_fix_while_the_service_is_stopped(home, run, config, fix):
    home.config.write_text(config)
    status = run("status")
    assert (status.exit_code, fix in status.stdout) == (1, True)


def test_status_counts_the_backlog_but_not_ignored_files(home, run):
    (home.inbox / "below").mkdir(parents=True)
    for name in ("a.png", "below/b.png", "._a.png"):
        (home.inbox / name).touch()
    assert json.loads(run("status", "--json").stdout)["backlog"] == 2


def test_status_finds_a_slow_blas_a_numpy_clash_and_a_missing_camera(home, run, tmp_path, monkeypatch):
    system = tmp_path / "lib"
    for folder in ("arm/blas", "arm/openblas-pthread", "python3"):
        (system / folder).mkdir(parents=True)
    (system / "python3/picamera2.py").touch()
    (system / "arm/libblas.so.3").symlink_to("blas/libblas.so.3")
    (system / "arm/blas/libblas.so.3").touch()
    monkeypatch.setattr(health, "SYSTEM_LIBRARIES", system)
    monkeypatch.setattr(health, "DEVICES", tmp_path)
    monkeypatch.delitem(sys.modules, "picamera2", raising=False)
    monkeypatch.syspath_prepend(system / "python3")
    home.config.write_text("[camera]\nenabled = true\n")
    output = run("status").stdout
    assert ("pip uninstall numpy" in output, "libopenblas0" in output) == (True, False)

    monkeypatch.setattr(health, "_is_from_the_system", lambda package: True)
    output = run("status").stdout
    assert ("no camera" in output, "libopenblas0" in output) == (True, True)
    (system / "arm/libblas.so.3").unlink()
    (system / "arm/libblas.so.3").symlink_to("openblas-pthread")
    assert "libopenblas0" not in run("status").stdout


def test_the_home_is_the_option_then_the_variable_then_the_installed_then_the_users(home, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "INSTALLED_HOME", tmp_path / "installed")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert (find_home(tmp_path).root, find_home()) == (tmp_path, home)
    monkeypatch.delenv("EDGE_MNN_HOME")
    assert find_home().root == tmp_path / "edge-mnn"
    paths.INSTALLED_HOME.mkdir()
    assert find_home().root == paths.INSTALLED_HOME


@pytest.mark.parametrize("command", ["--help", "log", "status"])
def test_quick_commands_load_no_numpy(command):
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], command], capture_output=True, text=True)
    assert ("click" in done.stderr, "numpy" in done.stderr, "Traceback" in done.stderr) == (True, False, False)


AS_USER = """
import os, sys
from pathlib import Path
from edge_mnn.store.health import check_health
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import Settings
from edge_mnn.records import Reading
from edge_mnn.service.inbox.gate import Gate
from edge_mnn.service.inbox.intake import Intake
from edge_mnn.service.journal import Problems

home = Home(Path(sys.argv[1]))
os.setgroups([int(sys.argv[3])])
os.setgid(int(sys.argv[2]))
os.setuid(int(sys.argv[2]))
os.umask(0o022)
for line in sys.stdin:
    print(eval(line), flush=True)
"""


@pytest.fixture
def user():
    """Makes processes of other users in a shared home. Each evaluates the lines that it is given."""
    if os.geteuid():
        pytest.skip("needs root, to be two other users")
    processes = []

    def start(uid, group=60000):
        command = [sys.executable, "-c", AS_USER, folder, str(uid), str(group)]
        processes.append(process := subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1))
        return lambda line: process.stdin.write(line + "\n") and process.stdout.readline().strip()

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, 60001, 60000)
        Path(folder).chmod(0o2770)
        start.home = Home(Path(folder))
        yield start
        for process in processes:
            process.communicate(timeout=60)


def test_two_users_share_one_history_and_a_third_is_told_why_not(user):
    person, service, stranger = user(60002), user(60001), user(60003, group=60003)
    assert person("(held := History(home)).last_id()") == "0"
    assert service("History(home).add(Arrival([Reading('a.png')]))[0].id") == "1"
    assert person("held.change(held.get(1), 'correction', correction='5').value") == "5"
    assert service("History(home).get(1).value") == "5"
    assert "join its group" in stranger("check_health(home).troubles")


def test_files_that_the_service_may_not_take_stay_with_a_reason(user):
    inbox = user.home.inbox
    (inbox / "closed").mkdir(parents=True)
    inbox.chmod(0o777)
    (inbox / "closed").chmod(0o755)
    for name, mode in [("private.png", 0o600), ("closed/a.png", 0o644), ("open.png", 0o644)]:
        (inbox / name).write_bytes(picture("2"))
        (inbox / name).chmod(mode)
    service = user(60001)
    service("(gate := Gate(Settings().inbox, lambda device: False))")
    service("(intake := Intake(History(home), Settings(), gate, Problems(), lambda: None)).measure_room()")
    service("(paths := list(home.inbox.rglob('*.png')))")
    assert service("[job.source for job in intake.begin(paths, renamed=paths)]") == "['open.png']"
    assert "cannot read it" in service("gate.left[home.inbox / 'private.png'].reason")
    assert "may not take it" in service("gate.left[home.inbox / 'closed/a.png'].reason")
