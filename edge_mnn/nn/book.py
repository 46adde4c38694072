"""The network of Tariq Rashid's *Make Your Own Neural Network*: three layers, sigmoid, no bias, float64.

One step on inputs x and targets t, with s the sigmoid and * the product element by element:

    h = s(wih x)    o = s(who h)    e = t - o    g = who' e
    who += lr (e * o * (1 - o)) h'               wih += lr (g * h * (1 - h)) x'

`g` is not the exact gradient. It stays, because readers compare their weights with ours.
"""

from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from edge_mnn.nn.network import Arrays, Floats, Network

BLOCK = 32  # samples whose changes to `wih` are added at once, which is five times as fast as one by one
MANY = 256  # samples from which it pays to leave out the pixels that none of them inks: an eighth of the time on MNIST
USUAL_RATE = 0.1
STARTS = ("fan-in", "fan-out")


def book_targets(labels: ArrayLike) -> Floats:
    """Labels (N,) as targets (N, 10): 0.99 for the label and 0.01 elsewhere; all 0.01 for what is no digit."""
    return np.where(np.reshape(labels, (-1, 1)) == np.arange(10), 0.99, 0.01)


class NeuralNetwork(Network):
    """The book's class, with its names. `wih` is (hidden, inputs) and `who` is (outputs, hidden)."""

    kind = "book"

    def __init__(
        self,
        inputnodes: int,
        hiddennodes: int,
        outputnodes: int,
        learningrate: float,
        *,
        init: str = "fan-in",
        seed: int | None = None,
    ) -> None:
        if init not in STARTS:
            raise ValueError(f"init is {init!r}, but must be one of {STARTS}")
        # Without a seed of its own it draws as the book does, so that `numpy.random.seed` has its usual effect.
        normal = np.random.normal if seed is None else np.random.RandomState(seed).normal
        fans = (inputnodes, hiddennodes) if init == "fan-in" else (hiddennodes, outputnodes)
        self.wih: Floats = normal(0.0, fans[0] ** -0.5, (hiddennodes, inputnodes))
        self.who: Floats = normal(0.0, fans[1] ** -0.5, (outputnodes, hiddennodes))
        self.lr = learningrate

    @property
    def inodes(self) -> int:
        return self.wih.shape[1]

    @property
    def hnodes(self) -> int:
        return self.wih.shape[0]

    @property
    def onodes(self) -> int:
        return self.who.shape[0]

    def query(self, inputs: ArrayLike) -> Floats:
        """Turn inputs (inodes,) or (N, inodes) into outputs (onodes, N)."""
        return expit(self.who @ expit(self.wih @ _rows(inputs, self.inodes, "inputs").T))

    def backquery(self, targets: ArrayLike) -> Floats:
        """Run the network backwards: targets (onodes,) or (N, onodes) to the inputs (inodes, N) that they stand for."""
        signal = _rows(targets, self.onodes, "targets").T
        if not ((signal >= 0) & (signal <= 1)).all():
            raise ValueError("targets must lie between 0 and 1, as the outputs do")
        signal = np.select([signal == 0, signal == 1], [0.01, 0.99], signal)  # a sigmoid never reaches either
        for weights in self.who, self.wih:
            sums = weights.T @ logit(signal)
            span = np.ptp(sums, axis=0)
            signal = 0.01 + 0.98 * (sums - sums.min(axis=0)) / np.where(span > 0, span, 1)
        return signal

    def train(self, inputs: ArrayLike, targets: ArrayLike) -> Floats:
        """Take one step on each of the rows (N, inodes) and (N, onodes), in order; one sample may be given flat.

        Returns the outputs (onodes, N), each as it was just before its own step.
        """
        samples, wanted = _rows(inputs, self.inodes, "inputs"), _rows(targets, self.onodes, "targets")
        if len(samples) != len(wanted):
            raise ValueError(f"got {len(samples)} rows of inputs but {len(wanted)} of targets")
        # BLAS changes the weights in place, which needs this type and order. Weights that have them are not copied.
        self.wih, self.who = (np.require(matrix, np.float64, ["C", "A", "W"]) for matrix in (self.wih, self.who))
        if len(samples) < MANY or not (blank := samples.max(axis=0) == samples.min()).any():
            return _train(self.wih, self.who, self.lr, samples, wanted).T
        # The weights of pixels that are bare paper in every sample all change alike, so one input can stand for them.
        inked, even = np.flatnonzero(~blank), blank / np.sqrt(blank.sum())
        few_inputs, few_weights = (_with_column(matrix, inked, matrix @ even) for matrix in (samples, self.wih))
        before = few_weights[:, -1].copy()
        outputs = _train(few_weights, self.who, self.lr, few_inputs, wanted)
        self.wih += np.outer(few_weights[:, -1] - before, even)
        self.wih[:, inked] = few_weights[:, :-1]
        return outputs.T

    def arrays(self) -> Arrays:
        return {"wih": self.wih, "who": self.who}

    def header(self) -> dict[str, Any]:
        return super().header() | {"lr": float(self.lr)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        network = cls.__new__(cls)
        network.wih, network.who = (np.array(arrays[name], np.float64, order="C") for name in ("wih", "who"))
        network.lr = USUAL_RATE
        return network


def _train(wih: Floats, who: Floats, rate: float, inputs: Floats, targets: Floats) -> Floats:
    """The book's steps, in place, with one update of the large matrix for each block. Gives the outputs as rows.

    Step j adds lr d_j x_j' to wih, so sample i's hidden sum is wih_0 x_i + lr (sum over j < i of d_j (x_j . x_i)).
    What time is left goes on calls, not on sums, so h and o share one vector, and so do g and e.
    """
    from scipy.linalg.blas import dgemm, dger, dsyrk  # slow to import, and reading does not need it

    split, who_by_column = len(wih), who.T
    outputs = np.empty(targets.shape)
    nodes, errors, spare = np.empty((3, split + len(who)))
    hidden, output, hidden_sums = nodes[:split], nodes[split:], spare[:split]
    hidden_errors, output_errors = errors[:split], errors[split:]
    for start in range(0, len(inputs), BLOCK):
        block = slice(start, start + BLOCK)
        columns = inputs[block].T
        shares = dsyrk(rate, columns, trans=True).T  # lr (x_j . x_i) for j <= i, and 0 for later samples
        np.fill_diagonal(shares, 1.0)
        deltas = np.zeros((len(shares), len(nodes)))  # row i holds wih_0 x_i until its turn, then its d
        deltas[:, :split] = dgemm(1.0, columns, wih.T, trans_a=True)
        for i, share, target, delta in zip(count(start), shares, targets[block], deltas):
            share.dot(deltas, spare)
            expit(hidden_sums, hidden)
            outputs[i] = expit(who.dot(hidden), output)
            np.subtract(target, output, output_errors)
            output_errors.dot(who, hidden_errors)
            np.multiply(errors, nodes - nodes * nodes, delta)
            dger(rate, hidden, delta[split:], 1, 1, who_by_column, True, True, True)  # adds an outer product to who
        dgemm(rate, columns, deltas[:, :split], beta=1.0, c=wih.T, overwrite_c=True)
    return outputs


def _with_column(matrix: Floats, kept: NDArray[np.intp], last: Floats) -> Floats:
    """The kept columns of a matrix, and one more."""
    narrow = matrix.take(np.append(kept, 0), axis=1)
    narrow[:, -1] = last
    return narrow


def _rows(values: ArrayLike, width: int, what: str) -> Floats:
    """One sample in any shape, or several as rows, as (N, width)."""
    array = np.asarray(values, np.float64)
    if array.size != width and (array.ndim != 2 or array.shape[1] != width):
        raise ValueError(f"{what} have shape {array.shape}, but the network takes ({width},) or (N, {width})")
    return array.reshape(-1, width)
