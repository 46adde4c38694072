"""Hold a real service to the inbox's promises, and time it. Each check makes a home of its own under $TMPDIR."""

import itertools
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import click

from edge_mnn.store.client import NotRunningError, ask
from edge_mnn.store.history import History
from edge_mnn.store.inbox import list_files
from edge_mnn.store.paths import Home
from tests.support import usage
from tests.support.service import COMMAND

DRAW = """
import io, sys, numpy
from edge_mnn.datasets.drawn import draw_picture
size, kind = int(sys.argv[2]), sys.argv[3]
for digit in sys.argv[1]:
    picture = draw_picture(digit, numpy.random.default_rng(1), 48)
    (picture.resize((size, size * 3 // 4)).convert("RGB") if size else picture).save(file := io.BytesIO(), kind)
    print(file.getvalue().hex())
"""


@cache
def drawn(digits: str, width: int = 0, kind: str = "PNG") -> list[bytes]:
    """A file for each digit, by another process: numpy in this one would share pages with the service's."""
    lines = subprocess.check_output([sys.executable, "-c", DRAW, digits, str(width), kind], text=True).split()
    return [bytes.fromhex(line) for line in lines]


def numbered(number: int) -> bytes:
    """A small PNG like no other."""
    plain, text = drawn("0123456789")[number % 10], b"tEXtnumber\0%d" % number
    return plain[:-12] + (len(text) - 4).to_bytes(4) + text + zlib.crc32(text).to_bytes(4) + plain[-12:]


def until(condition: Callable[[], object], seconds: float = 1800) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise click.ClickException("the service did not get there in time")
        time.sleep(0.05)


def is_ready(home: Home) -> bool:
    with suppress(NotRunningError):
        return ask(home, "status")["ready"]
    return False


@contextmanager
def new_home() -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.inbox.mkdir()
        yield home


@contextmanager
def serving(home: Home, output: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[bytes]]:
    """A service, which is killed at the end as by `kill -9`."""
    with subprocess.Popen([*COMMAND, "serve", "--home", home.root], stderr=output) as process:
        try:
            yield process
        finally:
            process.kill()


