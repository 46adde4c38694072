"""From a blank sheet to a gradebook, and from the live view to a record, in real Chromium."""

import io
import tomllib
import zipfile

import numpy as np
import openpyxl
import pytest
from PIL import Image
from playwright.sync_api import expect

from edge_mnn.store.client import reload_service
from edge_mnn.store.forms import load_form
from tests.support.browsing import PHONE, as_file, follow, record, seen, sheet, slow_server, trace, write_form
from tests.support.covers import MARKS, STUDENT, TOTAL, cover
from tests.support.service import wait_for


def fill(page, **values):
    for name, value in values.items():
        page.locator(f"#rules [name={name}]").fill(value)


def draw(page, region):
    trace(page, "#stage", [region[:2], region[2:]])


def save(page):
    follow(page.get_by_role("button", name="Save"))
    expect(page.get_by_text("Saved.")).to_be_visible()


def as_pdf(name, *pages):
    file = io.BytesIO()
    pages[0].save(file, "PDF", save_all=True, append_images=pages[1:], resolution=150, quality=95)
    return {"name": name, "mimeType": "application/pdf", "buffer": file.getvalue()}


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return io.BytesIO(started.value.path().read_bytes())


def test_from_a_blank_pdf_to_a_gradebook(visit, home, service):
    pytest.importorskip("cv2")
    service.start()
    page = visit("/setup")
    follow(page.get_by_role("link", name="New form"))
    page.get_by_label("Name of the form").fill("Quiz 1")
    page.locator("[data-kind=template]").first.set_input_files(as_pdf("blank.pdf", cover()))
    expect(page.locator("#stage")).to_be_visible()
    draw(page, STUDENT)
    page.keyboard.type("Student no.")
    page.get_by_text("Class list or allowed").click()
    class_list = b"Seat,No,Name\n1,2041,Student A\n2,3057,Student B\n3,1111,Student C\n"
    page.locator("#class-list").set_input_files({"name": "7b.csv", "mimeType": "text/csv", "buffer": class_list})
    page.get_by_label("Column with the numbers").select_option("No")
    draw(page, MARKS[0])
    fill(page, name="q1", max="5")
    page.get_by_role("button", name="Copy below").click()
    page.get_by_role("button", name="Copy below").click()
    page.get_by_role("button", name="Field", exact=True).click()  # or the drag would take the corner of q3
    draw(page, TOTAL)
    page.get_by_text("Sum of other fields").click()
    for name in ("q1", "q2", "q3"):
        page.locator("#terms").get_by_text(name).click()
    fill(page, name="total")

    sheets = cover("2041", "3", "4", "0", "7"), cover("3057", "7", "2", "1", "10")
    page.get_by_role("button", name="Try it").click()
    page.locator("#trial-sheet").set_input_files(as_file(sheets[0]))
    expect(seen(page, "#tried .sheet text")).to_have_text(["2041", "3", "4", "0", "7"])
    assert not list(home.forms.glob("*.toml"))
    page.get_by_role("button", name="Close").click()
    save(page)
    expect(page.locator("#stage .box")).to_have_count(5)

    follow(page.get_by_role("link", name="Add sheets"))
    with slow_server(page, "**/pile?*upload=*"):
        page.locator("#pile").set_input_files(as_pdf("pile.pdf", *sheets))
        expect(seen(page, "#sending")).to_contain_text("Sending 1 of 1")
    expect(seen(page, ".gradebook .unsure a[title*=maximum]")).to_have_text("7")

    follow(page.get_by_role("link", name="Set up"))
    page.locator("#parts").get_by_text("q1").click()
    fill(page, name="first", max="10")
    save(page)
    assert load_form(home, "Quiz 1").fields[-1].sum_of == ("first", "q2", "q3")
    follow(page.get_by_role("button", name="Read the pile again"))
    expect(seen(page, "#work")).to_contain_text("Read 1 file again")
    expect(page.locator(".gradebook a[title*=maximum]")).to_have_count(0)

    rows = list(openpyxl.load_workbook(download(page, "Workbook")).active.values)
    marks = [str(row[rows[0].index(name)]).rstrip("?") for row in rows[1:] for name in ("first", "total")]
    assert marks == ["3", "7", "7", "10"]
    assert len(zipfile.ZipFile(download(page, "PDFs")).namelist()) == 2


def test_a_file_that_is_chosen_before_the_script_has_come_is_taken(visit):
    page = visit("/setup")
    with slow_server(page, "**/stage.js"):
        page.goto("/setup/form", wait_until="commit")
        page.locator("[data-kind=template]").first.set_input_files(as_file(cover()))
    expect(page.locator("#stage")).to_be_visible()


def test_a_press_becomes_a_click_though_the_page_changes_under_it(visit, home):
    write_form(home, "exam", "[fields.a]\n[fields.b]\n")
    page = visit("/pile?form=exam")
    page.get_by_role("link", name="Set up").hover()
    page.mouse.down()
    record(home, "1", form="exam")
    for _ in range(2):  # the second is asked for only when the first has been dealt with
        page.wait_for_event("request", lambda request: "/pile" in request.url)
    with slow_server(page, "**/setup/picture*"):
        with page.expect_navigation():
            page.mouse.up()
        page.locator("#parts").get_by_text("b").hover()
        page.mouse.down()
    expect(page.locator("#stage")).to_be_visible()
    page.mouse.up()
    expect(page.locator("#rules [name=name]")).to_have_value("b")


