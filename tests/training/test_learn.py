import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from edge_mnn import load_model, read
from edge_mnn.datasets.drawn import draw_picture
from edge_mnn.ocr.engine import Engine
from edge_mnn.records import Place
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import History
from edge_mnn.store.models import find_model, list_models, new_model_path, use_model
from edge_mnn.training.calibrate import calibrate
from edge_mnn.training.epochs import BookRecipe, ConvRecipe
from edge_mnn.training.examples import Example, cut_digits, cut_samples
from edge_mnn.training.trial import Change, Tally, Trial
from tests.support.digit_sets import assert_refused, drawn
from tests.support.records import answer


def without_fours(recipe):
    """A network that has never seen a 4, so that there is something for it to learn."""
    digits = drawn(600)
    *_, (network, _) = recipe.train(digits[digits.labels != 4], lambda count: None)
    calibrate(network)
    return network


def put_in_use(home, network):
    network.save(new_model_path(home, network.name))
    return use_model(home, network.name).name


def write_pictures(folder, texts, seed=0):
    rng, paths = np.random.default_rng(seed), []
    for index, text in enumerate(texts):
        paths.append(folder / text / f"{index}.png")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        draw_picture(text, rng).save(paths[-1])
    return paths


def count_right(network, paths):
    return sum(read(path, network)[0].text == path.parent.name for path in paths)


def test_it_learns_from_a_folder_and_one_wrong_label_does_no_harm(run, home, tmp_path):
    base = put_in_use(home, without_fours(ConvRecipe(epochs=3)))
    paths = write_pictures(tmp_path / "mine", "444444444" + "0123567893")
    wrong = paths[-1].rename(tmp_path / "mine/8/wrong.png")
    fresh = write_pictures(tmp_path / "fresh", "4444433333", seed=1)
    assert count_right(load_model(find_model(home).path), fresh) == 5

    lesson = json.loads(run("learn", tmp_path / "mine", "--json").stdout)
    assert (lesson["used"], lesson["base"], lesson["model"]) == (True, base, find_model(home).name)
    assert lesson["doubted"] == [str(wrong)]
    assert lesson["held_back"]["before"]["right"] <= 9 < 16 <= lesson["held_back"]["after"]["right"]
    assert count_right(load_model(find_model(home).path), fresh) == 10


def test_a_book_network_learns_from_corrections_of_whole_numbers(run, home, tmp_path):
    network = without_fours(BookRecipe(epochs=8, hidden=30, seed=0))
    base = put_in_use(home, network)
    paths = write_pictures(tmp_path, ["41", "204", "4.5", "34", "447", "64", "94", "148", "40", "24"])
    with History(home) as history:
        for path in paths:
            (entry,) = history.add(Arrival(read(path, network), picture=path))
            answer(history, entry.id, path.parent.name)
    paths[-1].unlink()
    paths[-2].unlink()

    result = run("learn")
    assert result.stdout.splitlines()[1].split()[:5] == ["held-back", "pictures", "8", "0", "->"]
    assert result.stderr.count("its picture is gone") == 2
    assert (find_model(home).kind, find_model(home).origin.split(",")[0]) == ("book", base)
    assert count_right(load_model(find_model(home).path), write_pictures(tmp_path, ["14", "45", "402"], seed=1)) == 3


