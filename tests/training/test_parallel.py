import numpy as np

from edge_mnn.nn.conv import ConvNetwork
from edge_mnn.training.fit import cross_entropy
from edge_mnn.training.shipped.parallel import JOBS, make, train


def test_each_job_makes_other_samples_and_a_seed_repeats_them():
    first, again = (make(3 * JOBS, 1, lambda count, rng: rng.random(count).tolist()) for _ in range(2))
    assert first == again
    assert len(set(first)) == 3 * JOBS


def test_what_the_forked_trainers_learn_reaches_the_callers_network():
    def replay(rng):
        while True:
            labels = rng.integers(10, size=16)
            yield (np.arange(784) // 78 == labels[:, None]).astype(np.float32).reshape(-1, 28, 28, 1), labels

    network = ConvNetwork.new(np.random.default_rng(0), (4, 8, 8, 32))
    train(network.layers, replay, cross_entropy, steps=300, rate=0.02)
    inputs, labels = next(replay(np.random.default_rng(1)))
    np.testing.assert_array_equal(network.query(inputs).argmax(axis=0), labels)
