"""One record for each card, on made-up films."""

import sqlite3
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from edge_mnn import read as read_file
from edge_mnn.camera.scene import agreed
from edge_mnn.datasets.drawn import draw_picture
from edge_mnn.imaging.pages import page_of
from edge_mnn.records import EdgeMnnError, Reading, Status
from edge_mnn.store.forms import load_form
from edge_mnn.store.settings import ArchiveSettings
from tests.support.film import Studio, card_texts, shift
from tests.support.records import write_form

SMALL = (400, 300)


@pytest.fixture
def studio():
    return Studio(size=SMALL)


@pytest.fixture
def recorded(bench, studio):
    """The card 358 lies on the table, and has its record."""
    assert bench.play(studio.still(), studio.put(studio.write("358")), studio.still()) == ["358"]
    return studio.card


def test_a_shift_with_hands_shadows_a_night_and_a_restart_gives_one_record_a_card(bench, studio):
    texts, records = card_texts(12), []
    for part in shift(studio, texts):
        bench.restart()
        records += bench.play(part)
    assert records == texts


@pytest.mark.parametrize("table", [{"table": 218, "grain": 0}, {"table": 35, "noise": 6}, {"grain": 16}])
def test_the_same_card_is_new_only_after_it_was_taken_away(bench, table):
    studio = Studio(size=SMALL, **table)
    card = studio.write("58")
    assert bench.play(studio.still()) == []
    for _ in range(2):
        assert bench.play(studio.put(card, exactly=True), studio.still()) == ["58"]
        assert bench.play(studio.wave(), studio.still(), studio.take(), studio.still()) == []


def test_a_card_that_was_there_from_the_start_can_be_shown_again(bench, studio):
    studio.card = card = studio.write("58")
    assert bench.play(studio.still(), studio.take(), studio.still(), studio.put(card), studio.still()) == ["58", "58"]


def test_a_glimpse_of_the_table_is_enough_to_part_two_cards(bench, studio, recorded):
    assert bench.play(studio.take(), studio.still(2), studio.put(recorded), studio.still()) == ["358"]


def test_the_same_number_on_another_card_laid_on_top_is_a_new_record(bench, studio, recorded):
    assert bench.play(studio.put(studio.write("358")), studio.still()) == ["358"]


@pytest.mark.parametrize("offset", [-0.15, -0.08, 0, 0.08, 0.15])
def test_a_hand_that_rests_on_the_number_is_no_new_card(bench, studio, recorded, offset):
    assert bench.play(studio.lean(offset), studio.still()) == []


def test_nothing_is_read_while_a_hand_moves(bench, studio):
    studio.card = studio.write("58")
    assert bench.play(studio.frame(hand=(0.3 + step / 100, 0.75)) for step in range(30)) == []
    assert bench.play(studio.still()) == ["58"]


def test_the_time_to_rest_is_a_setting(bench, studio):
    bench.restart(rest_seconds=3)
    studio.card = studio.write("58")
    assert bench.play(studio.still(15)) == []
    assert bench.play(studio.still(1)) == ["58"]


def test_a_trembling_camera_still_comes_to_rest(bench, studio):
    studio.card = studio.write("58")
    assert bench.play(np.roll(frame, step % 2, axis=(0, 1)) for step, frame in enumerate(studio.still(20))) == ["58"]


@pytest.mark.parametrize("night", [(2, 2), (40, 25)], ids=["black", "all gain and noise"])
def test_a_restart_in_the_night_does_not_record_the_card_again(bench, studio, recorded, night):
    dark = list(studio.rng.normal(*night, (10, *SMALL[::-1])).clip(0, 255).astype(np.uint8))
    assert bench.play(dark) == []
    bench.restart()
    assert bench.play(dark, studio.still()) == []


def test_a_restart_knows_that_the_card_was_taken_away(bench, studio, recorded):
    bench.play(studio.take(), studio.still())
    bench.restart()
    studio.card, studio.place = recorded, (0.5, 0.5)
    assert bench.play(studio.still()) == ["358"]


def test_a_thousand_frames_of_a_still_scene_write_nothing(bench, studio, recorded, home):
    def on_disk():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in home.root.rglob("*")}

    before = on_disk()
    assert bench.play(studio.still(1000)) == []
    assert on_disk() == before


