"""Runs `edge-mnn learn` as a child process, one at a time, and keeps what the last run said."""

import json
import subprocess
import sys
import threading
from typing import Any

from edge_mnn.store.paths import Home

COMMAND = [sys.executable, "-P", "-m", "edge_mnn", "learn", "--json"]


class Learner:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._starting = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self.running = False
        self.report: dict[str, Any] | None = None  # what `learn --json` printed
        self.fault: str | None = None

    def start(self) -> None:
        """Start a run, unless one is under way."""
        with self._starting:
            if self.running:
                return
            self._child = subprocess.Popen(
                [*COMMAND, "--home", str(self._home.root)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                errors="replace",
            )
            self.running, self.report, self.fault = True, None, None
            threading.Thread(target=self._follow, args=[self._child], daemon=True).start()

    def stop(self) -> None:
        if self._child:
            self._child.kill()  # a model is written whole or not at all
            self._child.wait()

    def _follow(self, child: subprocess.Popen[str]) -> None:
        try:
            output, messages = child.communicate()
            if child.returncode == 0:
                self.report = json.loads(output)
            elif child.returncode > 0 and messages.strip():
                self.fault = messages.strip().splitlines()[-1].removeprefix("Error: ")
            else:
                self.fault = "learning was stopped, perhaps for lack of memory: run `edge-mnn learn` to see why"
        finally:
            self.running = False
