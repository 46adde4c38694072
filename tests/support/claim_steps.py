"""Takes files through the real steps of the claim, prints each step that touches the disk, and can die before one.

Usage: claim_steps.py HOME DIE_BEFORE renamed|fresh NAME...
"""

import os
import signal
import sys
from pathlib import Path

from edge_mnn.records import Reading, Status
from edge_mnn.service.inbox import claims, gate, probe
from edge_mnn.service.inbox.gate import Gate
from edge_mnn.service.inbox.intake import Intake
from edge_mnn.service.journal import Problems
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import Settings

home, die_before, names = Home(Path(sys.argv[1])), int(sys.argv[2]), sys.argv[4:]
steps = 0


def step(what, path=home.root):
    global steps
    steps += 1
    if steps == die_before:
        os.kill(os.getpid(), signal.SIGKILL)
    print(what, Path(path).relative_to(home.root), flush=True)


def announce(owner, name, path_of=lambda path, *rest, **options: path):
    real = getattr(owner, name)

    def announced(*arguments, **options):
        step(name, path_of(*arguments, **options))
        return real(*arguments, **options)

    setattr(owner, name, announced)


history = History(home)
assert history.value("PRAGMA synchronous") == 2, "a commit must be synced"
history._connection.set_trace_callback(lambda sql: sql in ("BEGIN IMMEDIATE", "COMMIT") and step(sql.split()[0]))
for name in ("rename", "mkdir", "utime", "unlink", "link"):
    announce(os, name)
announce(os, "fsync", lambda descriptor: Path(f"/proc/self/fd/{descriptor}").readlink())
announce(claims, "sync_filesystem")
probe.CHUNK, gate.LINGER_SECONDS = 600, 60
claims.chunks = lambda path, beat: probe.chunks(path, lambda: step("write"))

settings, paths = Settings(), [home.inbox / name for name in names]
intake = Intake(history, settings, Gate(settings.inbox, lambda device: False), Problems(), lambda *slow: None)
assert intake.measure_room()
jobs = list(intake.begin(paths, renamed=paths if sys.argv[3] == "renamed" else []))
step("read")
for job in jobs:
    job.add_page([Reading(job.source, text="7", status=Status.OK).as_dict()])
intake.finish(jobs)
intake.close()
step("done")
