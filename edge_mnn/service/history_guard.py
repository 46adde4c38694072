"""What the service does when its history is moved, deleted or replaced: keep that file whole, and wait for one."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from edge_mnn.disk import Stamp, inode_of, stamp_of
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.journal import Problems
from edge_mnn.store.history import History

QUIET_SECONDS = 1.0  # a history that is being copied back must not be opened half way


class HistoryGuard:
    def __init__(self, history: History, problems: Problems, stop_writers: Callable[[], None]) -> None:
        self._stop_writers = stop_writers
        self._history, self._path, self._problems = history, history.home.history, problems
        self.lost = self._afresh = False
        self._handle = os.open(self._path, os.O_PATH)  # closing any other kind would drop SQLite's locks
        self._side_files = {path: inode_of(path) for path in history.home.history_side_files}
        self._rescue = threading.Thread()
        self._seen: tuple[Stamp | None, float] = None, 0.0

    def check(self) -> bool:
        """Whether the history is in place, and has been all along."""
        if not self.lost and not self._history.is_in_place():
            self.lost = True
            self._rescue = threading.Thread(target=self._make_whole)
            self._rescue.start()
        return not self.lost

    def start_afresh(self) -> None:
        self._afresh = True

    def may_restart(self) -> bool:
        """Whether the home has a history again, or the user has asked for a new one."""
        stamp = stamp_of(self._path, follow_links=True)
        if stamp != self._seen[0]:
            self._seen = stamp, time.monotonic()
        settled = time.monotonic() - self._seen[1] >= QUIET_SECONDS if stamp else self._afresh
        return settled and not self._rescue.is_alive()

    def wait(self) -> None:
        if self.lost:
            self._rescue.join()

    def _make_whole(self) -> None:
        self._stop_writers()
        what = "was moved or replaced"
        with suppress(EdgeMnnError, OSError):
            if not self._history.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                for path, inode in self._side_files.items():  # they would damage any other history that came here
                    if inode and inode_of(path) == inode:
                        path.unlink()
        if os.fstat(self._handle).st_nlink == 0:  # or moved to another disk, without its newest rows
            copy = self._path.with_name(f"history-rescued-{time.strftime('%Y%m%d-%H%M%S')}.sqlite")
            what = "was deleted"
            with suppress(EdgeMnnError, OSError, sqlite3.Error):
                self._history.run("VACUUM INTO ?", [str(copy)])
                copy.chmod(0o660)
                with closing(sqlite3.connect(copy)) as rescued:
                    rescued.execute("PRAGMA journal_mode = WAL")  # as a history has it
                what = f"was deleted, and its rows are saved in {copy.name}"
        self._problems.report(
            "history", f"{self._path} {what}, so files wait: put it back, or reload the service to start a new one"
        )
