"""history.sqlite: a connection that two users can share, and that brings an older file up to date."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from edge_mnn.disk import require_format
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.store.schema import FORMAT, STEPS

BUSY_SECONDS = 10


class HistoryError(EdgeMnnError):
    """The history cannot be read or written just now."""


class HistoryMovedError(HistoryError):
    """The file that a connection holds is no longer the home's history."""


class Database:
    """One connection, for one thread at a time."""

    def __init__(self, home: Home, create: bool = True) -> None:
        """Without `create`, a history that is missing is not made, and reads as an empty one."""
        self.home = home
        if create:
            _make_file(home)
        self._file = _identity(home.history)
        with self._plain_errors():
            self._connection = sqlite3.connect(
                home.history if self._file or create else ":memory:",
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self.run("PRAGMA synchronous = FULL")  # NORMAL can lose the last commits in a power cut
            if self._format() < FORMAT:
                self._upgrade()
            self.run("PRAGMA cache_size = -256")  # in KB: the system caches the file anyway
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def is_in_place(self) -> bool:
        """Whether the home's history is still the file that this connection opened. It costs one `stat`."""
        return _identity(self.home.history) == self._file

    def require_in_place(self) -> None:
        """Refuse to go on in a file that was moved, deleted or replaced, and leave that file whole."""
        if not self.is_in_place():
            self.checkpoint()
            raise HistoryMovedError(f"{self.home.history} was moved, deleted or replaced while in use: try again")

    def checkpoint(self) -> None:
        """Bring the newest rows from the -wal file into the history itself, so that it is whole on its own."""
        with suppress(HistoryError):
            self.run("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        if not self.is_in_place():  # SQLite's own last checkpoint passes over a file that was moved
            with suppress(sqlite3.ProgrammingError):  # closed already
                self.checkpoint()
        self._connection.close()

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        """Run one statement, and return its rows."""
        with self._plain_errors():
            return self._connection.execute(sql, values).fetchall()

    def insert(self, sql: str, values: Sequence[Any]) -> int:
        """Add one row, and return its id."""
        with self._plain_errors():
            return self._connection.execute(sql, values).lastrowid or 0

    def value(self, sql: str, values: Sequence[Any] = ()) -> Any:
        """The first value of the first row, or None."""
        rows = self.run(sql, values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and safe on disk at the end. Inside another transaction it is part of that one."""
        if self._connection.in_transaction:
            yield
            return
        self.require_in_place()
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._connection.rollback()  # does nothing after the commit

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every query inside sees the same history, whatever others write meanwhile. It holds nobody up."""
        self.run("SAVEPOINT snapshot")
        try:
            yield
        finally:
            self.run("RELEASE snapshot")

    def recall(self, name: str) -> Any:
        """What `remember` stored under this name, or None."""
        return self.value("SELECT value FROM notes WHERE name = ?", [name])

    def remember(self, name: str, value: str | float | bytes | None) -> None:
        """Store a small value that must outlive the process, such as how far MQTT has got."""
        self.run("REPLACE INTO notes VALUES (?, ?)", [name, value])

    def _format(self) -> int:
        found = self.value("PRAGMA user_version")
        require_format(self.home.history, found, FORMAT)
        return found

    def _upgrade(self) -> None:
        """In one transaction, so that a kill leaves the old format or the new."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.run("PRAGMA journal_mode = WAL")
                with self.transaction():
                    for statement in _statements("".join(STEPS[self._format() :])):
                        self.run(statement)
                    self.run(f"PRAGMA user_version = {FORMAT}")
                return
            except HistoryError as error:
                # When two processes change the journal mode at once, SQLite fails one of them without waiting.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our own mistakes
        except sqlite3.DatabaseError as error:
            advice = "check that you may write to it and to its folder, and that the disk has room"
            if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                advice = "restore it from a backup, or move it away to start a new one"
            elif error.sqlite_errorname.startswith("SQLITE_BUSY"):
                advice = "close the program that is changing it"
            raise HistoryError(f"cannot use {self.home.history}: {error}; {advice}") from error


def _make_file(home: Home) -> None:
    home.create()
    found = [(path, identity) for path in home.history_side_files if (identity := _identity(path))]
    if home.history.exists():
        return
    # These belong to a history that was moved away, and that a service may still hold open. SQLite would share them
    # between the two files, and damage both. The -wal may hold the moved file's newest rows.
    for path, identity in found:
        with suppress(FileNotFoundError):
            if _identity(path) != identity:
                continue
            if path.name.endswith("-wal") and path.stat().st_size:
                path.rename(path.with_name(f"moved-{time.strftime('%Y%m%d-%H%M%S')}-{path.name}"))
            else:
                path.unlink()
    # SQLite would make it 0640, and copies that mode to -wal and -shm, which locks the other user out.
    with suppress(FileExistsError):
        os.close(os.open(home.history, os.O_CREAT | os.O_EXCL, 0o660))
        home.history.chmod(0o660)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_dev, found.st_ino


def _statements(script: str) -> Iterator[str]:
    """A script's statements one by one, since `executescript` would end the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
