"""The default digit network: three convolutions of stride 2 and a dense layer, with a class for "not a digit"."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edge_mnn.nn.layers import Chain, Conv, softmax
from edge_mnn.nn.network import NOT_A_DIGIT, SIDE, Arrays, Floats, Network

Widths = tuple[int, int, int, int]  # the channels of the three convolutions, and of the dense layer
BATCH = 256  # bounds the memory of a large query


class ConvNetwork(Network):
    kind = "conv"

    def __init__(self, widths: Widths) -> None:
        first, second, third, dense = widths
        self.layers = Chain(  # (N, 28, 28, 1) inputs to (N, 1, 1, 11) logits
            Conv(1, first, (5, 5), stride=(2, 2), first=True),
            Conv(first, second, stride=(2, 2)),
            Conv(second, third, stride=(2, 2)),
            Conv(third, dense, (4, 4), padding=(0, 0)),
            Conv(dense, NOT_A_DIGIT + 1, (1, 1), relu=False),
        )

    @classmethod
    def new(cls, rng: "np.random.Generator", widths: Widths = (24, 48, 64, 128)) -> Self:
        network = cls(widths)
        network.layers.randomise(rng)
        return network

    def query(self, inputs: ArrayLike) -> Floats:
        pictures = np.asarray(inputs).reshape(-1, SIDE, SIDE, 1)
        scores = np.empty((NOT_A_DIGIT, len(pictures)), np.float32)
        for start in range(0, len(pictures), BATCH):
            logits = self.layers(pictures[start : start + BATCH].astype(np.float32))[:, 0, 0]
            scores[:, start : start + BATCH] = softmax(logits)[:, :NOT_A_DIGIT].T
        return scores

    def arrays(self) -> Arrays:
        return self.layers.arrays()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        network = cls((len(arrays["p01"]), len(arrays["p03"]), len(arrays["p05"]), len(arrays["p07"])))
        network.layers.load(arrays)
        return network
