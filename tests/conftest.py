"""Fixtures that all tests share. Plain helpers are in support/."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from edge_mnn.cli import cli
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from tests.support.broker import MOSQUITTO, Broker
from tests.support.service import Service

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data():
    """The folder of unpacked data sets."""
    folder = os.environ.get("EDGE_MNN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the data sets: set EDGE_MNN_DATA to the folder that holds them")
    return Path(folder)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home, which is also the default one, so that no test can touch a real one."""
    root = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EDGE_MNN_HOME", str(root))
    monkeypatch.setattr("edge_mnn.cli.modelling.NICENESS", 0)  # `train` in this process must not slow later tests
    return Home(root)


@pytest.fixture
def history(home):
    with History(home) as opened:
        yield opened


@pytest.fixture
def run():
    """Runs `edge-mnn` in this process: `run("log", "--json")` has .exit_code, .stdout and .stderr."""
    return lambda *arguments, **options: CliRunner().invoke(
        cli, list(map(str, arguments)), catch_exceptions=False, **options
    )


@pytest.fixture
def broker(tmp_path_factory):
    """A real mosquitto, which waits for `.start()`."""
    if not MOSQUITTO:
        pytest.skip("needs mosquitto and mosquitto-clients")
    with closing(Broker(tmp_path_factory.mktemp("broker"))) as made:
        yield made


@pytest.fixture
def service(home, tmp_path_factory):
    """A real `edge-mnn serve` on `home`, which waits for `.start()` and is stopped after the test."""
    running = Service(home, tmp_path_factory.mktemp("service") / "output.txt")
    yield running
    running.stop()
    if running.process:
        print(running.output[-3000:])  # pytest shows it if the test has failed
