"""The weight file: an .npz of arrays with one more member, a JSON header that holds the format's version."""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.disk import write_whole
from edge_mnn.nn.header import FORMAT, HEADER, MAX_BYTES, open_archive
from edge_mnn.records import EdgeMnnError


def write_weights(path: Path, header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    """Write a weight file, whole or not at all. The same weights give the same bytes."""
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps({"format": FORMAT} | header))
    write_whole(path, buffer.getvalue())


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """The arrays of any .npz, by name."""
    arrays = {}
    with open_archive(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    arrays[member.removesuffix(".npy")] = read_array(file, path)
    return arrays


def read_array(file: IO[bytes], path: Path) -> NDArray[Any]:
    """One .npy stream of finite numbers. Its own header is checked before any memory is taken for it."""
    npy = np.lib.format
    try:
        read_layout = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_layout(file)
        if dtype.hasobject:
            raise EdgeMnnError(
                f"{path} holds a pickle, which could run code and is never loaded: "
                "save each matrix by itself with numpy.save"
            )
        if math.prod(shape) * dtype.itemsize > MAX_BYTES:
            raise EdgeMnnError(f"{path} holds an array of more than {MAX_BYTES >> 20} MB: use a smaller model")
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
    except ValueError as error:
        raise EdgeMnnError(f"{path} is cut off or damaged: save or copy it again") from error
    require_finite(array, path)
    return array


def require_finite(array: NDArray[Any], path: Path) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise EdgeMnnError(f"{path} holds NaN or infinite weights: train again with a lower learning rate")
