"""`edge-mnn correct`"""

import click

from edge_mnn.cli.options import home_option
from edge_mnn.store.paths import Home
from edge_mnn.text import printable


# Unknown options are let through, so that -12.5 can be a TEXT.
@click.command("correct", context_settings={"ignore_unknown_options": True})
@click.argument("id", type=int)
@click.argument("text", required=False)
@click.option("--accept", is_flag=True, help="The text is right as it was read.")
@click.option("--none", is_flag=True, help="There is no number there.")
@home_option
def command(home: Home, id: int, text: str | None, accept: bool, none: bool) -> None:
    """Say what reading ID, from `edge-mnn log`, really is. The original reading is kept.

    In TEXT a comma is a point, and _ parts lines. Example: edge-mnn correct 17 042
    """
    if [bool(text and text.strip(" _")), accept, none].count(True) != 1:
        raise click.UsageError("give one of TEXT, --accept and --none")
    from edge_mnn.store.correct import correct

    entry = correct(home, id, None if accept else text or "")
    click.echo(printable(f"{entry.corrects} {entry.label}: {entry.correction or 'no number'}"))
