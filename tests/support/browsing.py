"""Helpers for tests and checks of the review page: its real process, real Chromium, and readings to show."""

import io
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from edge_mnn.datasets.drawn import draw_picture
from edge_mnn.forms.form import Form
from edge_mnn.records import Character, Place, Reading, Status
from edge_mnn.store.access import read_secret
from edge_mnn.store.entries import Arrival
from edge_mnn.store.forms import load_form
from edge_mnn.store.history import History
from tests.support.service import COMMAND

DESKTOP = {"viewport": {"width": 1200, "height": 800}}
PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}


@contextmanager
def running_page(home):
    """Runs `edge-mnn web` on a free port. The process gains `.address`, `.link` and `.announcement`."""
    command = [*COMMAND, "web", "--port", "0", "--home", str(home.root)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.announcement = process.stderr.readline()
            process.address = re.search(r"http://[\d.:]+", process.announcement)[0]
            process.link = f"{process.address}/?key={read_secret(home)}"
            yield process
        finally:
            process.terminate()
            print(process.communicate(timeout=30)[1], end="")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


def family(pid: int) -> list[int]:
    return [
        pid,
        *(int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()),
    ]


def processor_ms(pid: int) -> float:
    """Of a process and its children. The clock's id is what clock_getcpuclockid makes of a pid."""
    return sum(1000 * time.clock_gettime(~each << 3 | 2) for each in family(pid))


def png(picture):
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def written(text, seed=1):
    return draw_picture(text, np.random.default_rng(seed))


def sheet(*texts):
    """A page of 900 by 600 with one number near its top right, and another near its bottom left."""
    page = Image.new("L", (900, 600), 255)
    for text, corner in zip(texts, [(500, 40), (60, 420)], strict=False):
        page.paste(written(text), corner)
    return page


def write_form(home, name, text):
    home.forms.mkdir(exist_ok=True)
    (home.forms / f"{name}.toml").write_text(text)


def record_sheet(home, form, **texts):
    """Put a sheet into the history. A text that ends in `?` is unsure. Returns its entries."""
    form = load_form(home, form)
    with History(home) as history:
        path = home.archive / f"{history.last_id()}.png"
        path.parent.mkdir(exist_ok=True)
        sheet().save(path)
        readings = [
            Reading(path.name, 1, form.name, name, text.rstrip("?"), Status("unsure" if "?" in text else "ok"))
            for name, text in texts.items()
        ]
        readings = [replace(each, place=Place(form.field(each.field).region)) for each in readings]
        return history.add(Arrival(readings, path, form=form))


def values(home):
    with History(home) as history:
        return [entry.value for entry in history.readings()]


def as_file(picture, name="note.png"):
    return {"name": name, "mimeType": "image/png", "buffer": png(picture)}


def trace(page, selector, points):
    """Press the mouse, move through points given as fractions of an element, and let go."""
    box = page.locator(selector).bounding_box()
    for index, (across, down) in enumerate(points):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        if index == 0:
            page.mouse.down()
    page.mouse.up()


def seen(page, selector):
    """To `expect` a text of: without this, a hidden element's text would do, and nothing would be waited for."""
    return page.locator(selector).locator("visible=true")


def follow(target):
    """Click a link or a button that leads to another page, and wait until that has loaded."""
    with target.page.expect_navigation():
        target.click()


@contextmanager
def slow_server(page, pattern):
    """Requests that match are answered only after this block."""
    held = []
    page.route(pattern, lambda route: route.continue_() if held is None else held.append(route))
    yield
    waiting, held = held, None
    for route in waiting:
        route.continue_()


def record(home, text, status="unsure", source="note.png", form=None, picture=None):
    """Put a reading into the history, whatever a network would make of its picture, and return its entry."""
    with History(home) as history:
        path = home.archive / f"{history.last_id()}.png"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(picture or png(written(text or " ")))
        characters = tuple(Character(character, 0.5, (0.1, 0.2, 0.9, 0.8)) for character in text[:1])
        reason = None if status in ("ok", "empty") else "it is smudged"
        reading = Reading(source, 1, form, "number", text, Status(status), 0.5, characters, reason)
        return history.add(Arrival([reading], path, form=Form(form)))[0]
