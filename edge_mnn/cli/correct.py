"""`edge-mnn correct`"""

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.options import existing_home_option
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.text import printable


# Unknown options are let through, so that -12.5 can be a TEXT.
@click.command("correct", context_settings={"ignore_unknown_options": True})
@click.argument("id", type=int)
@click.argument("text", required=False)
@click.option("--accept", is_flag=True, help="The text is right as it was read.")
@click.option("--none", is_flag=True, help="There is no number there.")
@click.option("--force", is_flag=True, help="Store it even if it breaks a rule of its field.")
@existing_home_option
def command(home: Home, id: int, text: str | None, accept: bool, none: bool, force: bool) -> None:
    """Say what reading ID, from `edge-mnn log`, really is. The original reading is kept.

    In TEXT a comma is a point, and a newline or _ parts lines. Example: edge-mnn correct 17 042
    """
    if [bool(text and text.replace("_", "").strip()), accept, none].count(True) != 1:
        raise click.UsageError("give one of TEXT, --accept and --none")
    from edge_mnn.store.correct import BrokenRuleError, correct
    from edge_mnn.store.gradebook import wrong_sums

    try:
        entry = correct(home, id, None if accept else text or "", force)
    except BrokenRuleError as error:
        raise EdgeMnnError(f"{error}; to store it all the same, add --force") from error
    click.echo(printable(f"{entry.corrects} {entry.label}: {entry.correction or 'no number'}"))
    for total in wrong_sums(home, entry):
        say(f"On this sheet, {total.entry.field} (id {total.entry.id}) {total.note}")
