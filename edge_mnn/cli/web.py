"""`edge-mnn web`"""

import sys
from dataclasses import replace

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.options import home_option
from edge_mnn.extras import optional_module
from edge_mnn.store.access import page_link
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import load_settings


@click.command("web")
@click.option("--host", metavar="ADDRESS", help="Where to listen; 0.0.0.0 is the whole LAN. Default: [web] host.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: [web] port, which is 8080.")
@home_option
def command(home: Home, host: str | None, port: int | None) -> None:
    """Serve the page for reviewing readings and setting up forms.

    Example: edge-mnn web --port 8000
    """
    for library in ("flask", "waitress"):
        optional_module(library, "web", "the review page")
    from edge_mnn.web.server import listening

    usual = load_settings(home).web
    web = replace(usual, host=host or usual.host, port=usual.port if port is None else port)
    with listening(home, web, usual) as serve:
        link = page_link(home, usual) or ""
        if not sys.stderr.isatty():  # more people can read a journal than the secret's file
            link = f"{link.partition('?')[0]}; `edge-mnn status` prints the link with its secret"
        say(f"The review page is at {link}")
        serve()
