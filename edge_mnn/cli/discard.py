"""`edge-mnn discard`"""

import click

from edge_mnn.cli.options import existing_home_option
from edge_mnn.store.paths import Home
from edge_mnn.text import printable


@click.command("discard")
@click.argument("ids", metavar="ID...", type=int, nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Bring the sheets back.")
@existing_home_option
def command(home: Home, ids: tuple[int, ...], undo: bool) -> None:
    """Take the sheet of each reading ID out of review, exports and `learn`. Nothing is deleted.

    Example: edge-mnn discard 17
    """
    from edge_mnn.store.correct import discard

    for first in discard(home, ids, undo):
        click.echo(printable(f"{first.id} {first.source} page {first.page}: {'restored' if undo else 'discarded'}"))
