"""Whole numbers, marks and statuses, on pictures drawn here."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from edge_mnn import Field, Form, read
from edge_mnn.datasets.strokes import pen_path
from edge_mnn.datasets.synthetic.glyphs import Glyph
from edge_mnn.datasets.synthetic.pen import draw
from tests.support.pictures import written


def reading_of(picture, **field):
    return read(picture, form=Form(fields=(Field(**field),)))[0]


def on_sheet(picture, size=(900, 700), at=(200, 250)):
    sheet = Image.new("L", size, 255)
    sheet.paste(picture, at)
    return sheet


def photographed(sheet, seed=0):
    """Dim, unevenly lit, a little blurred and noisy."""
    pixels = np.asarray(sheet.filter(ImageFilter.GaussianBlur(1)), float)
    across = np.linspace(0, 1, sheet.width)
    light = 0.7 - 0.3 / (1 + np.exp(-(across - 0.4) * 40))
    noise = np.random.default_rng(seed).normal(0, 2, pixels.shape)
    return Image.fromarray(((0.3 * 255 + 0.7 * pixels) * light + noise).clip(0, 255).astype(np.uint8))


def ruled(sheet, pitch, squared):
    lines = Image.new("L", sheet.size, 255)
    pen = ImageDraw.Draw(lines)
    for place in range(11, max(sheet.size), pitch):
        pen.line([(0, place), (sheet.width, place + 9)], 120, 2)
        if squared:
            pen.line([(place, 0), (place - 7, sheet.height)], 120, 2)
    return Image.fromarray(np.minimum(np.asarray(sheet), np.asarray(lines)))


def in_boxes(text, count):
    sheet = Image.new("L", (60 * count + 60, 130), 255)
    for index, digit in enumerate(text):
        picture = written(digit, 44, seed=index)
        picture = picture.crop(ImageOps.invert(picture).getbbox())
        sheet.paste(picture, (60 + 60 * index - picture.width // 2, 42))
    for index in range(count):
        ImageDraw.Draw(sheet).rectangle((30 + 60 * index, 28, 90 + 60 * index, 102), outline=0, width=2)
    return sheet


def letter(character, seed=0):
    glyph = Glyph.from_strokes(pen_path(character, np.random.default_rng(seed), 0.5))
    return Image.fromarray((255 - 255 * draw([glyph.moved(glyph.places * 64 + 8 + 32j)], (128, 100), 4.5)).astype("u1"))


@pytest.mark.parametrize(
    "text", ["7", "042", "1000", "11", "9081726354", "-35", "3.14", "-0.5", "12 345", "58\n903\n7"]
)
def test_tidy_numbers_are_read_as_written(text):
    reading = reading_of(written(text))
    assert (reading.text, reading.status) == (text, "ok")


def test_no_number_with_a_point_comma_or_minus_is_ok_and_wrong():
    rng = np.random.default_rng(5)
    sure = 0
    for seed in range(120):
        whole, part = rng.integers(0, 10 ** rng.integers(1, 4)), rng.integers(0, 100)
        text = rng.choice(["", "-"]) + str(whole) + rng.choice([f".{part}", f",{part}", f".{part:02}", ""])
        picture = written(text, int(rng.integers(16, 90)), seed)
        picture = picture.rotate(rng.uniform(-8, 8), Image.Resampling.BICUBIC, expand=True, fillcolor=255)
        reading = reading_of(photographed(picture, seed) if seed % 2 and picture.height > 60 else picture)
        if reading.status == "ok":
            sure += 1
            assert reading.text == text.replace(",", ".")
    assert sure > 100


@pytest.mark.parametrize(("pitch", "squared"), [(70, False), (30, True), (55, True)])
def test_ruling_and_shadow_are_not_ink(pitch, squared):
    assert reading_of(photographed(ruled(on_sheet(written("4071", 90)), pitch, squared))).text == "4071"


@pytest.mark.parametrize("degrees", [-15, 15])
def test_tilted_lines_stay_apart_and_in_order(degrees):
    sheet = on_sheet(written("52860\n39174")).rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255)
    assert reading_of(sheet).text == "52860\n39174"


def test_a_small_number_in_a_large_frame_is_found():
    reading = reading_of(on_sheet(written("6205", 50), (3000, 2200), (2100, 400)))
    assert reading.text == "6205"
    assert all(0.7 < c.box[0] < c.box[2] < 0.8 and 0.18 < c.box[1] < c.box[3] < 0.23 for c in reading.characters)


@pytest.mark.parametrize("table", [35, 110])
def test_a_white_card_on_a_dark_table_has_dark_ink(table):
    frame = Image.new("L", (640, 480), table)
    frame.paste(on_sheet(written("358"), (380, 240), (70, 50)), (130, 120))
    assert reading_of(frame).text == "358"


def test_the_walls_of_boxes_are_no_ones_and_a_one_in_a_box_is():
    reading = reading_of(in_boxes("10417", 8))
    assert (reading.text, reading.status) == ("10417", "ok")


def test_empty_boxes_and_bare_ruling_hold_no_number():
    assert reading_of(in_boxes("", 8)).status == "empty"
    assert reading_of(photographed(ruled(Image.new("L", (900, 700), 255), 40, True))).status == "empty"


@pytest.mark.parametrize("degrees", [0, 3, -12])
@pytest.mark.parametrize("count", [1, 2])
def test_empty_boxes_one_above_the_other_are_no_zero_or_eight(count, degrees):
    sheet = Image.new("L", (300, 300), 255)
    for row in range(count):
        ImageDraw.Draw(sheet).rectangle((60, 40 + 80 * row, 140, 120 + 80 * row), outline=0, width=3)
    assert reading_of(sheet.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255)).status != "ok"


@pytest.mark.parametrize("character", "AEKRWXmk")
def test_a_letter_is_never_ok_alone_or_in_a_number(character):
    assert reading_of(letter(character)).status != "ok"
    if character in "Wm":  # after a number these are units
        return
    number = written("352")
    sheet = on_sheet(number, (number.width + 110, 128), (0, 0))
    sheet.paste(letter(character), (number.width - 24, 0))
    assert reading_of(sheet).status == "unsure"


def test_a_scene_is_never_ok():
    rng = np.random.default_rng(3)
    for size in (6, 20, 60):
        blotches = Image.fromarray(rng.integers(0, 256, (size, size + 5), np.uint8))
        assert reading_of(blotches.resize((640, 480), Image.Resampling.BICUBIC)).status != "ok"


@pytest.mark.parametrize("text", ["25.-", ".75", "12-34"])
def test_a_mark_that_is_no_point_or_sign_is_a_doubt_unless_only_digits_count(text):
    digits = "".join(filter(str.isdigit, text))
    assert reading_of(written(text)).status == "unsure"
    reading = reading_of(written(text), digits_only=True)
    assert (reading.text, reading.status) == (digits, "ok")


def test_a_region_follows_its_number_a_little_way_out_and_ignores_the_neighbours():
    sheet = on_sheet(written("4821"), (1600, 2200), (400, 300))
    sheet.paste(written("77"), (400, 440))
    left, top, right, bottom = ImageOps.invert(written("4821")).getbbox()
    snug = np.array([400 + left, 300 + top, 400 + right, 300 + bottom])
    for shift in (0, 0), (25, 0), (-25, 20), (0, -25):
        reading = reading_of(sheet, region=tuple((snug + shift * 2) / ([1600, 2200] * 2)))
        assert (reading.text, reading.status) == ("4821", "ok")


def test_a_number_that_a_region_cuts_short_is_not_ok():
    sheet = on_sheet(written("48217395"), (1000, 700), (100, 250))
    assert reading_of(sheet, region=(0.1, 0.3, 0.35, 0.6)).status == "unsure"


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (5000, 2)])
def test_odd_sizes_are_empty(size):
    assert reading_of(Image.new("L", size, 200)).status == "empty"
