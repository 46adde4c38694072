"""Import the best book weights of the `weights` set, with no flags, and read `photos-check` with them.

python -m tests.checks.book_photos DATA
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_mnn import Status, load_model, read
from edge_mnn.datasets.folders import labelled_pictures
from edge_mnn.training.trial import Tally
from tests.support.measured import edge_mnn


def main(data):
    rows = [line.split("\t") for line in (data / "weights/scores.tsv").read_text().splitlines()]
    _, best = max((float(score), name) for name, score in rows if name.startswith("book/") and score != "unsound")
    with TemporaryDirectory() as folder:
        edge_mnn("import", data / "weights" / best, "--output", Path(folder, "book.npz"))
        network = load_model(Path(folder, "book.npz"))
    readings = [(read(picture.path, network)[0], picture.text) for picture in labelled_pictures(data / "photos-check")]
    tally = Tally.of((reading.text == text, reading.status == Status.OK) for reading, text in readings)
    right, wrong_ok = tally.right / tally.count, tally.wrong_ok / max(1, tally.ok)
    print(f"{best}: {right:.1%} of {tally.count} right, {tally.ok / tally.count:.1%} ok, {wrong_ok:.1%} of those wrong")
    return 0 if right >= 0.75 and wrong_ok <= 0.03 else "missed: at least 75% right, and at most 3% of the ok wrong"


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 and Path(sys.argv[1]).is_dir() else __doc__)
