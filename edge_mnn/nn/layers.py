"""The layers that our networks are built from. Pictures are (batch, height, width, channels)."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from edge_mnn.nn.network import Arrays, Floats
from edge_mnn.nn.patches import Pair, gather

Backward = Callable[[Floats], Floats]  # dloss/doutputs to dloss/dinputs; leaves each parameter's gradient behind


@dataclass(eq=False)
class Parameter:
    value: Floats
    gradient: Floats = field(init=False)


class Layer(ABC):
    @abstractmethod
    def forward(self, inputs: Floats) -> tuple[Floats, Backward]:
        """The outputs, and the function that takes their gradient back."""

    def __call__(self, inputs: Floats) -> Floats:
        return self.forward(inputs)[0]

    def parameters(self) -> list[Parameter]:
        return []

    def arrays(self) -> Arrays:
        return {f"p{index:02}": parameter.value for index, parameter in enumerate(self.parameters())}

    def load(self, arrays: Arrays) -> None:
        for index, parameter in enumerate(self.parameters()):
            parameter.value = arrays[f"p{index:02}"].astype(np.float32).reshape(parameter.value.shape)
            parameter.value.flags.writeable = False  # training works on a copy

    def randomise(self, rng: "np.random.Generator") -> None:
        """He's start: each weight matrix (fan in, fan out) keeps the signal's variance through a ReLU."""
        for parameter in self.parameters():
            shape = parameter.value.shape
            spread = (2 / shape[0]) ** 0.5 if len(shape) == 2 else 0.0
            parameter.value = rng.normal(0, spread, shape).astype(np.float32)


class Conv(Layer):
    """A convolution with a bias and a ReLU, as one matrix product over the gathered patches.

    Unless told otherwise it pads with zeros, so that each side shrinks by just the stride.
    With a kernel as large as the picture and no padding, it is a dense layer.
    """

    def __init__(
        self,
        channels_in: int,
        channels_out: int,
        kernel: Pair = (3, 3),
        stride: Pair = (1, 1),
        padding: Pair | None = None,
        dilation: int = 1,
        relu: bool = True,
        first: bool = False,  # nothing before it learns, so its inputs need no gradient
    ) -> None:
        self.kernel, self.stride, self.dilation, self.relu, self.first = kernel, stride, dilation, relu, first
        self.padding = padding or ((kernel[0] - 1) // 2 * dilation, (kernel[1] - 1) // 2 * dilation)
        self.weights = Parameter(np.zeros((kernel[0] * kernel[1] * channels_in, channels_out), np.float32))
        self.bias = Parameter(np.zeros(channels_out, np.float32))

    def parameters(self) -> list[Parameter]:
        return [self.weights, self.bias]

    def forward(self, inputs: Floats) -> tuple[Floats, Backward]:
        geometry, weights = (self.kernel, self.stride, self.padding, self.dilation), self.weights.value
        patches, layout = gather(inputs, *geometry)
        outputs = patches @ weights
        # numpy is three times as fast on whole rows as on a pixel's few channels, or against a single 0.
        biases = self.bias.value[None].repeat(layout.windows[2], axis=0).ravel()
        rows = outputs.reshape(-1, len(biases))
        rows += biases
        if self.relu:
            np.maximum(rows, np.zeros(len(biases), rows.dtype), out=rows)

        def backward(upstream: Floats) -> Floats:
            upstream = upstream.reshape(outputs.shape)
            if self.relu:
                upstream = upstream * (outputs > 0)
            self.weights.gradient = patches.T @ upstream
            self.bias.gradient = np.ones(len(upstream), upstream.dtype) @ upstream
            if self.first:
                return inputs[:0]
            if layout.is_picture:
                return (upstream @ weights.T).reshape(layout.padded)[layout.inside]
            taps = weights.reshape(*layout.windows[3:], -1)
            if self.stride == (1, 1) and layout.windows[:3] == inputs.shape[:3]:
                # A convolution with the kernel turned, since gathering is quicker than adding into place.
                gathered, _ = gather(upstream.reshape(*inputs.shape[:3], -1), *geometry)
                return (gathered @ taps[::-1, ::-1].swapaxes(2, 3).reshape(-1, inputs.shape[3])).reshape(inputs.shape)
            downstream, across = np.zeros(layout.padded, inputs.dtype), self.stride[1]
            spread = np.ndarray(layout.windows, inputs.dtype, downstream, strides=layout.strides)
            # Within one stride the patches do not overlap, so those taps can go together.
            for row, column in product(range(self.kernel[0]), range(0, self.kernel[1], across)):
                target = spread[:, :, :, row, column : column + across]
                share = upstream @ taps[row, column : column + across].reshape(-1, taps.shape[-1]).T
                target += share.reshape(target.shape)
            return downstream[layout.inside]

        return outputs.reshape(layout.windows[:3] + weights.shape[1:]), backward


class Chain(Layer):
    """Layers, one after the other."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = layers

    def parameters(self) -> list[Parameter]:
        return [parameter for layer in self.layers for parameter in layer.parameters()]

    def walk(self) -> Iterator[Layer]:
        """Every layer inside, however deep."""
        for layer in self.layers:
            yield layer
            if isinstance(layer, Chain):
                yield from layer.walk()

    def __call__(self, inputs: Floats) -> Floats:
        for layer in self.layers:  # not through `forward`, which keeps every layer's patches alive
            inputs = layer(inputs)
        return inputs

    def forward(self, inputs: Floats) -> tuple[Floats, Backward]:
        steps = []
        for layer in self.layers:
            inputs, step = layer.forward(inputs)
            steps.append(step)

        def backward(upstream: Floats) -> Floats:
            for step in reversed(steps):
                upstream = step(upstream)
            return upstream

        return inputs, backward


