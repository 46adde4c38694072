"""The rows that measure a running service. Its memory is the PSS of all its processes."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import click

from benchmarks.bench import OURS, Bench, Result, at_most
from edge_mnn.store.access import page_link
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import WebSettings
from tests.checks import camera as camera_check
from tests.checks import inbox
from tests.support import usage


def _check(bench: Bench, *arguments: object) -> str:
    output = bench.run(sys.executable, "-m", "tests.checks.inbox", *arguments).output
    click.echo("\n".join(f"  {line}" for line in output.splitlines()))
    return output


def _figures(pattern: str, output: str) -> list[float]:
    """The numbers that stand where the pattern has #."""
    return [float(figure) for figure in re.findall(pattern.replace("#", r"([\d.]+)"), output)]


def idle(bench: Bench) -> Iterator[Result]:
    """The memory of an idle service, also after large pictures."""
    yield at_most("memory: idle", max(_figures("# MB", _check(bench, "idle", "--seconds", 1))), 64, " MB")


def latency(bench: Bench) -> Iterator[Result]:
    """From a small PNG's arrival to its row, safe on disk."""
    middle, worst, *_ = _figures("# ms", _check(bench, "latency", "--files", 300))
    yield at_most("arrival to row, median", middle, 10, " ms")
    yield at_most("arrival to row, 99th percentile", worst, 50, " ms")


def backlog(bench: Bench) -> Iterator[Result]:
    """A backlog of 50,000 small files, against `read` and against 5,000."""
    output = _check(bench, "backlog")
    (few, many), (_, rate), (few_mb, many_mb) = (
        _figures(pattern, output) for pattern in ("# ms each", "#% of the rate", "at most # MB")
    )
    yield Result("a backlog of 50,000", f"{rate:.0f}% of the rate of `read`", "at least 80%", rate >= 80)
    yield at_most("a backlog of 50,000, each file", many, round(1.05 * few, 2), " ms")  # 5% for the noise
    yield at_most("a backlog of 50,000, memory", many_mb, round(1.1 * few_mb), " MB")


@contextmanager
def _watching() -> Iterator[tuple[Home, int]]:
    """A service whose replay camera shows a card that it has recorded."""
    with inbox.new_home() as home, History(home) as history:
        camera_check.elsewhere(camera_check.film_still, home)
        camera_check.replay(home, 0, fps=5)
        with inbox.serving(home) as process:
            inbox.until(history.last_id, 120)
            yield home, process.pid


def camera(bench: Bench) -> Iterator[Result]:
    """The camera on a still scene. The frames are replayed, so libcamera's own work is not counted."""
    with _watching() as (_, pid):
        time.sleep(2)
        share = 100 * usage.share_of_a_core(pid, 8)
        click.echo(f"  {share:.2f}% of a core, {usage.megabytes(pid):.0f} MB")
    yield at_most("the camera on a still scene", share, 2, "% of a core")


def together(bench: Bench) -> Iterator[Result]:
    """The memory of the service, the camera, the page and `learn` at once."""
    pictures = bench.made("one-writer")
    with _watching() as (home, service), ExitStack() as stack:

        def start(*arguments: object) -> subprocess.Popen[bytes]:
            command = [*OURS, *map(str, arguments), "--home", str(home.root)]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE))
            stack.callback(process.terminate)
            return process

        page = start("web", "--port", 0)
        assert page.stderr
        page.stderr.readline()  # it is listening
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        learn, peak, number = start("learn", pictures), 0.0, 0
        while learn.poll() is None:
            number += 1
            (home.inbox / f"{number}.png").write_bytes(inbox.numbered(number))
            browser.open(page_link(home, WebSettings()) or "").read()
            with suppress(OSError):  # a process ended while it was measured
                peak = max(peak, sum(map(usage.megabytes, (service, page.pid, learn.pid))))
            time.sleep(0.2)
        if learn.returncode:
            raise click.ClickException(f"learn failed: {learn.communicate()[1].decode()}")
    yield at_most("memory: service, camera, page and `learn`", peak, 350, " MB")


ROWS = [idle, latency, camera, together, backlog]
