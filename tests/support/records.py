"""Made-up readings for a history."""

import json

from edge_mnn.records import Reading, Status
from edge_mnn.store.entries import Arrival
from edge_mnn.store.forms import load_form
from edge_mnn.store.history import History

EXAM = """
[fields.student]
length = 3
digits_only = true
allowed = { file = "class.csv", column = "No" }
[fields.q1]
max = 10
[fields.q2]
max = 10
optional = true
[fields.total]
sum_of = ["q1", "q2"]
"""


def add(history, text="7", status="ok", source="a.png", **more):
    return history.add(Arrival([Reading(source, text=text, status=Status(status), **more)]))[0]


def answer(history, id, text):
    """A person's correction, whatever the field's rules."""
    return history.change(history.reading(id), "correction", correction=text)


def texts(home):
    with History(home) as history:
        return [entry.text for entry in history.readings()]


def logged(run, *options):
    return [json.loads(line) for line in run("log", "--json", *options).stdout.splitlines()]


def write_form(home, text, name="exam"):
    home.forms.mkdir(exist_ok=True)
    (home.forms / "class.csv").write_text("Name,No,Group\n=Ann,007,01\nB/../Bo,012,02\nCy,033,01\n")
    (home.forms / f"{name}.toml").write_text(text)
    return load_form(home, name)


def readings_of(form, *sheets, first_page=1, every=2):
    """Each sheet is a word for each field: `7` is ok, `7?` unsure and `-` empty."""
    readings = []
    for index, words in enumerate(sheets):
        for field, word in zip(form.all_fields, words.split(), strict=True):
            status = Status.EMPTY if word == "-" else Status.UNSURE if word.endswith("?") else Status.OK
            page = first_page + index * every
            readings.append(Reading("pile.pdf", page, form.name, field.name, word.strip("-?"), status, sheet=index + 1))
    return readings


def add_pile(history, form, *sheets, content=b"pile", **paging):
    picture = history.home.root / f"pile-{history.last_id()}.pdf"
    picture.write_bytes(content)
    return history.add(Arrival(readings_of(form, *sheets, **paging), picture, len(content), form))
