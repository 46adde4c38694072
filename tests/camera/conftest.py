from itertools import chain

import pytest

from edge_mnn.camera.frames import Frame
from edge_mnn.camera.watcher import Watcher
from edge_mnn.store.history import History
from edge_mnn.store.settings import CameraSettings, Settings


class Bench:
    """A watcher that is shown frames at five a second."""

    def __init__(self, history):
        self.history, self.count = history, 0
        self.restart()

    def restart(self, **keys):
        self.watcher = Watcher(self.history, Settings(camera=CameraSettings(**keys)))

    def play(self, *actions, focusing=False):
        """Return the texts that these actions add."""
        entries = []
        for pixels in chain(*actions):
            self.count += 1
            self.watcher.see(Frame(pixels, self.count / 5, focusing))
            entries += self.watcher.record_if_due()
        return [entry.text for entry in entries]


@pytest.fixture
def bench(home):
    with History(home) as history:
        yield Bench(history)
