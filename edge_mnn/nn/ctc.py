"""Connectionist temporal classification: the probability of a whole text, wherever its symbols stand among the frames.

A text of n symbols is a chain of 2n + 1 states: gap, symbol, gap, ..., gap. A path starts in one of the first two,
stays or moves on by one at each frame, and ends in one of the last two. So a gap parts any two symbols.
Each state admits a set of classes, which lets a label say "any digit", or "perhaps some letters".
"""

from collections.abc import Sequence

import numpy as np

from edge_mnn.nn.network import Floats

TINY = 1e-12


def states_of(symbols: Sequence[str], classes: str, between: str = "") -> Floats:
    """What each state admits (2n + 1, len(classes) + 1), as 0 or 1. The last class is the blank.

    Each symbol is a string of the classes that may stand for it. Besides the blank, every gap admits the classes in
    `between`.
    """
    admitted = [between]
    for symbol in symbols:
        admitted += [symbol, between]
    states = np.array([[name in some for name in classes] + [False] for some in admitted], np.float32)
    states[::2, -1] = 1
    return states


def log_likelihood(probabilities: Floats, states: Floats) -> float:
    """Of a text, given each frame's probabilities (frames, classes + 1)."""
    forward = _forward(_emissions(probabilities, states))
    return float(np.logaddexp.reduce(forward[-2:, -1]))


def alignment(probabilities: Floats, states: Floats) -> tuple[float, Floats]:
    """The text's log-likelihood, and each frame's probabilities (frames, classes + 1) given that the text is right.

    The loss's gradient by the logits is the probabilities less the second. There must be 2n - 1 frames or more.
    """
    emissions = _emissions(probabilities, states)
    forward, backward = _forward(emissions), _forward(emissions[::-1, ::-1])[::-1, ::-1]
    total = float(np.logaddexp.reduce(forward[-2:, -1]))
    # Both sweeps count a frame's own emission; one more division shares the state out among its classes.
    return total, probabilities * (np.exp(forward + backward - 2 * emissions - total).T @ states)


def _emissions(probabilities: Floats, states: Floats) -> Floats:
    """Log-probabilities (states, frames)."""
    return np.log(states @ probabilities.T + TINY, dtype=float)


def _forward(emissions: Floats) -> Floats:
    """The log-probability (states, frames) of all paths up to and including each state and frame.

    a[s, t] = e[s, t] (a[s, t-1] + a[s-1, t-1]) is a running sum once a[s] is divided by the running product of e[s],
    so the loop is over the few states and not over the many frames.
    """
    running = emissions.cumsum(axis=1)
    scaled = np.zeros_like(running)
    scaled[2:, 0] = -np.inf
    handover = running[:-1, :-1] - running[1:, :-1]
    for state in range(1, len(scaled)):
        np.add(scaled[state - 1, :-1], handover[state - 1], out=scaled[state, 1:])
        np.logaddexp.accumulate(scaled[state], out=scaled[state])
    return scaled + running
