"""Reading displays with the shipped weights. The drawn ones owe nothing to the renderer that those were trained on."""

import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edge_mnn.datasets.synthetic.displays import random_display
from edge_mnn.forms.form import Field
from edge_mnn.imaging.pages import open_page, page_of
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.status import judge
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import WHOLE_PAGE, Status
from tests.support.sheets import ruled

BARS = {  # left, top, right and bottom, in a digit of 36 by 64 pixels
    "a": (7, 0, 29, 6),
    "b": (30, 5, 36, 30),
    "c": (30, 34, 36, 59),
    "d": (7, 58, 29, 64),
    "e": (0, 34, 6, 59),
    "f": (0, 5, 6, 30),
    "g": (7, 29, 29, 35),
}
SHAPES = "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg g adefg eg"
ON = dict(zip("0123456789-Er ", [*SHAPES.split(), ""], strict=True))
LCD, LED = ("#202420", "#a8b0a0", "#a8b0a0"), ("#ff3020", "#401410", "#100808")  # on, off, ground
AS_BRIGHT_AS_ITS_GROUND = "#ff0000", "#4c4c4c", "#4c4c4c"
FLOORS = {"lcd-check": 0.82, "led-check": 0.97, "panels-check": 0.92, "wheels-check": 0.98}


def panel(text, colours=LCD):
    on, off, ground = colours
    picture = Image.new("RGB", (54 * len(text.replace(".", "")) + 22, 88), ground)
    draw, x = ImageDraw.Draw(picture), 20
    for character in text:
        if character == ".":
            draw.rectangle((x - 12, 70, x - 6, 76), on)
            continue
        for name, (left, top, right, bottom) in BARS.items():
            draw.rectangle((x + left, 12 + top, x + right, 12 + bottom), on if name in ON[character] else off)
        x += 54
    return picture


def in_frame(*placed, size=(1280, 960)):
    frame = Image.new("RGB", size, "#d0d0c8")
    for picture, corner in placed:
        frame.paste(picture, corner)
    return frame


@pytest.fixture(scope="module")
def read():
    engine = Engine.load()

    def read(picture, region=WHOLE_PAGE, **rules):
        field = Field(region=region, display=True, **rules)
        (transcript,) = engine.read_fields([(page_of(picture), field)])
        return transcript, judge(transcript, field)[0]

    return read


@pytest.mark.parametrize("colours", [LCD, LED, AS_BRIGHT_AS_ITS_GROUND])
@pytest.mark.parametrize("text", ["01234", "56789", "-12.5", "15.249", "  70"])
def test_segments_are_read_in_any_colours_with_their_point_and_sign(read, text, colours):
    transcript, status = read(panel(text, colours))
    assert (transcript.text, status) == (text.strip(), Status.OK)


def test_digits_only_leaves_out_the_point_and_the_sign(read):
    assert read(panel("-15.249"), digits_only=True)[0].text == "15249"


@pytest.mark.parametrize("text", ["  1.2", "  8.8", " 81"])
def test_the_unlit_places_of_an_led_display_are_no_eights(read, text):
    assert read(panel(text, LED))[0].text == text.strip()


@pytest.mark.parametrize("is_boxed", [False, True])
@pytest.mark.parametrize("text", ["0429", "73.5"])
def test_two_icons_above_each_other_are_no_digit(read, text, is_boxed):
    picture = panel("  " + text)
    draw = ImageDraw.Draw(picture)
    for top, tariff, phase in (12, "T1", "R"), (47, "T2", "Y"):
        if is_boxed:
            draw.rectangle((80, top, 112, top + 29), LCD[0])
            draw.text((96, top + 15), tariff, LCD[2], anchor="mm", font_size=22)
        else:
            draw.text((96, top + 15), phase, LCD[0], anchor="mm", font_size=38, stroke_width=1)
    assert read(picture.crop((70, 0, *picture.size)))[0].text == text


@pytest.mark.parametrize("angle", [-6, 6])
def test_a_tilted_display_is_levelled(read, angle):
    picture = panel("4096.3").rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=LCD[2])
    assert read(picture)[0].text == "4096.3"


