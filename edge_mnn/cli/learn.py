"""`edge-mnn learn`."""

import json
from pathlib import Path

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.modelling import EXISTING, give_way
from edge_mnn.cli.options import home_option
from edge_mnn.forms.form import Field, Form
from edge_mnn.store.paths import Home

MOST_NAMED = 10


class _Percentages:
    """Says how far learning has come, at every tenth."""

    def __init__(self) -> None:
        self._said = -1

    def __call__(self, share: float) -> None:
        if (tenths := min(int(10 * share), 9)) > self._said:
            self._said = tenths
            say(f"Learning: {10 * tenths}%")


@click.command()
@click.argument("data", nargs=-1, type=EXISTING)
@click.option("--digits-only", is_flag=True, help="The labels of DATA leave out points, commas and signs.")
@click.option("--display", is_flag=True, help="DATA shows seven-segment displays, or counter wheels.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures and the outcome as one JSON object.")
@home_option
def command(data: tuple[Path, ...], digits_only: bool, display: bool, as_json: bool, home: Home) -> None:
    """Adapt the model in use to corrections or labelled pictures.

    DATA is a folder of <label>/<picture>. The new model is put in use only if it reads held-back pictures better,
    has not forgotten, and calls no more wrong readings ok.

    Example: edge-mnn learn
    """
    from edge_mnn.training.learn_home import learn_and_use

    give_way()
    field = Field(digits_only=digits_only, decimals=9 * (not digits_only), display=display)
    result = learn_and_use(home, data, _Percentages(), Form(fields=(field,)))
    if as_json:
        click.echo(json.dumps(result.as_dict()))
        return
    trial = result.trial
    notes = [f"left out {cause}" for cause in trial.left_out]
    notes = [f"left out {name}: its label looks wrong" for name in trial.doubted] + notes
    for note in notes[:MOST_NAMED]:
        say(note)
    if len(notes) > MOST_NAMED:
        say(f"left out {len(notes) - MOST_NAMED} more; --json names them all")
    click.echo(f"{'before -> after':20}{'count':>6}{'right':>16}{'ok':>16}{'ok but wrong':>16}")
    rows = {"held-back pictures": trial.held_back, "general numbers": trial.general, "letters and signs": trial.blanks}
    for title, change in rows.items():
        figures = [f"{vars(change.before)[key]} -> {vars(change.after)[key]}" for key in ("right", "ok", "wrong_ok")]
        click.echo(f"{title:20}{change.before.count:6}" + "".join(f"{figure:>16}" for figure in figures))
    say(result.reason)
