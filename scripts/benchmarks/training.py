"""training.py TRAINER MNIST EPOCHS: print the seconds of processor time that training took, and the test accuracy.

PyTorch gets the same network, batches, loss, optimiser and schedule. Loading the data and the libraries is not timed.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from edge_mnn.training import epochs, fit
from edge_mnn.training.digits import Digits
from edge_mnn.training.mnist import read_mnist

Scorer = Callable[[Digits], float]
Trainer = Callable[[Digits, epochs.ConvRecipe], Scorer]


def edge_mnn() -> Trainer:
    def train(digits: Digits, recipe: epochs.ConvRecipe) -> Scorer:
        *_, (network, _) = recipe.train(digits, 0, lambda count: None)
        return lambda test: test.accuracy(network)

    return train


def pytorch() -> Trainer:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    first, second, third, dense = epochs.WIDTHS
    network = nn.Sequential(
        *(nn.Conv2d(1, first, 5, 2, 2), nn.ReLU(), nn.Conv2d(first, second, 3, 2, 1), nn.ReLU()),
        *(nn.Conv2d(second, third, 3, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(16 * third, dense), nn.ReLU()),
        nn.Linear(dense, 11),
    ).to(memory_format=torch.channels_last)
    for parameter in network.parameters():
        (nn.init.kaiming_normal_ if parameter.ndim > 1 else nn.init.zeros_)(parameter)
    optimiser = torch.optim.AdamW(
        network.parameters(), 0, (fit.MOMENTUM, fit.MEMORY), weight_decay=epochs.DECAY, fused=True
    )

    def logits(inputs: np.ndarray) -> torch.Tensor:
        return network(torch.from_numpy(inputs).float().reshape(-1, 28, 28, 1).permute(0, 3, 1, 2))

    def accuracy(digits: Digits) -> float:
        with torch.no_grad():
            answers = [logits(chunk.inputs())[:, :10].argmax(dim=1).numpy() for chunk in digits.chunks()]
        return float(np.mean(np.concatenate(answers) == digits.labels))

    def train(digits: Digits, recipe: epochs.ConvRecipe) -> Scorer:
        steps = recipe.epochs * recipe.epoch_size(digits) // epochs.BATCH
        for step, (inputs, labels) in enumerate(epochs.conv_batches(digits, steps, np.random.default_rng(0)), 1):
            done = step / (steps + 1)
            optimiser.param_groups[0]["lr"] = recipe.rate * min(done / fit.WARM_UP, (1 - done) / (1 - fit.WARM_UP))
            optimiser.zero_grad()
            targets = torch.from_numpy(labels).long()
            nn.functional.cross_entropy(logits(inputs), targets, label_smoothing=epochs.SMOOTHING).backward()
            optimiser.step()
        return accuracy

    return train


def main(name: str, mnist: str, count: str) -> None:
    train, digits = {"edge_mnn": edge_mnn, "pytorch": pytorch}[name](), read_mnist(Path(mnist), "train")
    began = time.process_time()
    accuracy = train(digits, epochs.ConvRecipe(epochs=int(count)))
    print(time.process_time() - began, accuracy(read_mnist(Path(mnist), "test")))


if __name__ == "__main__":
    main(*sys.argv[1:])