@pytest.mark.parametrize("scale", [0.6, 1, 2.5])
def test_a_display_is_found_in_a_frame_and_its_digits_are_boxed(read, scale):
    picture = panel("8306.2")
    picture = picture.resize((round(picture.width * scale), round(picture.height * scale)))
    transcript, status = read(in_frame((picture, (500, 600))))
    assert (transcript.text, status) == ("8306.2", Status.OK)
    expected = np.array([500 + 20 * scale, 600 + 12 * scale, 500 + 56 * scale, 600 + 76 * scale])
    np.testing.assert_allclose(np.multiply(transcript.characters[0].box, [1280, 960] * 2), expected, atol=14 * scale)


def test_each_digit_has_its_inputs_and_scores(read):
    transcript, _ = read(panel("-3.7"))
    assert transcript.inputs.shape == (2, 784)
    assert [len(character.scores or ()) for character in transcript.characters] == [0, 10, 0, 10]
    assert transcript.strips[0].pixels.shape[::2] == (32, 2)


def test_two_numbers_of_one_size_need_a_region_each(read):
    frame = in_frame((panel("128"), (100, 60)), (panel("764"), (100, 160)), size=(400, 300))
    assert read(frame)[1] == Status.UNSURE
    assert [read(frame, region)[0].text for region in [(0, 0, 1, 0.51), (0, 0.51, 1, 1)]] == ["128", "764"]


def test_displays_and_handwriting_keep_their_order_in_one_batch():
    blank, shown = page_of(np.full((60, 200), 230, np.uint8)), Field(display=True)
    fields = [(page_of(panel("52")), shown), (blank, Field()), (page_of(panel("907")), shown)]
    assert [transcript.text for transcript in Engine.load().read_fields(fields)] == ["52", "", "907"]


@pytest.mark.parametrize("colours", [LCD, LED])
@pytest.mark.parametrize("text", ["    ", "Err", "E3", "----"])
def test_a_blank_display_or_a_message_is_never_ok(read, text, colours):
    assert read(panel(text, colours))[1] != Status.OK


@pytest.mark.parametrize("text", ["3729.5", "0000", "41"])
def test_a_display_in_which_no_writing_is_seen_is_not_empty_but_a_row_of_boxes_is(text, monkeypatch):
    monkeypatch.setattr(Engine, "read_writing", lambda _, batch: [Transcript()] * len(batch))
    boxes = ruled(Image.new("L", (400, 80), 250), range(3, 64, 10), [2, 11])
    seen = Engine.load().read_fields([(page_of(each), Field()) for each in (boxes, panel(text), panel("   "))])
    assert [judge(each, Field())[0] for each in seen] == [Status.EMPTY, Status.UNSURE, Status.EMPTY]
    assert "--display" in seen[1].doubt


def test_a_display_that_is_upside_down_is_not_ok(read):
    assert read(panel("3729.5").rotate(180))[1] != Status.OK


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1), (3, 2, 3), (480, 640)])
def test_a_plain_picture_of_any_shape_is_empty(read, shape):
    assert read(np.full(shape, 90, np.uint8))[1] == Status.EMPTY


def test_rendered_displays_and_counters_are_read(read):
    rng = np.random.default_rng(11)
    outcomes = [(*read(grey), text) for grey, text in (random_display(rng) for _ in range(100))]
    assert sum(transcript.text == text for transcript, _, text in outcomes) >= 85
    assert sum(transcript.text != text and status == Status.OK for transcript, status, text in outcomes) <= 2


def test_real_displays_are_read_and_what_is_ok_is_right(run, data):
    total = Counter()
    for name, floor in FLOORS.items():
        figures = json.loads(run("evaluate", "--json", "--display", data / name).stdout)
        assert figures["accuracy"] >= floor, name
        total.update({key: figures[key] for key in ("count", "ok", "ok_wrong")})
    assert total["ok"] >= 0.75 * total["count"]
    assert total["ok_wrong"] <= 0.015 * total["ok"]


def test_a_change_of_one_segment_is_read_in_a_whole_frame(data):
    engine, field = Engine.load(), Field(display=True)
    paths = sorted((data / "cases" / "display-frames").iterdir())
    transcripts = engine.read_fields([(open_page(path), field) for path in paths])
    assert [each.text for each in transcripts] == [path.stem.partition("_")[2] for path in paths]
    assert {judge(each, field)[0] for each in transcripts} == {Status.OK}
