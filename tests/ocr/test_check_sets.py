"""The shipped weights on real handwriting that they never saw. Each floor is a little under docs/reading.md."""

import json

import pytest

FLOORS = {  # read exactly; ok; at most, ok but wrong
    "photos-check": (0.98, 0.9, 0.005),
    "scans-check": (0.993, 0.9, 0.005),
    "drawn-check": (0.99, 0.9, 0.005),
    "numbers-check": (0.9, 0.6, 0.02),
    "cells-check": (0.92, 0.4, 0.06),
    "cheques-check": (0.875, 0.6, 0.025),
}


def figures(run, *arguments):
    return json.loads(run("evaluate", "--json", *arguments).stdout)


@pytest.mark.parametrize("name", FLOORS)
def test_real_writing_is_read_and_what_is_ok_is_right(run, data, name):
    found = figures(run, data / name, *["--digits-only"] * (name == "cheques-check"))
    exact, ok, ok_wrong = FLOORS[name]
    assert found["accuracy"] >= exact
    assert found["ok_share"] >= ok
    assert found["ok_wrong_share"] <= ok_wrong


def test_letters_crosses_and_blanks_are_not_ok(run, data):
    assert figures(run, data / "none-check")["ok_share"] <= 0.01


def test_the_default_network_reads_mnist(run, data):
    assert figures(run, data / "mnist")["accuracy"] >= 0.994
