"""Fill a history with made-up readings, and time the questions that `log` and the page ask of it."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import click

from edge_mnn.forms.form import Field
from edge_mnn.records import Character, Reading, Status
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import Filter, History
from edge_mnn.store.paths import Home
from edge_mnn.store.trend import broken_trend


def fill(history: History, rows: int) -> None:
    rng = random.Random(1)

    def arrival(number: int) -> Arrival:
        text, status = str(rng.randrange(10**4)), rng.choices(list(Status), [90, 7, 2, 1])[0]
        characters = tuple(Character(digit, 0.999, (0.1, 0.2, 0.3, 0.8)) for digit in text)
        form = "exam" if number % 1000 == 0 else "card" if number % 2 else None
        reading = Reading(f"scans/{number}.png", 1, form, "number", text, status, 0.998, characters, None, "default")
        return Arrival([reading], history.home.archive / f"{number}.png")

    for first in range(history.last_id(), rows, 10_000):
        history.record(map(arrival, range(first, min(first + 10_000, rows))))


def questions(history: History) -> dict[str, Callable[[], object]]:
    last_week = datetime.now() - timedelta(days=7)
    filters = {
        "newest": Filter(),
        "a status": Filter(("failed",)),
        "two statuses": Filter(("ok", "unsure")),
        "a rare form": Filter(form="exam"),
        "a form and a status": Filter(("failed",), "exam"),
        "no such form": Filter(form="none"),
        "since": Filter(since=last_week),
        "until, with no match": Filter(until=last_week),
        "to review": Filter(to_review=True),
        "to review in a form": Filter(to_review=True, form="exam"),
        "corrected": Filter(corrected=True),
        "a common search": Filter(search="scans"),
        "a rare search": Filter(search="scans/1234.png"),
        "a search with no match": Filter(search="zzz"),
        "a common search in a rare form": Filter(("failed",), "exam", search="scans"),
        "a common search among the corrected": Filter(corrected=True, search="scans"),
        "a common search in no such form": Filter(form="none", search="scans"),
        "a common form with a rare status": Filter(("failed",), "card"),
        "a common form and two statuses": Filter(("ok", "unsure"), "card"),
        "corrected in a form": Filter(corrected=True, form="card"),
        "also what is not in force": Filter(form="exam", all=True),
    }
    asked = {name: lambda wanted=wanted: history.newest(wanted, 50) for name, wanted in filters.items()}
    return asked | {
        "counts": history.counts,
        "count to review in a form": lambda: history.count_to_review("card"),
        "current": history.current,
        "after an id": lambda: list(history.readings(Filter(("ok", "unsure"), "card"), history.last_id() // 2, 100)),
        "a sheet to review": lambda: next(history.sheets(Filter(to_review=True, form="card"))),
        "a field's last values": lambda: broken_trend(history, "card", Field(increasing=True), "-1"),
        "a new field's last values": lambda: broken_trend(history, "card", Field("new", increasing=True), "1"),
    }


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000)
@click.option("--keep", type=click.Path(path_type=Path), help="A home to fill, or to use again.")
def main(rows: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch, History(Home(keep or Path(scratch))) as history:
        fill(history, rows)
        for name, question in questions(history).items():
            began = time.process_time()
            question()
            click.echo(f"{name}: {(time.process_time() - began) * 1000:.1f} ms")
        for options in ([], ["--status", "failed"], ["--form", "exam", "--xlsx", "exam.xlsx"], ["--csv"], ["--json"]):
            began = sum(os.times()[2:4])
            command = [sys.executable, "-m", "edge_mnn", "log", "--home", str(history.home.root.resolve()), *options]
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=scratch, check=True)
            click.echo(f"log {' '.join(options)}: {sum(os.times()[2:4]) - began:.2f} s")


if __name__ == "__main__":
    main()
