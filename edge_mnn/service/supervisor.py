"""`edge-mnn serve`: starts the inbox, the camera and the outbox, and answers signals, the socket and systemd."""

import logging
import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from edge_mnn import __version__
from edge_mnn.children import Message
from edge_mnn.disk import Stamp
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.camera.supervisor import CameraSupervisor
from edge_mnn.service.control import ControlSocket
from edge_mnn.service.history_guard import HistoryGuard
from edge_mnn.service.inbox.worker import InboxWorker
from edge_mnn.service.journal import Problems, log_entry, start_logging
from edge_mnn.service.notify import notify, watchdog_seconds
from edge_mnn.service.outbox.outbox import Outbox
from edge_mnn.service.system import WakeUp, lock_folder
from edge_mnn.store.archive import prune
from edge_mnn.store.history import History
from edge_mnn.store.models import Model, choice_file, find_model, mark_choice, model_path
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import Settings, load_settings

TICK_SECONDS = 1.0
STOP_SECONDS = 1.2
LOG_AT_ONCE = 2000
PRUNE_SHARE = 0.01  # of the time, at most, goes to looking for pictures to prune

log = logging.getLogger(__name__)


def serve(home: Home) -> None:
    """Run until SIGTERM or SIGINT."""
    start_logging()
    home.create()
    lock = lock_folder(home.root)
    if lock is None:
        raise EdgeMnnError(f"a service is already running on {home.root}: stop it first, or use another --home")
    try:
        with History(home) as history:
            Supervisor(home, history).run()
    finally:
        os.close(lock)


