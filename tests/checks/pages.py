"""Time the review page's answers over HTTP, on a history of a million readings.

    python -m tests.checks.pages [--readings N] [--home FOLDER]

The history spans a year. One reading in ten waits for review, a third belong to a form, and one in 200 is corrected.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch
from urllib.request import Request, urlopen

from edge_mnn.records import Character, Reading, Status
from edge_mnn.store.access import read_secret
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from tests.support.browsing import processor_ms, running_page, write_form
from tests.support.records import answer

BATCHES = 1000


def made_up(number: int, rng: random.Random) -> Arrival:
    text, form = str(rng.randrange(10**5)), "exam" if number % 3 == 0 else None
    status = Status.UNSURE if number % 10 == 0 else Status.FAILED if number % 50_000 == 1 else Status.OK
    characters = tuple(Character(digit, 0.99, (0.1, 0.2, 0.3, 0.8)) for digit in text)
    return Arrival([Reading(f"scan-{number:07}.png", 1, form, "number", text, status, 0.95, characters)])


def fill(home: Home, count: int) -> None:
    rng, now, size = random.Random(1), datetime.now(), max(count // BATCHES, 100)
    with History(home) as history, history.transaction(), patch("edge_mnn.store.history.datetime") as clock:
        for first in range(0, count, size):
            clock.now.return_value = now - timedelta(days=365 * (1 - first / count))
            history.record(made_up(number, rng) for number in range(first, min(first + size, count)))
        for id in range(1, count, 200):
            answer(history, id, "7")


def paths(count: int) -> list[str]:
    day = date.today() - timedelta(days=200)
    filters = ["status=ok", "status=failed", "status=empty", "status=corrected", "form=exam", "form=exam&status=empty"]
    filters += ["form=exam&status=corrected", f"since={day}&until={day}", f"until={day}&status=failed"]
    filters += [f"before={count // 2}", "q=7", "q=123", "q=scan-0000042", "q=nowhere", "q=scan", "q=scan&status=failed"]
    filters += ["q=png&status=empty", "q=scan&status=corrected", "q=scan&form=gone", f"q=scan&until={day}"]
    others = ["/review", "/review?form=exam", "/review?form=gone", f"/readings/{count // 2}", "/try", "/setup"]
    others += ["/setup/form?form=exam", "/pile?form=exam", f"/pile?form=exam&before={count // 2}", "/api/readings"]
    others += [f"/api/readings?after={count // 2}&form=exam&status=unsure", "/api/readings?search=scan&status=failed"]
    return ["/", *(f"/?{query}" for query in filters), *others, "/health", "/metrics", "/state"]


def median_ms(request: Request, clock: Callable[[], float]) -> float:
    times = []
    for _ in range(5):
        began = clock()
        with urlopen(request) as response:
            response.read()
        times.append(clock() - began)
    return round(statistics.median(times), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--readings", type=int, default=1_000_000)
    parser.add_argument("--home", type=Path, help="keep the history here, and use it again if it is there")
    parser.add_argument("--limit-ms", type=float, default=100)
    parser.add_argument("--processor", action="store_true", help="count the server's processor time, on a busy machine")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Home((options.home or Path(folder)).resolve())
        if not home.history.exists():
            fill(home, options.readings)
        write_form(home, "exam", '[fields.number]\nlength = 5\nallowed = "class.csv"\n')
        (home.forms / "class.csv").write_text("".join(f"{number},Student\n" for number in range(10_000, 10**5, 200)))
        with running_page(home) as site:
            headers = {"Authorization": f"Bearer {read_secret(home)}"}
            clock = partial(processor_ms, site.pid) if options.processor else lambda: 1000 * time.perf_counter()
            times = {
                path: median_ms(Request(site.address + path, None, headers), clock) for path in paths(options.readings)
            }
    print(json.dumps(times) if options.json else "\n".join(f"{ms:8.1f} ms  {path}" for path, ms in times.items()))
    if max(times.values()) >= options.limit_ms:
        sys.exit(f"a page took {options.limit_ms:g} ms or more")


if __name__ == "__main__":
    main()
