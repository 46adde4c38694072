"""The options with which `read` and `evaluate` choose a model, and a form or one field."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from edge_mnn.cli.options import home_option
from edge_mnn.forms.form import REGION_HELP, Field, Form, Table
from edge_mnn.records import WHOLE_PAGE, Box, EdgeMnnError
from edge_mnn.store.models import model_path
from edge_mnn.store.paths import Home

LISTED = re.compile(r"[-0-9., ]*")


def _region(context: click.Context, option: click.Parameter, text: str | None) -> Box | None:
    if text is None:
        return None
    with suppress(ValueError, EdgeMnnError):
        left, top, right, bottom = map(float, text.strip("[]() ").replace(",", " ").split())
        return Field(region=(left, top, right, bottom)).region
    raise click.BadParameter(f"give {REGION_HELP}, like 0.55,0.04,0.97,0.12")


def _length(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\[?([0-9]{1,4})(?: *(?:[-,:]|\.\.) *([0-9]{1,4}))?]?", text)
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise click.BadParameter("give a count of digits like 8, or the fewest and the most like 4-8")
    return int(match[1]), int(match[2] or match[1])


OPTIONS = [
    click.option("--model", metavar="NAME|FILE", help="Default: the model in use."),
    click.option("--form", metavar="NAME", help="A form of the home, or a form's .toml file."),
    click.option("--region", metavar="L,T,R,B", callback=_region, help="Read only here; fractions 0..1 of the page."),
    click.option("--length", metavar="N|N-M", callback=_length, help="The number of digits that `ok` needs."),
    click.option("--allowed", metavar="FILE|LIST", help="The values that may be `ok`: a CSV file, or like 12,15,20."),
    click.option("--column", metavar="HEADING", help="The column of --allowed's file, if several hold numbers."),
    click.option("--digits-only", is_flag=True, help="Take dots and dashes for stray marks."),
    click.option("--display", is_flag=True, help="Read a seven-segment display, or counter wheels."),
    click.option("--table", is_flag=True, help="Read each cell of the largest ruled grid."),
    home_option,
]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes what they come to as `model`, a file, and `form`."""

    @wraps(command)
    def with_choices(
        *,
        home: Home,
        model: str | None,
        form: str | None,
        region: Box | None,
        length: tuple[int, int] | None,
        allowed: str | None,
        column: str | None,
        digits_only: bool,
        display: bool,
        table: bool,
        **others: Any,
    ) -> None:
        if column is not None and (allowed is None or LISTED.fullmatch(allowed)):
            raise click.UsageError("--column goes with --allowed FILE")
        if form is None:
            kind = Table if table else Field
            field = kind(region=region or WHOLE_PAGE, length=length, digits_only=digits_only, display=display)
            field = field if allowed is None else _with_allowed(field, allowed, column)
            chosen = Form(tables=(field,)) if isinstance(field, Table) else Form(fields=(field,))
        elif region or length or allowed is not None or digits_only or display or table:
            raise click.UsageError("a form has its own fields: give --form or the options of one field, not both")
        else:
            chosen = _form(home, form)
        command(model=model_path(home, model), form=chosen, **others)

    for option in reversed(OPTIONS):
        with_choices = option(with_choices)
    return with_choices


def _form(home: Home, name: str) -> Form:
    from edge_mnn.forms.files import read_form
    from edge_mnn.store.forms import load_form

    path = Path(name)
    if path.suffix == ".toml" and (path.is_file() or path.name != name):
        return read_form(path)
    return load_form(home, name.removesuffix(".toml"))


def _with_allowed(field: Field, allowed: str, column: str | None) -> Field:
    from edge_mnn.forms.allowed import allowed_in_list, with_list

    if LISTED.fullmatch(allowed):
        return replace(field, allowed=allowed_in_list(allowed.replace(",", " ").split(), field, "--allowed"))
    return with_list(field, Path(allowed), column)
