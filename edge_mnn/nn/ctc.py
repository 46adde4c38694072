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


def alignment(probabilities: Floats, texts: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Each text's log-likelihood (N,), and the probabilities (N, frames, classes + 1) given that it is right.

    `texts` are the states of each. The loss's gradient by the logits is the probabilities less the second.
    A text of n symbols needs 2n - 1 frames; with fewer, its likelihood is next to nothing.
    """
    count, longest = len(texts), max(map(len, texts))
    states = np.zeros((count, longest, probabilities.shape[-1]), probabilities.dtype)
    starts, ends = np.zeros((2, count, longest))
    for index, text in enumerate(texts):
        states[index, : len(text)], starts[index, :2], ends[index, max(len(text) - 2, 0) : len(text)] = text, 1, 1
    emissions = ((probabilities + TINY) @ states.swapaxes(1, 2)).astype(float)
    # Each frame is scaled to its likeliest state, so that long products stay within a float's range.
    scales = emissions.max(axis=2, keepdims=True)
    emissions /= scales
    before = _sweep(emissions, starts)
    after = _sweep(emissions[:, ::-1, ::-1], ends[:, ::-1])[:, ::-1, ::-1]
    totals = (after[:, 0] * emissions[:, 0] * starts).sum(axis=1) + 1e-300
    # A state's share of a frame, but for its own emission, which its classes supply.
    shares = before * after / scales / totals[:, None, None]
    given = probabilities * (np.minimum(shares, 1 / TINY).astype(states.dtype) @ states)
    return np.log(totals) + np.log(scales).sum(axis=(1, 2)), given


def _sweep(emissions: Floats, first: Floats) -> Floats:
    """The probability (N, frames, states) of all the paths that arrive at each state, before it emits."""
    emissions = emissions.transpose(1, 2, 0).copy()
    arrivals = np.empty_like(emissions)
    arrivals[0] = first.T
    for arrived, emitted, following in zip(arrivals, emissions, arrivals[1:], strict=False):
        emitted *= arrived
        following[0] = emitted[0]
        np.add(emitted[1:], emitted[:-1], out=following[1:])
    return arrivals.transpose(2, 0, 1)
