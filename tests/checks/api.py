"""What `POST /api/read` adds to the reading itself, and the page's memory under eight clients.

    python -m tests.checks.api [--rounds N]

The overhead is the fastest request less the fastest call of the library's `read`, taken in turns on the same file. It
is also given in processor time of the server and its child, which other work on the machine does not disturb.
"""

import argparse
import http.client
import json
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from edge_mnn import read
from edge_mnn.store.access import read_secret
from edge_mnn.store.paths import Home
from tests.support.browsing import family, processor_ms, running_page
from tests.support.service import picture

LIMIT_MS, MOST_GROWTH_MB = 10, 30
CLIENTS, PADDING = 8, 20 * 2**20


def peak_mb(pid: int) -> float:
    return (
        sum(int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{each}/status").read_text())[1]) for each in family(pid))
        / 1024
    )


def timed(work) -> tuple[float, float]:
    """Milliseconds on the wall, and of this process."""
    wall, own = time.perf_counter(), time.process_time()
    work()
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=100)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, running_page(home := Home(Path(folder))) as site:

        def ask(content: bytes) -> str:
            with closing(http.client.HTTPConnection(site.address.removeprefix("http://"))) as connection:
                connection.request("POST", "/api/read", content, {"Authorization": f"Bearer {read_secret(home)}"})
                return json.load(connection.getresponse())["readings"][0]["text"]

        content = picture("4092")
        for _ in range(5):
            assert ask(content) == read(content)[0].text
        before = processor_ms(site.pid)
        turns = [(*timed(lambda: read(content)), timed(lambda: ask(content))[0]) for _ in range(rounds)]
        served = (processor_ms(site.pid) - before) / rounds
        alone, own, request = zip(*turns, strict=True)
        figures = {"reading_ms": min(alone), "added_ms": min(request) - min(alone)}
        figures |= {"added_processor_ms": served - statistics.mean(own), "peak_mb_one_client": peak_mb(site.pid)}

        files = [picture(str(101 * number)) for number in range(1, CLIENTS + 1)]
        wanted, padding = [read(file)[0].text for file in files], bytes(PADDING)
        with ThreadPoolExecutor(CLIENTS) as clients:
            answers = list(clients.map(lambda file: ask(file + padding), files * 3))
        figures["peak_mb_eight_clients"] = peak_mb(site.pid)
    print(json.dumps({name: round(figure, 1) for name, figure in figures.items()}))
    if answers != wanted * 3 or len(set(wanted)) < CLIENTS:
        sys.exit("a client did not get its own answer")
    if figures["added_processor_ms"] >= LIMIT_MS:
        sys.exit(f"a request adds {LIMIT_MS} ms or more")
    if figures["peak_mb_eight_clients"] > figures["peak_mb_one_client"] + MOST_GROWTH_MB:
        sys.exit(f"eight clients took over {MOST_GROWTH_MB} MB more than one")


if __name__ == "__main__":
    main()
