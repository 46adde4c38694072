import gzip
import hashlib
import os
import re
import signal
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from edge_mnn import NeuralNetwork, load_model
from edge_mnn.datasets import download
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.nn.book import book_targets
from edge_mnn.nn.network import Calibration
from edge_mnn.store.models import find_model, list_models
from edge_mnn.training.epochs import ConvRecipe
from tests.support.book_loop import book_loop
from tests.support.digit_sets import assert_refused, drawn, write_csv, write_idx
from tests.support.service import COMMAND


@pytest.fixture
def mnist(tmp_path):
    write_idx(tmp_path / "mnist", "train", drawn(600))
    return write_idx(tmp_path / "mnist", "t10k", drawn(100, seed=1))


@pytest.fixture
def mirror(mnist, monkeypatch):
    """A local server of the small MNIST, whose checksums stand in for the real ones. `.asked` lists the requests."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *details):
            server.asked.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=mnist))
    server.asked = []
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv(download.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sums = {file.name: hashlib.sha256(gzip.decompress(file.read_bytes())).hexdigest() for file in mnist.iterdir()}
    monkeypatch.setattr(download, "CHECKSUMS", sums)
    yield server
    server.shutdown()
    server.server_close()


def test_the_book_network_takes_the_books_steps_in_file_order(run, home, tmp_path):
    digits, output = drawn(600), tmp_path / "mine.npz"
    options = ["--hidden", "12", "--epochs", "2", "--learning-rate", "0.2", "--init", "fan-out", "--seed", "4"]
    result = run("train", write_csv(tmp_path / "d.csv", digits), *options, "--output", output)
    assert result.exit_code == 0
    start = NeuralNetwork(784, 12, 10, 0.2, init="fan-out", seed=4)
    for _ in range(2):
        outputs = book_loop(start.wih, start.who, 0.2, digits.inputs(), book_targets(digits.labels))
    network = load_model(output)
    np.testing.assert_allclose(network.wih, start.wih, rtol=0, atol=1e-9)
    np.testing.assert_allclose(network.who, start.who, rtol=0, atol=1e-9)
    right = np.mean(outputs.argmax(axis=0) == digits.labels)
    assert result.stdout.splitlines()[1] == f"epoch 2  training {right:.2%}  test {network.score:.2%}"
    assert list(home.root.iterdir()) == []


def test_the_conv_network_learns_and_is_added_but_not_used(run, home, mnist, tmp_path):
    result = run("train", mnist, "--epochs", 3, "--name", "mine", "--plot", tmp_path / "curves.png")
    assert result.exit_code == 0
    model = find_model(home, "mine")
    network = load_model(model.path)
    assert (model.kind, model.in_use) == ("conv", False)
    assert model.score == drawn(100, seed=1).accuracy(network) > 0.85
    assert network.calibration != Calibration()
    assert "100 test digits of mnist" in model.origin
    assert "not in use" in result.stderr
    assert Image.open(tmp_path / "curves.png").width > 300


def test_the_same_seed_gives_the_same_weights():
    names = [next(ConvRecipe(1, seed=seed).train(drawn(10), lambda count: None))[0].name for seed in (1, 1, 2)]
    assert names[0] == names[1] != names[2]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_last_finished_epoch(home, mnist, how):
    command = [*COMMAND, "train", mnist, "--hidden", "12", "--epochs", "1000000", "--use"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("epoch 1 ")
            assert os.getpriority(os.PRIO_PROCESS, process.pid) >= 10
            process.send_signal(how)
            _, messages = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 1
    epochs = int(re.search(r"interrupted: the model is that of epoch (\d+)", messages)[1])
    expected = NeuralNetwork(784, 12, 10, 0.1, seed=1)
    for _ in range(epochs):
        expected.train(drawn(600).inputs(), book_targets(drawn(600).labels))
    _, kept = list_models(home)
    np.testing.assert_allclose(load_model(kept.path).wih, expected.wih, atol=1e-6)
    assert not kept.in_use


def test_what_would_fail_after_the_training_fails_before_it(run, mnist, tmp_path):
    assert_refused(run("train", mnist, "--output", tmp_path / "no/m.npz"), "cannot write")
    assert_refused(run("train", mnist, "--plot", tmp_path / "curves.doc"), ".png")
    assert_refused(run("train", mnist, "--name", "../up"), "cannot name a model")
    assert run("train", mnist, "--use", "--output", tmp_path / "m.npz").exit_code == 2
    assert run("train", mnist, "--network", "conv", "--hidden", 5).exit_code == 2


def test_with_no_data_mnist_is_downloaded_once(run, home, mirror):
    for _ in range(2):
        assert run("train", "--hidden", 12, "--epochs", 1, "--use").exit_code == 0
        assert len(mirror.asked) == 4
    assert "600 digits of mnist" in find_model(home).origin


def test_a_download_with_a_wrong_checksum_is_not_kept(run, home, mnist, mirror):
    write_idx(mnist, "t10k", drawn(10))
    assert_refused(run("train"), "wrong checksum")
    assert not list(home.root.glob("mnist/t10k*"))


def test_offline_it_says_what_to_fetch(run, home, mirror):
    mirror.shutdown()
    mirror.server_close()
    assert_refused(run("train"), *download.CHECKSUMS, str(home.root / "mnist"))


def test_the_real_mnist_has_the_checksums_and_trains_the_books_network(run, data, tmp_path):
    assert download.missing_files(data / "mnist") == []
    assert run("train", data / "mnist", "--hidden", 100, "--epochs", 1, "--output", tmp_path / "m.npz").exit_code == 0
    assert 0.94 < read_mnist(data / "mnist", "test").accuracy(load_model(tmp_path / "m.npz")) < 0.97
