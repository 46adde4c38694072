"""What people write around a number, and how pictures are cut and turned: with the shipped model, on drawn pictures."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from edge_mnn import Field, Form, read, to_inputs
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import read_pages
from tests.support.pictures import encoded, written


def reading_of(picture, **field):
    return read(picture, form=Form(fields=(Field(**field),)))[0]


def cropped(text, height=48, seed=0):
    picture = written(text, height, seed)
    return picture.crop(ImageOps.invert(picture).getbbox())


def on_card(*parts):
    """Pictures side by side, each with the gap before it and its drop; and the box of each."""
    card, left, boxes = Image.new("L", (480, 170), 255), 70, []
    for picture, gap, drop in parts:
        boxes.append((left + gap, 60 + drop, left + gap + picture.width, 60 + drop + picture.height))
        card.paste(picture, boxes[-1][:2])
        left = boxes[-1][2]
    return card, boxes


def strike(card, box):
    left, top, right, bottom = box
    for share in 0.4, 0.62:
        y = top + share * (bottom - top)
        ImageDraw.Draw(card).line((left - 12, y + 3, right + 12, y - 3), 0, 3)


@pytest.mark.parametrize("text", ["7", "18", "42"])
def test_a_circle_is_no_zero_and_an_underline_no_dash(text):
    circled, ((left, top, right, bottom),) = on_card((cropped(text), 0, 0))
    underlined = circled.copy()
    ImageDraw.Draw(circled).ellipse((left - 26, top - 22, right + 26, bottom + 22), outline=0, width=3)
    ImageDraw.Draw(underlined).line((left - 5, bottom + 12, right + 8, bottom + 9), 0, 3)
    assert [(each.text, each.status) for each in map(reading_of, (circled, underlined))] == [(text, "ok")] * 2


@pytest.mark.parametrize("text", ["35", "62", "204"])
def test_a_number_that_is_struck_out_is_not_read_and_the_one_beside_it_is(text):
    alone, (box,) = on_card((cropped(text), 0, 0))
    strike(alone, box)
    assert reading_of(alone).status != "ok"
    rewritten, (box, _) = on_card((cropped(text), 0, 0), (cropped("16"), 50, 0))
    strike(rewritten, box)
    assert reading_of(rewritten).text == "16"


def test_a_half():
    half = Image.new("L", (34, 66), 255)
    half.paste(cropped("1", 24), (12, 0))
    half.paste(cropped("2", 24), (7, 39))
    ImageDraw.Draw(half).line((1, 34, 33, 31), 0, 2)
    reading = reading_of(on_card((cropped("7"), 0, 0), (half, 14, -8))[0])
    assert (reading.text, "".join(character.text for character in reading.characters)) == ("7.5", "7.5")


def test_marks_out_of_a_total_are_ok_only_if_that_is_the_maximum():
    slash = Image.new("L", (40, 70), 255)
    ImageDraw.Draw(slash).line((2, 68, 38, 2), 0, 3)
    card, _ = on_card((cropped("15"), 0, 0), (slash, 4, -10), (cropped("20", 44), 0, 8))
    found = [
        (each.text, each.status) for each in (reading_of(card, max=20), reading_of(card), reading_of(card, max=30))
    ]
    assert found == [("15", "ok"), ("15", "unsure"), ("15", "unsure")]


@pytest.mark.parametrize("text", ["1,000", "1.000"])
def test_three_digits_after_a_mark_need_the_field_to_say_what_it_is(text):
    rules = {}, {"decimals": 3}, {"decimals": 0}, {"digits_only": True}
    found = [(each.text, each.status) for each in (reading_of(written(text), **some) for some in rules)]
    assert found == [("1.000", "unsure"), ("1.000", "ok"), ("1000", "ok"), ("1000", "ok")]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_number_is_hardly_ever_wrong_and_ok(degrees):
    texts = map(str, np.random.default_rng(degrees).integers(10, 9999, 50))
    readings = [
        (text, reading_of(written(text, 40, seed).rotate(degrees, expand=True))) for seed, text in enumerate(texts)
    ]
    assert sum(reading.status == "ok" and reading.text != text for text, reading in readings) <= 1
    assert sum(reading.status == "empty" for _, reading in readings) <= 1


def test_a_tight_crop_keeps_the_one_at_its_edge():
    texts = [f"{number}1"[:: (-1) ** number] for number in range(2, 52)]
    readings = [(text, reading_of(cropped(text, 30 + seed, seed))) for seed, text in enumerate(texts)]
    assert sum(reading.status == "ok" and reading.text != text for text, reading in readings) <= 1
    assert sum(reading.text == text for text, reading in readings) >= 47


@pytest.mark.parametrize("height", [18, 24, 30, 42])
def test_a_small_number_alone_on_a_page_is_not_empty(height):
    for seed, text in enumerate(["7", "4", "52", "306"]):
        page = Image.new("L", (1240, 1754), 255)
        page.paste(written(text, height, seed), (100 + 250 * seed, 1500 - 400 * seed))
        assert reading_of(page).text == text


def test_a_page_with_only_dust_is_empty():
    page = Image.new("L", (1240, 1754), 255)
    for size in range(2, 12):
        ImageDraw.Draw(page).ellipse((100 * size, 140 * size, 101 * size, 141 * size), 0)
        assert reading_of(page).status == "empty"


@pytest.mark.parametrize(
    ("size", "height", "filled"), [((1654, 2339), 16, 1), ((2480, 3508), 30, 1), ((2480, 3508), 20, 0.4)]
)
def test_a_dense_page_is_unsure(size, height, filled):
    page, row = Image.new("L", size, 255), written("40718 2956 73 80215 6634 91 5280 147 36902", height)
    for top in range(60, int(filled * size[1]) - 60, int(2.25 * height)):
        for left in range(40, size[0] - 150 - row.width // 2, row.width + 30):
            page.paste(row, (left, top))
    assert reading_of(page).status == "unsure"


@pytest.mark.parametrize("digit", "147")
def test_to_inputs_gives_the_inputs_that_were_read(digit):
    picture = encoded(written(digit))
    ((result,),) = read_pages(picture, "memory", Engine.load(), Form())
    np.testing.assert_array_equal(result.transcript.inputs, [to_inputs(picture)])


@pytest.mark.parametrize("tone", [lambda picture: picture, ImageOps.invert])
@pytest.mark.parametrize("lean", [0, 3, 5])
def test_a_fat_stroke_in_a_thumbnail_is_the_ink_and_not_a_card_on_a_desk(tone, lean):
    picture = Image.new("L", (112, 112))
    ImageDraw.Draw(picture).line((56 + 4 * lean, 18, 56 - 4 * lean, 94), 255, 22)
    assert reading_of(tone(picture.reduce(4))).text == "1"


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("gap", [14, 22, 30])
def test_a_mark_with_a_space_after_it_is_not_lost(mark, gap):
    texts = [(str(whole), f"{whole * 7 % 100:02}") for whole in range(2, 10)]
    cards = [on_card((cropped(whole + mark), 0, 0), (cropped(part), gap, 0))[0] for whole, part in texts]
    assert [reading_of(card).text for card in cards] == [".".join(parts) for parts in texts]


@pytest.mark.parametrize("text", ["14", "18", "35", "62"])
def test_a_steep_stroke_strikes_a_number_out_too(text):
    card, ((left, top, right, bottom),) = on_card((cropped(text), 0, 0))
    ImageDraw.Draw(card).line((left - 10, bottom, right + 10, top), 0, 3)
    assert reading_of(card).status != "ok"
