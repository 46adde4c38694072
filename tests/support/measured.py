"""Run `edge-mnn` as a user would, and measure it."""

import os
import subprocess
import sys
from tempfile import TemporaryFile
from typing import NamedTuple


class Run(NamedTuple):
    output: str
    seconds: float  # of CPU
    megabytes: float  # the peak; it cannot read lower than the memory of the process that started it


def edge_mnn(*arguments, may_fail=False) -> Run:
    """Ends the check if the command fails, unless it may."""
    with TemporaryFile("w+") as output, TemporaryFile("w+") as messages:
        process = subprocess.Popen(
            [sys.executable, "-m", "edge_mnn", *map(str, arguments)], stdout=output, stderr=messages
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        messages.seek(0)
        if process.returncode and not may_fail:
            sys.exit(messages.read())
        return Run(output.read(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
