import numpy as np
import pytest

from edge_mnn import NeuralNetwork, load_model
from edge_mnn.nn.book import book_targets
from tests.support.book_loop import book_loop
from tests.support.digit_sets import drawn


def assert_trains_as_the_loop(network, inputs, targets):
    wih, who = network.wih.astype(float), network.who.astype(float)
    expected = book_loop(wih, who, network.lr, inputs, targets)
    np.testing.assert_allclose(network.train(inputs, targets), expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(network.wih, wih, rtol=0, atol=1e-12)
    np.testing.assert_allclose(network.who, who, rtol=0, atol=1e-12)


@pytest.mark.parametrize("sizes", [(3, 3, 3), (7, 5, 2), (1, 1, 1), (2, 9, 1), (40, 1, 6)])
@pytest.mark.parametrize("count", [1, 33, 300])
def test_blocked_steps_are_the_books_for_any_sizes(sizes, count):
    rng = np.random.default_rng(1)
    network = NeuralNetwork(*sizes, 0.3, seed=2)
    assert_trains_as_the_loop(network, rng.normal(size=(count, sizes[0])), rng.random((count, sizes[2])))


def test_pixels_that_are_never_inked_still_learn_as_in_the_book():
    digits = drawn(600)
    assert (digits.pixels.max(axis=0) == 0).any()
    assert_trains_as_the_loop(NeuralNetwork(784, 20, 10, 0.1, seed=0), digits.inputs(), book_targets(digits.labels))


def test_weights_that_a_reader_assigns_may_have_any_type_and_order():
    rng, network = np.random.default_rng(3), NeuralNetwork(4, 3, 2, 0.3)
    network.wih, network.who = rng.normal(size=(4, 3)).T, rng.normal(size=(2, 3)).astype(np.float32)
    assert_trains_as_the_loop(network, rng.random((5, 4)), rng.random((5, 2)))


def test_one_step_worked_by_hand():
    network = NeuralNetwork(1, 1, 1, 1.0)
    network.wih, network.who = np.array([[0.0]]), np.array([[2 * np.log(3)]])  # so h = 1/2 and o = 3/4
    assert network.train([1.0], [1.0]) == pytest.approx(np.array([[0.75]]))
    assert network.who[0, 0] == pytest.approx(2 * np.log(3) + 1 / 4 * 3 / 16 * 1 / 2)
    assert network.wih[0, 0] == pytest.approx(2 * np.log(3) * 1 / 4 * 1 / 4)


def test_query_gives_a_column_for_each_sample():
    network = NeuralNetwork(3, 4, 2, 0.3, seed=0)
    rows = [[1.0, 0.5, -1.5], [0.0, 0.1, 0.2]]
    assert network.query(rows[0]).shape == (2, 1)
    np.testing.assert_allclose(network.query(rows), np.hstack([network.query(row) for row in rows]))
    with pytest.raises(ValueError, match=r"shape \(6,\).*\(3,\)"):
        network.query(np.zeros(6))


@pytest.mark.parametrize(("init", "fans"), [("fan-in", (784, 200)), ("fan-out", (200, 10))])
def test_starts_are_drawn_as_the_book_draws_them(init, fans):
    np.random.seed(5)
    wih, who = np.random.normal(0, fans[0] ** -0.5, (200, 784)), np.random.normal(0, fans[1] ** -0.5, (10, 200))
    np.random.seed(5)
    for network in (NeuralNetwork(784, 200, 10, 0.1, init=init), NeuralNetwork(784, 200, 10, 0.1, init=init, seed=5)):
        assert np.array_equal(network.wih, wih)
        assert np.array_equal(network.who, who)


def test_a_saved_network_goes_on_training_where_it_was(tmp_path):
    network = NeuralNetwork(3, 4, 2, 0.3, seed=0)
    network.save(tmp_path / "mine.npz")
    again = load_model(tmp_path / "mine.npz")
    for each in (network, again):
        each.train([1, 2, 3], [0.01, 0.99])
    assert again.name == network.name != load_model(tmp_path / "mine.npz").name
