"""The JSON header of a weight file. Standard library only, so that models can be listed without numpy."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_mnn.disk import require_format
from edge_mnn.records import EdgeMnnError

FORMAT = 2  # 1 had no parts
HEADER = "model.json"
DEFAULT_MODEL = Path(__file__).parent / "weights" / "default.npz"
MAX_BYTES = 256 * 2**20  # unpacked; the book's network with 10,000 hidden nodes takes a quarter of this

# What zipfile raises on a cut-off, garbled, encrypted or oddly packed archive.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open an .npz of bearable size. Damage that shows while it is read becomes one line."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise EdgeMnnError(f"{path} cannot be opened ({error.strerror}): check its path and permissions") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise EdgeMnnError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB: use a smaller model")
            yield archive
    except (*ZIP_ERRORS, ValueError, OSError) as error:
        raise EdgeMnnError(
            f"{path} is damaged or is not a model file: copy it again, or give other weights to `edge-mnn import`"
        ) from error


def has_header(path: Path) -> bool:
    """Whether a file is one of ours, rather than an .npz from elsewhere or no archive at all."""
    if not zipfile.is_zipfile(path):
        return False
    with open_archive(path) as archive:
        return HEADER in archive.namelist()


def read_header(path: Path) -> dict[str, Any]:
    """The header of a weight file whose format this version knows."""
    with open_archive(path) as archive:
        if HEADER not in archive.namelist():
            raise EdgeMnnError(f"{path} is not a model file yet: give it to `edge-mnn import`")
        header = json.loads(archive.read(HEADER))
        if not isinstance(header, dict) or not isinstance(header.get("format"), int):
            raise ValueError("no format in the header")
    require_format(path, header["format"], FORMAT)
    return header


def read_model_header(path: Path) -> dict[str, Any]:
    """The header of a digit network's file, as `Network.save` writes it."""
    header = read_header(path)
    types = {"kind": str, "name": str, "origin": str, "score": (float, int, type(None)), "calibration": dict}
    if not all(key in header and isinstance(header[key], wanted) for key, wanted in types.items()):  # type: ignore[arg-type]
        raise EdgeMnnError(f"{path} holds no network that reads digits: use a file from `edge-mnn train` or `import`")
    return header


def require_intact(path: Path) -> None:
    """Check a model file's header and every checksum in it."""
    read_model_header(path)
    with open_archive(path) as archive:
        if archive.testzip() is not None:
            raise ValueError("a wrong checksum")
