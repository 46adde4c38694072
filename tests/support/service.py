"""Helpers for tests that run the command or the service as a real process."""

import io
import os
import signal
import subprocess
import sys
import time
from functools import cache

from edge_mnn.disk import write_whole
from edge_mnn.store.client import NotRunningError, ask
from edge_mnn.store.history import History

COMMAND = [sys.executable, "-m", "edge_mnn"]


def wait_for(condition, seconds=60):
    """Return the condition's value as soon as it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Service:
    def __init__(self, home, output_file):
        self.home, self.output_file, self.process = home, output_file, None

    def start(self, config=None, env=None, hook=None):
        """Write config.toml if given, start the service, and wait until it answers.

        `hook` is Python code that the service and each of its children run first.
        """
        env = os.environ | (env or {})
        if hook:
            self.output_file.with_name("sitecustomize.py").write_text(hook)
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.output_file.parent), env.get("PYTHONPATH")]))
        if config is not None:
            self.home.config.write_text(config)
        with self.output_file.open("ab") as output:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", "--home", str(self.home.root)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
            )
        wait_for(lambda: (self.status() or {}).get("ready"))
        return self

    def stop(self, how=signal.SIGTERM):
        """Stop it, and return its exit code."""
        if self.process is None:
            return None
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def status(self):
        """The answer to `status`, or None while it is starting."""
        assert self.process.poll() is None, self.output
        try:
            return ask(self.home, "status", timeout=60)
        except NotRunningError:
            return None

    def reload(self, config):
        """Returns once these settings are in force."""
        self.home.config.write_text(config)
        ask(self.home, "reload", timeout=60)

    def problem(self, subject):
        """Wait for a problem with this subject, and return its line."""
        return wait_for(lambda: (self.status() or {"troubles": {}})["troubles"].get(subject))

    @property
    def output(self):
        return self.output_file.read_text()

    def rows(self, at_least=0):
        """Wait for so many readings, and return all, oldest first."""
        with History(self.home) as history:
            wait_for(lambda: history.counts().total() >= at_least or self.process.poll() is not None)
            rows = list(history.readings())
        assert len(rows) >= at_least, self.output
        return rows

    def drop(self, name, content):
        """Move a finished file into the inbox, and return its path there."""
        path = self.home.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
        return path


@cache
def picture(text, kind="PNG", pages=1):
    """The bytes of a file that shows this text."""
    import numpy as np

    from edge_mnn.datasets.drawn import draw_picture

    page, file = draw_picture(text, np.random.default_rng(3)), io.BytesIO()
    page.save(file, kind, **({"save_all": True, "append_images": [page] * (pages - 1)} if pages > 1 else {}))
    return file.getvalue()
