"""The list, Try it, Health and signing in, in real Chromium."""

from playwright.sync_api import expect

from edge_mnn.nn.book import NeuralNetwork
from edge_mnn.store.access import read_secret
from edge_mnn.store.correct import correct
from edge_mnn.store.models import find_model, new_model_path, use_model
from tests.support.browsing import PHONE, as_file, follow, record, seen, slow_server, trace, values, write_form, written


def test_the_learn_button_runs_learn_and_shows_why_it_cannot(visit, home):
    correct(home, record(home, "4").id, "4")
    page = visit("/review")
    page.get_by_role("button", name="Learn").click()
    expect(seen(page, "#learning [role=alert]")).to_contain_text("correct more readings")


def test_a_new_reading_appears_by_itself_and_can_be_corrected_on_a_phone(visit, home):
    page = visit("/", PHONE)
    expect(seen(page, "#readings")).to_contain_text("No readings yet")
    record(home, "18", "ok", "<b>freezer.png")
    follow(page.get_by_text("<b>freezer.png"))
    page.locator("#text").fill("")
    page.get_by_role("button", name="minus").tap()
    page.keyboard.type("18")
    page.get_by_role("button", name="new line").tap()
    page.keyboard.type("4")
    page.get_by_role("button", name="Save").tap()
    expect(seen(page, "#value")).to_contain_text("corrected")
    assert values(home) == ["-18\n4"]

    page.goto("/")
    with page.expect_navigation():
        page.get_by_label("Status").select_option("failed")
    expect(seen(page, "#readings")).to_contain_text("Nothing matches")

    for path in ["/", "/readings/1", "/review", "/try", "/setup", "/setup/form", "/health"]:
        page.goto(path)
        expect(page.locator("#stopped")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"], path
    page.goto("/try")
    page.locator("#photo[capture]").set_input_files(as_file(written("63")))
    expect(seen(page, "#result .number")).to_have_text("63")


def test_an_upload_and_a_drawing_are_read_and_a_kept_one_reaches_the_history(visit, home, service):
    write_form(home, "mark", "[fields.mark]\nmax = 20\n")
    page = visit("/try")
    page.locator("#upload").set_input_files(as_file(written("2048")))
    expect(seen(page, "#result .number")).to_have_text("2048")
    assert page.locator("#result .inputs").evaluate("image => image.decode().then(() => image.naturalWidth)") == 118
    page.get_by_label("Form").select_option("mark")
    expect(seen(page, "#result .reason")).to_contain_text("maximum of 20")
    page.get_by_label("Form").select_option("")

    page.locator("#upload").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": b"words"})
    expect(seen(page, "#fault")).to_contain_text("not a picture")
    expect(page.locator("#result .number")).to_have_count(0)

    trace(page, "#pad", [(0.42, 0.2), (0.5, 0.21), (0.58, 0.2), (0.52, 0.5), (0.47, 0.8)])
    expect(seen(page, "#result .number")).to_have_text("7")
    expect(page.locator("#fault")).to_be_hidden()
    page.locator("#keep").click()
    expect(seen(page, "#result")).to_contain_text("It is in the inbox")
    expect(page.locator("#stopped")).to_be_visible()
    assert [row.text for row in service.start().rows(1)] == ["7"]
    expect(page.locator("#stopped")).to_be_hidden()
    service.stop()
    expect(page.locator("#stopped")).to_be_visible()


def test_a_link_to_a_reading_leads_there_after_signing_in_and_a_lost_connection_is_forgotten(visit, home):
    record(home, "5")
    page = visit("/readings/1", signed_in=False)
    for key in ("a slip", read_secret(home)):
        page.get_by_label("The link or its secret").fill(key)
        follow(page.get_by_role("button", name="Open"))
    expect(seen(page, "h1")).to_have_text("Reading 1")

    page.context.set_offline(True)
    page.get_by_role("button", name="Save").click()
    expect(seen(page, "#fault")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator("#fault")).to_be_hidden()


def test_roll_back_tapped_twice_goes_back_once(visit, home):
    networks = [NeuralNetwork(784, hidden, 10, 0.1) for hidden in (3, 4, 5)]
    for network in networks:
        network.save(new_model_path(home, network.name))
        use_model(home, network.name)
    page = visit("/health")
    with slow_server(page, "**/rollback"):
        page.get_by_role("button", name="Roll back").dblclick()
    expect(page.locator("[data-sending]")).to_have_count(0)
    assert find_model(home).name == networks[1].name

    # The second tap comes just as the page shows what the first one did.
    page.evaluate("""() => {
        const tap = () => document.querySelector('#models button').click();
        new MutationObserver((_, once) => (once.disconnect(), tap()))
            .observe(document.querySelector('main'), {childList: true});
        tap();
    }""")
    expect(page.locator("[data-sending]")).to_have_count(0)
    assert find_model(home).name == networks[0].name
