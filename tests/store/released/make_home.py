"""How home-1.tar.gz and home-1.json were made. It runs only with the package of commit 093bd19.

python make_home.py FOLDER
"""

import json
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from edge_mnn.training.drawn import draw_digits, draw_picture
from PIL import Image

CONFIG = """[inbox]
quiet_seconds = 0.2

[archive]
max_mb = 200

[camera]
form = "card"
replay = "frames"
replay_repeat = 10
fps = 20
rest_seconds = 0.2
"""
EXAM = """every = 2  # a cover, and a page of answers

[fields.student]
region = [0.05, 0.05, 0.95, 0.45]
length = 4
digits_only = true
allowed = { file = "class.csv", column = "Student no" }

[fields.mark]
region = [0.05, 0.55, 0.95, 0.95]
min = 0
max = 20
decimals = 1
"""


def page(*texts):
    paper = Image.new("L", (360, 400), 255)
    for row, text in enumerate(texts):
        paper.paste(draw_picture(text, np.random.default_rng(row), 40), (70, 55 + 200 * row))
    return paper


def make(scratch, out):
    home = scratch / "home"

    def run(*arguments):
        command = [sys.executable, "-m", "edge_mnn", "--home", "home", *arguments]
        return subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.PIPE, text=True).stdout

    for folder in ("forms", "inbox/exam", "frames"):
        (home / folder).mkdir(parents=True)
    (home / "config.toml").write_text(CONFIG)
    (home / "forms/exam.toml").write_text(EXAM)
    (home / "forms/card.toml").write_text("rotate = 180\n\n[fields.weight]\nregion = [0.0, 0.0, 1.0, 0.5]\n")
    (home / "forms/class.csv").write_text("Student no,Name\n0412,Student A\n0357,Student B\n0968,Student C\n")
    first, *rest = page("0412", "14.5"), page(), page("0357", "27"), page(), page("0111"), page()
    first.save(home / "inbox/exam/pile.tif", save_all=True, append_images=rest, compression="tiff_deflate")
    page("042").save(home / "inbox/note.png")
    (home / "inbox/broken.png").write_bytes(b"no picture")
    page("275").rotate(180).save(home / "frames/1.png")

    with subprocess.Popen([sys.executable, "-m", "edge_mnn", "serve", "--home", home]) as service:
        while len(run("log", "--json").splitlines()) < 8:
            time.sleep(1)
        service.terminate()
    run("capture")
    ids = {(row["source"], row["page"], row["field"]): row["id"] for row in lines(run("log", "--json"))}
    run("correct", str(ids["exam/pile.tif", 3, "mark"]), "7")
    run("correct", str(ids["exam/pile.tif", 3, "mark"]), "17,5")
    run("correct", str(ids["exam/pile.tif", 5, "mark"]), "--none")
    run("correct", str(ids["note.png", 1, "number"]), "--accept")

    rng = np.random.default_rng(0)
    inputs, labels = draw_digits(200, rng)
    pixels = ((inputs - 0.01) / 0.99 * 255).round().clip(0, 255)
    np.savetxt(scratch / "digits.csv", np.column_stack([labels, pixels]), "%d", ",")
    run("train", "digits.csv", "--hidden", "8", "--epochs", "6", "--name", "mine", "--use")
    for number in range(40):
        (scratch / f"pictures/{number % 10}").mkdir(parents=True, exist_ok=True)
        draw_picture(str(number % 10), rng, 40).save(scratch / f"pictures/{number % 10}/{number}.png")
    assert json.loads(run("learn", "pictures", "--json"))["used"]

    commands = ["log", "log --json", "log --csv", "models --json"]
    commands += [f"log --json {more}" for more in ("--search 17.5", "--search pile --status ok", "--form card")]
    printed = {command: run(*command.split()).replace(str(home), "HOME") for command in commands}
    printed["models --json"] = "".join(printed["models --json"].splitlines(keepends=True)[1:])  # not the shipped one
    out.joinpath("home-1.json").write_text(json.dumps({k: v.splitlines() for k, v in printed.items()}, indent=1) + "\n")
    with tarfile.open(out / "home-1.tar.gz", "w:gz") as packed:
        for name in ("config.toml", "forms", "frames", "archive", "models", "history.sqlite"):
            packed.add(home / name, name)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder), Path(sys.argv[1]))
