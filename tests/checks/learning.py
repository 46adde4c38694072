"""Measure `edge-mnn learn`: 50 pictures of one writer, against that writer's other pictures and MNIST's test part.

    python -m tests.checks.learning DATA [MODEL] [--wrong-label]

DATA holds the sets `mnist` and `scans-check`. MODEL is the one to start from; without it, a conv model is first trained
on MNIST alone. What is learnt here is only measured, and then deleted.
"""

import argparse
import json
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from edge_mnn import load_model, read
from edge_mnn.datasets.folders import labelled_pictures
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.store.models import model_path
from edge_mnn.store.paths import Home
from tests.support.measured import edge_mnn

EACH_DIGIT = 5


def errors(network, pictures):
    return sum(read(picture.path, network)[0].text != picture.text for picture in pictures)


def check_writer(writer, pictures, model, mnist, scratch, options):
    Random(options.seed).shuffle(pictures)
    taught = [p for digit in "0123456789" for p in [p for p in pictures if p.text == digit][:EACH_DIGIT]]
    others = [picture for picture in pictures if picture not in taught]
    for picture in taught:
        label = "8" if options.wrong_label and picture is taught[3 * EACH_DIGIT] else picture.text
        (scratch / writer / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(picture.path, scratch / writer / label / f"{picture.text}-{picture.path.name}")
    home = Home(scratch / f"home-{writer}")
    edge_mnn("import", model, "--use", "--home", home.root)
    before = load_model(model_path(home))
    output, seconds, _ = edge_mnn("learn", scratch / writer, "--json", "--home", home.root)
    lesson, after = json.loads(output), load_model(model_path(home))
    wrong_before, wrong_after = errors(before, others), errors(after, others)
    lost = 100 * (mnist.accuracy(before) - mnist.accuracy(after))
    print(
        f"{writer}: errors in {len(others)} pictures {wrong_before} -> {wrong_after}, MNIST {-lost:+.2f} points, "
        f"{seconds:.1f} s of CPU, {len(lesson['doubted'])} labels doubted",
        "" if lesson["used"] else f"\n  {lesson['reason']} {lesson['held_back']}",
        flush=True,
    )
    return 2 * wrong_after <= wrong_before and round(lost, 2) <= 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path, nargs="?")
    parser.add_argument("--wrong-label", action="store_true", help="file one 3 under 8")
    parser.add_argument("--seed", type=int, default=0, help="chooses the 50 pictures")
    options = parser.parse_args()
    writers = defaultdict(list)
    for picture in labelled_pictures(options.data / "scans-check"):
        writers[picture.path.name.partition("-")[0]].append(picture)
    mnist = read_mnist(options.data / "mnist", "test")
    with TemporaryDirectory() as folder:
        model = options.model or Path(folder, "mnist.npz")
        if not options.model:
            edge_mnn("train", options.data / "mnist", "--output", model)
        met = [check_writer(*writer, model, mnist, Path(folder), options) for writer in sorted(writers.items())]
    sys.exit(0 if met and all(met) else "missed: the errors must at least halve, and MNIST lose at most 0.2 points")


if __name__ == "__main__":
    main()
