"""Real piles, as python -m tests.checks.sheets scores them."""

from collections import Counter

import pytest

from edge_mnn import Engine, Field, Form, read
from tests.checks.sheets import counted, outcomes

# The fewest filled fields that are right and that are ok, and blank fields that are empty.
FLOORS = {
    "exam": (118, 114, 0),
    "grids": (568, 555, 226),
    "ids": (30, 24, 0),
    "marks": (78, 73, 1322),
    "tally": (81, 62, 4),
}


def score(pile, template=True):
    return sum((counted(*outcome) for outcome in outcomes(pile, Engine.load(), template)), Counter())


@pytest.mark.parametrize("name", FLOORS)
def test_a_pile_is_read_as_well_as_it_was_measured(data, name):
    counts = score(data / "sheets-check" / name)
    assert all(counts[key] >= floor for key, floor in zip(("right", "ok", "empty"), FLOORS[name], strict=True)), counts
    assert counts["wrong_and_ok"] <= 1


def test_without_their_templates_hardly_any_reading_is_wrong_and_ok(data):
    assert sum(score(data / "sheets-check" / name, False)["wrong_and_ok"] for name in FLOORS.keys() - {"grids"}) <= 2


def test_a_nudged_card_is_read_whole_or_is_unsure(data):
    form = Form(fields=[Field(region=(0.3, 0.4, 0.72, 0.6))])
    still, *moved = (read(path, form=form)[0] for path in sorted((data / "cases/card-nudged").iterdir()))
    assert (still.text, still.status) == ("47215", "ok")
    assert all(reading.text == "47215" or reading.status == "unsure" for reading in moved)
