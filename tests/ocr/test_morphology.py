import numpy as np
import pytest
from scipy import ndimage

from edge_mnn.ocr.morphology import label_pieces, maximum_filter, minimum_filter

SHAPES = [(1, 1), (1, 40), (40, 1), (7, 5), (90, 130)]


@pytest.mark.parametrize("shape", SHAPES)
def test_pieces_and_their_boxes_match_scipy(shape):
    rng = np.random.default_rng(1)
    for share in np.linspace(0, 1, 21):
        mask = rng.random(shape) < share
        expected, _ = ndimage.label(mask, np.ones((3, 3)))
        labels, boxes = label_pieces(mask)
        np.testing.assert_array_equal(labels, expected)
        assert boxes.tolist() == [[x.start, y.start, x.stop, y.stop] for y, x in ndimage.find_objects(expected)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_filters_match_scipy(shape, kind):
    plane = (np.random.default_rng(2).random(shape) * 255).astype(kind)
    for size in range(1, 14):
        np.testing.assert_array_equal(maximum_filter(plane, size), ndimage.maximum_filter(plane, size, mode="nearest"))
        np.testing.assert_array_equal(minimum_filter(plane, size), ndimage.minimum_filter(plane, size, mode="nearest"))
