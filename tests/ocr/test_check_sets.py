"""The shipped model on real writing that it never saw. Each floor is a little under docs/reading.md."""

import json

import pytest

from edge_mnn import Field, Form, read
from edge_mnn.datasets.folders import labelled_pictures
from edge_mnn.datasets.mnist import read_mnist

DIGITS_ONLY, DECIMALS = "digits_only = true", "decimals = 3"
FLOORS = {  # the field's rule; the fewest that are right, and ok; the most that are ok but wrong
    "photos-check": ("", 570, 519, 2),
    "scans-check": ("", 1790, 1755, 5),
    "drawn-check": ("", 117, 111, 1),
    "hard-check": ("", 28, 19, 3),
    "numbers-check": ("", 25, 18, 0),
    "tablet-check": ("", 133, 120, 1),
    "habits-check": ("", 88, 62, 1),
    "cells-check": (DECIMALS, 78, 50, 1),
    "logbook-check": (DECIMALS, 824, 600, 15),
    "cheques-check": (DIGITS_ONLY, 528, 406, 9),
    "weather-check": (DIGITS_ONLY, 85, 48, 4),
    "parish-check": (DIGITS_ONLY, 93, 68, 3),
    "strings-check": (DIGITS_ONLY, 30, 22, 1),
    "letters-check": ("", 78, 0, 5),
    "none-check": ("", 116, 0, 1),
}


def figures(run, *arguments):
    return json.loads(run("evaluate", "--json", *arguments).stdout)


@pytest.mark.parametrize("name", FLOORS)
def test_real_writing_is_read_and_what_is_ok_is_right(run, data, tmp_path, name):
    rule, right, ok, ok_wrong = FLOORS[name]
    (tmp_path / "form.toml").write_text(f"[fields.number]\n{rule}\n")
    found = figures(run, data / name, "--form", tmp_path / "form.toml")
    assert (found["right"] >= right, found["ok"] >= ok, found["ok_wrong"] <= ok_wrong) == (True,) * 3, found["right"]


def test_numbers_upside_down_are_seldom_wrong_and_ok(data):
    pictures, form = labelled_pictures(data / "logbook-check")[::3], Form(fields=(Field(decimals=3),), rotate=180)
    readings = [(picture.text, read(picture.path, form=form)[0]) for picture in pictures]
    assert sum(each.status == "ok" and each.text != text for text, each in readings) <= 0.02 * len(pictures)


def test_the_composed_cases(data):
    def reading_of(name, **rules):
        (reading,) = read(data / "cases" / name, form=Form(fields=(Field(**rules),)))
        return reading.text, reading.status

    assert reading_of("card-6568-upside-down.jpg") == ("6568", "unsure")
    assert reading_of("15-out-of-20.png") == ("15", "unsure")
    assert reading_of("15-out-of-20.png", max=20) == ("15", "ok")
    assert reading_of("blank-out-of-20.png") == ("", "empty")
    assert [reading_of(f"table-photo{number}.jpg")[1] for number in (1, 2)] == ["unsure"] * 2


def test_mnist_as_inputs_and_as_pictures(run, data):
    assert figures(run, data / "mnist")["accuracy"] >= 0.995
    digits = read_mnist(data / "mnist", "test")[::10]
    texts = [read(pixels.reshape(28, 28))[0].text for pixels in digits.pixels]
    assert sum(text == str(label) for text, label in zip(texts, digits.labels, strict=True)) >= 986
