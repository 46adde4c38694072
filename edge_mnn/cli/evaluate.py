"""`edge-mnn evaluate`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_mnn.cli.fields import reading_options
from edge_mnn.cli.messages import with_progress
from edge_mnn.cli.outputs import PLOT_FILE
from edge_mnn.forms.form import Form
from edge_mnn.records import WHOLE_PAGE
from edge_mnn.store.paths import path_as_text
from edge_mnn.text import confidence_text, printable

if TYPE_CHECKING:
    from edge_mnn.nn.network import Network
    from edge_mnn.training.evaluate import Evaluation, Outcome

MISTAKES_SHOWN, CONFUSIONS_SHOWN = 20, 8


@click.command("evaluate")
@click.argument("data", metavar="DATA...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--each", is_flag=True, help="List every sample, not only the worst mistakes.")
@click.option(
    "--plot",
    metavar="FILE",
    type=PLOT_FILE,
    help="Draw the confusion matrix and the mistakes, as .png, .svg or .pdf.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@reading_options
def command(data: tuple[Path, ...], each: bool, plot: Path | None, as_json: bool, model: Path, form: Form) -> None:
    """Measure how well a model reads labelled data.

    DATA is a folder of LABEL/PICTURE or of names like my_own_3.png, a folder of MNIST's IDX files, or an MNIST CSV.

    Example: edge-mnn evaluate my-photos --plot mistakes.png
    """
    from edge_mnn.nn.load import load_reader
    from edge_mnn.training.curves import check_plot_file
    from edge_mnn.training.evaluate import Evaluation
    from edge_mnn.training.mistakes import plot_mistakes

    if plot:
        check_plot_file(plot)
    network = load_reader(model)
    sets = {path_as_text(path): Evaluation(list(_outcomes(path, model, network, form))) for path in dict.fromkeys(data)}
    whole = Evaluation([outcome for part in sets.values() for outcome in part.outcomes])
    report = _as_json if as_json else _as_text
    click.echo(report(whole, sets, network.name, each))
    if plot:
        plot_mistakes(whole, form, plot)


def _outcomes(path: Path, model: Path, network: "Network", form: Form) -> Iterator["Outcome"]:
    from edge_mnn.datasets.folders import is_picture_folder, labelled_pictures
    from edge_mnn.datasets.mnist import read_mnist
    from edge_mnn.training.evaluate import digit_outcomes, picture_outcomes

    if is_picture_folder(path):
        pictures = labelled_pictures(path)
        return with_progress(picture_outcomes(pictures, model, form), len(pictures), "picture")
    digits = read_mnist(path, "test")
    if form.tables or len(form.fields) > 1 or form.fields[0].region != WHOLE_PAGE:
        raise click.UsageError(
            f"{path} holds 28x28 digits, which have no regions: leave out --form, --region and --table"
        )
    return digit_outcomes(digits, str(path), network, form.fields[0])


def _as_json(whole: "Evaluation", sets: dict[str, "Evaluation"], model: str, each: bool) -> str:
    result = whole.figures() | {
        "model": model,
        "sets": {name: part.figures() for name, part in sets.items()},
        "confusions": whole.confusions(),
    }
    listed = {"mistakes": whole.mistakes} | ({"each": list(whole.outcomes)} if each else {})
    for key, outcomes in listed.items():
        result[key] = [outcome.as_dict() | {"source": path_as_text(outcome.source)} for outcome in outcomes]
    return json.dumps(result)


def _as_text(whole: "Evaluation", sets: dict[str, "Evaluation"], model: str, each: bool) -> str:
    mistakes = whole.mistakes
    lines = [_line(outcome) for outcome in (whole.outcomes if each else mistakes[:MISTAKES_SHOWN])]
    if not each and len(mistakes) > MISTAKES_SHOWN:
        lines.append(f"and {len(mistakes) - MISTAKES_SHOWN} more mistakes; --each lists all")
    if confusions := whole.confusions()[:CONFUSIONS_SHOWN]:
        lines.append("Confusions: " + ", ".join("{label} as {text} ({count})".format(**cell) for cell in confusions))
    lines.append(f"Model: {printable(model)}")
    lines += [f"{printable(name)}: {part.summary()}" for name, part in sets.items()]
    if len(sets) > 1:
        lines.append(f"All: {whole.summary()}")
    return "\n".join(lines)


def _line(outcome: "Outcome") -> str:
    label, text = (printable(each) or "none" for each in (outcome.label, outcome.text))
    reason = f": {outcome.reason}" if outcome.reason else ""
    verdict = f"({outcome.status}, {confidence_text(outcome.confidence)}{reason})"
    source = printable(path_as_text(outcome.source))
    return f"{'right' if outcome.right else 'wrong'}  {source}: {label} read as {text}  {verdict}"
