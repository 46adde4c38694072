"""history.sqlite: its tables, and a connection that two users can share."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from edge_mnn.disk import require_format
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home

FORMAT = 1
BUSY_SECONDS = 10
TO_REVIEW = "correction IS NULL AND (status IN ('unsure', 'failed') OR status = 'empty' AND form IS NOT NULL)"

SCHEMA = f"""
-- One row for each file or camera frame.
CREATE TABLE arrivals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    claim TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,  -- inbox, camera, or kept (left where it lies)
    picture BLOB,          -- relative to the home if inside it; NULL once it is gone
    size INTEGER NOT NULL,
    seconds REAL NOT NULL,
    age_clock REAL NOT NULL
);
CREATE INDEX arrivals_stored ON arrivals (origin, id, size, age_clock) WHERE picture IS NOT NULL;

-- Readings and corrections. A correction repeats the reading whose id is in `corrects`.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    corrects INTEGER REFERENCES events,
    correction TEXT,       -- on a reading: a copy of its newest correction
    seconds REAL NOT NULL,
    time TEXT NOT NULL,
    arrival INTEGER NOT NULL REFERENCES arrivals,
    status TEXT NOT NULL,
    form TEXT,
    field TEXT NOT NULL,
    source TEXT NOT NULL,
    page INTEGER NOT NULL,
    text TEXT NOT NULL,
    confidence REAL NOT NULL,
    reason TEXT,
    model TEXT,
    place TEXT,            -- JSON: the region and the rotation that it was read with
    characters TEXT NOT NULL
);
CREATE INDEX events_arrival ON events (arrival);
CREATE INDEX events_status ON events (status) WHERE corrects IS NULL;
CREATE INDEX events_form ON events (form) WHERE corrects IS NULL AND form IS NOT NULL;
CREATE INDEX events_form_status ON events (form, status) WHERE corrects IS NULL AND form IS NOT NULL;
CREATE INDEX events_to_review ON events (id) WHERE {TO_REVIEW};
CREATE INDEX events_form_to_review ON events (form) WHERE form IS NOT NULL AND {TO_REVIEW};
CREATE INDEX events_corrected ON events (id) WHERE corrects IS NULL AND correction IS NOT NULL;

-- Summaries, so that no question needs a pass over all events.
CREATE TABLE tallies (
    form TEXT, field TEXT, status TEXT, count INTEGER, last_id INTEGER, PRIMARY KEY (form, field, status)
) WITHOUT ROWID;
CREATE TABLE hours (hour INTEGER PRIMARY KEY, first_id INTEGER, last_id INTEGER);
CREATE VIRTUAL TABLE words USING fts5 (line, content = '', columnsize = 0, tokenize = 'trigram');
CREATE TRIGGER summarise AFTER INSERT ON events WHEN new.corrects IS NULL BEGIN
    INSERT INTO tallies VALUES (coalesce(new.form, ''), new.field, new.status, 1, new.id)
        ON CONFLICT DO UPDATE SET count = count + 1, last_id = new.id;
    INSERT INTO hours VALUES (CAST(new.seconds / 3600 AS INTEGER), new.id, new.id)
        ON CONFLICT DO UPDATE SET last_id = new.id;
END;

-- With inbox.keep: the files that were read where they lie.
CREATE TABLE kept (
    path BLOB PRIMARY KEY, size INTEGER, modified INTEGER, changed INTEGER, digest BLOB, claim TEXT
) WITHOUT ROWID;
CREATE INDEX kept_content ON kept (digest, modified);

CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
"""


class HistoryError(EdgeMnnError):
    """The history cannot be read or written just now."""


class Database:
    """One connection, for one thread at a time. It makes the file if there is none."""

    def __init__(self, home: Home) -> None:
        self.home = home
        home.create()
        if not home.history.exists():
            # SQLite would make it 0640, and copies that mode to -wal and -shm, which locks the other user out.
            with suppress(FileExistsError):
                os.close(os.open(home.history, os.O_CREAT | os.O_EXCL, 0o660))
                home.history.chmod(0o660)
        with self._plain_errors():
            self._connection = sqlite3.connect(
                home.history, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        self.run("PRAGMA synchronous = FULL")  # NORMAL can lose the last commits in a power cut
        require_format(home.history, self.value("PRAGMA user_version") or self._create(), FORMAT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        """Run one statement, and return its rows."""
        with self._plain_errors():
            return self._connection.execute(sql, values).fetchall()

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
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._connection.rollback()  # does nothing after the commit

    def recall(self, name: str) -> Any:
        """What `remember` stored under this name, or None."""
        return self.value("SELECT value FROM notes WHERE name = ?", [name])

    def remember(self, name: str, value: str | float | bytes | None) -> None:
        """Store a small value that must outlive the process, such as how far MQTT has got."""
        self.run("REPLACE INTO notes VALUES (?, ?)", [name, value])

    def _create(self) -> int:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.run("PRAGMA journal_mode = WAL")
                with self.transaction():
                    if not self.value("PRAGMA user_version"):
                        for statement in _statements(SCHEMA):
                            self.run(statement)
                return FORMAT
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
            mend = "check that you may write to it and to its folder, and that the disk has room"
            if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                mend = "restore it from a backup, or move it away to start a new one"
            elif error.sqlite_errorname.startswith("SQLITE_BUSY"):
                mend = "close the program that is changing it"
            raise HistoryError(f"cannot use {self.home.history}: {error}; {mend}") from error


def _statements(script: str) -> Iterator[str]:
    """A script's statements one by one, since `executescript` would end the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
