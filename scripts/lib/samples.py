"""Draw numbers, drop them into a service's inbox, and print what it reads. For scripts/run and scripts/install."""

import io
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TypeVar

import click
import numpy as np

from edge_mnn.cli.options import home_option
from edge_mnn.datasets.drawn import draw_picture
from edge_mnn.disk import write_whole
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.access import address_file, page_link
from edge_mnn.store.client import NotRunningError, ask
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import load_settings
from edge_mnn.text import confidence_text, fault_text

PATIENCE = 180  # seconds; a Pi Zero takes long over its first start
Found = TypeVar("Found")


def wait_for(find: Callable[[], Found | None], what: str) -> Found:
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        if time.monotonic() > deadline:
            raise EdgeMnnError(f"{what} within {PATIENCE} s: run `edge-mnn status`")
        time.sleep(0.05)
    return found


def is_running(home: Home) -> bool:
    with suppress(NotRunningError):
        return bool(ask(home, "status", timeout=PATIENCE))
    return False


@contextmanager
def running(home: Home, *command: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, "-P", "-m", "edge_mnn", *command, "--home", home.root]) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(home: Home) -> Iterator[subprocess.Popen[bytes]]:
    if is_running(home):
        raise EdgeMnnError(f"a service is already running on {home.root}: stop it first")
    with running(home, "serve") as service:
        wait_for(lambda: service.poll() is not None or is_running(home), "the service did not start")
        if service.returncode is not None:
            raise EdgeMnnError("the service did not start: fix what it says above")
        yield service


@contextmanager
def showing_page(home: Home) -> Iterator[str | None]:
    """Run the review page on any free port. Gives its link, or None if it did not start."""
    address_file(home).unlink(missing_ok=True)
    with running(home, "web", "--port", "0") as page:
        wait_for(lambda: page.poll() is not None or address_file(home).exists(), "the page did not start")
        yield page_link(home, load_settings(home).web) if page.returncode is None else None


def drawn(text: str) -> bytes:
    content = io.BytesIO()
    draw_picture(text, np.random.default_rng(1), height=96).save(content, "PNG")
    return content.getvalue()


def read_sample(home: Home, inbox: Path, text: str) -> str:
    """Drop a picture of this text, and describe its reading. Raises EdgeMnnError if it is not read rightly."""
    name = f"sample-{text}.png"
    with History(home) as history:
        last = history.last_id()
        write_whole(inbox / name, drawn(text))
        entry = wait_for(
            lambda: next((entry for entry in history.readings(after=last) if entry.source == name), None),
            f"the service did not read {inbox / name}",
        )
    if entry.text != text:
        raise EdgeMnnError(f"{name} was read as {entry.text!r} ({entry.status}: {entry.reason}) by {entry.model}")
    return f"{name:<18} {entry.text:<6} {entry.status}, confidence {confidence_text(entry.confidence)}"


def suggest(home: Home, link: str | None) -> None:
    def command(*words: str | Path) -> str:
        return shlex.join(map(str, [Path(sys.executable).with_name("edge-mnn"), *words]))

    write_whole(sample := home.root / "sample.png", drawn("2027"))
    click.echo(f"Read one picture:  {command('read', sample)}")
    click.echo(f"See all readings:  {command('log', '--home', home.root)}")
    click.echo(f"The review page:   {link or command('web', '--home', home.root)}\n")


@click.command(help=__doc__)
@home_option
@click.option("--serve", is_flag=True, help="Start the service; else one must be running.")
@click.option("--stay/--once", help="Go on serving after the samples, with the review page.")
@click.option("--newcomer", is_flag=True, help="Leave sample.png in the home, and say what to try next.")
@click.argument("texts", nargs=-1)
def main(home: Home, serve: bool, stay: bool, newcomer: bool, texts: tuple[str, ...]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            suppress(KeyboardInterrupt) if stay else nullcontext(),
            serving(home) if serve else nullcontext() as service,
            showing_page(home) if stay else nullcontext() as link,
        ):
            inbox = load_settings(home).inbox_folder(home)
            click.echo("\n".join(["", *(read_sample(home, inbox, text) for text in texts), ""]))
            if newcomer:
                suggest(home, link)
            if service and stay:
                click.echo(f"Drop more pictures into {inbox}\nCtrl-C stops the service.\n")
                sys.exit(service.wait())
    except (EdgeMnnError, OSError) as error:
        raise click.ClickException(fault_text(error)) from error


if __name__ == "__main__":
    main()
