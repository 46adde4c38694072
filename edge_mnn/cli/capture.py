"""`edge-mnn capture`"""

import io
import itertools
import math
import sys
import time
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from edge_mnn.cli.messages import say
from edge_mnn.cli.options import home_option
from edge_mnn.cli.outputs import OutputFile
from edge_mnn.disk import write_whole
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import NotRunningError, ask, wake_service
from edge_mnn.store.paths import Home

Camera = Callable[..., dict[str, Any]]  # takes `record` and `again`, and gives the camera's answer
ANSWER_SECONDS = 300
SUFFIXES = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}


@click.command("capture")
@click.option("--every", metavar="SECONDS", type=click.FloatRange(0.01, 10**7), help="Go on until Ctrl-C.")
@click.option("--again", is_flag=True, help="Add a row even for a card that the service has already recorded.")
@click.option(
    "--output",
    metavar="FILE",
    type=OutputFile(*SUFFIXES),
    help="Only save the picture, as .jpg or .png. With --every, the files are numbered.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each reading.")
@home_option
def command(every: float | None, again: bool, output: Path | None, as_json: bool, home: Home) -> None:
    """Take a picture with the camera, read it and log it.

    It works with or without the service. Example: edge-mnn capture --output aim.jpg
    """
    if output and output.suffix.lower() not in SUFFIXES:
        raise click.BadParameter("the name must end in .jpg or .png", param_hint="--output")
    if every and math.isnan(every):  # it passes any range
        raise click.BadParameter("give a number of seconds", param_hint="--every")
    if sys.platform != "linux":
        raise EdgeMnnError("the camera works on Linux only: take a picture, and use `edge-mnn read` on it")

    with _camera(home) as camera:
        files = _numbered(output) if output and every else None

        def shoot() -> None:
            if output:
                _save(b64decode(camera(record=False)["jpeg"]), next(files) if files else output)
            else:
                _show(home, camera(again=again or bool(every)), as_json)

        shoot()
        if every:
            _repeat(shoot, every)


def _repeat(shoot: Callable[[], None], every: float) -> None:
    """A time-lapse outlives a fault of the camera, once it has had its first picture."""
    due, fault = time.monotonic(), None
    with suppress(KeyboardInterrupt):
        while True:
            due = max(due + every, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
            try:
                shoot()
                fault = None
            except EdgeMnnError as error:
                if fault != str(error):
                    say(f"Error: {error}")
                fault = str(error)


@contextmanager
def _camera(home: Home) -> Iterator[Camera]:
    """The service's camera whenever it holds one; else our own, which is opened on first use."""
    from edge_mnn.service.camera.supervisor import CameraRunner
    from edge_mnn.store.settings import load_settings

    own: CameraRunner | None = None

    def release() -> None:
        nonlocal own
        if own:
            own.stop()
        own = None

    def capture(**options: bool) -> dict[str, Any]:
        nonlocal own
        with suppress(NotRunningError):
            if ask(home, "status")["camera"]["state"] != "off":
                release()
                return ask(home, "capture", ANSWER_SECONDS, **options)
        if own is None:
            settings = load_settings(home)
            own = CameraRunner(home, replace(settings, camera=replace(settings.camera, enabled=False)))
        answer = own.answer({"command": "capture", **options})
        wake_service(home)
        return answer

    try:
        yield capture
    finally:
        release()


def _show(home: Home, answer: dict[str, Any], as_json: bool) -> None:
    from edge_mnn.cli.log import entry_line
    from edge_mnn.exports.text import json_line
    from edge_mnn.store.history import History

    with History(home) as history:
        sys.stdout.writelines(map(json_line if as_json else entry_line, map(history.get, answer["ids"])))
    sys.stdout.flush()
    if not answer["new"]:
        say("This card was already recorded, so no row was added; --again adds one.")


def _save(jpeg: bytes, path: Path) -> None:
    content = io.BytesIO(jpeg)
    if (kind := SUFFIXES[path.suffix.lower()]) != "JPEG":
        from PIL import Image

        Image.open(io.BytesIO(jpeg)).save(content := io.BytesIO(), kind)
    write_whole(path, content.getvalue())
    say(f"Saved {path}")


def _numbered(path: Path) -> Iterator[Path]:
    """Names that go on from where an earlier time-lapse stopped."""
    names = (path.with_stem(f"{path.stem}-{number:05}") for number in itertools.count(1))
    return (name for name in names if not name.exists())
