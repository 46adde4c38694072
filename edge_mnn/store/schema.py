"""The history's tables, as steps from each format to the next. A new file takes them all. Released steps stay."""

_DOUBTFUL = "correction IS NULL AND (status IN ('unsure', 'failed') OR status = 'empty' AND form IS NOT NULL)"
IN_FORCE = "replaced = 0 AND discarded = 0"
TO_REVIEW = f"{_DOUBTFUL} AND (status != 'empty' OR optional = 0) AND corrects IS NULL AND {IN_FORCE}"
CORRECTED = f"corrects IS NULL AND correction IS NOT NULL AND {IN_FORCE}"

_FORMAT_1 = f"""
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
CREATE INDEX events_to_review ON events (id) WHERE {_DOUBTFUL};
CREATE INDEX events_form_to_review ON events (form) WHERE form IS NOT NULL AND {_DOUBTFUL};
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
"""

# What one reading adds to its row of `tallies`.
_SHARES = f"{IN_FORCE} AS in_force, {TO_REVIEW} AS waits, {CORRECTED} AS answered"


def _tally(sign: str, id: str) -> str:
    return f"""INSERT INTO tallies
        SELECT coalesce(form, ''), status, {sign}1, {sign}in_force, {sign}waits, {sign}answered
        FROM (SELECT form, status, {_SHARES} FROM events WHERE id = {id}) WHERE true
        ON CONFLICT DO UPDATE SET recorded = recorded + excluded.recorded, count = count + excluded.count,
            to_review = to_review + excluded.to_review, corrected = corrected + excluded.corrected;"""


# A service of format 1 may still hold the file open. So all that it writes stays valid, and triggers fill in the rest.
_FORMAT_2 = f"""
ALTER TABLE events ADD COLUMN event TEXT;  -- reading, reread, correction, discard or restore; NULL from format 1
ALTER TABLE events ADD COLUMN sheet INTEGER NOT NULL DEFAULT 1;
ALTER TABLE events ADD COLUMN optional INTEGER NOT NULL DEFAULT 0;
ALTER TABLE events ADD COLUMN replaces INTEGER REFERENCES events;
ALTER TABLE events ADD COLUMN replaced INTEGER NOT NULL DEFAULT 0;
ALTER TABLE events ADD COLUMN discarded INTEGER NOT NULL DEFAULT 0;

-- In format 1, each page that was read is a sheet.
UPDATE events SET sheet = later.number + 1 FROM (
    SELECT id, dense_rank() OVER (PARTITION BY arrival ORDER BY page) AS number FROM events WHERE page > 1
) AS later WHERE events.id = later.id;
CREATE TRIGGER number_sheet AFTER INSERT ON events WHEN new.event IS NULL AND new.page > 1 BEGIN
    UPDATE events SET sheet = coalesce((SELECT sheet FROM events WHERE id = new.corrects), (
        SELECT sheet + (page != new.page) FROM events WHERE id = new.id - 1 AND arrival = new.arrival
    ), 1) WHERE id = new.id;
END;

CREATE INDEX events_sheet ON events (arrival, sheet) WHERE corrects IS NULL;
CREATE INDEX events_field ON events (form, field, arrival) WHERE corrects IS NULL AND form IS NOT NULL AND {IN_FORCE};
DROP INDEX events_to_review;
DROP INDEX events_form_to_review;
CREATE INDEX events_to_review ON events (id) WHERE {TO_REVIEW};
CREATE INDEX events_form_to_review ON events (form) WHERE form IS NOT NULL AND {TO_REVIEW};
CREATE INDEX events_form_corrected ON events (form) WHERE form IS NOT NULL AND {CORRECTED};

-- The reading of each field from the newest arrival.
CREATE TABLE latest (form TEXT, field TEXT, arrival INTEGER, id INTEGER, PRIMARY KEY (form, field)) WITHOUT ROWID;
INSERT INTO latest SELECT form, field, (SELECT arrival FROM events WHERE id = newest), newest
    FROM (SELECT form, field, max(last_id) AS newest FROM tallies GROUP BY form, field);
-- A file that is read again keeps its time, so its new ids lie far from the rest of its hour.
CREATE TABLE reread_hours (hour INTEGER, first_id INTEGER, last_id INTEGER, PRIMARY KEY (hour, first_id)) WITHOUT ROWID;

DROP TRIGGER summarise;
DROP TABLE tallies;
CREATE TABLE tallies (
    form TEXT, status TEXT,
    recorded INTEGER,      -- also those that were replaced or discarded since
    count INTEGER, to_review INTEGER, corrected INTEGER,
    PRIMARY KEY (form, status)
) WITHOUT ROWID;
INSERT INTO tallies SELECT coalesce(form, ''), status, count(*), sum(in_force), sum(waits), sum(answered)
    FROM (SELECT form, status, {_SHARES} FROM events NOT INDEXED WHERE corrects IS NULL) GROUP BY 1, 2;
CREATE TRIGGER summarise AFTER INSERT ON events WHEN new.corrects IS NULL BEGIN
    {_tally("+", "new.id")}
    INSERT INTO latest VALUES (coalesce(new.form, ''), new.field, new.arrival, new.id)
        ON CONFLICT DO UPDATE SET arrival = new.arrival, id = new.id WHERE arrival <= new.arrival;
    INSERT INTO hours SELECT CAST(new.seconds / 3600 AS INTEGER), new.id, new.id WHERE new.event IS NOT 'reread'
        ON CONFLICT DO UPDATE SET last_id = new.id;
END;
CREATE TRIGGER untally BEFORE UPDATE OF form, correction, replaced, discarded ON events WHEN old.corrects IS NULL BEGIN
    {_tally("-", "old.id")}
END;
CREATE TRIGGER retally AFTER UPDATE OF form, correction, replaced, discarded ON events WHEN new.corrects IS NULL BEGIN
    {_tally("+", "new.id")}
END;
"""

STEPS = (_FORMAT_1, _FORMAT_2)
FORMAT = len(STEPS)