def test_labels_at_random_never_replace_the_shipped_model(run, home, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_mnn.training.adapt.LEAST_STEPS", 20)  # the shipped network is slow to train
    for path, label in zip(write_pictures(tmp_path / "true", "0123456789"), "7305912648", strict=True):
        (tmp_path / "mine" / label).mkdir(parents=True)
        path.rename(tmp_path / "mine" / label / path.name)
    result = run("learn", tmp_path / "mine")
    assert result.exit_code == 0
    assert "was not kept" in result.stderr
    assert [model.in_use for model in list_models(home)] == [True]


def test_too_little_to_learn_from_is_one_line(run, tmp_path):
    assert_refused(run("learn"), "no corrections", "edge-mnn correct")
    (path,) = write_pictures(tmp_path, "7")
    for copy in "abc":
        path.with_stem(copy).write_bytes(path.read_bytes())
    assert_refused(run("learn", tmp_path), "only 1 of 4")


def test_a_field_is_cut_from_its_own_page_and_region(tmp_path):
    rng, pages = np.random.default_rng(0), []
    for text in ("11", "22", "305"):
        page = Image.new("L", (700, 400), 255)
        page.paste(draw_picture("98", rng), (20, 20))
        page.paste(draw_picture(text, rng), (380, 240))
        pages.append(page.rotate(180))
    pages[0].save(tmp_path / "pile.pdf", save_all=True, append_images=pages[1:], resolution=200)
    region, network = (0.5, 0.55, 1, 1), load_model()
    example = Example("", tmp_path / "pile.pdf", "385", page=3, place=Place(region, rotate=180))
    (transcript,) = Engine(network).read_fields([example.open()])
    assert transcript.text == "305"

    assert cut_digits("385", transcript).labels.tolist() == [3, 8, 5]
    assert cut_digits("385", transcript).scores(network).argmax(axis=0).tolist() == [3, 0, 5]
    assert cut_digits("", transcript).labels.tolist() == [10, 10, 10]
    assert len(cut_digits("3055", transcript)) == len(cut_digits("777", transcript)) == 0
    assert [sample.text for sample in cut_samples(replace(example, text="30.55"), transcript)] == ["30.55"]
    assert cut_samples(replace(example, text="30\n55"), transcript) == []


def test_the_recogniser_learns_a_mark_and_the_model_file_holds_it(run, home, tmp_path):
    """This writer's decimal mark is a dash, which the shipped model takes for no point."""

    def write(folder, count, rng):
        for index in range(count):
            whole, part = rng.integers(1, 99), rng.integers(10)
            picture = draw_picture(f"{whole}-{part}", rng, 40)
            (folder / f"{whole}.{part}").mkdir(parents=True, exist_ok=True)
            picture.save(folder / f"{whole}.{part}" / f"{index}.png")
        return list(folder.glob("*/*"))

    rng = np.random.default_rng(0)
    write(tmp_path / "mine", 24, rng)
    fresh, shipped = write(tmp_path / "fresh", 12, rng), load_model()
    assert count_right(shipped, fresh) <= 3
    result = run("learn", tmp_path / "mine", "--json")
    assert "Learning: 50%" in result.stderr
    assert json.loads(result.stdout)["used"], result.stdout

    learnt = load_model(find_model(home).path)
    assert count_right(learnt, fresh) >= 10
    name, learnt.parts = learnt.name, shipped.parts
    assert learnt.name != name


SAME = Change(Tally(100, 90, 80, 1), Tally(100, 90, 80, 1))
BETTER = Trial(100, [], [], replace(SAME, after=Tally(100, 95, 80, 1)), SAME, SAME)


@pytest.mark.parametrize(
    ("part", "after", "objection"),
    [
        ("general", Tally(100, 89, 80, 1), None),
        ("held_back", Tally(100, 90, 85, 1), None),
        ("held_back", Tally(100, 90, 80, 1), "it reads held-back pictures no better"),
        ("held_back", Tally(100, 89, 89, 0), "it reads held-back pictures no better"),
        ("held_back", Tally(100, 98, 99, 2), None),
        ("held_back", Tally(100, 96, 99, 4), "it calls more wrong readings ok"),
        ("general", Tally(100, 90, 80, 4), "it calls more wrong readings ok"),
        ("general", Tally(100, 84, 80, 0), "it has forgotten general numbers"),
        ("blanks", Tally(100, 90, 82, 2), "it calls more letters and signs ok"),
    ],
)
def test_a_new_model_must_pass_every_check(part, after, objection):
    assert replace(BETTER, **{part: replace(SAME, after=after)}).objection() == objection
