"""`edge-mnn train`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.modelling import EXISTING, destination, destination_options, give_way, test_option
from edge_mnn.cli.outputs import PLOT_FILE
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home

if TYPE_CHECKING:
    from edge_mnn.nn.network import Network
    from edge_mnn.training.epochs import Recipe
    from edge_mnn.training.train import Epoch, Training

POOR = 0.5


@click.command()
@click.argument("data", nargs=-1, type=EXISTING)
@click.option("--network", type=click.Choice(["conv", "book"]), help="Default: conv; book with --hidden or --init.")
@test_option
@click.option("--epochs", type=click.IntRange(1), help="Default: 9 for conv, 5 for book.")
@click.option("--hidden", type=click.IntRange(1, 10_000), help="The book network's hidden nodes. Default: 200.")
@click.option(
    "--learning-rate",
    "rate",
    type=click.FloatRange(0, 100, min_open=True),
    help="Default: for conv 0.006 at its peak, or 0.012 with one epoch; 0.1 for book.",
)
@click.option("--init", type=click.Choice(["fan-in", "fan-out"]), help="The book network's start. Default: fan-in.")
@click.option(
    "--rotate",
    metavar="DEGREES",
    type=click.FloatRange(0, 45),
    help="Also learn each digit turned this far both ways. The book takes 10.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="The same seed gives the same weights.")
@click.option("--plot", type=PLOT_FILE, help="Draw the curves into this picture.")
@destination_options
def command(
    data: tuple[Path, ...],
    network: str | None,
    test: tuple[Path, ...],
    plot: Path | None,
    name: str | None,
    use: bool,
    output: Path | None,
    home: Home,
    **tuning: Any,
) -> None:
    """Train a new model on DATA, or on MNIST.

    DATA is a folder of <label>/<picture> or of names like my_own_3.png, a folder of MNIST's IDX files, or an MNIST CSV.
    With no DATA, MNIST is downloaded once. Ctrl-C keeps the last finished epoch.

    Example: edge-mnn train mnist_train.csv --test mnist_test.csv --hidden 200 --use
    """
    tuning = {key: value for key, value in tuning.items() if value is not None}
    for_book = bool(tuning.keys() & {"hidden", "init"})
    if for_book and network == "conv":
        raise click.UsageError("--hidden and --init are for the book's network: leave them out, or --network conv")
    place = destination(home, name, use, output)
    from edge_mnn.training.calibrate import calibrate
    from edge_mnn.training.curves import check_plot_file, plot_curves
    from edge_mnn.training.epochs import BookRecipe, ConvRecipe
    from edge_mnn.training.train import Training

    if plot:
        check_plot_file(plot)
    give_way()
    recipe = BookRecipe(**tuning) if for_book or network == "book" else ConvRecipe(**tuning)
    training = Training.load(home, data, test, say)
    say(f"Training on {len(training.digits):,} digits of {training.source}; testing on {training.test}.")
    epochs, trained = _run(training, recipe)
    finished = len(epochs) == recipe.epochs
    # From here on a second Ctrl-C would only lose the work.
    with _on_stop(signal.SIG_IGN):
        calibrate(trained)
        say(replace(place, use=use and finished).keep(trained))
    if epochs[-1].test_score < POOR:
        say("It hardly reads the test digits: train on more digits, or with another --learning-rate.")
    if plot:
        scores = {"training": [e.training_score for e in epochs], str(training.test): [e.test_score for e in epochs]}
        plot_curves(plot, trained.name, scores)
    if not finished:
        raise EdgeMnnError(f"interrupted: the model is that of epoch {len(epochs)} of {recipe.epochs}")


def _run(training: "Training", recipe: "Recipe") -> tuple[list["Epoch"], "Network"]:
    """Print each epoch's scores until the last, or a stop. Gives the finished ones, and their network."""
    from tqdm import tqdm

    epochs: list[Epoch] = []
    trained = None
    total = recipe.epochs * recipe.epoch_size(training.digits)
    with (
        suppress(KeyboardInterrupt),
        _on_stop(signal.default_int_handler),
        tqdm(total=total, unit="digit", unit_scale=True, leave=False, disable=None) as bar,
    ):
        for epoch, network in training.run(recipe, bar.update):
            epochs, trained = [*epochs, epoch], network
            with bar.external_write_mode():
                click.echo(f"epoch {epoch.number}  training {epoch.training_score:.2%}  test {epoch.test_score:.2%}")
    if trained is None:
        raise EdgeMnnError("interrupted before the first epoch was finished: nothing was saved")
    return epochs, trained


@contextmanager
def _on_stop(handler: Any) -> Iterator[None]:
    """Meanwhile, handle Ctrl-C, SIGTERM and a lost terminal like this. Under `nohup` the last stays ignored."""
    stops = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        stops.append(signal.SIGHUP)
    before = {stop: signal.signal(stop, handler) for stop in stops}
    try:
        yield
    finally:
        for stop, earlier in before.items():
            signal.signal(stop, earlier)
