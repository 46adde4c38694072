"""`edge-mnn import`."""

from pathlib import Path

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.modelling import EXISTING, destination, destination_options, test_option
from edge_mnn.store.paths import Home
from edge_mnn.text import printable


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=EXISTING)
@test_option
@destination_options
def command(
    files: tuple[Path, ...], test: tuple[Path, ...], name: str | None, use: bool, output: Path | None, home: Home
) -> None:
    """Check weights from a desktop and add them as a model.

    FILE is the book's wih and who (.npy, .npz, text or JSON, in any order), an ONNX model, a model file of edge-mnn,
    or the folder that holds one of these. Without --test it is scored on digits that edge-mnn draws.

    Example: edge-mnn import wih.npy who.npy --name mine --use
    """
    place = destination(home, name, use, output)
    from edge_mnn.training.import_ import import_weights
    from edge_mnn.training.sets import scoring_set

    network = import_weights(files, scoring_set(test, say))
    click.echo(printable(f"score {network.score:.2%}: {network.kind} network {network.origin}"))
    say(place.keep(network))