class Residual(Chain):
    """Adds what its layers give to their inputs. They may give one row, column or pixel, which is added to all."""

    def __call__(self, inputs: Floats) -> Floats:
        return inputs + super().__call__(inputs)

    def forward(self, inputs: Floats) -> tuple[Floats, Backward]:
        outputs, inner = super().forward(inputs)

        def backward(upstream: Floats) -> Floats:
            spread = tuple(axis for axis in (1, 2) if outputs.shape[axis] < inputs.shape[axis])
            return upstream + inner(upstream.sum(spread, keepdims=True) if spread else upstream)

        return inputs + outputs, backward


class GlobalMax(Layer):
    """Each channel's largest value in the picture: (batch, height, width, channels) to (batch, 1, 1, channels)."""

    def forward(self, inputs: Floats) -> tuple[Floats, Backward]:
        outputs = inputs.max((1, 2), keepdims=True)

        def backward(upstream: Floats) -> Floats:
            winners = (inputs == outputs).astype(inputs.dtype)
            return winners * (upstream / winners.sum((1, 2), keepdims=True))

        return outputs, backward


class Mean(Layer):
    """The mean of each column (axis 1) or of each row (axis 2). The axis stays, with a length of 1."""

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, inputs: Floats) -> tuple[Floats, Backward]:
        count = inputs.shape[self.axis]

        def backward(upstream: Floats) -> Floats:
            return np.broadcast_to(upstream / count, inputs.shape)

        return inputs.sum(self.axis, keepdims=True) / count, backward


class PixelShuffle(Layer):
    """Trades channels for size: (batch, h, w, down * across * c) to (batch, h * down, w * across, c)."""

    def __init__(self, factor: Pair = (2, 2)) -> None:
        self.factor = factor

    def forward(self, inputs: Floats) -> tuple[Floats, Backward]:
        count, height, width, _ = inputs.shape
        down, across = self.factor
        outputs = inputs.reshape(count, height, width, down, -1).swapaxes(2, 3)

        def backward(upstream: Floats) -> Floats:
            return upstream.reshape(outputs.shape).swapaxes(2, 3).reshape(inputs.shape)

        return outputs.reshape(count, height * down, width * across, -1), backward


def batched(network: Layer, pictures: Sequence[Floats], most_pixels: int) -> list[Floats]:
    """The outputs for pictures (h, w, channels), of which those of one shape go through the network together.

    Padding all to one shape would waste time, and let a reading depend on what was read beside it.
    """
    alike = defaultdict(list)
    for index, picture in enumerate(pictures):
        alike[picture.shape].append(index)
    outputs: dict[int, Floats] = {}
    for (height, width, _), indices in alike.items():
        size = max(1, most_pixels // (height * width))
        for start in range(0, len(indices), size):
            chosen = indices[start : start + size]
            outputs.update(zip(chosen, network(np.array([pictures[index] for index in chosen])), strict=True))
    return [outputs[index] for index in range(len(pictures))]


def sigmoid(odds: Floats) -> Floats:
    """Log-odds as probabilities. It is written with tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * odds)


def softmax(logits: Floats) -> Floats:
    """Probabilities that sum to 1 along the last axis."""
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def keep_freed_memory(megabytes: int) -> None:
    """Stop glibc from handing each pass's arrays back to the system, only to fault them in again at the next.

    That can double the time. It keeps up to twice the largest block that it has seen freed, so we free a large one.
    """
    np.empty(megabytes << 20, np.uint8)
