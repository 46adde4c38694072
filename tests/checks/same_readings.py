"""For scripts/checks/arm: `write FOLDER COUNT FILE` on one machine, then `compare FILE` on another."""

import json
import platform
import sys
from pathlib import Path
from typing import Any

import numpy as np

from edge_mnn import read
from edge_mnn.imaging.folders import pictures_in

CONFIDENCE_GAP = 0.05  # other versions of libjpeg and Pillow round a few pixels otherwise


def reading_of(path: str) -> dict[str, Any]:
    return read(path)[0].as_dict()


def write(folder: str, count: str, file: str) -> None:
    pictures = list(pictures_in(folder))
    chosen = [pictures[index] for index in np.unique(np.linspace(0, len(pictures) - 1, int(count)).astype(int))]
    Path(file).write_text(json.dumps([reading for reading in map(reading_of, chosen) if reading["status"] != "failed"]))


def compare(file: str) -> None:
    pairs = [(there, reading_of(there["source"])) for there in json.loads(Path(file).read_text())]
    gaps = [abs(there["confidence"] - here["confidence"]) for there, here in pairs]
    unlike = [
        (there, here)
        for (there, here), gap in zip(pairs, gaps, strict=True)
        if (there["text"], there["status"]) != (here["text"], here["status"]) or gap > CONFIDENCE_GAP
    ]
    for there, here in unlike:
        print(there["source"], *(f"{one['text']!r} {one['status']} {one['confidence']}" for one in (there, here)))
    print(
        f"{platform.machine()}, numpy {np.__version__}: {len(pairs) - len(unlike)} of {len(pairs)} readings match; "
        f"confidences differ by at most {max(gaps):.5f}"
    )
    sys.exit(bool(unlike))


if __name__ == "__main__":
    {"write": write, "compare": compare}[sys.argv[1]](*sys.argv[2:])
