"""Where a reading's text goes on the picture of its sheet."""

from edge_mnn.web.boxes import free_side


def test_a_text_lies_in_no_other_field_and_not_off_the_page():
    column = [(0.8, 0.1, 0.98, 0.2), (0.8, 0.2, 0.98, 0.3)]
    assert [free_side(box, 0.1, column) for box in column] == ["left", "below"]
    assert free_side(column[0], 0.1, [*column, (0.6, 0.1, 0.8, 0.2)]) == "inside"
    assert free_side((0.1, 0.1, 0.3, 0.2), 0.1, column) == "right"
