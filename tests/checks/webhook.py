"""Post a backlog to a server that stalls, drops, redirects and answers 500, while the service is killed twice."""

import random
import signal
import tempfile
from pathlib import Path

import click

from edge_mnn.records import Reading, Status
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from tests.support.servers import Receiver
from tests.support.service import Service, wait_for

FAULTS = ["stall", "drip", "drop", "garbage", 500, 503, 429, 404, 301, 302, 303, 307, 308]


@click.command(help=__doc__)
@click.option("--events", default=10_000, type=click.IntRange(100))
def main(events: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Receiver() as receiver:
        receiver.faults = [FAULTS[n // 50 % len(FAULTS)] if n % 50 == 0 else None for n in range(events)]
        random.Random(0).shuffle(receiver.faults)
        faults, service = sum(map(bool, receiver.faults)), Service(Home(Path(folder, "home")), Path(folder, "output"))
        service.home.create()
        try:
            service.start(f'[webhook]\nurl = "http://{receiver.host}/hook"\ntimeout_seconds = 0.3')
            with History(service.home) as history:
                history.record(Arrival([Reading("a.png", text=str(n), status=Status.OK)]) for n in range(events))
                expected = [entry.as_dict() for entry in history.events()]
            for share in (1 / 3, 2 / 3):
                wait_for(lambda: len(receiver.ids()) >= share * events, 600)  # noqa: B023
                service.stop(signal.SIGKILL)
                service.start()
            wait_for(lambda: not service.status()["webhook"]["waiting"], 600)
        finally:
            service.stop()
        if list({event["id"]: event for event in receiver.events}.values()) != expected:
            raise click.ClickException("what came differs from the history, or is out of order")
        repeats = len(receiver.events) - events
        click.echo(f"{events} events came in order, through {faults} faults and 2 kills; {repeats} were repeated")


if __name__ == "__main__":
    main()