def test_a_card_is_recorded_once_the_disk_has_room(bench, studio):
    roomy = bench.watcher.settings
    bench.watcher.settings = replace(roomy, archive=ArchiveSettings(min_free_mb=1e12))
    studio.card = studio.write("58")
    assert bench.play(studio.still()) == []
    assert "nearly full" in bench.watcher.problem
    bench.watcher.settings = roomy
    assert bench.play(studio.still(60)) == ["58"]
    assert bench.watcher.problem is None


def test_a_card_and_its_note_are_committed_together(bench, studio, monkeypatch):
    def power_cut(*_):
        raise sqlite3.InterfaceError

    studio.card = studio.write("58")
    with monkeypatch.context() as patch, pytest.raises(sqlite3.InterfaceError):
        patch.setattr(bench.watcher.cards, "add", power_cut)
        bench.play(studio.still())
    bench.restart()
    bench.play(studio.still())
    assert [entry.text for entry in bench.history.readings()] == ["58"]


def test_an_interval_reads_whatever_is_there(bench, studio):
    bench.restart(every_seconds=2)
    studio.card = studio.write("58")
    assert bench.play(studio.still(30)) == ["58"] * 3


def test_rotation_and_flips_come_before_reading_and_keeping(bench, studio):
    bench.restart(rotate=90, hflip=True)
    studio.card = studio.write("58")
    assert bench.play(np.rot90(frame[:, ::-1]) for frame in studio.still()) == ["58"]
    assert Image.open(bench.history.get(1).picture).size == SMALL


def test_what_moves_outside_the_form_does_not_matter(bench, studio, home):
    bench.restart(form="card")
    studio.card = studio.write("58")
    assert bench.play(studio.still()) == []
    assert "card" in bench.watcher.problem
    home.forms.mkdir(exist_ok=True)
    (home.forms / "card.toml").write_text("[fields.lot]\nregion = [0.3, 0.35, 0.7, 0.65]")
    bench.watcher.reload()
    assert bench.play(studio.frame(hand=(step % 9 / 9, 0.8)) for step in range(40)) == ["58"]
    assert (bench.history.get(1).form, bench.history.get(1).field) == ("card", "lot")


def test_a_region_that_is_saved_is_watched_at_once(bench, studio, home):
    write_form(home, "[fields.lot]\nregion = [0, 0, 0.1, 0.1]", "card")
    bench.restart(form="card")
    assert bench.play(studio.still()) == []
    write_form(home, "[fields.lot]\nregion = [0.25, 0.3, 0.75, 0.7]", "card")
    studio.card = studio.write("58")
    assert bench.play(studio.still()) == ["58"]


@pytest.mark.parametrize("flips", [{}, {"hflip": True}, {"hflip": True, "vflip": True}])
def test_the_camera_and_the_form_turn_by_any_angle(bench, studio, home, flips):
    home.forms.mkdir()
    (home.forms / "card.toml").write_text("rotate = -15\n[fields.lot]\nregion = [0.25, 0.35, 0.75, 0.65]")
    bench.restart(form="card", rotate=215, **flips)

    def as_mounted(frames):
        for frame in frames:
            tilted = np.asarray(Image.fromarray(frame).rotate(-15, Image.Resampling.BICUBIC, fillcolor=110))
            mirrored = tilted[:: -1 if "vflip" in flips else 1, :: -1 if "hflip" in flips else 1]
            yield np.asarray(Image.fromarray(mirrored).rotate(215, Image.Resampling.BICUBIC, fillcolor=110))

    studio.card = studio.write("58")
    assert bench.play(as_mounted(chain(studio.still(), studio.lean(0), studio.still()))) == ["58"]
    newest, region = bench.watcher.newest, (0.3, 0.4, 0.7, 0.6)
    watched, read = newest.view(region, -15, 999), page_of(newest.upright(in_colour=False), -15).grey(region, 999)
    assert np.corrcoef(watched.ravel(), read.ravel())[0, 1] > 0.8
    assert read_file(bench.history.get(1).picture, form=load_form(home, "card"))[0].text == "58"


