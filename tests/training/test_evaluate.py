"""`edge-mnn evaluate`."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge_mnn import NeuralNetwork
from edge_mnn.datasets.folders import LabelledPicture
from edge_mnn.records import Status
from edge_mnn.training.evaluate import Evaluation, Outcome, picture_outcome
from tests.support.pictures import written


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Six pictures, of which one has a wrong label and one is broken."""
    folder = tmp_path_factory.mktemp("labelled")
    pictures = {"7": "7", "042": "042", "12_34": "12\n34", "53": "58"}
    for label in *pictures, "none":
        (folder / label).mkdir()
        picture = written(pictures[label]) if label in pictures else Image.new("L", (80, 80), 255)
        picture.save(folder / label / "a.png")
    (folder / "none/broken.png").write_bytes(b"no picture")
    (folder / "7/notes.txt").write_text("not counted")
    return folder


def evaluate(run, *arguments):
    result = run("evaluate", "--json", *arguments)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_figures_count_what_they_say():
    samples = [("1", "1", "ok"), ("2", "2", "ok"), ("3", "3", "ok"), ("4", "9", "ok"), ("5", "5", "unsure")]
    samples += [("", "", "empty"), ("", "", "failed"), ("1203", "123", "unsure")]
    evaluation = Evaluation([Outcome("a", label, text, Status(status), 0.5) for label, text, status in samples])
    figures = evaluation.figures()
    assert [figures[key] for key in ("count", "accuracy", "ok_share", "ok_wrong_share")] == [8, 5 / 8, 0.5, 0.25]
    assert evaluation.confusions() == [
        {"label": "0", "text": "none", "count": 1},
        {"label": "4", "text": "9", "count": 1},
    ]
    assert evaluation.mistakes[0].label == "4"


def test_a_folder_is_scored_and_its_mistakes_are_listed(run, labelled):
    result = evaluate(run, labelled, "--each")
    assert (result["count"], result["right"], result["failed"], len(result["each"])) == (6, 4, 1, 6)
    assert {mistake["source"] for mistake in result["mistakes"]} == {
        str(labelled / name) for name in ("53/a.png", "none/broken.png")
    }
    assert result["confusions"] == [{"label": "3", "text": "8", "count": 1}]
    words = run("evaluate", labelled).stdout
    assert "66.67% read exactly (4 of 6)" in words and "53 read as 58" in words


def test_rules_change_the_share_that_is_ok_but_not_the_share_that_is_right(run, labelled):
    result = evaluate(run, labelled, "--allowed", "98,99")
    assert (result["right"], result["ok"]) == (4, 0)


def test_digits_only_leaves_marks_out_of_the_score(run, tmp_path):
    (tmp_path / "125").mkdir()
    written("-125").save(tmp_path / "125/a.png")
    assert [evaluate(run, tmp_path, *option)["accuracy"] for option in ([], ["--digits-only"])] == [0, 1]


def test_a_picture_that_gives_no_reading_has_no_number():
    assert [picture_outcome(LabelledPicture(Path("a.png"), label), []).right for label in ("", "7")] == [True, False]


def test_rows_of_digits_are_scored_by_the_highest_output(run, tmp_path, labelled):
    network, rng = NeuralNetwork(784, 10, 10, 0.1, seed=0), np.random.default_rng(0)
    pixels = rng.integers(0, 256, (20, 784)) * (rng.random((20, 784)) < 0.2)
    labels = network.query(pixels / 255 * 0.99 + 0.01).argmax(axis=0)
    labels[:5] = (labels[:5] + 1) % 10
    network.save(tmp_path / "model.npz")
    np.savetxt(tmp_path / "rows.csv", np.column_stack([labels, pixels]), "%d", ",")
    plot = tmp_path / "plot.svg"
    result = evaluate(run, tmp_path / "rows.csv", labelled, "--model", tmp_path / "model.npz", "--plot", plot)
    assert (result["sets"][str(tmp_path / "rows.csv")]["accuracy"], result["count"]) == (0.75, 26)
    assert plot.read_text().count("<image") == 1 + len(result["mistakes"])


def test_a_folder_without_labels_is_one_clear_line(run, tmp_path):
    written("1").save(tmp_path / "a.png")
    result = run("evaluate", tmp_path)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
