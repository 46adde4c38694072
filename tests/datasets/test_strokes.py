import string

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from edge_mnn.datasets.strokes import LETTERS, SHAPES, Shape, pen_path
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.haste import hasty


def distance(path, other):
    gaps = cdist(np.concatenate(path), np.concatenate(other))
    return gaps.min(axis=0).mean() + gaps.min(axis=1).mean()


def test_every_shape_fills_its_box_with_dense_strokes():
    rng = np.random.default_rng(0)
    for shapes in SHAPES.values():
        for shape in shapes:
            path = shape.write(rng)
            points = np.concatenate(path)
            name = f"{shape.character} {shape.style}"
            assert points.dtype == np.float32
            assert points.min(axis=0).tolist() == [0, 0], name
            assert points[:, 1].max() == 1, name
            assert points[:, 0].max() < 3.5, name
            assert max(np.hypot(*np.diff(stroke, axis=0).T).max() for stroke in path) < 0.125, name


def test_a_marked_corner_is_sharp_and_an_unmarked_one_is_round():
    rng = np.random.default_rng(0)
    (sharp,) = Shape("L sharp 0,0 0,100! 60,100").write(rng, wobble=0)
    (rounded,) = Shape("L round 0,0 0,100 60,100").write(rng, wobble=0)
    assert np.minimum(sharp[:, 0], 1 - sharp[:, 1]).max() < 1e-5
    assert np.minimum(rounded[:, 0], 1 - rounded[:, 1]).max() > 0.02


def test_a_bar_lifts_the_pen():
    stem, bar = Shape("T print 50,0 50,100 | 0,0 100,0").write(np.random.default_rng(0), wobble=0)
    assert np.allclose([stem[0], stem[-1], bar[0], bar[-1]], [(0.5, 0), (0.5, 1), (0, 0), (1, 0)])


def test_haste_may_join_strokes_but_leaves_no_loose_dot_that_would_pass_for_a_point():
    rng = np.random.default_rng(0)

    def strokes_of(line):
        paths = (hasty(Glyph.from_strokes(Shape(line).write(rng)), rng).places for _ in range(100))
        return {1 + np.count_nonzero(starts[1:] != ends[:-1]) for starts, ends in paths}

    assert strokes_of("7 plain 0,1 62,0! 20,100") == {1}
    assert strokes_of("7 crossed 0,2 60,0! 22,100 | 14,52 66,50") == {1, 2}


def test_a_seed_repeats_its_path_and_another_seed_does_not():
    first, again, other = (np.concatenate(pen_path("8", np.random.default_rng(seed))) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_more_wobble_strays_further():
    shape = SHAPES["3"][0]
    plain, tidy, hasty = (shape.write(np.random.default_rng(0), wobble) for wobble in (0, 0.5, 1.5))
    assert 0 < distance(plain, tidy) < distance(plain, hasty)


@pytest.mark.parametrize("digit", string.digits)
def test_common_keeps_to_a_few_of_the_many_styles(digit):
    rng = np.random.default_rng(0)
    common, every = (
        {np.concatenate(pen_path(digit, rng, wobble=0, common=common)).tobytes() for _ in range(200)}
        for common in (True, False)
    )
    assert 2 <= len(common) <= 3
    assert len(every) >= 20


def test_letters_leave_out_what_looks_like_a_digit():
    assert set("AxЖ+#") <= set(LETTERS)
    assert not set(LETTERS) & set(string.digits + "OoIlSsZzgqb/")
