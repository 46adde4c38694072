"""`edge-mnn status`"""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from edge_mnn.cli.options import home_option
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.text import printable

if TYPE_CHECKING:
    from edge_mnn.store.health import Health


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@home_option
def command(home: Home, as_json: bool) -> None:
    """Show how the service is doing, and how to fix what is wrong.

    The exit code is 0 only if it is running without problem. Example: edge-mnn status
    """
    from edge_mnn.store.access import page_link
    from edge_mnn.store.health import check_health
    from edge_mnn.store.settings import load_settings

    health, link = check_health(home), None
    with suppress(EdgeMnnError, OSError):  # bad settings and a closed home are among the problems already
        link = page_link(home, load_settings(home).web)
    if as_json:
        click.echo(json.dumps(health.as_dict() | {"page": link}))
    else:
        for heading, text in _lines(health, link):
            click.echo(click.style(f"{heading:<9}", fg="red" if heading == "trouble" else None) + printable(text))
    raise SystemExit(1 if health.troubles else 0)


def _lines(health: "Health", link: str | None) -> Iterator[tuple[str, str]]:
    uptime = timedelta(seconds=round(health.uptime or 0))
    yield "service", f"running for {uptime} (pid {health.pid})" if health.running else "not running"
    yield "home", health.home
    yield "model", health.model or "none"
    yield "inbox", health.inbox or "unknown"
    yield "backlog", f"{health.backlog} file{'s' * (health.backlog != 1)}"
    for path, reason in health.left.items():
        yield "left", f"{path}: {reason}"
    if more := health.left_count - len(health.left):
        yield "left", f"and {more} more"
    counts = ", ".join(f"{count} {status}" for status, count in health.counts.items())
    yield "readings", f"{counts}; {health.to_review} to review"
    yield "camera", health.camera["state"]
    for name, sender in {"mqtt": health.mqtt, "webhook": health.webhook}.items():
        yield name, sender["state"] + (f", {sender['waiting']} to send" if sender.get("waiting") else "")
    yield "disk", "unknown" if health.free_mb is None else f"{health.free_mb:,} MB free"
    yield "page", link or "not started yet: run `edge-mnn web`"
    for problem in health.troubles:
        yield "trouble", problem
