"""docs/recipes.md, run block by block as it is written. Only the places, the camera and the broker are ours."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageOps

from tests.checks import exam
from tests.support import film
from tests.support.broker import MOSQUITTO, Broker
from tests.support.digit_sets import drawn, small_book, write_csv
from tests.support.pictures import pdf_of, written
from tests.support.service import COMMAND, wait_for

PAGE = (Path(__file__).parents[1] / "docs/recipes.md").read_text()
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])


class Recipe:
    def __init__(self, title, folder, changes):
        text = SECTIONS[title]
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, new)
        self.folder, self.blocks = folder, re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)

    def take(self, language):
        found, text = self.blocks.pop(0)
        assert found == language
        return text

    def write(self):
        """Save the next block under the name on its first line."""
        text = self.take("toml")
        (self.folder / text.splitlines()[0].removeprefix("# ")).write_text(text)

    def run(self):
        """Give the next block to a shell, and return what it prints."""
        script = re.sub("(?m)^edge-mnn", lambda _: shlex.join(COMMAND), self.take("sh"))
        done = subprocess.run(["sh", "-ec", script], cwd=self.folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def follow(tmp_path):
    """Opens a recipe, and fails the test if any of its blocks is left out."""
    recipes = []

    def open_recipe(title, changes=None):
        recipes.append(Recipe(title, tmp_path, changes or {}))
        return recipes[-1]

    yield open_recipe
    assert [recipe.blocks for recipe in recipes] == [[]]


def test_a_readers_own_network_reads_their_photo(follow, run, tmp_path, monkeypatch):
    write_csv(tmp_path / "mnist_train.csv", drawn(600))
    write_csv(tmp_path / "mnist_test.csv", drawn(200, seed=1))
    for digit in "037":
        (tmp_path / "photos" / digit).mkdir(parents=True)
        photo = ImageOps.expand(written(digit, height=120), 150, 255).point(lambda grey: 50 + grey // 2)
        photo.save(tmp_path / "photos" / digit / "photo.jpg")
    (tmp_path / "my_3.jpg").hardlink_to(tmp_path / "photos/3/photo.jpg")
    monkeypatch.chdir(tmp_path)
    recipe, network = follow("Your own network from the book"), small_book()

    exec(recipe.take("python"), {"numpy": np, "n": network})
    score, reading = recipe.run().splitlines()
    assert score.startswith(f"score {drawn(200, seed=1).accuracy(network):.2%}")
    assert reading.startswith("my_3.jpg: 3 ")
    assert Image.open("seen.png").format == "PNG"
    assert re.findall(r"Model: (\w+)-.*\n.*read exactly \((\d) of 3", recipe.run()) == [("mine", "3"), ("default", "3")]
    assert "epoch 5 " in recipe.run()
    assert re.search(r"^\* pi-", run("models").stdout, re.MULTILINE)


def test_a_pile_of_sheets_becomes_a_spreadsheet(follow, home, service, tmp_path):
    def hand(digit):
        picture = written(digit)
        return picture.crop(ImageOps.invert(picture).getbbox())

    numbers, blank, rng = ["02437580", "02437586", "02437599"], exam.blank_sheet(), np.random.default_rng(0)
    pages = [page for number in numbers for page in (exam.filled_sheet(blank, number, hand, rng), blank)]
    (tmp_path / "pile.pdf").write_bytes(pdf_of(*pages))
    (tmp_path / "class.csv").write_text(f"Name;Student no\r\nA;{numbers[0]}\r\nB;{numbers[1]}\r\n", "utf-8-sig")
    service.start("[inbox]\nquiet_seconds = 0.1\nrescan_seconds = 0.1")
    recipe = follow("A pile of exam sheets", {"/var/lib/edge-mnn": str(home.root)})

    recipe.write()
    assert re.findall(r"student: (\d+)  \((\w+)", recipe.run()) == list(
        zip(numbers, ["ok", "ok", "unsure"], strict=True)
    )
    wait_for((home.inbox / "exam").is_dir)
    recipe.run()
    service.rows(3)
    assert re.findall(r"^ +(\d+) .* unsure ", recipe.run(), re.MULTILINE) == ["3"]
    tab = openpyxl.load_workbook(tmp_path / "students.xlsx").worksheets[0]
    assert [row[1:3] for row in tab.values] == [("page", "student"), *zip((1, 3, 5), numbers, strict=True)]


@pytest.fixture
def broker(tmp_path_factory):
    if not MOSQUITTO:
        pytest.skip("needs mosquitto and mosquitto-clients")
    broker = Broker(tmp_path_factory.mktemp("broker"))
    passwords = broker.folder / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "workshop", "secret"], check=True, capture_output=True)
    yield broker.start(f"password_file {passwords}")
    broker.close()


def test_each_card_reaches_the_broker_once(broker, follow, home, service, tmp_path):
    studio, frames = film.Studio(), home.root / "frames"
    film.save(studio.still(), frames)
    replay = 'replay = "frames"\nfps = 50\nrest_seconds = 0.1\n'
    service.start(f"[camera]\n{replay}")
    changes = {
        "/var/lib/edge-mnn": str(home.root),
        "enabled = true\n": f"enabled = true\n{replay}",
        'host = "broker.local"': f'host = "127.0.0.1"\nport = {broker.port}',
        "-h broker.local": f"-h 127.0.0.1 -p {broker.port}",
        "sudo systemctl reload edge-mnn": f"kill -HUP {service.process.pid}",  # the unit's ExecReload
    }
    assert SECTIONS["A camera over a card"].count("broker.local") == 2
    recipe = follow("A camera over a card", changes)
    events = broker.collect("-u", "workshop", "-P", "secret")

    recipe.run()
    assert Image.open(tmp_path / "aim.jpg").size == studio.size
    recipe.write()
    recipe.write()
    recipe.run()
    for text in ("0358", "2047"):
        film.save([*studio.put(studio.write(text)), *studio.still(20), *studio.take(), *studio.still()], frames)
    assert [event["value"] for event in events.readings(2)] == ["0358", "2047"]
    output = recipe.run()
    assert re.findall(r" ok +(\d+) .* camera lot", output) == ["0358", "2047"]
    assert json.loads(output.splitlines()[-1])["value"] == "2047"
    sensor = json.loads(next(text for topic, text in events.messages() if topic.startswith("homeassistant/sensor/")))
    assert (sensor["device"]["name"], sensor["name"]) == ("bench", "card lot")
