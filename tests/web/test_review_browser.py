"""The review queue in real Chromium, with a slow server and quick hands."""

import re

import pytest
from playwright.sync_api import expect

from edge_mnn.store.correct import correct
from tests.support.browsing import PHONE, record, record_sheet, seen, slow_server, values, write_form

SAVING = "**/correction"
EXAM = """
[fields.student]
region = [0.5, 0.05, 0.9, 0.2]
allowed = "class.csv"

[fields.q1]
region = [0.5, 0.3, 0.7, 0.4]
max = 10

[fields.q2]
region = [0.5, 0.4, 0.7, 0.5]
max = 10

[fields.total]
region = [0.5, 0.5, 0.7, 0.6]
sum_of = ["q1", "q2"]
"""


@pytest.fixture(autouse=True)
def exam(home):
    write_form(home, "exam", EXAM)
    (home.forms / "class.csv").write_text("No,Name\n10234,Student <b>A\n10243,Student B\n99999,Student C\n")


def at(page, id, *keys):
    """Wait until a reading has been in view for a moment, and press keys."""
    expect(page.locator("[data-ready] #shown")).to_have_attribute("data-id", str(id))
    press(page, *keys)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_queue_is_worked_through_by_keyboard_alone(visit, home):
    for text, status in [("12", "unsure"), ("5", "ok"), ("84", "unsure"), ("", "empty")]:
        record(home, text, status)
    record(home, "", "empty", form="gone")
    record(home, "77")
    record(home, "", "failed", picture=b"damaged")
    page = visit("/review")

    at(page, 1, "Enter")
    at(page, 3, *"8x", "Enter")
    expect(seen(page, "#fault")).to_contain_text("is not a number")
    at(page, 3, *"3,4")
    expect(page.locator("#fault")).to_be_hidden()
    press(page, "Shift+Enter", "5", "Enter")
    at(page, 5, "ArrowDown")
    at(page, 6, "ArrowUp")  # to the one that was skipped, and only then to the one that was answered
    at(page, 5, "ArrowUp")
    at(page, 3, "ArrowDown", "ArrowDown")
    at(page, 6, "Delete", "Enter")
    at(page, 7, "Enter")
    expect(seen(page, "#question")).to_contain_text("could not be read")
    at(page, 7, "Enter")
    at(page, 7)
    assert values(home) == ["12", "5", "3.4\n5", None, None, "", None]
    page.get_by_role("button", name="It has no number").click()
    expect(seen(page, "#finished")).to_contain_text("those that you skipped")
    assert values(home)[-1] == ""
    expect(seen(page, "#to-review")).to_have_text("1")

    newest = record(home, "6")  # the finished queue takes it up by itself
    at(page, newest.id, "Enter")
    expect(seen(page, "#progress")).to_contain_text("Saved 6")


def test_keys_that_come_while_the_server_is_slow_reach_their_readings(visit, home):
    for text in "123456":
        record(home, text)
    page = visit("/review")
    with slow_server(page, SAVING):
        at(page, 1, *"11", "Enter", *"22", "Enter", "ArrowDown", "Delete", "Enter", "5")
    press(page, "5")
    at(page, 5)
    expect(page.locator("#text")).to_have_value("55")
    assert values(home) == ["11", "22", None, "", None, None]

    with slow_server(page, SAVING):
        press(page, "Enter", *"66", "Enter", *"77", "Enter")
    expect(seen(page, "#fault")).to_contain_text("not saved")
    assert values(home)[4:] == ["55", "66"]


def test_after_an_enter_that_could_mean_either_reading_nothing_is_saved_unseen(visit, home):
    for text in "123":
        record(home, text)
    page = visit("/review")
    with slow_server(page, SAVING):
        at(page, 1, "Enter")
        page.wait_for_timeout(600)  # too late for a double tap
        press(page, "Enter", "9", "Enter")
    at(page, 2)
    expect(page.locator("#unsaved")).to_be_visible()
    assert values(home) == ["1", None, None]


