"""Train the conv network to 99% on MNIST, with edge_mnn or with PyTorch, and print one line of JSON.

    python -m benchmarks.training edge_mnn MNIST_FOLDER
    python -m benchmarks.training pytorch MNIST_FOLDER     in the peers' venv

Both get the same layers, distorted batches, targets, optimisers and rates, on one thread. PyTorch runs in its quickest
eager form: channels last, and fused AdamW. `seconds` is the CPU time of the whole process, with imports, data and the
test; `loop_seconds` is that of the training steps alone.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.training import epochs, fit

RECIPE = epochs.ConvRecipe(epochs=1)  # `edge-mnn train --epochs 1`, the shortest that reaches 99%
TUNING = RECIPE.tuning


def with_edge_mnn(train: Digits, test: Digits) -> tuple[float, float]:
    start = time.process_time()
    *_, (network, _) = RECIPE.train(train, lambda count: None)
    return time.process_time() - start, test.accuracy(network)


def with_pytorch(train: Digits, test: Digits) -> tuple[float, float]:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    first, second, third, dense = TUNING.widths
    layers = [nn.Conv2d(1, first, 5, 2, 2), nn.Conv2d(first, second, 3, 2, 1), nn.Conv2d(second, third, 3, 2, 1)]
    layers += [nn.Linear(16 * third, dense), nn.Linear(dense, 11)]
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    convolutions = [step for layer in layers[:3] for step in (layer, nn.ReLU(inplace=True))]
    network = nn.Sequential(*convolutions, nn.Flatten(), layers[3], nn.ReLU(inplace=True), layers[4])
    network = network.to(memory_format=torch.channels_last)
    betas = fit.MOMENTUM, fit.MEMORY
    means = {layer.weight: torch.zeros_like(layer.weight) for layer in layers[1:-1]}  # these move by Muon's steps
    others = [parameter for parameter in network.parameters() if parameter not in means]
    adam = torch.optim.AdamW(others, TUNING.rate, betas, weight_decay=epochs.DECAY, fused=True)
    steps = RECIPE.epochs * RECIPE.epoch_size(train) // epochs.BATCH

    start = time.process_time()
    batches = epochs.conv_batches(epochs.Samples(train), steps, np.random.default_rng(0))
    for step, (inputs, labels) in enumerate(batches, 1):
        progress = step / (steps + 1)
        rate = TUNING.rate * min(progress / fit.WARM_UP, (1 - progress) / (1 - fit.WARM_UP))
        adam.param_groups[0]["lr"] = rate
        logits = network(torch.from_numpy(inputs).permute(0, 3, 1, 2))
        network.zero_grad()
        nn.functional.cross_entropy(logits, torch.tensor(labels).long(), label_smoothing=TUNING.smoothing).backward()
        adam.step()
        with torch.no_grad():  # torch.optim.Muon takes no convolutions, so this is our own step at our own cost
            for weight, mean in means.items():
                ahead = weight.grad.add(mean.mul_(fit.MOMENTUM).add_(weight.grad), alpha=fit.MOMENTUM).flatten(1)
                direction = torch.from_numpy(fit.orthogonal(ahead.numpy())).reshape(weight.shape)
                weight.mul_(1 - rate * epochs.DECAY).sub_(direction, alpha=rate * 0.2 * max(ahead.shape) ** 0.5)
    seconds = time.process_time() - start
    with torch.no_grad():
        answers = [network(torch.from_numpy(part.inputs()).float().view(-1, 1, 28, 28)) for part in test.chunks()]
    return seconds, float((torch.cat(answers)[:, :10].argmax(1).numpy() == test.labels).mean())


if __name__ == "__main__":
    trainer, folder = {"edge_mnn": with_edge_mnn, "pytorch": with_pytorch}[sys.argv[1]], Path(sys.argv[2])
    loop_seconds, accuracy = trainer(read_mnist(folder, "train"), read_mnist(folder, "test"))
    print(json.dumps({"seconds": time.process_time(), "loop_seconds": loop_seconds, "accuracy": accuracy}))
