"""Form files, lists of allowed values, and the rules that they set."""

import json
from pathlib import Path

import pytest

from edge_mnn.forms.allowed import class_list
from edge_mnn.forms.files import FIELD_KEYS, FORM_KEYS
from edge_mnn.forms.form import Field, Form, ListFile, Table
from edge_mnn.ocr.status import judge
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.forms import load_form
from tests.support.pictures import written

EXAM = """\
every = 4  # pages for each person
rotate = 180

[fields.student]
region = [0.55, 0.04, 0.97, 0.12]  # top right
length = 8
digits_only = true
allowed = { file = "class.csv", column = "Student no" }
min_confidence = 0.999

[fields.mark]
length = [1, 3]
min = 0
max = 20
decimals = 1
"""
CLASS = frozenset({"00123456", "20240007"})


@pytest.fixture
def form(home):
    """Writes a form and its list, and loads them."""
    home.forms.mkdir()

    def write(text=EXAM, listed=b"Student no\n00123456\n20240007\n"):
        (home.forms / "exam.toml").write_text(text, encoding="utf-8")
        (home.forms / "class.csv").write_bytes(listed)
        return load_form(home, "exam")

    return write


def test_every_key_is_loaded(form):
    student = Field("student", (0.55, 0.04, 0.97, 0.12), (8, 8), True, CLASS, 0.999)
    assert form() == Form("exam", (student, Field("mark", length=(1, 3), min=0, max=20, decimals=1)), 4, 180)


def test_a_form_without_fields_reads_the_whole_page(form):
    assert form("rotate = 90").fields == (Field(),)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[fields.a]\nlenght = 8", "fields.a.lenght.*fields.a.length"),
        ("[field.a]\nlength = 8", "did you mean 'fields'"),
        ("length = 8", r"length belongs to a field"),
        ("[fields]\nlength = 8", "fields.length must be a table"),
        ("[fields.a]\nevery = 2", "belongs to the whole form"),
        ("[fields.a]\nlength = '8'", "length must be a count"),
        ("[fields.a]\nlength = [8, 4]", "fewest digits first"),
        ("[fields.a]\nregion = [100, 20, 400, 80]", "region.*fractions"),
        ("[fields.a]\nmin = 5\nmax = 1", "above its max"),
        ("[fields.a]\nmin_confidence = 99", "min_confidence must be at most 1"),
        ("[fields.a]\ndigits_only = true\ndecimals = 1", "would drop the point"),
        ("[fields.a]\nallowed = []", "lists no numbers"),
        ("[fields.a]\nallowed = [123]\nlength = 4", "not 4 digits long: '123'"),
        ("[fields.a]\nallowed = { column = 'id' }", "names no file"),
        ("rotate = 450", "at most 360"),
        ("# nothing", "is empty"),
        ("template = 'gone.pdf'", "gone.pdf is not there"),
        ("template = 'a'\nsample = 'b'", "do the same job"),
        ("[tables.t]\nrows = 3", "rows and columns go together"),
        ("[tables.t]\nrows = 3000\ncolumns = 3000", "more than 20000 cells"),
        ("[fields.q1]\n[fields.total]\nsum_of = ['ql']", "did you mean 'q1'"),
        ("every = 0", "at least 1"),
        ("[fields.a", "not valid TOML"),
    ],
)
def test_a_fault_in_a_form_names_the_file_and_the_cause(form, text, said):
    with pytest.raises(EdgeMnnError, match=f"exam.toml.*{said}"):
        form(text)


@pytest.mark.parametrize(
    ("kind", "keys", "said"),
    [
        (Field, {"region": (0.9, 0, 0.1, 7)}, "region.*fractions"),
        (Field, {"length": (8, 4)}, "fewest digits first"),
        (Field, {"min_confidence": 99}, "at most 1"),
        (Field, {"max": "20"}, "max must be a number"),
        (Field, {"allowed": "123"}, "allowed must be a list"),
        (Form, {"every": 0}, "at least 1"),
        (Form, {"fields": [Field(), Field()]}, "same name"),
    ],
)
def test_the_library_refuses_what_a_file_would(kind, keys, said):
    with pytest.raises(EdgeMnnError, match=said):
        kind(**keys)


SUMS = """\
template = "class.csv"
[fields.student]
allowed = "class.csv"
[fields.total]
sum_of = ["marks.*.2", "marks.1.*"]
[tables.marks]
region = [0, 0, 0.8, 0.6]
rows = 3
columns = 2
max = 20
"""


def test_a_table_s_cells_are_optional_fields_that_a_sum_may_name(form):
    exam = form(SUMS)
    assert exam.field("marks.3.2") == Field("marks.3.2", (0.4, 0.6 * 2 / 3, 0.8, 0.6), max=20, optional=True)
    assert exam.field("marks.4.1") is None and len(exam.all_fields) == 8
    assert [part.name for part in exam.parts_of(exam.fields[1])] == ["marks.1.2", "marks.2.2", "marks.3.2", "marks.1.1"]


def test_a_form_and_its_class_list_survive_json(form):
    exam = form(SUMS, b"Class 7\nSurname;First name;No;Seat\n't Hart;Ada;007;B\nLi;Bo;12;\n")
    copy = Form.from_dict(json.loads(json.dumps(exam.as_dict())))
    listed = class_list(copy.fields[0])
    assert copy == exam and listed.headings == ("Surname", "First name", "Seat")
    assert (listed.rows["12"], listed.name_of("007")) == (("Li", "Bo", ""), "'t Hart Ada")


def test_an_unknown_form_names_the_nearest(form, home):
    form()
    for name in "exams", "../forms/exam":
        with pytest.raises(EdgeMnnError, match="did you mean 'exam'"):
            load_form(home, name)


