"""`increasing` and `max_rate`, as the history applies them."""

import time

import pytest

from edge_mnn.store.correct import correct, discard
from edge_mnn.store.history import History
from edge_mnn.store.reread import reread
from tests.support.records import add_pile, readings_of, write_form


class Meter:
    def __init__(self, history, rules):
        self.history, self.form = history, write_form(history.home, f"[fields.total]\n{rules}", "meter")

    def shows(self, words):
        """Record each word, and give them back with `?` after each that is unsure."""
        entries = [add_pile(self.history, self.form, word)[0] for word in words.split()]
        return " ".join(entry.text + "?" * (entry.status == "unsure") for entry in entries)

    def pass_hours(self, running=0, on_the_wall=0):
        """Move all that is recorded into the past."""
        self.history.run(
            "UPDATE arrivals SET age_clock = age_clock - ?, seconds = seconds - ?", [3600 * running, 3600 * on_the_wall]
        )


@pytest.fixture
def meter(home):
    with History(home) as history:
        yield lambda rules="increasing = true": Meter(history, rules)


@pytest.mark.parametrize(
    "expected",
    [
        pytest.param("099 100 100 100.5 99? 101", id="a low value is held back, and blocks nothing"),
        pytest.param("100 101 901 102? 103? 104 105 100?", id="a wrong high one is outweighed"),
        pytest.param("100 101 901 102? 7? 103? 104", id="also with another misreading among the right ones"),
        pytest.param("100 101 102 103 1? 2? 3? 4? 5 6", id="a new meter"),
        pytest.param("100 50? 40? 30? 20? 10? 101", id="values that do not agree"),
        pytest.param("900 " + "100? " * 9 + "100", id="a wrong first value, and a meter that stands"),
        pytest.param("108 " * 12 + "100? " * 12 + "108", id="a misreading that lasts"),
        pytest.param("100 1.2.3? 101", id="no number"),
    ],
)
def test_increasing(meter, expected):
    assert meter().shows(expected.replace("?", "")) == expected


def test_a_long_past_is_outweighed_by_twenty_values(meter):
    water = meter()
    water.shows(" ".join(map(str, range(500, 560))))
    assert water.shows(" ".join(map(str, range(21)))).endswith(" 18? 19 20")


def test_an_unsure_reading_is_never_promoted_and_is_no_last_value(meter):
    assert meter().shows("100 900? 101 5? 6? 7? 8") == "100 900? 101 5? 6? 7? 8?"


def test_a_person_settles_it_at_once(meter, home):
    water = meter()
    assert water.shows("100 901 102") == "100 901 102?"
    assert water.history.get(3).reason == "held back: below the last value, 901"
    correct(home, 2, "101")
    assert water.shows("103 900 104") == "103 900 104?"
    discard(home, [6])
    assert water.shows("105 1") == "105 1?"
    correct(home, water.history.last_id(), None, force=True)
    assert water.shows("2") == "2"


def test_max_rate_counts_from_the_last_value_and_lets_the_last_digit_turn(meter, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 10.0**6)
    scale = meter("max_rate = 10")
    assert scale.shows("100.0 100.1 125.0 75.0") == "100.0 100.1 125.0? 75.0?"
    scale.pass_hours(running=2, on_the_wall=2)
    assert scale.shows("125.0") == "125.0?"
    scale.pass_hours(running=1, on_the_wall=1)
    assert scale.shows("125.0") == "125.0"


def test_a_clock_that_jumps_changes_nothing_but_time_switched_off_counts(meter, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 10.0**6)
    water = meter("max_rate = 10")
    water.shows("100")
    water.pass_hours(on_the_wall=1000)
    assert water.shows("900") == "900?"
    water.pass_hours(running=1, on_the_wall=-5000)
    assert water.shows("109") == "109"
    water.pass_hours(on_the_wall=48)
    monkeypatch.setattr(time, "monotonic", lambda: 60.0)  # a new boot
    assert water.shows("900 500") == "900? 500"


def test_pages_follow_each_other_and_a_reread_is_held_to_what_came_before_it(meter):
    water = meter()
    water.shows("100")
    first, *_ = pile = add_pile(water.history, water.form, "102", "101", "103")
    assert [entry.status for entry in pile] == ["ok", "unsure", "ok"]
    water.shows("200")
    reread(water.history, first.arrival, water.form, lambda path, form: readings_of(form, "101", "102", "99"))
    assert [entry.status for entry in water.history.readings(after=5)] == ["ok", "ok", "unsure"]
