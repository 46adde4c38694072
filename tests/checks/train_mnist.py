"""Train both networks on all of MNIST with `edge-mnn train`, and hold them against the book's own loop.

    python -m tests.checks.train_mnist MNIST_FOLDER

Times are seconds of CPU on one thread. It takes about three minutes.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from edge_mnn import NeuralNetwork, load_model
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.nn.book import book_targets
from edge_mnn.training.epochs import BookRecipe
from tests.support.book_loop import book_loop
from tests.support.measured import edge_mnn

RUNS = {  # the options, and the least score
    "conv": ([], 0.994),
    "book": (["--network", "book"], 0.972),
    "book, fan-out": (["--hidden", 100, "--epochs", 7, "--init", "fan-out"], 0.965),
}


def side_by_side(mnist):
    """The weights of the plain loop, its seconds, and those of the blocked steps. They take turns, epoch by epoch."""
    digits, recipe, plain = read_mnist(mnist), BookRecipe(), NeuralNetwork(784, 200, 10, 0.1, seed=BookRecipe.seed)
    blocked_epochs, loop_seconds, blocked_seconds = recipe.train(digits, lambda count: None), 0.0, 0.0
    for _ in range(recipe.epochs):
        start = time.process_time()
        for chunk in digits.chunks():
            book_loop(plain.wih, plain.who, plain.lr, chunk.inputs(), book_targets(chunk.labels))
        middle = time.process_time()
        next(blocked_epochs)
        loop_seconds += middle - start
        blocked_seconds += time.process_time() - middle
    return plain, loop_seconds, blocked_seconds


def main(mnist):
    checks, runs, networks = [], {}, {}

    def check(line, holds):
        print("met   " if holds else "MISSED", line, flush=True)
        checks.append(holds)

    with TemporaryDirectory() as folder:
        for name, (options, least) in RUNS.items():
            runs[name] = run = edge_mnn("train", mnist, *options, "--output", Path(folder, "model.npz"))
            networks[name] = network = load_model(Path(folder, "model.npz"))
            line = f"{name}: {network.score:.2%} in {run.seconds:.1f} s and {run.megabytes:.0f} MB"
            check(line, network.score >= least and run.megabytes <= 250)
    plain, loop, blocked = side_by_side(mnist)
    gap = max(abs(networks["book"].wih - plain.wih).max(), abs(networks["book"].who - plain.who).max())
    check(f"the book's weights differ from the loop's by {gap:.0e}", gap <= 1e-9)
    check(
        f"the loop takes {loop:.1f} s and the blocked steps {blocked:.1f} s: {loop / blocked:.1f} times",
        loop >= 6 * blocked,
    )
    check(f"conv takes {runs['conv'].seconds / loop:.2f} times the loop's time", runs["conv"].seconds <= 2 * loop)
    return 0 if all(checks) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 and Path(sys.argv[1]).is_dir() else __doc__)
