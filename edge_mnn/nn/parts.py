"""The networks that a model may hold besides the one behind its `query`."""

from collections.abc import Mapping

from edge_mnn.nn.layers import Chain
from edge_mnn.nn.locator import new_locator
from edge_mnn.nn.network import Arrays
from edge_mnn.nn.recogniser import new_display_recogniser, new_recogniser
from edge_mnn.nn.segmenter import new_segmenter

# Users' model files hold weights for these layers. Other layers need a new name, and the old ones must stay readable.
PARTS = {
    "segmenter": new_segmenter,
    "recogniser": new_recogniser,
    "locator": new_locator,
    "display": new_display_recogniser,
}


def parts_in(arrays: Arrays) -> Mapping[str, Chain]:
    """From the arrays of a model file, in which a part's are named `part/array`. Raises KeyError or ValueError."""
    parts = {}
    for name in {key.partition("/")[0] for key in arrays if "/" in key}:
        parts[name] = PARTS[name]()
        parts[name].load(
            {key.removeprefix(f"{name}/"): array for key, array in arrays.items() if key.startswith(f"{name}/")}
        )
    return parts
