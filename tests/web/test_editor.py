"""What the editor and a form's pile do to the home."""

import io
import json
import re
import stat
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from edge_mnn.records import Reading, Status
from edge_mnn.store.entries import Arrival
from edge_mnn.store.form_edits import version_of
from edge_mnn.store.forms import form_names, load_form
from edge_mnn.store.history import History
from edge_mnn.store.settings import load_settings
from edge_mnn.web import piles
from tests.support.browsing import png, record_sheet, sheet, write_form
from tests.support.service import picture

EXAM = "# Mine\n[fields.mark]\nmax = 10  # of ten\n"


@pytest.fixture
def save(client, home):
    def post(name, was=None, field="mark", keys=None, form_keys=None, **more):
        parts = [{"group": "fields", "name": field, "was": was and "mark", "keys": keys or {"max": 10}}]
        data = {"name": name, "draft": json.dumps({"keys": form_keys or {}, "parts": parts})}
        return client.post(
            "/setup/form", data=data | ({"was": was, "version": version_of(home, was)} if was else {}) | more
        )

    return post


def upload(client, path, content, name):
    return client.post(path, data={"file": (io.BytesIO(content), name)})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"name": "../config"}, "cannot name a form"),
        ({"name": "test.part"}, "temporary"),
        ({"name": " "}, "a name"),
        ({"name": "a", "field": "a]\n[b"}, "cannot name a field"),
        ({"name": "a", "keys": {"max": "ten"}}, "“mark”: max must be a number, not 'ten'"),
        ({"name": "a", "keys": {"region": [0.5, 0, 0.5, 1]}}, "“mark”: region"),
        ({"name": "a", "keys": {"allowed": "../web-secret"}}, "no file of this form"),
        ({"name": "a", "draft": "[]"}, "no draft"),
    ],
)
def test_a_bad_draft_saves_nothing(save, home, arguments, words):
    response = save(**arguments)
    assert (response.status_code, words in response.text, form_names(home)) == (400, True, [])


def test_another_form_or_an_unseen_edit_is_written_over_only_with_consent(save, home):
    write_form(home, "exam", EXAM)
    write_form(home, "quiz", EXAM)
    assert save("EXAM", keys={"max": 5}).status_code == 409
    assert save("exam", "exam", keys={"max": 5}, version="older").status_code == 409
    assert save("Exam", "quiz", overwrite="yes").status_code == 400
    assert (home.forms / "exam.toml").read_text() == EXAM
    save("EXAM", keys={"max": 5}, overwrite="yes")
    assert form_names(home) == ["exam", "quiz"] and load_form(home, "exam").fields[0].max == 5


def test_a_renamed_form_and_field_keep_their_readings_folder_comments_and_camera(save, client, home):
    write_form(home, "exam", EXAM)
    record_sheet(home, "exam", mark="7")
    home.config.write_text('[camera]\nform = "exam"  # the bench\n')
    home.config.chmod(0o600)
    (waiting := home.inbox / "exam/a.png").parent.mkdir(parents=True)
    waiting.touch()
    assert "still to be read" in save("Exam 2", "exam").text and form_names(home) == ["exam"]
    waiting.unlink()

    assert save("Exam 2", "exam", "Student no.", camera="yes").status_code == 200
    assert (home.forms / "Exam 2.toml").read_text() == EXAM.replace("mark", '"Student no."')
    with History(home) as history:
        assert [(entry.form, entry.field) for entry in history.readings()] == [("Exam 2", "Student no.")]
    assert home.config.read_text() == '[camera]\nform = "Exam 2"  # the bench\n'
    assert stat.S_IMODE(home.config.stat().st_mode) == 0o600 and (home.inbox / "Exam 2").is_dir()

    client.post("/setup/delete", data={"form": "Exam 2"})
    assert form_names(home) == [] and load_settings(home).camera.form is None
    assert "7" in client.get("/readings/1").text


def test_a_field_that_takes_a_deleted_ones_name_does_not_take_its_readings(save, home):
    write_form(home, "exam", EXAM + "[fields.total]\n")
    record_sheet(home, "exam", mark="7", total="9")
    save("exam", "exam", "total")
    with History(home) as history:
        assert {entry.field: entry.text for entry in history.readings()} == {"total": "7", "total (deleted)": "9"}


