"""Measure a running service with all its children: its memory (PSS), and its share of a core."""

import time
from contextlib import suppress
from pathlib import Path

import click


def of_each_thread(pid: int, name: str) -> list[str]:
    texts = []
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            texts.append((thread / name).read_text())
    return texts


def family(pid: int) -> list[int]:
    children = " ".join(of_each_thread(pid, "children")).split()
    return [pid, *(member for child in children for member in family(int(child)))]


def megabytes(pid: int) -> float:
    rollups = [Path(f"/proc/{member}/smaps_rollup").read_text() for member in family(pid)]
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups if text) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    return sum(int(text.split()[0]) for one in family(pid) for text in of_each_thread(one, "schedstat")) / 1e9


def bytes_written(pid: int) -> int:
    """To a disk, not to sockets or pipes."""
    return sum(int(Path(f"/proc/{one}/io").read_text().split("write_bytes:")[1].split()[0]) for one in family(pid))


def share_of_a_core(pid: int, seconds: float) -> float:
    before, began = cpu_seconds(pid), time.monotonic()
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / (time.monotonic() - began)


@click.command(help=__doc__)
@click.argument("pid", type=int)
@click.option("--seconds", default=30.0, help="How long to watch.")
@click.option("--most-mb", default=float("inf"), help="Fail above this.")
def main(pid: int, seconds: float, most_mb: float) -> None:
    share, memory = share_of_a_core(pid, seconds), megabytes(pid)
    click.echo(f"{memory:.0f} MB, {share:.1%} of a core")
    if memory > most_mb:
        raise click.ClickException(f"that is more than {most_mb:g} MB")


if __name__ == "__main__":
    main()
