"""The training loop of every layered network: AdamW, with a rate that rises and then falls to nothing."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.nn.layers import Layer, keep_freed_memory, softmax
from edge_mnn.nn.network import Floats

Batch = tuple[Floats, Any]  # inputs, targets
Loss = Callable[[Floats, Any], tuple[float, Floats]]  # outputs, targets to the loss and dloss/doutputs

WARM_UP = 0.1  # the share of the steps in which the rate rises
MOMENTUM, MEMORY = 0.9, 0.99  # Adam's two betas


def cross_entropy(logits: Floats, targets: NDArray[Any]) -> tuple[float, Floats]:
    """For logits (N, ..., classes). Targets are labels (N,), or a probability for each class (N, classes)."""
    probabilities = softmax(logits.reshape(len(logits), -1))
    wanted = np.eye(probabilities.shape[1], dtype=probabilities.dtype)[targets] if targets.ndim == 1 else targets
    loss = -float(np.sum(wanted * np.log(probabilities + 1e-12))) / len(logits)
    return loss, ((probabilities - wanted) / len(logits)).astype(logits.dtype).reshape(logits.shape)


def fit(
    layers: Layer,
    batches: Iterable[Batch],
    loss: Loss,
    steps: int,
    rate: float,
    decay: float = 0.02,
    muon: bool = False,
    values: Floats | None = None,
) -> Iterator[float]:
    """Train `layers` on the first `steps` batches, and yield the loss of each. `rate` is the peak.

    With `muon`, the inner layers' weights move by Muon's steps, which cost more and take a deep network further.
    `values` is what `flattened` gave, if that was called already.
    """
    keep_freed_memory(16)
    parameters = layers.parameters()
    values = flattened(layers) if values is None else values
    ends = np.cumsum([parameter.value.size for parameter in parameters])
    mean, square, gradient, scratch = np.zeros((4, len(values)), values.dtype)
    inner = [(slice(end - p.value.size, end), p.value.shape) for p, end in zip(parameters, ends, strict=True)][2:-2:2]

    for step, (inputs, targets) in zip(range(1, steps + 1), batches, strict=False):
        outputs, backward = layers.forward(inputs)
        error, upstream = loss(outputs, targets)
        backward(upstream)
        np.concatenate([parameter.gradient.ravel() for parameter in parameters], out=gradient)
        gradient += 1e-12  # else the averages of a dead unit decay into denormal floats, which are very slow
        # Both averages are kept as plain decaying sums; `correction` turns them into unbiased means.
        mean *= MOMENTUM
        mean += gradient
        square *= MEMORY
        square += np.square(gradient, out=scratch)
        correction = (1 - MOMENTUM) / (1 - MOMENTUM**step) * ((1 - MEMORY**step) / (1 - MEMORY)) ** 0.5
        progress = step / (steps + 1)
        rate_now = rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
        np.sqrt(square, out=scratch)
        scratch += 1e-7
        np.divide(mean, scratch, out=scratch)
        scratch *= rate_now * correction
        for part, shape in inner if muon else ():
            direction = orthogonal((gradient[part] + MOMENTUM * mean[part]).reshape(shape))
            scratch[part] = direction.ravel() * (rate_now * 0.2 * max(shape) ** 0.5)  # as long as one of Adam's
        values *= 1 - rate_now * decay
        values -= scratch
        yield error


def flattened(layers: Layer, memory: Callable[[int], Any] = bytearray) -> Floats:
    """One vector of which each parameter becomes a view: Adam is then a few long operations, not many short ones."""
    parameters = layers.parameters()
    joined = np.concatenate([parameter.value.ravel() for parameter in parameters])
    values = np.frombuffer(memory(joined.nbytes), joined.dtype)
    values[:] = joined
    ends = np.cumsum([parameter.value.size for parameter in parameters])
    for parameter, part in zip(parameters, np.split(values, ends[:-1]), strict=True):
        parameter.value = part.reshape(parameter.value.shape)
    return values


def orthogonal(matrix: Floats) -> Floats:
    """The matrix with all its singular values brought near 1, by Newton and Schulz's iteration."""
    if len(matrix) < matrix.shape[1]:
        return orthogonal(matrix.T).T
    gram = matrix.T @ matrix
    scale = float(np.linalg.norm(gram)) + 1e-30
    gram /= scale
    # Only the small square matrices are iterated; the tall one is multiplied once, at the end.
    identity = product = np.eye(len(gram), dtype=gram.dtype)
    for _ in range(4):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        product, gram = product @ factor, factor @ gram @ factor
    return matrix @ (product / scale**0.5)
