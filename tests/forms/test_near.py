"""The allowed values that are offered for a reading."""

from edge_mnn.forms.near import near_values


def test_the_nearest_come_first_and_far_ones_not_at_all():
    allowed = {"123456", "123465", "12345", "1234567", "103450", "999456", "654321"}
    assert near_values("123 456", allowed, 9) == ["123456", "12345", "1234567", "123465", "103450"]
    assert near_values("123456", allowed, 2) == ["123456", "12345"]


def test_a_short_or_empty_reading_is_not_near_to_everything():
    assert near_values("12", {"13", "34"}, 9) == ["13"] and near_values("", {"1"}, 9) == []
