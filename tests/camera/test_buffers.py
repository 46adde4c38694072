import numpy as np
import pytest

from edge_mnn.camera.buffers import colours_of, grey_of

Y, U, V, R, G, B = 90, 100, 200, 191, 48, 40  # one colour, in JPEG's YCbCr and in RGB
PAD = [0] * 4


@pytest.mark.parametrize(
    ("kind", "row", "rest"),
    [
        ("YUV420", [Y] * 4, [U, U, 0, 0, V, V, 0, 0]),
        ("YVU420", [Y] * 4, [V, V, 0, 0, U, U, 0, 0]),
        ("NV12", [Y] * 4, [U, V, U, V, *PAD]),
        ("NV21", [Y] * 4, [V, U, V, U, *PAD]),
        ("YUYV", [Y, U, Y, V] * 2, []),
        ("VYUY", [V, Y, U, Y] * 2, []),
        ("RGB888", [B, G, R] * 4, []),
        ("XBGR8888", [R, G, B, 255] * 4, []),
    ],
)
def test_each_layout_of_padded_rows_gives_its_grey_and_its_colour(kind, row, rest):
    buffer = np.array((row + PAD) * 2 + rest, np.uint8)
    stream = {"format": kind, "size": (4, 2), "stride": len(row + PAD)}
    np.testing.assert_allclose(grey_of(buffer, stream), np.full((2, 4), Y), atol=1)
    np.testing.assert_allclose(colours_of(buffer, stream), np.full((2, 4, 3), (R, G, B)), atol=1)