def test_no_frame_is_read_while_the_lens_moves_and_one_that_hunts_is_reported(bench, studio):
    studio.card = studio.write("58")
    assert bench.play(studio.still(20, blur=2), focusing=True) == []
    assert bench.watcher.problem is None and bench.watcher.jpeg()
    assert bench.play([studio.frame()] * 150, focusing=True) == []
    with pytest.raises(EdgeMnnError, match="LensPosition"):
        bench.watcher.capture(again=False)
    assert bench.play(studio.still()) == ["58"]
    assert bench.watcher.problem is None


def test_cards_are_read_beside_something_that_never_rests(bench, studio):
    def beside_a_fan(*actions):
        for step, frame in enumerate(chain(*actions)):
            frame[:20, step % 2 * 20 :][:, :20] = 250
            yield frame

    studio.card = studio.write("58")
    assert bench.play(beside_a_fan(studio.still(80))) == ["58"]
    assert bench.play(beside_a_fan(studio.take(), studio.put(studio.write("27")), studio.still(20))) == ["27"]


def test_a_digit_added_after_a_pause_is_a_new_record_even_if_unsure(bench, studio, home):
    home.forms.mkdir()
    (home.forms / "card.toml").write_text("[fields.lot]\nlength = 5")
    bench.restart(form="card")
    studio.card = studio.write("35")
    assert bench.play(studio.still()) == ["35"]
    studio.card = card = studio.card.copy()
    card.paste(studio.write("8").crop((100, 0, 150, card.height)), (card.width - 75, 0))
    studio.staged = None
    assert bench.play(studio.still()) == ["358"]


def test_all_frames_must_agree_for_ok():
    eight, three = (Reading("camera", text=text, status=Status.OK, confidence=0.999) for text in "83")
    assert agreed([eight, eight, eight]) == eight
    doubtful = agreed([eight, eight, three])
    assert (doubtful.text, doubtful.status) == ("8", Status.UNSURE)
    assert "'3'" in doubtful.reason


def test_the_known_table_is_not_read_again_but_faint_pencil_on_it_is(bench):
    studio, reads = Studio(size=(1280, 960), table=218, grain=0), []
    bench.play(studio.still())
    bench.watcher.on_reading = lambda: reads.append(bench.count)
    assert bench.play([studio.frame(hand=(0.5, 0.5))], studio.still()) == reads == []
    studio.card = studio.write("58").resize((260, 160)).point(lambda grey: 163 + grey / 4)
    assert bench.play([studio.frame(hand=(0.5, 0.5))], studio.still()) == ["58"]


def test_with_a_template_each_sheet_is_one_record_however_it_lies(bench, home):
    pytest.importorskip("cv2")
    pytest.importorskip("PIL", minversion="10.1", reason="its own font has one size")
    studio, blank = Studio(size=(960, 720)), Image.new("L", (600, 420), 255)
    pen = ImageDraw.Draw(blank)
    lines = ["GOODS RECEIVED", "Supplier and address of the works", "Checked by the clerk on duty", "Lot number"]
    for row, line in enumerate(lines):
        pen.text((30 + 17 * row, 20 + 55 * row), line, 0, ImageFont.load_default(32 - 2 * row))
    pen.rectangle((240, 250, 560, 390), outline=0, width=3)
    home.forms.mkdir()
    blank.save(home.forms / "blank.png")
    (home.forms / "slip.toml").write_text('template = "blank.png"\n[fields.lot]\nregion = [0.41, 0.61, 0.92, 0.91]')
    bench.restart(form="slip")

    def slip(text, turn=0):
        sheet = blank.copy()
        if text:
            sheet.paste(written := draw_picture(text, studio.rng, height=50), (290, 262), ImageOps.invert(written))
        return sheet.rotate(turn, expand=True).point(lambda grey: 45 + 0.68 * grey)

    assert bench.play(studio.still(), studio.put(slip("")), studio.still(), studio.take()) == []
    assert bench.play(studio.put(slip("358")), studio.still(), studio.nudge(), studio.still()) == ["358"]
    assert bench.play(studio.take(), studio.still(), studio.put(slip("27", 180)), studio.still()) == ["27"]
    assert bench.play(studio.put(slip("27", 90)), studio.still(), studio.wave(), studio.still()) == ["27"]
    assert bench.watcher.problem is None
