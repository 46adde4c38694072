"""Given READER DATA ROUNDS FILE..., print one JSON line a file, with its text and the least processor time it took."""

import json
import resource
import sys
import time
from pathlib import Path

from benchmarks import peers


def edge_mnn(data: Path) -> peers.Reader:
    from edge_mnn import read

    return lambda path: read(path)[0].text


def edge_mnn_display(data: Path) -> peers.Reader:
    from edge_mnn import Field, Form, read

    form = Form(fields=(Field(display=True),))
    return lambda path: read(path, form=form)[0].text


def edge_mnn_sheets(data: Path) -> peers.Reader:
    """A file of a pile, with the pile's form or else as a table."""
    from edge_mnn import Form, Table, read
    from edge_mnn.forms.files import read_form

    def read_all(path: str) -> str:
        toml = Path(path).parents[1] / "form.toml"
        readings = read(path, form=read_form(toml) if toml.exists() else Form(tables=(Table(),)))
        return "\n".join(reading.text for reading in readings)

    return read_all


def pillow(data: Path) -> peers.Reader:
    """The quickest decode: of a JPEG, grey and at an eighth of its width."""
    from PIL import Image

    def decode(path: str) -> str:
        picture = Image.open(path)
        picture.draft("L", (1, 1))
        picture.load()
        return ""

    return decode


OURS = {reader.__name__: reader for reader in (edge_mnn, edge_mnn_display, edge_mnn_sheets, pillow)}


def seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(name: str, data: str, rounds: str, *paths: str) -> None:
    read = (OURS.get(name) or getattr(peers, name))(Path(data))
    if len(paths) > 1:
        read(paths[0])  # the first call loads what is still missing
    times: list[list[float]] = [[] for _ in paths]
    for _ in range(int(rounds)):
        texts = []
        for path, taken in zip(paths, times, strict=True):
            began = seconds()
            texts.append(read(path))
            taken.append(seconds() - began)
    for text, taken in zip(texts, times, strict=True):
        print(json.dumps({"text": text, "ms": 1000 * min(taken)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
