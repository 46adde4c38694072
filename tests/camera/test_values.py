"""One record for each value of a display."""

import time
from itertools import chain

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageFilter

from edge_mnn.camera.frames import Frame
from tests.support.panel import REGION, Panel
from tests.support.records import write_form


@pytest.fixture
def panel():
    return Panel()


@pytest.fixture
def watch(bench, home):
    def watch(rules=f"region = {REGION}"):
        write_form(home, f"[fields.weight]\ndisplay = true\npoint = 1\n{rules}", "scale")
        bench.restart(form="scale")

    watch()
    return watch


@pytest.fixture
def recorded(bench, panel, watch):
    assert bench.play(panel.shows("23.5")) == ["23.5"]


@pytest.mark.parametrize("rules", ["", f"region = {REGION}"])
def test_one_segment_is_a_new_value(bench, panel, watch, rules):
    watch(rules)
    values = ["23.5", "23.6", "23.8", "23.0", "29.0", "28.0", "28.8", "28.0"]
    assert [bench.play(panel.shows(value)) for value in values] == [[value] for value in values]


def test_the_real_frames_give_eight_right_records(data, service, home):
    frames = data / "cases/display-frames"
    write_form(home, "[fields.weight]\ndisplay = true", "scale")
    keys = f'form = "scale"\nreplay = "{frames}"\nreplay_repeat = 10\nfps = 50\nrest_seconds = 0.1'
    service.start(f"[camera]\nenabled = true\n{keys}")
    assert [row.value for row in service.rows(8)] == [path.stem[2:] for path in sorted(frames.iterdir())]


def test_a_value_that_is_still_settling_has_no_record(bench, panel, recorded):
    on_the_way = (panel.shows(value, 4) for value in ["40.2", "68.9", "75.8", "75.6", "75.8"])
    assert bench.play(*on_the_way, panel.shows("75.6")) == ["75.6"]


def test_flicker_gives_no_record(bench, panel, recorded):
    last_digit = (panel.shows(value, 1 + step % 3) for step, value in enumerate(["23.6", "23.5"] * 8))
    blinking = (panel.shows(value, 2) for value in ["", "23.5"] * 4)
    assert bench.play(*last_digit, panel.shows("23.5"), *blinking, panel.shows("23.5")) == []


def test_a_value_is_recorded_in_flickering_light_and_beside_a_spinning_wheel(bench, panel, watch):
    def frames():
        for step, frame in enumerate(chain(*(panel.shows("23.5", 1, light) for light in [1, 0.6] * 6))):
            frame[290:305, 140 + step % 3 * 6 :][:, :6] = 90
            yield frame

    assert bench.play(frames()) == ["23.5"]


def test_a_night_a_blank_display_and_a_restart_do_not_repeat_a_value(bench, panel, watch, recorded):
    assert bench.play(panel.shows(""), panel.shows("23.5", light=0.01), panel.shows("23.5")) == []
    watch()
    assert bench.play(panel.shows("23.5", 60)) == []
    assert bench.watcher.capture(again=False) == ([bench.history.get(1)], False)


@pytest.mark.parametrize("cover", [(235, 293), (345, 400), (200, 420)])
def test_what_is_left_beside_a_finger_is_no_value(bench, panel, recorded, cover):
    assert bench.play(panel.shows("23.5", cover=cover), panel.shows("23.5")) == []


def test_a_still_display_is_rarely_read_and_writes_nothing(bench, panel, recorded):
    reads, changes = [], bench.history.value("SELECT total_changes()")
    bench.watcher.on_reading = lambda: reads.append(bench.count)
    assert bench.play(panel.shows("23.5", 110)) == []
    assert len(reads) == 2 and bench.history.value("SELECT total_changes()") == changes


def test_a_value_that_came_too_early_is_recorded_again_in_its_time(bench, panel, watch, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 10.0**6)
    watch(f"region = {REGION}\nmax_rate = 1\nmin_confidence = 0")
    assert bench.play(panel.shows("23.5"), panel.shows("28.5", 60)) == ["23.5", "28.5"]
    bench.history.run("UPDATE arrivals SET age_clock = age_clock - 6 * 3600")
    assert bench.play(panel.shows("28.5", 110)) == ["28.5"]
    assert [entry.value for entry in bench.history.readings()] == ["23.5", None, "28.5"]


def test_digits_that_differ_only_in_colour_are_read_and_kept_so(bench, panel, watch):
    picture = panel.picture("23.5", ink=(230, 40, 40), ground=(97, 97, 97))
    for step in range(8):
        bench.watcher.see(Frame(np.asarray(picture.convert("L")), step / 5, colours=lambda: np.asarray(picture)))
        bench.watcher.record_if_due()
    (entry,) = bench.history.readings()
    assert (entry.text, Image.open(entry.picture).mode) == ("23.5", "RGB")


def test_digits_that_go_out_with_their_glow_are_not_taken_for_covered(bench, panel, watch):
    def glowing(text):
        lit = panel.picture(text, ink=250, ground=15)
        glow = ImageChops.subtract(lit, panel.picture("", ground=15)).filter(ImageFilter.GaussianBlur(12))
        return [np.asarray(ImageChops.add(lit, glow))] * 8

    assert bench.play(glowing("280.0"), glowing("  0.0")) == ["280.0", "0.0"]