@pytest.mark.parametrize(
    "listed",
    [
        b"\xef\xbb\xbfStudent no,Name\r\n00123456,Ada\r\n20240007,Bo\r\n",
        b"Name;Student no;Mark\nZo\xeb, A;00123456;1,5\n;;\nBo;20240007;2\n\n",
        b'Name\tSTUDENT  NO.\r"Ada\nL."\t 00123456 \rBo\t"20240007"',
        b"sep=,\nClass of 2024,,\n,,\n,Name,Student no\n,Ada,00123456\n,Name,Student no\n,Bo,20240007\n,,Total: 2",
        b'Student no,Name\n"=""00123456""",Ada\n\'20240007,Bo\n00123456,Ada again\n,No number yet',
    ],
)
@pytest.mark.parametrize("column", [', column = "Student no"', ""])
def test_a_list_reads_the_same_however_it_was_saved(form, listed, column):
    text = f'[fields.student]\nlength = 8\nallowed = {{ file = "class.csv"{column} }}'
    assert form(text, listed).fields[0].allowed == CLASS


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        (b"Student no\n123456\n20240007\n7", r"'123456' \(line 2\), '7' \(line 4\); if leading zeros were lost"),
        (b"Student no\n2.02E+07", r"not a plain number: '2.02E\+07' \(line 2\)"),
        (b"Student no\n2024000.0", "takes only digits"),
        (b"Name,Number\nAda,00123456", "no column 'Student no': name one of 'Name', 'Number'"),
        (b"Student no,Student no\n00123456,20240007", "several columns"),
        (b"Student no\nS0123456", "lists no numbers"),
        ("Student no\n00123456".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_fault_in_a_list_is_named(form, listed, said):
    with pytest.raises(EdgeMnnError, match=f"class.csv.*{said}"):
        form(listed=listed)


def test_a_column_is_never_guessed_among_equals(form):
    with pytest.raises(EdgeMnnError, match=r"several columns of numbers.*'Seat', 'Room'"):
        form('[fields.a]\nallowed = "class.csv"', b"Seat,Room\n11,20\n12,21")


def test_decimal_commas_in_a_list_are_points_unless_they_may_mark_thousands(form):
    text = '[fields.a]\nallowed = { file = "class.csv", column = "kg" }'
    assert form(text, b"kg\n12,5\n-3").fields[0].allowed == {"12.5", "-3"}
    with pytest.raises(EdgeMnnError, match="thousands"):
        form(text, b"kg\n1,250")


def test_a_changed_list_counts_at_once(form):
    form()
    assert form(listed=b"Student no\n00123456\n20240008\n").fields[0].allowed == {"00123456", "20240008"}


@pytest.mark.parametrize(
    ("rules", "obeys", "breaks", "reason"),
    [
        ({"length": (3, 3)}, "007", "0007", "4 digits, expected 3"),
        ({"length": (2, 3)}, "-1.25", "7", "1 digit, expected 2 to 3"),
        ({"length": (4, 4)}, "1234", "12 34", "several numbers"),
        ({"allowed": frozenset({"07"})}, "07", "7", "not on the list"),
        ({"min": 0}, "0", "-0.5", "below the minimum of 0"),
        ({"max": 20}, "20.0", "20.5", "above the maximum of 20"),
        ({"max": 20}, "1.2", "1.2.3", "not one number"),
        ({"decimals": 1}, "12", "1.25", "too many decimals"),
        ({"decimals": 0}, "12", "1.2", "too many decimals"),
    ],
)
def test_a_broken_rule_makes_a_sure_reading_unsure(rules, obeys, breaks, reason):
    field = Field(**rules)
    assert judge(Transcript(obeys, 1.0), field) == ("ok", None)
    status, said = judge(Transcript(breaks, 1.0), field)
    assert status == "unsure" and reason in said


def test_obeying_the_rules_never_makes_a_doubtful_reading_ok():
    field = Field(length=(1, 1), allowed=frozenset("7"))
    assert judge(Transcript("7", 0.3), field)[0] == judge(Transcript("7", 1.0, "a letter"), field)[0] == "unsure"
    assert judge(Transcript("7", 0.9985), Field(min_confidence=0.999)) == ("unsure", "confidence is below 0.999")
    assert judge(Transcript(""), field) == ("empty", None)


def test_a_number_is_never_cut_padded_or_bent_to_fit(run, tmp_path):
    numbers = ["00123456", "001234567", "0123456", "00123458"]
    for index, number in enumerate(numbers):
        written(number).save(tmp_path / f"{index}.png")
    (tmp_path / "class.csv").write_text("Seat,Student no\n1,00123456\n2,00123457\n")
    result = run("read", tmp_path, "--json", "--length", 8, "--digits-only", "--allowed", tmp_path / "class.csv")
    readings = [json.loads(line) for line in result.stdout.splitlines()]
    assert [reading["text"] for reading in readings] == numbers
    assert [reading["status"] for reading in readings] == ["ok", "unsure", "unsure", "unsure"]
    assert "9 digits, expected 8" in readings[1]["reason"]


def test_the_docs_name_every_key_and_their_example_loads(form, home):
    page = (Path(__file__).parents[2] / "docs/forms.md").read_text()
    keys = [*FORM_KEYS, *FIELD_KEYS, *ListFile.__annotations__, *Table.__annotations__.keys() - {"name"}]
    assert [key for key in keys if f"`{key}`" not in page] == []
    (home.forms / "blank.pdf").touch()
    assert form(page.split("```toml")[1].split("```")[0]).fields[0].allowed == CLASS
