"""The recogniser: slides along a strip, and says at each frame which character and which mark stand there."""

from string import digits as DIGITS

from edge_mnn.nn.layers import Chain, Conv, Layer, PixelShuffle, Residual

HEIGHT = 32  # of a strip, in pixels
STEP = 2  # pixels from one frame to the next

LETTER = "?"  # by hand; also whatever else is no digit, such as a digit that is cut off
PRINT, UNIT = "A", "u"  # a printed letter; a letter or sign of a unit after a number
STRUCK, HALF, SLASH = "#", "½", "/"
POINT, DASH = ".", "-"  # a point or a comma; a dash, an apostrophe or a flourish
CHARACTERS, MARKS = DIGITS + LETTER + PRINT + UNIT + STRUCK + HALF + SLASH, POINT + DASH
UPRIGHT, TURNED, DISPLAY = KINDS = range(3)  # of a whole line

# A frame holds three sets of logits. Marks have their own, as a comma can stand under a digit; both end in a blank.
CHARACTER_HEAD = slice(0, len(CHARACTERS) + 1)
MARK_HEAD = slice(CHARACTER_HEAD.stop, CHARACTER_HEAD.stop + len(MARKS) + 1)
KIND_HEAD = slice(MARK_HEAD.stop, MARK_HEAD.stop + len(KINDS))  # averaged over the frames
LOGITS = KIND_HEAD.stop


def new_recogniser() -> Chain:
    """Strips (N, 32, width, 2) of ink and darkness to logits (N, 1, width / 2, LOGITS). 4 divides the width."""
    context = [
        Residual(Conv(128, 128, (1, 3), dilation=reach), Conv(128, 128, (1, 1), relu=False)) for reach in (1, 3, 2)
    ]
    return _around((16, 40, 64, 128), Residual(Conv(64, 64)), Conv(64, 128, (4, 1), padding=(0, 0)), *context)


def new_display_recogniser() -> Chain:
    """The same, but less deep, as segments and wheels have few shapes."""
    context = [Residual(Conv(144, 144, (1, 3), dilation=reach)) for reach in (1, 3, 2)]
    return _around((24, 48, 80, 144), Conv(80, 144, (4, 3), padding=(0, 1)), *context)


def _around(widths: tuple[int, int, int, int], *middle: Layer) -> Chain:
    """`middle` takes (N, 4, width / 4, third) to (N, 1, width / 4, last)."""
    first, second, third, last = widths
    return Chain(
        Conv(2, first, (4, 4), stride=(2, 2), first=True),
        Conv(first, second, stride=(2, 2)),
        Residual(Conv(second, second)),
        Conv(second, third, stride=(2, 1)),
        *middle,
        Conv(last, 2 * LOGITS, (1, 1), relu=False),
        PixelShuffle((1, 2)),
    )