def test_keys_that_come_after_a_refused_answer_wait_for_their_own_reading(visit, home):
    record_sheet(home, "exam", q1="1?", q2="2?", total="3?")
    page = visit("/review")
    with slow_server(page, SAVING):
        at(page, 1, *"77", "Enter", "4", "Enter", *"11")
    expect(seen(page, "#question")).to_contain_text("above the maximum of 10")
    expect(page.locator("#text")).to_have_value("77")
    assert values(home) == [None, None, None]
    at(page, 1, "7", "Enter")
    at(page, 2)
    expect(page.locator("#unsaved")).to_be_visible()
    press(page, "Enter")
    at(page, 3, "Enter")
    expect(page.locator("#finished")).to_be_visible()
    assert values(home) == ["7", "4", "11"]


def test_a_second_answer_is_shown_the_first_and_asked(visit, home):
    for text in "1234":
        record(home, text)
    first, second = visit("/review"), visit("/review")
    at(first, 1, *"11", "Enter")
    at(first, 2)
    at(second, 1, *"19", "Enter")
    expect(seen(second, "#question")).to_contain_text("meanwhile, with 11")
    at(second, 1)
    second.get_by_role("button", name="Change it to 19").click()
    at(second, 2)

    with slow_server(second, SAVING):  # 39 is meant for the third, which leaves the queue before it is shown
        press(second, *"29", "Enter", *"39", "Enter")
        correct(home, 3, "33")
    at(second, 3)
    second.get_by_role("button", name="Keep 33").click()
    at(second, 4)
    assert values(home) == ["19", "29", "33", None]


def test_a_double_tap_or_a_held_key_is_one_action(visit, home):
    for text in "123456":
        record(home, text)
    page = visit("/review", PHONE)
    at(page, 1)
    with slow_server(page, SAVING):
        page.get_by_role("button", name="Save").dblclick()
    at(page, 2)
    # The second tap comes just as the next reading is put in the box.
    page.evaluate("""() => {
        const tap = () => document.querySelector('#none').click();
        tap();
        new MutationObserver((_, once) => (once.disconnect(), tap()))
            .observe(document.querySelector('#task'), {attributeFilter: ['aria-busy']});
    }""")
    at(page, 3)
    page.keyboard.down("Enter")
    at(page, 4)
    page.keyboard.down("Enter")  # as the keyboard repeats it
    page.keyboard.up("Enter")
    press(page, "ArrowDown")
    at(page, 5)
    assert values(home) == ["1", "", "3", None, None, None]


def test_a_sheet_is_reviewed_with_its_names_and_its_sum_and_can_be_discarded(visit, home):
    record_sheet(home, "exam", student="10284?", q1="7?", q2="2.0", total="9")
    record_sheet(home, "exam", student="5?", q1="1?", q2="2", total="3")
    record(home, "8")
    page = visit("/review?form=exam")
    expect(seen(page, "#progress")).to_contain_text("4 to go")
    expect(page.locator(".sheet rect")).to_have_count(4)
    expect(seen(page, "#values")).to_contain_text(re.compile(r"7 \+ 2.0 = 9(?!\.)"))
    expect(seen(page, "[data-offer]")).to_have_text(["10234 Student <b>A", "10243 Student B"])
    at(page, 1, "Enter")
    expect(seen(page, "#question")).to_contain_text("not on the list")
    page.locator("[data-offer]").first.click()
    expect(page.locator("#text")).to_have_value("10234")
    assert values(home)[0] is None
    press(page, "Enter")

    at(page, 2, *"77", "Enter")
    expect(seen(page, "#values")).to_contain_text("Student <b>A")
    expect(page.locator("#question")).to_be_visible()
    at(page, 2)
    page.get_by_role("button", name="Save it anyway").click()
    at(page, 5)
    page.locator("#spoilt").get_by_role("link", name="total").click()
    at(page, 4)
    expect(seen(page, "#shown")).to_contain_text("77 + 2.0 = 79")
    press(page, *"79", "Enter")

    at(page, 5)
    page.get_by_role("button", name="Discard sheet").click()
    expect(seen(page, "#finished")).to_contain_text("Nothing to review")
    assert values(home) == ["10234", "77", "2.0", "79", None]
    press(page, "ArrowUp")
    at(page, 5)
    page.get_by_role("button", name="Restore sheet").click()
    expect(seen(page, "#progress")).to_contain_text("2 to go")
