"""Reading files again."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest
from PIL import Image

from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError, Reading, Status
from edge_mnn.store.correct import correct, discard
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import Filter
from edge_mnn.store.reread import reread
from tests.store.test_history import set_clock
from tests.support.pictures import encoded, written
from tests.support.records import add_pile, answer, logged, readings_of, write_form

TWO_FIELDS = "[fields.a]\n[fields.b]\n"


@pytest.fixture
def form(home):
    return write_form(home, TWO_FIELDS)


def again(history, form, *sheets, arrival=1, **paging):
    return reread(history, arrival, form, lambda path, form: readings_of(form, *sheets, **paging))


def values(history):
    return [entry.value for entry in history.readings()]


def test_the_command_reads_with_todays_region_and_keeps_corrections(home, history, run):
    page = Image.new("L", (900, 900), 255)
    for top, text in [(80, "27"), (680, "40")]:
        page.paste(written(text), (380, top))
    form = write_form(home, "[fields.a]\nregion = [0, 0.4, 1, 0.6]\n[fields.b]\nregion = [0, 0.7, 1, 1]")
    add_pile(history, form, "- 4?", content=encoded(page))
    run("correct", 2, "41")
    write_form(home, "[fields.a]\nregion = [0, 0, 1, 0.3]\n[fields.b]\nregion = [0, 0.7, 1, 1]")
    assert run("reread", "--form", "exam").stdout.startswith("pile.pdf: 2 read, 2 changed, 1 still corrected")
    rows = [(row["source"], row["text"], row["correction"], row["replaces"]) for row in logged(run)]
    assert rows == [("pile.pdf", "27", None, 1), ("pile.pdf", "40", "41", 2)]
    assert [row["replaced"] for row in logged(run, "--all")] == [True, True, False, False]
    assert [line.split()[3] for line in run("log", "--all").stdout.splitlines()[1:3]] == ["replaced"] * 2
    assert [run("reread", *words).exit_code for words in ([1], ["--since", "1h"], [], ["--form", "x"])] == [0, 0, 2, 1]


def test_an_old_id_stands_for_the_reading_that_replaced_it(home, history, form):
    add_pile(history, form, "1? 2?")
    again(history, form, "3? 4")
    again(history, form, "5? 4")
    assert correct(home, 1, "9").corrects == 5
    assert (values(history), history.count_to_review(), history.counts()) == (["9", "4"], 0, {"ok": 1, "unsure": 1})
    assert [entry.id for entry in history.newest(Filter(corrected=True))] == [5], "it is learnt once, in its new place"


def test_corrections_and_discards_stay_with_their_page_when_sheets_are_parted_anew(home, history, form):
    add_pile(history, form, "1? 1", "2? 2", "3? 3", "4? 4", "5? 5", every=1)
    for id, text in [(3, "22"), (5, "33")]:
        answer(history, id, text)
    discard(home, [9])
    outcome = again(history, form, "1 1", "3 3", "5 5", every=2)
    assert values(history) == ["1", "1", "33", "3"]
    assert (outcome.corrections, len(outcome.disputed), outcome.unplaced) == (1, 1, [3])
    with pytest.raises(EdgeMnnError, match="read again"):
        correct(home, 3, "2")
    assert [(event.event, event.value) for event in history.events() if event.corrects == 3][-1] == ("discard", None)
    again(history, form, "1 1", "2 2", "3 3", "4 4", "5 5", every=1)
    assert values(history)[::2] == ["1", "22", "33", "4"]


def test_an_old_file_keeps_its_day_and_does_not_become_the_current_value(history, form, monkeypatch):
    then = datetime.now() - timedelta(days=30)
    set_clock(monkeypatch, then)
    add_pile(history, form, "1 2")
    monkeypatch.undo()
    add_pile(history, form, "3 4")
    again(history, form, "5 6")
    assert [entry.text for entry in history.current()] == ["3", "4"]
    day_after = then + timedelta(days=1)
    assert [entry.text for entry in history.readings(Filter(until=day_after))] == ["5", "6"]
    assert [entry.text for entry in history.newest(Filter(until=day_after, all=True))] == ["6", "5", "2", "1"]
    assert [entry.text for entry in history.readings(Filter(since=day_after))] == ["3", "4"]
    again(history, form, "7 8", arrival=2)
    assert [entry.text for entry in history.current()] == ["7", "8"]


def test_a_file_that_is_gone_or_fails_now_keeps_its_readings(history, form, run):
    (first, _) = add_pile(history, form, "1 2", content=b"no longer a picture")
    assert "not a picture" in run("reread", first.id).stderr
    Path(first.picture).unlink()
    result = run("reread", "--form", "exam")
    assert (result.exit_code, "is gone" in result.stderr, values(history)) == (1, True, ["1", "2"])


def test_a_file_that_was_overwritten_where_it_lay_is_not_read_as_the_old_one(home, history, form):
    (first, _) = add_pile(history, form, "1 2")
    stored = history.stored_path(first.picture)
    history.run("INSERT INTO kept (path, size, modified) VALUES (?, 4, 0)", [stored])
    assert again(history, form, "3 4").problem == "its picture has changed since"


def test_a_failed_file_that_was_dismissed_gets_its_readings(home, history, form):
    (picture := home.root / "pile.pdf").touch()
    (failed,) = history.add(Arrival([Reading("pile.pdf", form="exam", field="a", reason="no library")], picture))
    answer(history, failed.id, "")
    again(history, form, "1 2")
    assert values(history) == ["1", "2"]


def test_a_correction_made_while_the_file_is_read_stays(home, history, form):
    add_pile(history, form, "1? 2")

    def slowly(path, form):
        correct(home, 1, "7")
        return readings_of(form, "1? 2")

    reread(history, 1, form, slowly)
    assert values(history) == ["7", "2"]


def test_a_fault_after_good_pages_is_a_sheet_of_its_own(history):
    good = Reading("a.pdf", text="1", status=Status.OK)
    entries = history.add(Arrival([good, Reading("a.pdf", 2, reason="cut off")], form=Form()))
    assert [entry.sheet for entry in entries] == [1, 2]


def test_a_meter_is_held_to_the_values_before_it_when_recorded_read_again_and_corrected(home, history, run):
    form = write_form(home, "[fields.energy]\nincreasing = true")
    for text in ("100", "90", "120"):
        add_pile(history, form, text)
    assert values(history) == ["100", None, "120"]
    again(history, form, "80", arrival=2)
    assert values(history) == ["100", "120", None]
    assert "below the last value, 100" in run("correct", 2, "95").stderr
    again(history, form, "110", arrival=2)
    assert values(history) == ["100", "120", "110"]
