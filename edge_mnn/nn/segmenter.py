"""The segmenter: a small U-Net that tells writing from ruling, shadows, edges and show-through, and finds its lines."""

from edge_mnn.nn.layers import Chain, Conv, GlobalMax, Mean, PixelShuffle, Residual

CHANNELS = 3  # see ocr.paper.features
MULTIPLE = 8  # of a picture's height and width

# Its outputs, for each 2 x 2 pixels: the log-odds of ink in each, the log-odds of lying on the middle of a line, and
# the logarithm of that line's height over USUAL_HEIGHT.
INK, CORE, LOG_HEIGHT = slice(0, 4), 4, 5
USUAL_HEIGHT = 24


def new_segmenter() -> Chain:
    """Features (N, h, w, 3) to outputs (N, h / 2, w / 2, 6)."""
    eighth = Residual(
        Conv(24, 32, stride=(2, 2)),
        # Ruling runs through the whole picture, and the stem of a 4 does not.
        Residual(Mean(1), Conv(32, 32, (1, 3), relu=False)),
        Residual(Mean(2), Conv(32, 32, (3, 1), relu=False)),
        Residual(Conv(32, 32, dilation=2)),
        Residual(GlobalMax(), Conv(32, 32, (1, 1), relu=False)),  # how dark is the darkest pen in view?
        Residual(Conv(32, 32, dilation=3)),
        Residual(Conv(32, 32, dilation=4)),
        Residual(Conv(32, 32)),
        Conv(32, 4 * 24, (1, 1), relu=False),
        PixelShuffle(),
    )
    quarter = Residual(
        Conv(16, 24, stride=(2, 2)),
        Conv(24, 24),
        eighth,
        Residual(Conv(24, 24)),
        Conv(24, 4 * 16, (1, 1), relu=False),
        PixelShuffle(),
    )
    return Chain(
        Conv(CHANNELS, 16, (4, 4), stride=(2, 2), first=True),
        quarter,
        Conv(16, 16, (1, 1)),
        Conv(16, LOG_HEIGHT + 1, (1, 1), relu=False),
    )
