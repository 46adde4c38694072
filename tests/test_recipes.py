"""docs/recipes.md, run block by block as it is written. Only the places, the camera and the broker are ours."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tests.support import film
from tests.support.digit_sets import drawn, small_book, write_csv
from tests.support.pictures import written
from tests.support.service import COMMAND, picture, wait_for

PAGE = (Path(__file__).parents[1] / "docs/recipes.md").read_text()
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
BOXES = [(645, 246, 1141, 333), *((744, round(701.6 + 87.7 * row), 992, round(789.3 + 87.7 * row)) for row in range(4))]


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


def cover():
    """A4 at 150 dpi, with the recipe's boxes."""
    page, rng = Image.new("L", (1240, 1754), 255), np.random.default_rng(0)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default()

    def label(text, x, y, scale=3):
        line = Image.new("L", (8 * len(text), 14), 255)
        ImageDraw.Draw(line).text((0, 0), text, 0, font)
        page.paste(line.resize((scale * line.width, scale * line.height), Image.Resampling.BICUBIC), (x, y))

    label("Final examination", 100, 90, 6)
    label("Student number", 340, 270)
    words = ["answer", "every", "question", "in", "ink", "show", "your", "working", "and", "justify", "each", "step"]
    for y in (430, 490, 550, 1180, 1240, 1300, 1360, 1560):
        label(" ".join(rng.choice(words, 7)), 100, y)
    for text, box in zip(["Question A", "Question B", "Question C", "Total"], BOXES[1:], strict=True):
        label(text, 420, box[1] + 25)
    for box in BOXES:
        pen.rectangle(box, outline=0, width=2)
    return page


def script(blank, words, turn):
    """A filled cover, fed askew, and pages of working."""
    page = blank.copy()
    for text, box in zip(words.split(), BOXES, strict=True):
        ink = written(text, height=44)
        ink = ink.crop(ImageOps.invert(ink).getbbox())
        page.paste(ink, (box[0] + 30, box[1] + 20))
    working = Image.new("L", blank.size, 255)
    working.paste(written("31415"), (300, 900))
    return [page.rotate(turn, Image.Resampling.BICUBIC, translate=(14, -20), fillcolor=255), *[working] * (turn % 3)]


def test_a_blank_exam_becomes_a_gradebook_and_a_pdf_for_each_student(follow, home, service, tmp_path):
    blank = cover()
    scripts = {"02437580 7 4 3 14": 1, "02437599 2 8 6 16": 180, "02437572 6 5 7 20": 2}
    pages = [page for words, turn in scripts.items() for page in script(blank, words, turn)]
    blank.save(tmp_path / "blank.pdf", resolution=150)
    pages[0].save(tmp_path / "pile.pdf", resolution=150, save_all=True, append_images=pages[1:])
    listed = "Name;Student no\r\nÅ;02437580\r\nB;02437586\r\nC;02437572\r\nD;02437500\r\n"
    (tmp_path / "class.csv").write_text(listed, "utf-8-sig")
    service.start("[inbox]\nquiet_seconds = 0.1\nrescan_seconds = 0.1")
    service.drop("sample-42.png", picture("42"))  # as the installer does
    service.rows(1)
    recipe = follow("From a blank exam to the gradebook", {"/var/lib/edge-mnn": str(home.root)})

    def tab(name, number):
        return list(openpyxl.load_workbook(tmp_path / name).worksheets[number].values)

    recipe.write()
    recipe.run()
    assert [row[7] for row in tab("quick.xlsx", 0)] == ["total", 14, 16, "20?"]
    recipe.run()
    wait_for((home.inbox / "exam").is_dir)
    recipe.run()
    service.rows(16)
    assert re.findall(r"^ +(\d+) .* unsure ", recipe.run(), re.MULTILINE) == ["7", "13"]
    recipe.run()
    assert [row[1:8] for row in tab("gradebook.xlsx", 0)[1:]] == [
        (1, "02437580", "Å", 7, 4, 3, 14),
        (3, "02437586", "B", 2, 8, 6, 16),
        (4, "02437572", "C", 6, 5, 7, 18),
    ]
    assert [row[1:] for row in tab("gradebook.xlsx", 2)[1:]] == [("D", 0, "no sheet")]
    lengths = {path.name: len(pypdfium2.PdfDocument(path)) for path in (tmp_path / "marked").iterdir()}
    assert lengths == {"02437580 Å.pdf": 2, "02437586 B.pdf": 1, "02437572 C.pdf": 3}


def test_each_card_reaches_the_broker_once(broker, follow, home, service, tmp_path):
    passwords = broker.folder / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "workshop", "secret"], check=True, capture_output=True)
    broker.start(f"password_file {passwords}")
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
