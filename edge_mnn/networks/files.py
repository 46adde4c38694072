"""The weight file: an .npz of arrays with one more member, a JSON header that holds the format's version."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT = 1
HEADER = "model.json"
SHIPPED = Path(__file__).parent / "weights"


def write_weights(path: Path, header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(HEADER, json.dumps({"format": FORMAT} | header))
    partial = path.with_name(f".{path.name}.part")
    with partial.open("wb") as file:
        file.write(buffer.getvalue())
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def read_weights(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with np.load(path, allow_pickle=False) as archive:
        return json.loads(archive[HEADER]), {name: archive[name] for name in archive.files if name != HEADER}
