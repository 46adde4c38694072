"""The review page in real Chromium, used as a person uses it."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from edge_mnn import read
from edge_mnn.store.correct import correct
from edge_mnn.store.forms import load_form
from edge_mnn.store.history import History
from tests.support.browsing import DESKTOP, PHONE, chromium, png, record, running_page, sheet, written

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, home):
    """Opens a page by the secret link. A script's error, or a request to another host, fails the test."""
    faults = []

    def open_page(path, device=DESKTOP):
        page = browser.new_page(base_url=site.address, **device)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: site.address in sent.url or faults.append(sent.url))
        page.goto(site.link.replace("/?", f"{path}?"))
        return page

    with running_page(home) as site:
        yield open_page
        for context in browser.contexts:
            context.close()
    assert not faults


def values(home):
    with History(home) as history:
        return [entry.value for entry in history.readings()]


def as_file(picture, name="note.png"):
    return {"name": name, "mimeType": "image/png", "buffer": png(picture)}


def trace(page, selector, points):
    """Press, move through points given as fractions of an element, and let go."""
    box = page.locator(selector).bounding_box()
    for index, (across, down) in enumerate(points):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        if index == 0:
            page.mouse.down()
    page.mouse.up()


def test_the_queue_is_worked_through_by_keyboard_alone(visit, home):
    for text, status in [("12", "unsure"), ("5", "ok"), ("84", "unsure"), ("", "empty")]:
        record(home, text, status)
    record(home, "", "empty", form="exam")
    record(home, "77")
    record(home, "", "failed", picture=b"damaged")
    page = visit("/review")

    def answer(id, *keys):
        expect(page.locator("#task:not([aria-busy]) #context a").first).to_have_text(f"Reading {id}")
        for key in keys:
            page.keyboard.press(key)

    answer(1, "Enter")
    answer(3, *"8x", "Enter")
    expect(page.locator("#fault")).to_contain_text("is not a number")
    answer(3, *"3,4", "Enter")
    answer(5, "ArrowUp")
    answer(3, *"03,5", "Enter")
    answer(5, "ArrowDown")
    answer(6, "Delete", "Enter")
    answer(7, *"-9", "Enter")
    expect(page.locator("#finished")).to_contain_text("those that you skipped")
    assert values(home) == ["12", "5", "03.5", None, None, "", "-9"]
    expect(page.locator("#to-review")).to_have_text("1")

    newest = record(home, "6")  # the finished queue takes it up by itself
    answer(newest.id, "Enter")
    expect(page.locator("#progress")).to_contain_text("Saved 6")


def test_the_learn_button_runs_learn_and_shows_why_it_cannot(visit, home):
    correct(home, record(home, "4").id, "4")
    page = visit("/review")
    page.get_by_role("button", name="Learn").click()
    expect(page.locator("#learning [role=alert]")).to_contain_text("correct more readings")


def test_a_held_enter_accepts_only_one_reading(visit, home):
    for text in "123":
        record(home, text)
    page = visit("/review")
    page.keyboard.down("Enter")
    expect(page.locator("#text")).to_have_value("2")
    for _ in range(3):
        page.keyboard.down("Enter")  # as the keyboard repeats it
    page.keyboard.up("Enter")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#text")).to_have_value("3")
    assert values(home) == ["1", None, None]


def test_a_new_reading_appears_by_itself_and_can_be_corrected_on_a_phone(visit, home):
    page = visit("/", PHONE)
    expect(page.locator("#readings")).to_contain_text("No readings yet")
    record(home, "18", "ok", "<b>freezer.png")
    page.get_by_text("<b>freezer.png").tap()
    page.locator("#text").fill("")
    page.get_by_role("button", name="minus").tap()
    page.keyboard.type("18")
    page.get_by_role("button", name="Save").tap()
    expect(page.locator("#value")).to_contain_text("corrected")
    assert values(home) == ["-18"]

    page.goto("/")
    page.get_by_label("Status").select_option("failed")
    expect(page.locator("#readings")).to_contain_text("Nothing matches")

    for path in ["/", "/readings/1", "/review", "/try", "/setup", "/health"]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"], path
    page.goto("/try")
    page.locator("#photo[capture]").set_input_files(as_file(written("63")))
    expect(page.locator("#result .number")).to_have_text("63")


def test_an_upload_and_a_drawing_are_read_and_a_kept_one_reaches_the_history(visit, home, service):
    page = visit("/try")
    page.locator("#upload").set_input_files(as_file(written("2048")))
    expect(page.locator("#result .number")).to_have_text("2048")
    assert page.locator("#result .inputs").evaluate("image => image.decode().then(() => image.naturalWidth)") == 118

    page.locator("#upload").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": b"words"})
    expect(page.locator("#fault")).to_contain_text("not a picture")
    expect(page.locator("#result .number")).to_have_count(0)

    trace(page, "#pad", [(0.42, 0.2), (0.5, 0.21), (0.58, 0.2), (0.52, 0.5), (0.47, 0.8)])
    expect(page.locator("#result .number")).to_have_text("7")
    page.locator("#keep").click()
    expect(page.locator("#result")).to_contain_text("It is in the inbox")
    assert [row.text for row in service.start().rows(1)] == ["7"]


def test_a_box_dragged_on_a_sample_sheet_becomes_a_field_that_reads_it(visit, home):
    page, sample = visit("/setup"), sheet("360", "52")
    page.locator("#sample").set_input_files(as_file(sample))
    expect(page.locator("#stage")).to_be_visible()
    page.get_by_label("Form").fill("exam")
    for field, corners in {"student": [(0.5, 0.04), (0.97, 0.3)], "mark": [(0.4, 0.95), (0.03, 0.68)]}.items():
        trace(page, "#sheet", corners)
        page.get_by_label("Field").fill(field)
        page.keyboard.press("Enter")
        expect(page.locator("#region .note")).to_contain_text(field)
    expect(page.locator("#regions rect")).to_have_count(2)
    form = load_form(home, "exam")
    np.testing.assert_allclose(form.fields[1].region, (0.03, 0.68, 0.4, 0.95), atol=0.005)
    assert [(found.field, found.text) for found in read(sample, form=form)] == [("student", "360"), ("mark", "52")]


def test_a_box_can_be_dragged_on_the_live_camera(visit, home, service):
    (home.root / "frames").mkdir()
    sheet("9").save(home.root / "frames/1.png")
    service.start('[camera]\nenabled = true\nreplay = "frames"\nreplay_repeat = 100000\n')
    page = visit("/setup")
    expect(page.locator("#stage")).to_be_visible()
    expect(page.locator("#sheet")).not_to_have_attribute("src", page.locator("#sheet").get_attribute("src"))
    trace(page, "#sheet", [(0.5, 0.1), (0.9, 0.4)])
    page.get_by_label("Form").fill("card")
    page.get_by_label("Field").fill("lot")
    page.get_by_role("button", name="Save region").click()
    expect(page.locator("#panel")).to_contain_text('form = "card"')
    np.testing.assert_allclose(load_form(home, "card").fields[0].region, (0.5, 0.1, 0.9, 0.4), atol=0.005)

    service.stop()
    expect(page.locator("#source-fault")).to_contain_text("no service is running")
    expect(page.locator("#stage")).to_be_hidden()
