"""The book's last part: running the network backwards, turned samples, and pictures named for their digit."""

import json
import math

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from edge_mnn import NeuralNetwork, load_model
from edge_mnn.datasets.folders import is_picture_folder, labelled_pictures
from edge_mnn.nn.book import book_targets
from edge_mnn.training.epochs import ConvRecipe, Samples
from tests.support.book_loop import book_loop
from tests.support.digit_sets import assert_refused, drawn, small_book, write_csv
from tests.support.pictures import written


def test_backquery_takes_the_logit_goes_back_through_the_weights_and_rescales():
    network = NeuralNetwork(3, 3, 2, 0.1)
    network.who, network.wih = np.array([[1.0, 0, 0], [0, 0, 1]]), np.array([[2.0, 0, 1], [5, 5, 5], [0, 2, 0]])
    # The hidden sums (L, 0, -L) become (0.99, 0.5, 0.01), whose logits give the inputs' sums (2 L, -2 L, L).
    np.testing.assert_allclose(network.backquery([0.8, 0.2]), [[0.99], [0.01], [0.745]])
    np.testing.assert_allclose(network.backquery([[1, 0], [0.2, 0.8]]), [[0.99, 0.01], [0.01, 0.99], [0.745, 0.255]])
    for targets in [1.5, 0], [math.nan, 0]:
        with pytest.raises(ValueError, match="between 0 and 1"):
            network.backquery(targets)


def test_the_command_draws_each_digits_backquery_and_overwrites_only_its_own_picture(run, tmp_path):
    network, model, target = small_book(), tmp_path / "mine.npz", tmp_path / "digits.png"
    network.save(model)
    assert_refused(run("backquery", target), "no book network", "--model")
    for _ in range(2):
        assert run("backquery", target, "--model", model).exit_code == 0
    seven = np.asarray(Image.open(target))[216:384:6, 416:584:6]
    np.testing.assert_allclose(1 - seven / 255, network.backquery(book_targets(7)).reshape(28, 28), atol=0.01)
    written("3").save(target)
    assert_refused(run("backquery", target, "--model", model), "would be lost")


def test_each_sample_is_followed_by_its_copies_as_scipy_turns_them():
    digits = drawn(100)
    samples = Samples(digits, 10)[np.arange(300)]
    pictures = digits.pixels.reshape(-1, 28, 28).astype(float)
    for start, angle in enumerate([0, 10, -10]):
        turned = ndimage.rotate(pictures, angle, (1, 2), reshape=False, order=1, mode="grid-constant")
        np.testing.assert_allclose(samples.pixels[start::3], turned.reshape(-1, 784), atol=0.51)
        assert np.array_equal(samples.labels[start::3], digits.labels)


def test_train_rotate_takes_the_books_steps_on_all_three(run, tmp_path):
    digits, output = drawn(200), tmp_path / "mine.npz"
    run("train", write_csv(tmp_path / "d.csv", digits), "--hidden=12", "--epochs=1", "--rotate=10", "--output", output)
    start, samples = NeuralNetwork(784, 12, 10, 0.1, seed=1), Samples(digits, 10)[np.arange(600)]
    book_loop(start.wih, start.who, 0.1, samples.inputs(), book_targets(samples.labels))
    np.testing.assert_allclose(load_model(output).wih, start.wih, atol=1e-9)


def test_the_conv_network_learns_from_turned_copies_too():
    digits, test = drawn(600), drawn(100, seed=1).turned(np.full(100, 40.0))
    plain, turned = (list(ConvRecipe(2, rotate=angle).train(digits, int))[-1][0] for angle in (0, 40))
    assert test.accuracy(turned) > test.accuracy(plain) + 0.1


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own").mkdir()
    for digit in "2345":
        written(digit).save(tmp_path / f"own/2828_my_own_{digit}.png")
    written("6").save(tmp_path / "own/2828_my_own_noisy_6.JPG")
    for stray in "2828_my_own_image.png", "._2828_my_own_3.png", "IMG_0042.png", "notes_1.txt", "labels.csv":
        (tmp_path / "own" / stray).write_bytes(b"")
    return tmp_path / "own"


def test_a_flat_folder_is_labelled_by_the_last_digit_of_each_name(run, own, tmp_path):
    assert [picture.text for picture in labelled_pictures(own)] == list("23456")
    result = json.loads(run("evaluate", own, "--json").stdout)
    assert (result["count"], result["right"]) == (5, 5)
    assert "on 5 digits" in run("train", own, "--hidden=5", "--epochs=1", "--output", tmp_path / "m.npz").stderr


def test_numbered_files_are_not_taken_for_labels(run, own):
    written("1").save(own / "2828_my_own_10.png")
    assert_refused(run("evaluate", own), "2828_my_own_10.png", "count")


def test_a_picture_beside_mnists_files_does_not_hide_them(own):
    write_csv(own / "mnist_train_100.csv", drawn(100))
    assert not is_picture_folder(own)
