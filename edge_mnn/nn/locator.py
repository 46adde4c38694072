"""The locator: says where in a small picture the digits of a display stand, and how large they are."""

from edge_mnn.nn.layers import Chain, Conv, Residual

CELL = 4  # pixels from one answer to the next
USUAL_SIZE = 14  # pixels

# For each cell: the log-odds that it is on the middle of a number's line; how far below it that middle is, in heights;
# and the logarithms of the digits' height and pitch, over USUAL_SIZE.
ON_LINE, OFFSET, LOG_HEIGHT, LOG_PITCH = ANSWERS = range(4)


def new_locator() -> Chain:
    """Pictures (N, h, w, 2) to answers (N, h / 4, w / 4, 4). Both sides are multiples of 4."""
    return Chain(
        Conv(2, 16, (4, 4), stride=(2, 2), first=True),
        Conv(16, 32, (4, 4), stride=(2, 2)),
        Residual(Conv(32, 32)),
        Residual(Conv(32, 32, dilation=2)),
        Residual(Conv(32, 32, (1, 3), dilation=4)),
        Residual(Conv(32, 32)),
        Conv(32, len(ANSWERS), (1, 1), relu=False),
    )
