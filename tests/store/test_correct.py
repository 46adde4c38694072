"""`correct` with a form's rules, `discard`, and renaming a form."""

import pytest

from edge_mnn.store.archive import prune
from edge_mnn.store.correct import AlreadyAnsweredError, correct, rename_fields, rename_form
from edge_mnn.store.history import Filter
from edge_mnn.store.settings import ArchiveSettings
from tests.support.records import EXAM, add, add_pile, answer, logged, write_form


@pytest.fixture
def pile(home, history):
    return add_pile(history, write_form(home, EXAM), "099? 77? 1 2", "012 1 1? 2")


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        ([2, "77"], "maximum of 10"),
        ([1, "--accept"], "not on the list"),
        ([1, "07"], "length"),
        ([2, "1 2"], "several"),
    ],
)
def test_a_text_that_breaks_a_rule_needs_force(pile, history, run, arguments, rule):
    refused = run("correct", *arguments)
    assert (refused.exit_code, rule in refused.stderr, "--force" in refused.stderr) == (1, True, True)
    assert history.count_corrected() == 0
    assert (run("correct", *arguments, "--force").exit_code, history.count_corrected("exam")) == (0, 1)


def test_no_number_breaks_no_rule_and_a_faulty_form_is_not_taken_for_none(pile, home, run):
    assert run("correct", 1, "--none").exit_code == 0
    (home.forms / "class.csv").unlink()
    assert "cannot be checked" in run("correct", 2, "77").stderr
    (home.forms / "exam.toml").unlink()
    assert run("correct", 2, "77").exit_code == 0


def test_a_second_answer_is_told_of_the_first(pile, home, history):
    correct(home, 2, "7", seen=None)
    with pytest.raises(AlreadyAnsweredError) as raised:
        correct(home, 2, "1", seen=None)
    assert (raised.value.entry.correction, history.get(2).value) == ("7", "7")
    assert correct(home, 2, "1", seen="7").value == "1"


def test_lines_are_parted_by_plain_newlines(home, history):
    assert correct(home, add(history).id, " 12 \r\n\r\n3,5\n").correction == "12\n3.5"


def test_a_discarded_sheet_leaves_review_exports_and_learning_until_it_is_restored(pile, history, run):
    run("correct", 2, "7")

    def state():
        taught, waiting = (history.newest(wanted) for wanted in (Filter(corrected=True), Filter(to_review=True)))
        assert (len(taught), len(waiting)) == (history.count_corrected(), history.count_to_review())
        return [row["id"] for row in logged(run)], len(taught), len(waiting), history.counts().total()

    before = state()
    assert run("discard", 3, 4).stdout == "1 pile.pdf page 1: discarded\n"
    assert state() == ([5, 6, 7, 8], 0, 1, 4)
    assert [(row["discarded"], row["value"]) for row in logged(run, "--all")[2:6:3]] == [(True, None), (False, "1")]
    assert "--undo" in run("correct", 1, "007").stderr
    run("discard", 1)  # again, which adds nothing
    run("discard", "--undo", 2)
    assert state() == before
    told = [(event.event, event.value) for event in history.events(after=9) if event.corrects == 2]
    assert (told, history.counts(ever=True).total()) == ([("discard", None), ("restore", "7")], 8)


def test_one_wrong_id_discards_nothing(pile, history, run):
    assert (run("discard", 1, 99).exit_code, history.counts().total()) == (1, 8)


def test_a_discarded_sheet_shields_its_picture_only_if_it_was_corrected(home, history, run):
    form = write_form(home, "[fields.n]")
    waiting, corrected, discarded = (add_pile(history, form, "1?", content=bytes(1000))[0] for _ in range(3))
    answer(history, corrected.id, "2")
    run("discard", corrected.id, discarded.id)
    assert prune(history, ArchiveSettings(max_mb=0.002)) == 1
    assert [bool(history.get(entry.id).picture) for entry in (waiting, corrected, discarded)] == [True, True, False]


def test_a_renamed_form_keeps_its_readings_counts_and_searches(pile, history):
    answer(history, 2, "7")
    rename_form(history, "exam", "final")
    assert (history.forms(), history.count_to_review("final"), history.counts("exam")) == (["final"], 2, {})
    assert [entry.id for entry in history.readings(Filter(form="final", search="012"))] == [5]
    assert {entry.form for entry in [*history.events(), *history.current()]} == {"final"}
    assert [entry.id for entry in history.current()] == [5, 6, 7, 8]


def test_fields_can_swap_names_or_take_that_of_one_that_is_gone(home, history):
    fields = "".join(f"[fields.{name}]\n" for name in "abcd") + "[tables.t]\nrows = 1\ncolumns = 1"
    add_pile(history, write_form(home, fields), "1 2 3 4 5")
    rename_fields(history, "exam", {"a": "b", "b": "a", "c": "d", "t": "marks"})
    assert [entry.field for entry in history.current()] == ["b", "a", "d", "d (deleted)", "marks.1.1"]
    assert [entry.text for entry in history.current()] == list("12345")
