"""Running one measured process at a time. No numpy here: its pages would be shared with what is measured."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click

CHECKOUT = Path(__file__).parents[1]
OURS = [sys.executable, "-m", "edge_mnn"]
PEER_PACKAGES = ["rapidocr", "onnxruntime", "opencv-python-headless", "pypdfium2", "scipy", "torch==2.13.0"]


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float  # of processor time, which a busy machine disturbs less than it does the clock
    wall_seconds: float
    megabytes: float  # the peak of the largest process


@dataclass(frozen=True)
class Result:
    work: str
    measured: str
    target: str
    met: bool


def as_fast(work: str, ratio: float, target: float, than: str) -> Result:
    return Result(work, f"{ratio:.2f} times as fast {than}", f"{target:g} times", ratio >= target)


def at_most(work: str, value: float, target: float, unit: str) -> Result:
    return Result(work, f"{value:.3g}{unit}", f"at most {target:g}{unit}", value <= target)


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    cores: list[int]  # that may be used; all rows but one keep to the first

    @cached_property
    def peers_python(self) -> Path:
        venv = Path(os.environ.get("EDGE_MNN_PEERS", CHECKOUT / ".venv-peers"))
        python, ready = venv / "bin/python", venv / "installed.txt"
        if not ready.exists() or ready.read_text().split() != PEER_PACKAGES:
            click.echo(f"Installing the peers in {venv}", err=True)
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
            ready.write_text("\n".join(PEER_PACKAGES))
        return python

    def run(self, *command: object, cores: int = 1) -> Run:
        began = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, self.cores[:cores]),
        ) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise click.ClickException(f"this failed: {' '.join(map(str, command))[:200]}")
        return Run(output, usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6)

    def timed(self, reader: str, paths: Iterable[Path], rounds: int = 1) -> tuple[list[dict[str, Any]], Run]:
        """Each file's `text` and `ms` by one of timed.py's readers, and the run as a whole."""
        python = sys.executable if reader.startswith(("edge_mnn", "pillow")) else self.peers_python
        run = self.run(python, "-m", "benchmarks.timed", reader, self.data, rounds, *paths)
        return [json.loads(line) for line in run.output.splitlines()], run

    def made(self, name: str) -> Path:
        """One of inputs.py's files or folders."""
        if not (self.scratch / name).exists():
            self.run(sys.executable, "-m", "benchmarks.inputs", self.data, self.scratch / name)
        return self.scratch / name

    def pictures(self, name: str, count: int) -> list[Path]:
        """At most so many pictures, spread evenly over a set."""
        paths = sorted(self.data.glob(f"{name}/*/*"))
        if not paths:
            raise click.ClickException(f"{self.data} holds no set {name}: unpack the data sets there")
        count = min(count, len(paths))
        return [paths[index * len(paths) // count] for index in range(count)]
