"""Where a new network goes: into the home as a version, or into a file of its own."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_mnn.disk import require_writable, write_whole
from edge_mnn.nn.book import NeuralNetwork
from edge_mnn.nn.network import Network
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.models import DEFAULT, check_label, list_models, new_model_path
from edge_mnn.store.paths import Home
from edge_mnn.store.switch import switch_model


@dataclass(frozen=True)
class Destination:
    home: Home
    label: str | None = None
    use: bool = False
    output: Path | None = None

    def check(self) -> None:
        """Fail now, not after the training, if `keep` would."""
        if self.label is not None:
            check_label(self.label)
        require_writable(self.output or new_model_path(self.home, "any"))

    def keep(self, network: Network) -> str:
        """Save the network, and say what was done."""
        network.label = self.label or _usable_label(network.label)
        name = network.name
        if self.output:
            network.save(self.output)
            return f"Wrote {name} to {self.output}; the home is unchanged."
        network.save(path := new_model_path(self.home, name))
        if any(model.in_use and model.path == path for model in list_models(self.home)):
            return f"{name} was there already, and stays in use."
        if not self.use:
            return f"Added {name}. It is not in use: run `edge-mnn models use {name}`."
        switch_model(self.home, name)
        return f"Added {name} and put it in use; `edge-mnn models rollback` undoes that."


def export_book(network: Network, folder: Path) -> list[Path]:
    """Write a book network as `wih.npy` and `who.npy`. Other weights under those names are never overwritten."""
    if not isinstance(network, NeuralNetwork):
        raise EdgeMnnError(f"{network.name} is no book network and has no wih and who: copy its .npz file instead")
    contents = {}
    for name, matrix in {"wih.npy": network.wih, "who.npy": network.who}.items():
        np.save(buffer := io.BytesIO(), matrix)
        path = folder / name
        contents[path] = buffer.getvalue()
        if path.exists() and path.read_bytes() != contents[path]:
            raise EdgeMnnError(f"{path} exists and holds other weights: move it away, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        write_whole(path, content)
    return list(contents)


def _usable_label(label: str) -> str:
    """A label from someone else's file must be a safe file name too."""
    try:
        check_label(label)
    except EdgeMnnError:
        return "shipped" if label == DEFAULT else ""
    return label
