"""The network of Tariq Rashid's *Make Your Own Neural Network*: three layers, sigmoid, no bias, float64.

One step on inputs x and targets t, with s the sigmoid and * the product element by element:

    h = s(wih x)    o = s(who h)    e = t - o    g = who' e
    who += lr (e * o * (1 - o)) h'               wih += lr (g * h * (1 - h)) x'

`g` is not the exact gradient. It stays, because readers compare their weights with ours.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from edge_mnn.networks.network import Arrays, Floats, Network

BLOCK = 64  # samples whose changes to `wih` are added at once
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

    def train(self, inputs: ArrayLike, targets: ArrayLike) -> Floats:
        """Take one step on each of the rows (N, inodes) and (N, onodes), in order; one sample may be given flat.

        Returns the outputs (onodes, N), each as it was just before its own step.
        """
        samples, wanted = _rows(inputs, self.inodes, "inputs"), _rows(targets, self.onodes, "targets")
        if len(samples) != len(wanted):
            raise ValueError(f"got {len(samples)} rows of inputs but {len(wanted)} of targets")
        self.wih, self.who = np.asarray(self.wih, np.float64), np.asarray(self.who, np.float64)
        outputs = np.empty(wanted.shape)
        for start in range(0, len(samples), BLOCK):
            block = slice(start, start + BLOCK)
            self._train_block(samples[block], wanted[block], outputs[block])
        return outputs.T

    def _train_block(self, inputs: Floats, targets: Floats, outputs: Floats) -> None:
        """The book's steps on a block of samples, with one update of the large matrix for them all.

        Step j adds d_j x_j' to wih, so sample i's hidden sum is wih_0 x_i plus the sum over j < i of d_j (x_j . x_i).
        """
        who, rate = self.who, self.lr
        first_sums, overlaps = inputs @ self.wih.T, inputs @ inputs.T
        deltas = np.empty_like(first_sums)  # (N, hidden)
        for i, target in enumerate(targets):
            hidden = expit(first_sums[i] + overlaps[i, :i] @ deltas[:i])
            outputs[i] = output = expit(who @ hidden)
            error = rate * (target - output)
            deltas[i] = (error @ who) * hidden * (1.0 - hidden)
            who += np.dot((error * output * (1.0 - output))[:, None], hidden[None])
        self.wih += deltas.T @ inputs

    def arrays(self) -> Arrays:
        return {"wih": self.wih, "who": self.who, "lr": np.array(float(self.lr))}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        network = cls.__new__(cls)
        network.wih, network.who = (np.array(arrays[name], np.float64, order="C") for name in ("wih", "who"))
        network.lr = float(arrays.get("lr", 0.1))
        return network


def _rows(values: ArrayLike, width: int, what: str) -> Floats:
    """One sample in any shape, or several as rows, as (N, width)."""
    array = np.asarray(values, np.float64)
    if array.size != width and (array.ndim != 2 or array.shape[1] != width):
        raise ValueError(f"{what} have shape {array.shape}, but the network takes ({width},) or (N, {width})")
    return array.reshape(-1, width)
