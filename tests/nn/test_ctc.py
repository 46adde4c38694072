from itertools import groupby, product

import numpy as np
import pytest

from edge_mnn.nn.ctc import alignment, states_of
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


def test_each_likelihood_in_a_batch_is_the_sum_over_all_paths():
    texts = ["", "a", "ab", "aa", "aba", ["ab", "b"], "abab"]  # the last needs more frames than there are
    batch = softmax(np.random.default_rng(1).normal(size=(len(texts), 6, 3)))
    likelihoods, _ = alignment(batch, [states_of(text, "ab") for text in texts])
    assert np.exp(likelihoods) == pytest.approx(list(map(by_counting, batch, texts)))


def test_a_long_text_that_the_frames_deny_leaves_everything_finite():
    blanks = np.tile(np.float32([0, 0, 1]), (1, 450, 1))
    likelihoods, given = alignment(blanks, [states_of("ab" * 25, "ab")])
    assert -np.inf < likelihoods[0] < -100
    assert np.isfinite(given).all()


@pytest.mark.parametrize("states", [states_of("ab", "ab"), states_of("", "ab"), states_of("a", "ab", between="b")])
def test_the_gradient_matches_finite_differences(states):
    def loss(logits):
        return -alignment(softmax(logits)[None], [states])[0][0]

    nudges = 1e-6 * np.eye(LOGITS.size).reshape(-1, *LOGITS.shape)
    slopes = [(loss(LOGITS + nudge) - loss(LOGITS - nudge)) / 2e-6 for nudge in nudges]
    gradient = softmax(LOGITS) - alignment(softmax(LOGITS)[None], [states])[1][0]
    np.testing.assert_allclose(gradient.ravel(), slopes, atol=1e-6)
