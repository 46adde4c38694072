"""Long commands, `learn` and `reread`, as child processes whose progress a page can show."""

import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home

PROGRAM = [sys.executable, "-P", "-m", "edge_mnn"]
PROGRESS = re.compile(r"\w+: +(\d+)%")


@dataclass
class Run:
    """One run of a command, and what it has said so far."""

    subject: Any  # what it was started on
    running: bool = True
    percent: int = 0
    results: list[dict[str, Any]] = field(default_factory=list)  # its lines of JSON
    fault: str | None = None


class Command:
    """Runs `edge-mnn NAME --json`, once at a time, and keeps the last run."""

    def __init__(self, home: Home, name: str) -> None:
        self._home, self._name = home, name
        self._starting = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self.run: Run | None = None

    def start(self, subject: Any, *arguments: str) -> None:
        """Start a run, unless the same is under way."""
        with self._starting:
            if self.run and self.run.running:
                if arguments and self.run.subject != subject:
                    raise EdgeMnnError(f"“{self.run.subject}” is being worked on: try again when that is done")
                return
            self._child = subprocess.Popen(
                [*PROGRAM, self._name, "--json", f"--home={self._home.root}", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
            )
            self.run = Run(subject)
            threading.Thread(target=self._follow, args=[self._child, self.run], daemon=True).start()

    def stop(self) -> None:
        if self._child:
            self._child.kill()  # a model, and a file's new readings, are written whole or not at all
            self._child.wait()

    def _follow(self, child: subprocess.Popen[str], run: Run) -> None:
        try:
            with child:
                message = _take_in(child.stdout or [], run)
            if child.returncode < 0 or (child.returncode and not message and not run.results):
                run.fault = f"it was stopped, perhaps for lack of memory: run `edge-mnn {self._name}` to see why"
            elif child.returncode:
                run.fault = message
        finally:
            run.running = False


def _take_in(lines: Iterable[str], run: Run) -> str | None:
    """Note results and progress as they come, and return the last other line."""
    message = None
    for line in filter(None, map(str.strip, lines)):
        if line.startswith("{"):
            run.results.append(result := json.loads(line))
            run.percent = 100 * result.get("done", 1) // result.get("files", 1)
        elif progress := PROGRESS.match(line):
            run.percent = int(progress[1])
        else:
            message = line.removeprefix("Error: ")
    return message
