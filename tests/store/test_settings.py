import dataclasses
import re
import tomllib
from pathlib import Path

import pytest

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.settings import Settings, load_settings

DOCS = Path(__file__).parents[2] / "docs"


def test_an_empty_home_has_the_defaults(home):
    assert load_settings(home) == Settings()
    assert Settings().inbox_folder(home) == home.inbox


def test_a_file_saved_by_notepad_reads_like_any_other(home):
    home.config.write_bytes(
        b"\xef\xbb\xbf[inbox]\r\npath = 'scans'\r\nquiet_seconds = 3\r\n[camera]\r\nsize = [640, 480]\r\n"
    )
    settings = load_settings(home)
    assert (settings.inbox.path, settings.inbox.quiet_seconds) == (home.root / "scans", 3)
    assert settings.camera.size == (640, 480)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[inbox]\nkep = true", "unknown key 'inbox.kep'; did you mean 'inbox.keep'?"),
        ("[Camera]", "did you mean 'camera'?"),
        ("keep = true", "did you mean 'inbox.keep'?"),
        ("[inbox]\nmax_days = 3", "did you mean 'archive.max_days'?"),
        ("inbox = '/srv'", "inbox must be a table"),
        ("[inbox]\nkeep = 'true'", "inbox.keep must be true or false"),
        ("[inbox]\nquiet_seconds = true", "inbox.quiet_seconds must be a number"),
        ("[inbox]\nquiet_seconds = nan", "inbox.quiet_seconds must be a number"),
        ("[inbox]\nquiet_seconds = -1", "inbox.quiet_seconds must be at least 0"),
        ("[inbox]\npath = ''", "inbox.path must be a path"),
        ("[inbox]\npath = '.'", "inbox.path overlaps"),
        ("[inbox]\npath = 'models'", "inbox.path overlaps"),
        ("[archive]\nmax_days = 0", "archive.max_days must be at least"),
        ("[camera]\nrotate = 450", "camera.rotate must be at most 360, not 450"),
        ("[camera]\nsize = [640]", "camera.size must be a list of 2"),
        ("[web]\nport = 70000", "web.port must be at most 65535"),
        ("[inbox]\nkeep = yes", "line 2"),
        ("[inbox]\nkeep =\xa0true", "no-break spaces"),
        ("[mqtt]\nuser = \u201cpi\u201d", "curly quotes"),
    ],
)
def test_a_fault_names_the_file_the_key_and_the_fix(home, config, message):
    home.config.write_text(config, "utf-8")
    with pytest.raises(EdgeMnnError, match=f"^{re.escape(str(home.config))}.*{re.escape(message)}"):
        load_settings(home)


def test_a_password_never_shows_in_a_message(home):
    home.config.write_text("[mqtt]\npassword = 314159265")
    with pytest.raises(EdgeMnnError, match=r"mqtt\.password must be text in quotes$"):
        load_settings(home)


def test_the_docs_give_every_key_with_its_default_and_no_other():
    text = (DOCS / "settings.md").read_text().partition("## config.toml")[2]
    rows = re.findall(r"^\| `(\w+)\.(\w+)` \| (?:`(.*?)`)?", text, re.MULTILINE)
    documented = {(section, key): tomllib.loads(f"v = {cell}")["v"] if cell else None for section, key, cell in rows}
    assert documented == {
        (section, key): list(value) if isinstance(value, tuple) else value
        for section, values in dataclasses.asdict(Settings()).items()
        for key, value in values.items()
    }
