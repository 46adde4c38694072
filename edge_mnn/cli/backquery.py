"""`edge-mnn backquery`."""

from pathlib import Path

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.options import home_option
from edge_mnn.cli.outputs import OutputFile
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.models import model_path
from edge_mnn.store.paths import Home


@click.command("backquery")
@click.argument("file", metavar="FILE.png", type=OutputFile(".png"))
@click.option("--model", metavar="NAME|FILE", help="A book network. Default: the model in use.")
@home_option
def command(file: Path, model: str | None, home: Home) -> None:
    """Draw what a book network takes each of the ten digits to look like, by running it backwards.

    Example: edge-mnn backquery digits.png --model mine
    """
    from edge_mnn.nn.book import NeuralNetwork
    from edge_mnn.nn.load import load_reader
    from edge_mnn.training.backquery import save_backqueries

    if file.suffix.lower() != ".png":
        raise click.UsageError(f"the picture is a PNG: end the name {file} in .png")
    network = load_reader(model_path(home, model))
    if not isinstance(network, NeuralNetwork):
        raise EdgeMnnError(
            f"{network.name} is no book network, and only those run backwards: name one with --model, "
            "from `edge-mnn import` or `edge-mnn train --network book`"
        )
    save_backqueries(network, file)
    say(f"Drew the backqueries of {network.name} in {file}")
