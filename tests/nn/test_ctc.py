from itertools import groupby, product

import numpy as np
import pytest

from edge_mnn.nn.ctc import alignment, log_likelihood, states_of
from edge_mnn.nn.layers import softmax

LOGITS = np.random.default_rng(0).normal(size=(6, 3))


def by_counting(probabilities, text):
    """The sum over every path whose runs between blanks spell the text."""
    total = 0.0
    for path in product("ab_", repeat=len(probabilities)):
        runs = [set(run) for is_blank, run in groupby(path, lambda name: name == "_") if not is_blank]
        if len(runs) == len(text) and all(run <= set(symbol) for run, symbol in zip(runs, text, strict=True)):
            total += np.prod([frame["ab_".index(name)] for frame, name in zip(probabilities, path, strict=True)])
    return total


@pytest.mark.parametrize("text", ["", "a", "ab", "aa", "aba", ["ab", "b"]])
def test_the_likelihood_is_the_sum_over_all_paths(text):
    probabilities = softmax(LOGITS)
    found = np.exp(log_likelihood(probabilities, states_of(text, "ab")))
    assert found == pytest.approx(by_counting(probabilities, text))


@pytest.mark.parametrize("states", [states_of("ab", "ab"), states_of("", "ab"), states_of("a", "ab", between="b")])
def test_the_gradient_matches_finite_differences(states):
    def loss(logits):
        return -log_likelihood(softmax(logits), states)

    nudges = 1e-6 * np.eye(LOGITS.size).reshape(-1, *LOGITS.shape)
    slopes = [(loss(LOGITS + nudge) - loss(LOGITS - nudge)) / 2e-6 for nudge in nudges]
    gradient = softmax(LOGITS) - alignment(softmax(LOGITS), states)[1]
    np.testing.assert_allclose(gradient.ravel(), slopes, atol=1e-6)
