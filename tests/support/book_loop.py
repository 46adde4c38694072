"""The book's training as a plain loop, one sample at a time: what `NeuralNetwork.train` is held against."""

import numpy as np
from scipy.special import expit


def book_loop(wih, who, rate, inputs, targets):
    """Change `wih` and `who` in place, and return the outputs as columns."""
    outputs = []
    for sample, target in zip(inputs, targets, strict=True):
        x, t = sample[:, None], target[:, None]
        h = expit(wih @ x)
        o = expit(who @ h)
        e = t - o
        g = who.T @ e
        who += rate * np.dot(e * o * (1 - o), h.T)
        wih += rate * np.dot(g * h * (1 - h), x.T)
        outputs.append(o)
    return np.hstack(outputs)
