"""What all commands share: help, errors in one line, `--home`, and files that options write."""

import errno
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import click
import pytest

from edge_mnn.cli import COMMANDS, cli
from edge_mnn.text import confidence_text, fault_text
from tests.support.digit_sets import drawn, small_book, write_csv
from tests.support.pictures import written
from tests.support.service import COMMAND

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """A working folder with a picture and a CSV."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labelled/3").mkdir(parents=True)
    written("3").save("labelled/3/note.png")
    write_csv(tmp_path / "digits.csv", drawn(20))


def error_of(result):
    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: ")
    assert not result.stdout
    return line


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("raed note.png", "no command 'raed', only read, serve,"),
        ("--nope", "(see `cli --help`)"),
        ("read", "(see `cli read --help`)"),
        ("log --since tomorrow", "'tomorrow' is no time"),
        ("capture --every nan", "give a number of seconds"),
        ("models remove x", "(see `cli models --help`)"),
        ("read x.png --allowed 1,2 --column A", "--column goes with --allowed FILE"),
        ("evaluate digits.csv --table", "have no regions"),
    ],
)
def test_wrong_usage_is_one_line_and_exit_code_2(run, words, message):
    result = run(*words.split())
    assert result.exit_code == 2
    assert message in error_of(result)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("read labelled --explain absent/x.png", "cannot write into absent: make that folder"),
        ("evaluate labelled --plot absent/x.png", "cannot write into absent: make that folder"),
        ("log --xlsx absent/x.xlsx", "cannot write into absent: make that folder"),
        ("capture --output absent/x.jpg", "cannot write into absent: make that folder"),
        ("log --home digits.csv/home", "digits.csv/home: Not a directory; check the path"),
        ("read labelled --form absent/exam.toml", "absent/exam.toml: No such file or directory; check the path"),
        ("evaluate labelled/3/note.png", "note.png is a picture: give it to `edge-mnn read`"),
        ("read labelled --allowed 12,15 --length 3", "write each number in full"),
    ],
)
def test_a_fault_is_one_line_with_its_fix_and_comes_before_the_work(run, words, message):
    result = run(*words.split())
    assert result.exit_code == 1
    assert message in error_of(result)


@pytest.mark.parametrize(
    "words",
    [
        "log --xlsx",
        "evaluate labelled --plot",
        "read labelled --explain",
        "train digits.csv --output",
        "train digits.csv --plot",
        "import labelled --output",
    ],
)
def test_an_output_never_replaces_a_file_of_another_kind(run, words):
    before = Path("digits.csv").read_bytes()
    assert "digits.csv exists and would be lost" in error_of(run(*words.split(), "digits.csv"))
    assert Path("digits.csv").read_bytes() == before


def test_an_output_replaces_an_earlier_one(run):
    Path("log.xlsx").write_text("old")
    assert run("log", "--xlsx", "log.xlsx").exit_code == 0
    assert Path("log.xlsx").read_bytes().startswith(b"PK")


def test_the_home_may_be_given_before_the_command_and_the_last_one_counts(run, home):
    for name in ("first", "second"):
        Path(name).mkdir()
    assert run("--home", "first", "log").stderr.endswith("first\n")
    assert run("--home", "first", "log", "--home", "second").stderr.endswith("second\n")
    assert run("log").stderr.endswith(f"{home.root}\n")


def test_a_reader_that_has_seen_enough_ends_the_command_quietly():
    with subprocess.Popen([*COMMAND, "read", "labelled"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reading:
        reading.stdout.close()
        assert reading.stderr.read() == b""


def test_a_name_that_the_terminal_cannot_spell_is_escaped(monkeypatch):
    written("3").save("\N{GREEK SMALL LETTER PI}.png")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert b"\\u03c0.png: 3 " in subprocess.check_output([*COMMAND, "read", "."])


def test_a_folder_that_cannot_be_listed_fails_with_that_cause(run, monkeypatch):
    def refuse(folder):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("os.scandir", refuse)  # root may list anything
    assert "labelled: it cannot be opened (Permission denied)" in run("read", "labelled").stderr


def test_importing_the_model_in_use_again_says_that_it_stays_in_use(run, home):
    small_book().save("mine.npz")
    run("--home", "other", "import", "mine.npz", "--use")
    assert "stays in use" in run("--home", "other", "import", "mine.npz").stderr
    assert run("models", "--home", "other", "rollback").exit_code == 0
    assert not home.models.exists()


def test_a_choice_of_model_in_a_newer_format_is_refused(run, home):
    home.models.mkdir()
    (home.models / "in-use.json").write_text('{"format": 2, "chosen": {}}')
    assert "has format 2 and this edge-mnn reads 1: upgrade" in error_of(run("models"))


def test_a_confidence_below_a_bar_is_never_shown_as_reaching_it():
    assert [confidence_text(value) for value in (0.89996, 0.99999, 0.29, 1)] == ["0.899", "0.999", "0.290", "1.000"]


def test_a_full_disk_is_named_with_its_fix():
    assert (
        fault_text(OSError(errno.ENOSPC, "No space left", "a.npz"))
        == "cannot use a.npz: No space left; free some space"
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_the_docs_name_each_of_its_options(run, name):
    assert f"Example: edge-mnn {name}" in " ".join(run(name, "--help").stdout.split())
    docs = "".join(page.read_text() for page in PAGES)
    options = [option for option in cli.get_command(None, name).params if isinstance(option, click.Option)]
    assert [option.name for option in options if not any(spelling in docs for spelling in option.opts)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_shows_only_options_that_exist_and_links_that_lead_somewhere(page):
    text = page.read_text()
    for name, rest in re.findall(r"(?:^|^\$ |`)edge-mnn ([a-z]+)([^`#\n]*)", text, re.MULTILINE):
        known = {spelling for option in cli.get_command(None, name).params for spelling in option.opts}
        assert {word for word in shlex.split(rest) if word.startswith("--")} <= {*known, "--help"}
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_architecture_lists_the_packages_in_the_order_that_the_linter_holds():
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
    table = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    rows = [" | ".join(re.findall(r"\w+", cell)) for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)]
    assert ["__main__", *rows] == layers
