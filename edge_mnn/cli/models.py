"""`edge-mnn models`, and its `use`, `rollback` and `export`."""

import json
from pathlib import Path

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.options import home_option
from edge_mnn.store.models import list_models, model_path
from edge_mnn.store.paths import Home
from edge_mnn.store.switch import switch_back, switch_model
from edge_mnn.text import printable


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each model.")
@home_option
@click.pass_context
def command(context: click.Context, as_json: bool, home: Home) -> None:
    """List the models, or change the one in use.

    Example: edge-mnn models use mine
    """
    if context.invoked_subcommand:
        return
    models = list_models(home)
    width = max(len(model.name) for model in models)
    for model in models:
        if as_json:
            click.echo(json.dumps(vars(model) | {"path": str(model.path)}))
        else:
            mark, score = "*" if model.in_use else " ", "" if model.score is None else f"{model.score:.2%}"
            click.echo(printable(f"{mark} {model.name:{width}}  {model.kind:4}  {score:>7}  {model.origin}"))


@command.command()
@click.argument("name")
@home_option
def use(name: str, home: Home) -> None:
    """Put a model in use, also in a running service.

    NAME is a full name, a name without its hash for the newest such model, or `default` for the shipped one.
    """
    from edge_mnn.nn.load import load_reader

    load_reader(model_path(home, name))
    say(f"{switch_model(home, name).name} is in use; `edge-mnn models rollback` undoes that.")


@command.command()
@home_option
def rollback(home: Home) -> None:
    """Go back to the model that was in use before."""
    say(f"{switch_back(home).name} is in use again.")


@command.command()
@click.argument("name")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@home_option
def export(name: str, folder: Path, home: Home) -> None:
    """Write a book network into DIR as wih.npy and who.npy."""
    from edge_mnn.nn.load import load_model
    from edge_mnn.training.keep import export_book

    say(f"Wrote {' and '.join(map(str, export_book(load_model(model_path(home, name)), folder)))}.")