class Supervisor:
    def __init__(self, home: Home, history: History) -> None:
        self._home, self._history = home, history
        self._problems = Problems()
        self._wake_up = WakeUp()
        self._signals: list[int] = []
        self._reloading = threading.Lock()
        self._choice = self._choice_stamp()
        self._settings = load_settings(home)
        self._history_guard = HistoryGuard(history, self._problems, self._stop_writers)
        mark_choice(home, next((entry.model for entry in history.newest(limit=1)), None))
        self._inbox = InboxWorker(home, self._settings, self._new_model(None), self._problems, self._wake_up.set)
        self._camera = CameraSupervisor(home, self._wake_up.set)
        self._outbox = Outbox(home, self._problems, self.problems)
        self._logged = history.last_id()
        self._started = time.monotonic()
        self._watchdog = watchdog_seconds()
        self._tick_seconds = min(TICK_SECONDS, self._watchdog / 4) if self._watchdog else TICK_SECONDS
        self._next_tick = self._next_prune = 0.0
        self._logged_ready, self._told_systemd = False, ""

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda number, frame: self._signals.append(number))
        signal.signal(signal.SIGIO, signal.SIG_IGN)  # sent when a writer opens a file that we hold a lease on
        signal.set_wakeup_fd(self._wake_up.sender.fileno(), warn_on_full_buffer=False)
        for folder in (self._home.forms, self._home.archive, self._home.models):
            folder.mkdir(exist_ok=True)
        control = ControlSocket(self._home, self._answer)
        try:
            self._outbox.configure(self._settings)  # before the first reading, since a new set-up starts from now
            self._camera.configure(self._settings)
            self._inbox.start()
            self._loop(control)
        finally:
            notify(STOPPING=1)
            control.close()
            self._stop()

    def problems(self) -> list[str]:
        """What keeps pictures from being read just now, each as a line with its fix."""
        return [*self._problems.present().values(), *filter(None, [self._camera.status()["problem"]])]

    def _loop(self, control: ControlSocket) -> None:
        while not {signal.SIGTERM, signal.SIGINT} & set(self._signals):
            if signal.SIGHUP in self._signals:
                self._signals.remove(signal.SIGHUP)
                self._start_reload()
            if time.monotonic() >= self._next_tick or (self._inbox.ready and not self._logged_ready):
                self._tick()
            if self._history_guard.check():
                self._log_new_entries()
            elif self._history_guard.may_restart():
                self._restart(control)
            pause = max(0, self._next_tick - time.monotonic())
            waiting, _, _ = select.select([control.fileno(), self._wake_up.receiver.fileno()], [], [], pause)
            self._wake_up.clear()
            if control.fileno() in waiting:
                control.accept()

    def _tick(self) -> None:
        self._next_tick = time.monotonic() + self._tick_seconds
        workers = {"inbox": self._inbox.alive, "camera": self._camera.alive, "outbox": self._outbox.alive}
        for name, alive in workers.items():
            if not alive:
                raise EdgeMnnError(f"the {name} worker has died, as the lines above show: start the service again")
        if self._watchdog and self._inbox.seconds_since_sign_of_life() < max(self._watchdog, 2 * TICK_SECONDS):
            notify(WATCHDOG=1)
        if self._inbox.ready:
            self._show_status()
        if self._history_guard.lost:
            return
        if self._choice != self._choice_stamp() and not self._reloading.locked():
            self._start_reload()
        if time.monotonic() >= self._next_prune:
            self._prune()

    def _show_status(self) -> None:
        folder, model = self._settings.inbox_folder(self._home), self._inbox.model_name
        line = next(iter(self.problems()), f"Watching {folder} with the model {model}")
        if not self._logged_ready:
            log.info("edge-mnn %s is ready, with the model %s: drop pictures into %s", __version__, model, folder)
        self._logged_ready = True
        if line != self._told_systemd and notify(**{} if self._told_systemd else {"READY": 1}, STATUS=line):
            self._told_systemd = line

    def _log_new_entries(self) -> None:
        """Logging from the history covers the rows that a command or the page adds, too."""
        with suppress(EdgeMnnError):  # the inbox reports what is wrong with the history
            entries = list(self._history.events(after=self._logged, limit=LOG_AT_ONCE))
            for entry in entries:
                log_entry(entry)
                self._logged = entry.id
            if entries:
                self._outbox.wake()
            if len(entries) == LOG_AT_ONCE:
                self._wake_up.set()

    def _prune(self) -> None:
        began, removed = time.thread_time(), 0
        try:
            removed = prune(self._history, self._settings.archive)
            self._problems.report("pruning", None)
        except (EdgeMnnError, OSError) as error:
            self._problems.report("pruning", f"cannot prune the archive: {error}; check who owns its folders")
        if removed:
            log.info("pictures removed from the archive, to keep to its limits: %d", removed)
        self._next_prune = 0 if removed else time.monotonic() + (time.thread_time() - began) / PRUNE_SHARE

    def _answer(self, request: Message) -> Message:
        match request.get("command"):
            case "status":
                return self._status()
            case "reload":
                self._reload()
                return self._status()
            case "wake":
                self._wake_up.set()
                return {}
            case "frame" | "capture":
                return self._camera.answer(request)
        raise EdgeMnnError(f"the service knows no command {request.get('command')!r}: restart it if it was upgraded")

    def _status(self) -> dict[str, Any]:
        return self._inbox.status() | {
            "version": __version__,
            "pid": os.getpid(),
            "uptime": round(time.monotonic() - self._started, 1),
            "troubles": self._problems.present(),
            "camera": self._camera.status(),
            **self._outbox.status(),
        }

    def _reload(self) -> None:
        """Take up the settings and the model in use. Whichever is bad is reported, and the old one stays in force."""
        with self._reloading:
            if self._history_guard.lost:
                self._history_guard.start_afresh()
                self._wake_up.set()
                return
            self._choice = self._choice_stamp()
            settings, model = self._new_settings(), self._new_model(self._inbox.model)
            self._settings = settings
            self._outbox.configure(settings)
            self._camera.configure(settings)
            self._inbox.configure(settings, model)
            self._next_tick = self._next_prune = 0
            self._wake_up.set()
            log.info(
                "reloaded: the model is %s, the inbox is %s", model and model.name, settings.inbox_folder(self._home)
            )

    def _start_reload(self) -> None:
        threading.Thread(target=self._reload, daemon=True).start()  # it waits for workers, which this loop must not

    def _new_settings(self) -> Settings:
        try:
            settings = load_settings(self._home)
        except EdgeMnnError as error:
            self._problems.report("settings", f"{error} (the old settings stay in force)")
            return self._settings
        self._problems.report("settings", None)
        return settings

    def _new_model(self, old: Model | None) -> Model | None:
        try:
            model = find_model(self._home)
        except (EdgeMnnError, OSError) as error:
            meanwhile = "the old model stays in use" if old else "files wait in the inbox"
            self._problems.report("choice of model", f"{error} ({meanwhile})")
            return old
        self._problems.report("choice of model", None)
        return model

    def _choice_stamp(self) -> list[object]:
        """Differs when another model is chosen, and when the chosen one or the choice goes or comes back."""
        stamps: list[object] = []
        with suppress(OSError, EdgeMnnError):
            stamps.append(Stamp.of(choice_file(self._home).stat()))
            stamps.append(Stamp.of(model_path(self._home).stat()))
        return stamps

    def _stop_writers(self) -> None:
        self._inbox.suspended = True
        self._camera.stop()

    def _restart(self, control: ControlSocket) -> None:
        """As a new program in the same process, so that no thread or child keeps the old history open."""
        control.close()
        self._stop()
        log.info("starting again, with %s", self._home.history)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])

    def _stop(self) -> None:
        """What the workers cannot finish in a moment is taken up by the next start."""
        deadline = time.monotonic() + STOP_SECONDS
        stops = (self._inbox.stop, self._camera.stop, self._outbox.stop)
        threads = [threading.Thread(target=stop, daemon=True) for stop in stops]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        if self._history_guard.check():
            self._log_new_entries()
            with suppress(EdgeMnnError):
                self._history.run("PRAGMA busy_timeout = 100")  # nothing may hold up a stop
                self._history.age_clock(store=True)
        self._history_guard.wait()
        log.info("stopped")
