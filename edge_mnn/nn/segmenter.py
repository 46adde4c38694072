"""The ink segmenter: a small U-Net that tells writing from ruling, shadows, edges and show-through."""

from pathlib import Path

from edge_mnn.nn.files import read_weights
from edge_mnn.nn.layers import Chain, Conv, GlobalMax, Mean, PixelShuffle, Residual

CHANNELS = 3  # see ocr.paper.features
MULTIPLE = 8  # of a picture's height and width


def new_segmenter() -> Chain:
    """Features (N, h, w, 3) to the log-odds of ink (N, h, w, 1)."""
    eighth = Residual(
        Conv(24, 32, stride=(2, 2)),
        # Ruling runs through the whole picture, and the stem of a 4 does not.
        Residual(Mean(1), Conv(32, 32, (1, 3), relu=False)),
        Residual(Mean(2), Conv(32, 32, (3, 1), relu=False)),
        Residual(Conv(32, 32, dilation=2)),
        Residual(GlobalMax(), Conv(32, 32, (1, 1), relu=False)),  # how dark is the darkest pen in view?
        Residual(Conv(32, 32, dilation=3)),
        Residual(Conv(32, 32)),
        Conv(32, 4 * 24, (1, 1), relu=False),
        PixelShuffle(),
    )
    quarter = Residual(
        Conv(12, 24, stride=(2, 2)),
        Conv(24, 24),
        eighth,
        Residual(Conv(24, 24)),
        Conv(24, 4 * 12, (1, 1), relu=False),
        PixelShuffle(),
    )
    return Chain(
        Conv(CHANNELS, 12, (4, 4), stride=(2, 2), first=True),
        quarter,
        Conv(12, 16, (1, 1)),
        Conv(16, 4, (1, 1), relu=False),
        PixelShuffle(),
    )


def load_segmenter(folder: Path) -> Chain:
    segmenter = new_segmenter()
    segmenter.load(read_weights(folder / "ink.npz")[1])
    return segmenter
