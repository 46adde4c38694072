"""Check config.toml, and set the keys that scripts/install's options stand for. The rest of the file stays."""

import tomllib

import click

from edge_mnn.cli.options import home_option
from edge_mnn.disk import write_whole
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import load_settings
from edge_mnn.toml_tables import with_key

FIRST_SETTINGS = """\
# edge_mnn's settings. Every key is optional; docs/settings.md lists them all.
# `sudo systemctl reload edge-mnn` takes up a change.

[camera]
enabled = false
"""


@click.command(help=__doc__)
@home_option
@click.option("--inbox")
@click.option("--keep", is_flag=True)
@click.option("--move", is_flag=True)
@click.option("--web", is_flag=True)
def main(home: Home, inbox: str | None, keep: bool, move: bool, web: bool) -> None:
    try:
        load_settings(home)
        old = home.config.read_text(encoding="utf-8-sig") if home.config.exists() else None
        text = FIRST_SETTINGS if old is None else old
        if inbox:
            text = with_key(text, ("inbox", "path"), inbox)
        if keep or move:
            text = with_key(text, ("inbox", "keep"), keep)
        if web and "host" not in tomllib.loads(text).get("web", {}):
            text = with_key(text, ("web", "host"), "0.0.0.0")
        if text != old:
            write_whole(home.config, text.encode())
        settings = load_settings(home)
    except (EdgeMnnError, OSError) as error:
        raise click.ClickException(str(error)) from error
    for value in (settings.inbox_folder(home), settings.inbox.keep, settings.web.host):
        click.echo(value)


if __name__ == "__main__":
    main()
