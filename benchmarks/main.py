"""The program behind scripts/benchmark."""

import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks import home_rows, peer_rows, service_rows, sheet_rows
from benchmarks.bench import CHECKOUT, Bench, Result

ROWS = {row.__name__: row for row in peer_rows.ROWS + sheet_rows.ROWS + home_rows.ROWS + service_rows.ROWS}
HELP = """Time edge_mnn and its peers on the same pictures, one thread each, and print a table against the targets.

DATA holds the unpacked data sets. Times are processor time unless a row says otherwise, and "right" means that every
digit is. With no ROW, all are run:

\b
""" + "\n".join(f"{name:<10}{row.__doc__}" for name, row in ROWS.items())


@click.command(help=HELP)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("rows", metavar="[ROW]...", nargs=-1, type=click.Choice(list(ROWS)))
def main(data: Path, rows: tuple[str, ...]) -> None:
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    processor = re.findall(r"(?:model name|Model)\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    click.echo(
        f"{processor[-1]}; cores: {len(cores)}; Python {platform.python_version()}; load {os.getloadavg()[0]:.1f}"
    )
    results: list[Result] = []
    broken = False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"], "1"))
        os.environ.update(EDGE_MNN_HOME=f"{scratch}/home", PYTHONPATH=str(CHECKOUT))
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package starts from compiled files
        bench = Bench(data, Path(scratch), cores)
        for name in rows or ROWS:
            click.echo(f"\n{name}: {ROWS[name].__doc__}")
            began = time.monotonic()
            try:
                results.extend(ROWS[name](bench))
            except click.ClickException as error:  # the other rows took minutes, and are still worth having
                error.show()
                results.append(Result(name, "could not be measured", "", False))
                broken = True
            click.echo(f"  ({time.monotonic() - began:.0f} s)")
    click.echo("\n| work | measured | target | |\n|---|---|---|---|")
    for result in results:
        click.echo(f"| {result.work} | {result.measured} | {result.target} | {'met' if result.met else 'missed'} |")
    sys.exit(broken)


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