def test_boxes_are_moved_resized_and_deleted_and_the_file_keeps_its_comments(visit, home):
    text = (
        "# Mine\n[fields.a]\nregion = [0.1, 0.1, 0.3, 0.3]  # top left\n\n[fields.b]\nregion = [0.5, 0.1, 0.7, 0.3]\n"
    )
    write_form(home, "exam", text)
    page = visit("/setup/form?form=exam")
    page.locator("[data-kind=sample]").first.set_input_files(as_pdf("one.pdf", cover("1"), cover("2").rotate(180)))
    expect(page.locator("#stage")).to_be_visible()
    trace(page, "#stage", [(0.2, 0.2), (0.25, 0.3)])
    trace(page, "#stage", [(0.35, 0.4), (0.45, 0.5)])
    fill(page, length="4-8", min="0,5", max="1,000")
    page.get_by_label("b", exact=True).click()
    page.keyboard.press("Delete")
    page.get_by_label("Page", exact=True).first.select_option("2")
    page.get_by_role("button", name="Table").click()
    draw(page, (0.1, 0.1, 0.9, 0.5))
    fill(page, rows="3", columns="2")
    page.get_by_label("May be blank").uncheck()

    page.get_by_role("button", name="Save").click()
    expect(seen(page, "#fault")).to_contain_text("“a”: max must be a number")
    fill(page, max="1000")
    expect(page.locator("#fault")).to_be_hidden()
    save(page)
    saved = (home.forms / "exam.toml").read_text()
    assert "# Mine\n[fields.a]" in saved and "]  # top left" in saved
    content = tomllib.loads(saved)
    np.testing.assert_allclose(content["fields"]["a"].pop("region"), (0.15, 0.2, 0.45, 0.5), atol=0.005)
    np.testing.assert_allclose(content["tables"]["table"].pop("region"), (0.1, 0.1, 0.9, 0.5), atol=0.005)
    assert content["fields"] == {"a": {"length": [4, 8], "min": 0.5, "max": 1000}}
    assert content["tables"] == {"table": {"page": 2, "rows": 3, "columns": 2, "optional": False}}
    expect(page.locator("#stage")).to_be_visible()


def test_on_a_phone_a_finger_scrolls_past_the_picture_and_a_taken_name_is_asked_about(visit, home):
    def swipe(*points):
        box = page.locator("#stage").bounding_box()
        for index, (across, down) in enumerate(np.linspace(*points, 6).tolist()):
            finger = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
            touch.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if index else "touchStart", "touchPoints": [finger]}
            )
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    write_form(home, "exam", "[fields.mine]\n")
    page = visit("/setup/form", PHONE)
    touch = page.context.new_cdp_session(page)
    page.locator("[data-kind=template]").first.set_input_files(as_file(cover()))
    expect(page.locator("#stage")).to_be_visible()
    page.get_by_role("button", name="Field", exact=True).tap()
    swipe((0.5, 0.1), (0.9, 0.3))
    expect(page.locator(".box")).to_have_count(1)
    assert page.evaluate("scrollY") == 0
    swipe((0.2, 0.9), (0.2, 0.1))
    wait_for(lambda: page.evaluate("scrollY") > 100)
    expect(page.locator(".box")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

    page.get_by_label("Name of the form").fill("EXAM")
    expect(seen(page, "#namesake")).to_contain_text("already a form called exam")
    page.on("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("button", name="Save").dispatch_event("click")
    expect(page.locator("#editor")).to_have_attribute("aria-busy", "false")
    assert [path.read_text() for path in home.forms.glob("*.toml")] == ["[fields.mine]\n"]


def test_a_region_saved_on_the_live_view_reads_the_next_card(visit, home, service):
    (home.root / "frames").mkdir()
    Image.new("L", (900, 600), 255).save(home.root / "frames/1.png")
    sheet("9", "52").save(home.root / "frames/2.png")
    service.start('[camera]\nenabled = true\nreplay = "frames"\nreplay_repeat = 100000\n')
    page = visit("/setup/form")
    page.get_by_role("button", name="Live camera").first.click()
    expect(page.locator("#stage")).to_be_visible()
    expect(page.locator("#sheet")).not_to_have_attribute("src", page.locator("#sheet").get_attribute("src"))
    draw(page, (0.5, 0.02, 0.9, 0.35))
    page.get_by_text("Display or meter").click()
    fill(page, name="energy", point="0", unit="kWh", max_rate="1,5")
    page.get_by_label("Only counts up").check()
    with page.expect_request("**/*rotate=1.5"):
        page.get_by_label("Turn clockwise").fill("1.5")
    page.get_by_label("Name of the form").fill("meter")
    save(page)
    form = load_form(home, "meter")
    (field,) = form.fields
    assert (form.rotate, field.point, field.unit, field.increasing, field.max_rate) == (1.5, 0, "kWh", True, 1.5)

    # The replay stands in for a hand that lays down a card. Only its pace changes, not the camera's form.
    home.config.write_text(home.config.read_text().replace("100000", "15"))
    reload_service(home)
    assert [(row.form, row.field, row.text) for row in service.rows(1)][:1] == [("meter", "energy", "9")]

    service.stop()
    expect(seen(page, "#source-fault")).to_contain_text("No service is running")
    expect(page.locator("#stage")).to_be_hidden()
