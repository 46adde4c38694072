"""`edge-mnn read`."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import click

from edge_mnn.cli.fields import reading_options
from edge_mnn.cli.messages import say, warn, with_progress
from edge_mnn.cli.outputs import OutputFile, csv_stdout, require_one_format
from edge_mnn.forms.form import Form, cell_of
from edge_mnn.imaging.folders import pictures_in
from edge_mnn.records import EdgeMnnError, Reading, Status
from edge_mnn.store.paths import path_as_text
from edge_mnn.text import confidence_text, printable


@click.command("read")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each reading.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the readings as CSV.")
@click.option("--xlsx", metavar="FILE", type=OutputFile(".xlsx"), help="Write a workbook, with a row for each sheet.")
@click.option("--scores", is_flag=True, help="Show the ten outputs of `query` for each digit.")
@click.option(
    "--explain",
    "explanation",
    metavar="FILE.png",
    type=OutputFile(".png"),
    help="Draw the boxes, and the 28x28 inputs that the network saw.",
)
@reading_options
def command(
    paths: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    xlsx: Path | None,
    scores: bool,
    explanation: Path | None,
    model: Path,
    form: Form,
) -> None:
    """Read pictures, or folders of them, and print the result.

    Nothing is moved or stored. The exit code is 1 if a file could not be read; the others are still read.

    Example: edge-mnn read note.jpg
    """
    from edge_mnn.ocr.batch import read_files

    require_one_format(as_json, as_csv, xlsx)
    if scores and (as_csv or xlsx):
        raise click.UsageError("--scores goes with plain text or --json")
    if explanation:
        from edge_mnn.ocr.drawing import check_target

        check_target(explanation)
    files = [file for path in paths for file in (pictures_in(path) if os.path.isdir(path) else [path])]  # noqa: PTH112
    if not files:
        raise EdgeMnnError(f"there are no pictures in {_shown(', '.join(paths))}: give a picture, or a folder of them")
    results = _explained(files, model, form, explanation) if explanation else read_files(files, model, form)
    is_seen = sys.stdout.isatty() and not xlsx  # then a failed reading needs no line of its own
    failed = False

    def readings() -> Iterator[Reading]:
        nonlocal failed
        for reading in chain.from_iterable(results if is_seen else with_progress(results, len(files), "file")):
            yield reading
            if reading.status == Status.FAILED:
                failed = True
                if not is_seen:
                    say(f"Error: {_shown(reading.source)}: {reading.reason}")

    if xlsx:
        from edge_mnn.exports.workbook import write_readings

        warn(write_readings(readings(), form, xlsx))
        say(f"Wrote {xlsx}")
    elif as_csv:
        from edge_mnn.exports.text import csv_of_readings

        csv_stdout()
        sys.stdout.writelines(csv_of_readings(readings(), form))
    else:
        for reading in readings():
            click.echo(_as_json(reading, scores) if as_json else _as_text(reading, scores))
    if failed:
        raise SystemExit(1)


def _explained(files: list[str], model: Path, form: Form, target: Path) -> Iterator[Iterable[Reading]]:
    from edge_mnn.ocr.drawing import MAX_FIELDS, Explanation
    from edge_mnn.ocr.engine import Engine
    from edge_mnn.ocr.files import read_file

    engine, explanation = Engine.load(model), Explanation()
    yield from (read_file(file, engine, form, explanation.add) for file in files)
    if explanation.save(target):
        drawn = explanation.drawn
        say(f"Drew {f'the first {drawn} readings' if drawn == MAX_FIELDS else 'that'} in {target}")


def _shown(path: str) -> str:
    return printable(path_as_text(path))


def _as_json(reading: Reading, scores: bool) -> str:
    return json.dumps(reading.as_dict(scores) | {"source": path_as_text(reading.source)})


def _as_text(reading: Reading, scores: bool) -> str:
    lines = [_as_line(reading)]
    for character in reading.characters if scores else ():
        if character.scores:
            outputs = "  ".join(f"{digit}:{score:.2f}" for digit, score in enumerate(character.scores))
            lines.append(f"  {character.text}   {outputs}")
    return "\n".join(lines)


def _as_line(reading: Reading) -> str:
    place = [_shown(reading.source)]
    if reading.form or reading.page > 1:
        place.append(f"page {reading.page}")
    if reading.form or cell_of(reading.field):
        place.append(printable(reading.field))
    verdict = f"{reading.status}, {confidence_text(reading.confidence)}" if reading.text else str(reading.status)
    if reading.reason:
        verdict += f": {reading.reason}"
    text = reading.text.replace("\n", " / ")
    return f"{', '.join(place)}: {text}{'  ' * bool(text)}({verdict})"
