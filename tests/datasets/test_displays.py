"""The rendered displays: their labels must say what their pixels show."""

import numpy as np
import pytest

from edge_mnn.datasets.synthetic.displays import built_in_sources, display_scene, load_sources, random_display
from edge_mnn.datasets.synthetic.faces import FULL
from edge_mnn.datasets.synthetic.segments import segment_face
from edge_mnn.training.rendered import display_samples


def test_a_seed_gives_the_same_display_again():
    (first, text), (second, again) = (random_display(np.random.default_rng(3)) for _ in range(2))
    assert first.dtype == np.uint8
    assert text == again
    np.testing.assert_array_equal(first, second)


def test_a_random_display_always_shows_a_number():
    rng = np.random.default_rng(0)
    for _ in range(40):
        float(random_display(rng)[1])


def test_the_middle_segment_is_on_in_just_the_digits_that_have_it():
    rng, lit = np.random.default_rng(1), {True: [], False: []}
    for _ in range(60):
        face = segment_face(rng, built_in_sources().typefaces, 1)
        whole = face.rows[0].text.partition(".")[0]
        for digit, (left, right) in zip(whole, face.rows[0].spans, strict=False):
            if digit in "023456789":
                middle = (left + right) / 2
                level = np.max(face.ink.crop(face.box((middle - 0.05, -0.08, middle + 0.05, 0.08))))
                lit[digit not in "07"].append(level / FULL)
    assert max(lit[False]) < 0.45 < min(lit[True])


def test_icons_before_a_number_are_inside_the_window():
    rng = np.random.default_rng(4)
    faces = [face for face in (segment_face(rng, built_in_sources().typefaces, 1) for _ in range(60)) if face.icons]
    assert all(face.window[0] < -face.icons for face in faces)
    assert sum(np.any(face.ink.crop(face.box((-face.icons, -0.4, -0.15, 0.4)))) for face in faces) >= 3


def test_each_symbol_has_its_place_in_the_picture_and_in_its_strip():
    rng = np.random.default_rng(2)
    for _ in range(30):
        scene = display_scene(rng, built_in_sources(), 24, 0.5)
        number = scene.numbers[0]
        assert len(number.middles) == len(number.text)
        assert (number.middles.imag > 0).all() and (number.middles.imag < len(scene.grey)).all()
    for sample in display_samples(30, rng):
        assert sample.target.shape[0] == sample.pixels.shape[1] // 2
        assert sample.target[:, :10].any(axis=0).tolist() == [str(digit) in sample.text for digit in range(10)]


@pytest.mark.parametrize("name", ["lcd_digits", "meter_digits"])
def test_the_photographed_digits_are_loaded(data, name):
    tiles = getattr(load_sources(data), name)
    assert set(tiles.labels) - {""} == set("0123456789")
    assert len(tiles.images) == len(tiles.labels) > 5000
