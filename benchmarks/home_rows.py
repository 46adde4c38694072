"""The rows for what is done in a home: learning, reading a pile again, exporting it, and the HTTP interface."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.bench import OURS, Bench, Result, at_most
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from tests.checks import inbox

PILES = 100, 1000  # sheets


def learn(bench: Bench) -> Iterator[Result]:
    """`learn` on 300 logbook cells, and what it gains and costs on the check sets."""
    home = ["--home", bench.scratch / "learning"]
    (form := bench.scratch / "logbook.toml").write_text("[fields.number]\ndecimals = 3\n")
    sets = {"logbook-check": ["--form", form], "photos-check": [], "cheques-check": ["--digits-only"]}

    def errors() -> list[float]:
        runs = (bench.run(*OURS, "evaluate", "--json", bench.data / name, *sets[name], *home) for name in sets)
        return [100 * (1 - json.loads(run.output)["accuracy"]) for run in runs]

    before, run, after = errors(), bench.run(*OURS, "learn", bench.made("300-cells"), *home), errors()
    for name, old, new in zip(sets, before, after, strict=True):
        click.echo(f"  {name}: {old:.1f}% errors, then {new:.1f}%")
    yield at_most("`learn` on 300 cells", run.seconds, 120, " s")
    yield at_most("`learn` on 300 cells, memory", run.megabytes, 400, " MB")
    yield at_most("`learn`: the logbook's errors that are left", 100 * after[0] / before[0], 66.7, "%")
    yield at_most("`learn`: the loss elsewhere", max(after[1] - before[1], after[2] - before[2]), 0.5, " points")


def piles(bench: Bench) -> Iterator[Result]:
    """Piles of 100 and of 1,000 exam sheets with a template: `read --xlsx`, `reread` and the exports."""
    costs: dict[str, list[tuple[float, float]]] = {}
    for sheets in PILES:
        pile = bench.made(f"pile-{sheets}")
        with inbox.new_home() as home:
            _record(home, pile)
            own = ["--form", "exam", "--home", home.root]
            commands = {
                "read --xlsx": ["read", pile / "scans", "--xlsx", home.root / "read.xlsx", *own],
                "reread": ["reread", *own],
                "log --csv": ["log", "--csv", *own],
                "log --xlsx": ["log", "--xlsx", home.root / "log.xlsx", *own],
                "split": ["split", home.root / "sheets", *own],
            }
            for name, command in commands.items():
                run = bench.run(*OURS, *command)
                click.echo(
                    f"  {sheets} sheets, {name}: {1000 * run.seconds / sheets:.1f} ms each, {run.megabytes:.0f} MB"
                )
                costs.setdefault(name, []).append((1000 * run.seconds / sheets, run.megabytes))
    for name, ((few_ms, few_mb), (many_ms, many_mb)) in costs.items():
        yield at_most(f"`{name}`: each of 1,000 sheets", many_ms, round(1.05 * few_ms, 1), " ms")  # 5% for the noise
        yield at_most(f"`{name}`: memory for 1,000 sheets", many_mb, round(1.1 * few_mb), " MB")


def _record(home: Home, pile: Path) -> None:
    shutil.copytree(pile, home.forms, ignore=shutil.ignore_patterns("scans"), dirs_exist_ok=True)
    shutil.copytree(pile / "scans", home.inbox / "exam")
    with History(home), inbox.serving(home):
        inbox.until(lambda: not any((home.inbox / "exam").iterdir()), 900)


def http(bench: Bench) -> Iterator[Result]:
    """What a warm POST /api/read adds to the reading, and the page's memory under eight clients."""
    figures = json.loads(bench.run(sys.executable, "-m", "tests.checks.api").output)
    click.echo(f"  {figures}")
    yield at_most("POST /api/read, beyond the reading", figures["added_ms"], 10, " ms")


ROWS = [learn, piles, http]