def test_a_table_is_shown_by_its_rows_that_are_not_blank(client, home):
    write_form(home, "list", "[tables.t]\nrows = 3\ncolumns = 2\n")
    record_sheet(
        home, "list", **{f"t.{1 + n // 2}.{1 + n % 2}": text for n, text in enumerate(["5", "", "", "", "", "8?"])}
    )
    page = client.get("/review").text
    assert "<bdi>t</bdi>, row 3, column 2" in page
    table = page.partition("<table>")[2].partition("</table>")[0]
    assert " ".join(re.sub("<[^>]+>", " ", table).split()) == "t 1 2 1 5 \N{EN DASH} 3 \N{EN DASH} 8"


def test_a_class_list_stays_for_as_long_as_a_form_names_it(save, client, home):
    assert "“a.csv” has no column of numbers" in upload(client, "/setup/list", b"Name\nA\n", "a.csv").text
    kept = upload(client, "/setup/list", b"Class 7\n\nName;No;Seat\nA;007;1\nB;012;2\n", "../7 b.csv").json
    assert kept["columns"] == [["No", "007"], ["Seat", "1"]]
    for name in "ab":
        save(name, keys={"allowed": {"file": kept["file"], "column": "No"}})
    save("a", "a")
    assert load_form(home, "b").fields[0].allowed == {"007", "012"}
    client.post("/setup/delete", data={"form": "b"})
    assert not list(home.forms.glob("files/*"))


def test_a_template_is_shown_page_by_page_and_turned_but_no_other_file_is(client, home):
    assert "not a picture" in upload(client, "/setup/template", b"words", "a.pdf").text
    content = io.BytesIO()
    sheet().save(content, "TIFF", save_all=True, append_images=[Image.new("L", (300, 200))])
    file = upload(client, "/setup/template", content.getvalue(), "blank.tiff").json["file"]
    response = client.get("/setup/picture", query_string={"file": file, "page": 2, "rotate": 90})
    assert (Image.open(io.BytesIO(response.data)).size, response.headers["X-Pages"]) == ((200, 300), "2")
    (home.root / "other.png").write_bytes(png(sheet()))
    assert client.get("/setup/picture?file=../other.png").status_code == 400


def test_a_faulty_form_opens_in_the_editor_with_its_fault(client, home):
    write_form(home, "exam", '[fields.a]\nallowed = "gone.csv"\nmax = inf\nmin = 2026-01-01\n')
    for path in ("/setup", "/setup/form?form=exam", "/pile?form=exam"):
        response = client.get(path)
        assert response.status_code == 200 and "must be a number" in response.text and "Infinity," not in response.text


def test_a_file_reaches_the_inbox_only_when_all_its_pieces_have_and_replaces_none(client, home):
    def send(offset, piece, name="../scan.pdf"):
        query = {"form": "exam", "upload": "1", "name": name, "size": len(content), "offset": offset}
        return client.post("/pile", query_string=query, data=piece)

    write_form(home, "exam", EXAM)
    content, folder = picture("1", "PDF"), home.inbox / "exam"
    for _ in range(2):
        send(0, content[:1500])
        assert (folder / ".upload-1").exists() and not (folder / "scan (2).pdf").exists()
        send(1500, content[1500:])
    assert "was lost" in send(1500, content[1500:]).text and "not a picture" in send(0, b"words").text
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"scan.pdf": content, "scan (2).pdf": content}
    assert "2 files waiting" in client.get("/pile?form=exam").text


def test_the_pdfs_name_the_sheets_that_are_missing_from_them(client, home):
    write_form(home, "exam", EXAM)
    assert "no sheet" in client.get("/pile.zip?form=exam").text
    record_sheet(home, "exam", mark="7")
    Path(record_sheet(home, "exam", mark="8")[0].picture).unlink()
    archive = zipfile.ZipFile(io.BytesIO(client.get("/pile.zip?form=exam").data))
    assert archive.namelist() == ["7.pdf", "MISSING.txt"] and b"picture is gone" in archive.read("MISSING.txt")


def test_older_leads_through_every_sheet_whole_and_once(app, home, monkeypatch):
    monkeypatch.setattr(piles, "MOST_READINGS", 7)
    readings = [Reading("a.pdf", n, "exam", field, "1", Status.OK, sheet=n) for n in range(1, 9) for field in "abc"]
    with History(home) as history:
        history.add(Arrival(readings))
    seen, before = [], 100
    with app.app_context():
        while before:
            sheets, before = piles._newest_sheets("exam", before)
            seen += [(sheet[0].page, len(sheet)) for sheet in sheets]
    assert seen == [(page, 3) for page in range(8, 0, -1)]