def faults_after_kills(home: Home, files: int, kills: int, seed: int) -> list[str]:
    """Drop files while the service is killed again and again, let it finish, and list what is not as promised."""
    rng, share = random.Random(seed), -(-files // (kills + 1))
    with History(home) as history:
        for first in range(0, share * (kills + 1), share):
            with serving(home) as process:
                before, batch = history.last_id(), range(first, min(first + share, files))
                for number in batch:
                    (home.inbox / f"{number}.png").write_bytes(numbered(number))
                if first == share * kills:
                    until(lambda: next(list_files(home.inbox), None) is None)
                    break
                # Most kills come in the thick of the work, and the others during the start and the recovery.
                if batch and rng.random() < 0.8:
                    until(lambda before=before: history.last_id() > before)  # type: ignore[misc]
                time.sleep(rng.uniform(0, 0.4))
                if rng.random() < 0.3:
                    for child in usage.family(process.pid)[1:]:
                        with suppress(ProcessLookupError):
                            os.kill(child, signal.SIGKILL)
        rows = list(history.readings())
    counts = Counter(row.source for row in rows)
    faults = [f"{n}.png has {counts[f'{n}.png']} rows" for n in range(files) if counts[f"{n}.png"] != 1]
    faults += [f"{row.source} failed: {row.reason}" for row in rows if row.status == "failed"]
    for row in rows:
        if Path(row.picture or "").read_bytes() != numbered(int(Path(row.source).stem)):
            faults.append(f"{row.source} differs in the archive")
    archived = sum(len(names) for _, _, names in os.walk(home.archive))
    return faults + [f"the archive holds {archived} files"] * (archived != files)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--files", default=20_000)
@click.option("--kills", default=50)
@click.option("--seed", default=1)
def kills(files: int, kills: int, seed: int) -> None:
    """Exactly one row and one identical archived file each, through kill -9."""
    with new_home() as home:
        if faults := faults_after_kills(home, files, kills, seed):
            raise click.ClickException(f"{len(faults)} faults, such as: {'; '.join(faults[:5])}")
    click.echo(f"{files} files, {kills} kills: one row and one identical archived file each")


@main.command()
@click.option("--files", default=500)
def latency(files: int) -> None:
    """From a small PNG's arrival to its log line, which follows its row's commit."""
    waits = []
    with new_home() as home, serving(home, subprocess.PIPE) as process:
        assert process.stderr
        process.stderr.readline()
        cpu_before = usage.cpu_seconds(process.pid)
        for number in range(files):
            staged = home.root / "staged.png"
            staged.write_bytes(numbered(number))
            time.sleep(0.03)
            began = time.perf_counter()
            staged.rename(home.inbox / f"{number}.png")
            process.stderr.readline()
            waits.append((time.perf_counter() - began) * 1000)
        cpu = (usage.cpu_seconds(process.pid) - cpu_before) / files * 1000
    median, worst = statistics.median(waits), sorted(waits)[files * 99 // 100]
    click.echo(f"median {median:.1f} ms, 99th percentile {worst:.1f} ms; {cpu:.1f} ms of processor time for each")


@main.command()
@click.option("--files", "sizes", default=[5_000, 50_000], multiple=True)
def backlog(sizes: list[int]) -> None:
    """The service on a full inbox, against `read` on the same files. Run it on one core: taskset -c 0."""
    read_wall = read_cpu = 0.0  # for each file, in the first and smallest folder
    for files in sorted(sizes):
        with new_home() as home, History(home) as history:
            for number in range(files):
                (home.inbox / f"{number}.png").write_bytes(numbered(number))
            os.sync()
            if not read_wall:
                began, cpu_before = time.monotonic(), sum(os.times()[2:4])
                subprocess.run([*COMMAND, "read", "--home", home.root, home.inbox], capture_output=True, check=True)
                read_wall, read_cpu = (time.monotonic() - began) / files, (sum(os.times()[2:4]) - cpu_before) / files
            began, peak = time.monotonic(), 0.0
            with serving(home) as process:
                for turn in itertools.count(1):
                    time.sleep(0.1)
                    if history.last_id() >= files or process.poll() is not None:
                        break
                    peak = max(peak, usage.megabytes(process.pid)) if turn % 10 == 0 else peak
                wall, cpu = (time.monotonic() - began) / files, usage.cpu_seconds(process.pid) / files
        click.echo(
            f"{files} files: {wall * 1000:.2f} ms each ({cpu * 1000:.2f} of processor time), "
            f"{read_wall / wall:.0%} of the rate of read ({read_cpu / cpu:.0%} by processor time), "
            f"at most {peak:.0f} MB"
        )


@main.command()
@click.option("--seconds", default=20.0)
def idle(seconds: float) -> None:
    """Memory, processor time and writes of an idle service, also after large pictures."""
    with new_home() as home, History(home) as history, serving(home) as process:
        home.config.write_text("[inbox]\nquiet_seconds = 0\n")
        until(lambda: is_ready(home))
        ask(home, "reload")
        for width, kind in [(0, "PNG"), (8000, "JPEG"), (6000, "PNG"), (4000, "WEBP"), (2400, "PDF")]:
            before = history.last_id()
            (home.inbox / f"large.{kind}").write_bytes(drawn("7", width, kind)[0])
            until(lambda before=before: history.last_id() > before)  # type: ignore[misc]
            time.sleep(4)
            click.echo(f"after a {kind} {width or 'a few'} pixels wide: {usage.megabytes(process.pid):.1f} MB")
        written = usage.bytes_written(process.pid)
        share = usage.share_of_a_core(process.pid, seconds)
        click.echo(f"idle: {share:.2%} of a core, {usage.bytes_written(process.pid) - written} bytes written")


if __name__ == "__main__":
    main()
