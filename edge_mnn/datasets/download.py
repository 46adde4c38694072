"""Fetching MNIST once, into a folder that keeps it."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from edge_mnn.datasets.tables import open_data
from edge_mnn.disk import write_whole
from edge_mnn.records import EdgeMnnError

MIRRORS = ["https://storage.googleapis.com/cvdf-datasets/mnist", "https://ossci-datasets.s3.amazonaws.com/mnist"]
MIRROR_VARIABLE = "EDGE_MNN_MNIST_URL"
# SHA-256 of what each file unpacks to, since copies differ in how hard they were squeezed.
CHECKSUMS = {
    "train-labels-idx1-ubyte.gz": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "train-images-idx3-ubyte.gz": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "t10k-labels-idx1-ubyte.gz": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    "t10k-images-idx3-ubyte.gz": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
}
MAX_BYTES = 64 * 2**20  # packed or not; the largest file unpacks to 45 MB
TIMEOUT = 20  # seconds of silence


def missing_files(folder: Path) -> list[str]:
    """The names of MNIST's files that the folder lacks, or holds damaged."""
    return [name for name in CHECKSUMS if not _is_sound(folder / name)]


def fetch(folder: Path, names: list[str]) -> None:
    """Download these files of MNIST. Only one with the right checksum gets into the folder."""
    mirrors = [os.environ[MIRROR_VARIABLE].rstrip("/")] if os.environ.get(MIRROR_VARIABLE) else MIRRORS
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        for mirror in mirrors:
            try:
                content = _download(mirror, name)
                break
            except (OSError, HTTPException, ValueError) as error:
                cause = getattr(error, "reason", error)
        else:
            raise EdgeMnnError(
                f"cannot download MNIST ({cause}): fetch {', '.join(names[index:])} from {mirrors[0]}/ "
                f"into {folder}, or give your own DATA"
            )
        write_whole(folder / name, content)


def _download(mirror: str, name: str) -> bytes:
    with urlopen(f"{mirror}/{name}", timeout=TIMEOUT) as response, TemporaryDirectory() as scratch:
        content: bytes = response.read(MAX_BYTES)
        trial = Path(scratch, name)
        trial.write_bytes(content)
        if not _is_sound(trial):
            raise ValueError(f"{name} came with a wrong checksum")
    return content


def _is_sound(path: Path) -> bool:
    try:
        with open_data(path) as file:
            return hashlib.sha256(file.read(MAX_BYTES)).hexdigest() == CHECKSUMS[path.name]
    except (FileNotFoundError, EdgeMnnError):
        return False
