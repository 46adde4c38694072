"""Read handwritten digits from photos, scans and a camera, with a small neural network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_mnn.forms.form import Field, Form, Table
    from edge_mnn.nn.book import NeuralNetwork
    from edge_mnn.nn.load import load_model
    from edge_mnn.ocr.engine import Engine
    from edge_mnn.ocr.files import read, to_inputs
    from edge_mnn.records import EdgeMnnError, Reading, Status

__version__ = "0.2.0"
__all__ = [
    "EdgeMnnError",
    "Engine",
    "Field",
    "Form",
    "NeuralNetwork",
    "Reading",
    "Status",
    "Table",
    "load_model",
    "read",
    "to_inputs",
]

_MODULES = {
    "Engine": "ocr.engine",
    "Table": "forms.form",
    "Field": "forms.form",
    "Form": "forms.form",
    "NeuralNetwork": "nn.book",
    "load_model": "nn.load",
    "read": "ocr.files",
    "to_inputs": "ocr.files",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the supervisor, `log` and `--help` never load numpy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'records')}"), name)
