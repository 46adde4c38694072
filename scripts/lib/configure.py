"""Check config.toml, and set the keys that scripts/install's options stand for. The rest of the file stays."""

import json
import re
import tomllib
from contextlib import suppress

import click

from edge_mnn.cli.options import home_option
from edge_mnn.disk import write_whole
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import load_settings

FIRST_SETTINGS = """\
# edge_mnn's settings. Every key is optional; docs/settings.md lists them all.
# `sudo systemctl reload edge-mnn` takes up a change.

[camera]
enabled = false
"""


def with_key(text: str, section: str, key: str, value: str | bool) -> str:
    """TOML text with one key set."""
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    if table := re.search(rf"^[ \t]*\[\s*{section}\s*\].*((?:\n(?![ \t]*\[).*)*)", text, re.MULTILINE):
        body, found = re.subn(rf"(?m)^[ \t]*{key}\s*=.*", lambda _: line, table[1])
        changed = text[: table.start(1)] + (body if found else f"\n{line}{body}") + text[table.end(1) :]
    else:
        changed = f"{text.rstrip()}\n\n[{section}]\n{line}\n"
    wanted = tomllib.loads(text)
    wanted.setdefault(section, {})[key] = value
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(changed) == wanted:
            return changed
    raise EdgeMnnError(f"config.toml is laid out in a way that cannot be edited: give it a line [{section}]")


@click.command(help=__doc__)
@home_option
@click.option("--inbox")
@click.option("--keep", is_flag=True)
@click.option("--web", is_flag=True)
def main(home: Home, inbox: str | None, keep: bool, web: bool) -> None:
    try:
        load_settings(home)
        old = home.config.read_text(encoding="utf-8-sig") if home.config.exists() else None
        text = FIRST_SETTINGS if old is None else old
        if inbox:
            text = with_key(text, "inbox", "path", inbox)
        if keep:
            text = with_key(text, "inbox", "keep", True)
        if web and "host" not in tomllib.loads(text).get("web", {}):
            text = with_key(text, "web", "host", "0.0.0.0")
        if text != old:
            write_whole(home.config, text.encode())
        settings = load_settings(home)
    except (EdgeMnnError, OSError) as error:
        raise click.ClickException(str(error)) from error
    for value in (settings.inbox_folder(home), settings.inbox.keep, settings.web.host):
        click.echo(value)


if __name__ == "__main__":
    main()
