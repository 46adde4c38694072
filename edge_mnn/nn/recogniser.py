"""The line network: slides along a straightened line of writing and says where each character stands."""

from pathlib import Path

from edge_mnn.nn.files import read_weights
from edge_mnn.nn.layers import Chain, Conv, PixelShuffle, Residual

HEIGHT = 32  # of a strip, in pixels
STEP = 2  # pixels from one frame to the next
MULTIPLE = 4  # of a strip's width

# A frame holds two sets of logits, as a comma can stand under a digit. Classes 0 to 9 are the digits.
SCRAWL, PRINT, NO_CHARACTER = 10, 11, 12  # a handwritten letter or crossing-out; a printed letter; neither
POINT, DASH, NO_MARK = 13, 14, 15
CHARACTERS, MARKS = slice(0, 13), slice(13, 16)
CLASSES = 16


def new_recogniser() -> Chain:
    """Strips (N, 32, width, 2) of ink and darkness to logits (N, 1, width / 2, 16)."""
    return Chain(
        Conv(2, 24, (4, 4), stride=(2, 2), first=True),
        Conv(24, 48, stride=(2, 2)),
        Residual(Conv(48, 48)),
        Conv(48, 72, stride=(2, 1)),
        Conv(72, 144, (4, 3), padding=(0, 1)),
        Residual(Conv(144, 144, (1, 3))),
        Residual(Conv(144, 144, (1, 3), dilation=3)),
        Conv(144, 2 * CLASSES, (1, 1), relu=False),
        PixelShuffle((1, 2)),
    )


def load_recogniser(folder: Path) -> Chain:
    network = new_recogniser()
    network.load(read_weights(folder / "line.npz")[1])
    return network
