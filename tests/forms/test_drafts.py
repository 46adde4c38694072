"""A draft written over a file that a person made."""

import random
import re
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from edge_mnn.forms.drafts import Draft, Part
from edge_mnn.records import EdgeMnnError

PATH = Path("/forms/exam.toml")
BY_HAND = """\
# The final exam
rotate = 90  # fed sideways

# Top right
[fields.student]  # on the cover
region = [0.50, 0.1, 0.9, 0.2]
length = 8  # with zeros

# Question one
[fields.q1]
max = 10.0

# The rest
[tables.marks]
rows = 2
columns = 3

# At the bottom
[fields.total]
sum_of = ["q1"]
"""
OTHER_SPELLINGS = [
    'fields = { a = { max = 1 }, "b c" = { min = 2 } }\n',
    "[fields]\na = { max = 1 }\nb = { min = 2 }\n",
    "[fields]\na.max = 1\nb.min = 2\nb.max = 3\n",
    "fields.a.max = 1\nfields.b.min = 2\n",
    '[fields.a]\nmax = 1\n[fields.a.allowed]\nfile = "x.csv"\n[fields.b.allowed]\nfile = "y.csv"',
    BY_HAND,
    "",
]


def draft_of(text):
    return Draft.of(tomllib.loads(text), PATH)


def changed(draft, old, **changes):
    return replace(draft, parts=tuple(replace(p, **changes) if p.name == old else p for p in draft.parts))


def test_an_unchanged_draft_changes_no_byte():
    assert draft_of(BY_HAND).written_over(BY_HAND) == BY_HAND


def test_a_renamed_field_keeps_its_place_and_its_comments():
    draft = changed(draft_of(BY_HAND), "student", name="Student no.")
    assert draft.written_over(BY_HAND) == BY_HAND.replace("fields.student", 'fields."Student no."')


def test_a_new_rule_goes_above_the_next_fields_comment():
    draft = changed(draft_of(BY_HAND), "q1", keys={"max": 10, "allowed": {"file": "a.csv"}})
    assert draft.written_over(BY_HAND) == BY_HAND.replace("10.0\n", '10.0\nallowed = {file = "a.csv"}\n')


def test_a_deleted_field_takes_no_other_fields_comment():
    draft = draft_of(BY_HAND)
    text = replace(draft, parts=draft.parts[1:]).written_over(BY_HAND)
    assert "student" not in text and "# Question one\n[fields.q1]" in text


@pytest.mark.parametrize("text", OTHER_SPELLINGS)
def test_any_edit_of_any_spelling_reads_back_as_the_draft(text):
    rng = random.Random(1)
    for _ in range(25):
        parts = [part for part in draft_of(text).parts if rng.random() < 0.8]
        parts += [Part(rng.choice(["fields", "tables"]), f"new {n}", {}) for n in range(rng.randrange(3))]
        names = [part.name for part in parts]
        names = rng.choice([names, names[::-1], [f'{name}."é"' for name in names]])
        keys = [{"min": 1}, {"allowed": {"file": "z.csv", "column": "No"}, "region": [0, 0, 0.5, 1]}]
        parts = [replace(p, name=n, keys=rng.choice([p.keys, *keys])) for p, n in zip(parts, names, strict=True)]
        parts = sorted(rng.choice([parts, parts[::-1]]), key=lambda part: part.group)
        draft = Draft(rng.choice([{}, {"template": "a.pdf", "rotate": 3.5}]), tuple(parts))
        back = draft_of(draft.written_over(text))
        assert (back.keys, back.parts) == (draft.keys, tuple(replace(p, was=p.name) for p in parts))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([], "no field yet"),
        ([Part("fields", "a", {}), Part("fields", "a", {})], "two fields are called “a”"),
        ([Part("fields", "a]\n[b", {})], "cannot name a field"),
        ([Part("fields", "q", {}), Part("fields", "q.1", {"min": 5, "max": 1})], "“q.1”: min is above its max"),
    ],
)
def test_a_fault_names_the_field(parts, words):
    with pytest.raises(EdgeMnnError, match=re.escape(words)):
        Draft({}, tuple(parts)).form(PATH)


def test_fields_that_are_spelled_inline_are_written_anew_below_their_comments():
    text = '[fields]  # all of them\n"#1" = { max = 1 }  # the first\n'
    assert draft_of(text).written_over(text) == '# all of them\n# the first\n\n[fields."#1"]\nmax = 1\n'
