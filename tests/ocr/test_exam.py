"""A pile of exam sheets, as python -m tests.checks.exam composes it."""

import numpy as np
from PIL import ImageOps

from tests.checks import exam
from tests.support.pictures import written


def test_tidy_student_numbers_are_ok_and_the_unlisted_one_is_nobody_else(tmp_path):
    rng = np.random.default_rng(0)

    def hand(digit):
        picture = written(digit, seed=rng.integers(1000))
        return picture.crop(ImageOps.invert(picture).getbbox())

    exam.compose(tmp_path, 11, lambda: hand, rng)
    counts = exam.measure(tmp_path)
    assert exam.passes(counts), counts


def test_student_numbers_in_real_handwriting_are_ok_and_hardly_ever_someone_else(tmp_path, data):
    rng = np.random.default_rng(0)
    exam.compose(tmp_path, 120, exam.scanned_hands(data / "scans-check", rng), rng)
    counts = exam.measure(tmp_path)
    assert exam.passes(counts), counts
