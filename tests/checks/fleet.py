"""Run several services on one mosquitto that starts late and restarts in mid-run, and check that no reading is lost.

    python -m tests.checks.fleet [--services 5] [--readings 10000]

The services keep their default names. Each reads real pictures from its inbox, and one is killed and started again.
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from edge_mnn.store.paths import Home
from tests.support.broker import Broker, Collected
from tests.support.browsing import png, written
from tests.support.service import Service, wait_for

PATIENCE = 1800  # seconds


def drop(services: list[Service], numbers: range) -> None:
    pictures = [png(written(str(digit))) for digit in range(10)]
    for number in numbers:
        inbox = services[number % len(services)].home.inbox
        (inbox / ".part").write_bytes(pictures[number % 10])
        (inbox / ".part").rename(inbox / f"{number}.png")


def delivered(collected: Collected) -> dict[str, dict[int, dict]]:
    """Each topic's readings by id, in the order in which they first came."""
    topics: dict[str, dict[int, dict]] = defaultdict(dict)
    for topic, payload in collected.messages():
        reading = json.loads(payload)
        topics[topic].setdefault(reading["id"], reading)
    return topics


def run(broker: Broker, collected: Collected, services: list[Service], total: int) -> None:
    def arrived(count: int) -> None:
        wait_for(lambda: time.sleep(total / 20_000) or sum(map(len, delivered(collected).values())) >= count, PATIENCE)

    drop(services, range(total // 4))
    wait_for(lambda: all(service.status()["mqtt"]["waiting"] for service in services), PATIENCE)
    broker.start()
    drop(services, range(total // 4, total // 2))
    arrived(total // 3)
    broker.stop()
    drop(services, range(total // 2, 3 * total // 4))
    services[0].stop(signal.SIGKILL)
    services[0].start()
    broker.start()
    drop(services, range(3 * total // 4, total))
    arrived(total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--services", type=int, default=5)
    parser.add_argument("--readings", type=int, default=10_000)
    options = parser.parse_args()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        broker = Broker(folder)
        cleanup.callback(broker.close)
        collected = broker.start().collect(topic="edge-mnn/+/reading")
        broker.stop()  # it remembers the collector's session
        services = [Service(Home(folder / f"home{n}"), folder / f"output{n}") for n in range(options.services)]
        for service in services:
            service.home.create()
            cleanup.callback(service.stop)
            service.start(f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n')
        run(broker, collected, services, options.readings)
        topics = delivered(collected)
        for service in services:
            topic = service.status()["mqtt"]["topic"] + "/reading"
            if list(topics[topic].values()) != [row.as_dict() for row in service.rows()]:
                sys.exit(f"{topic} differs from the history, or is out of order")
        count = sum(map(len, topics.values()))
        print(f"{count} of {options.readings} readings came in order from {len(topics)} devices;", end=" ")
        print(f"{len(collected.messages()) - count} were repeated")


if __name__ == "__main__":
    main()
