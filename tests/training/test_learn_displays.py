"""`learn` on displays."""

import json
from dataclasses import replace

import numpy as np
from PIL import Image

from edge_mnn import load_model
from edge_mnn.datasets.synthetic.displays import random_display
from edge_mnn.forms.form import Field, Form
from edge_mnn.training import trial
from edge_mnn.training.examples import folder_examples
from edge_mnn.training.learn import learn


def write_displays(folder, label_of, count=9):
    rng = np.random.default_rng(4)
    while count:
        grey, text = random_display(rng)
        if text.isdigit() and len(text) > 2:
            (folder / label_of(text)).mkdir(exist_ok=True)
            Image.fromarray(grey).save(folder / label_of(text) / f"{count}.png")
            count -= 1


def test_only_the_display_recogniser_changes_and_a_point_that_the_field_adds_is_not_taught(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "GENERAL_COUNT", 20)
    write_displays(tmp_path, lambda text: f"{text[:-1]}.{text[-1]}")
    form, base = Form(fields=(Field(display=True, point=1),)), load_model()
    learnt, result = learn(base, [replace(each, form=form) for each in folder_examples(tmp_path)], lambda share: None)
    before, after = base.all_arrays(), learnt.all_arrays()
    assert {key.partition("/")[0] for key in before if not np.array_equal(before[key], after[key])} == {"display"}
    assert learnt.calibration == base.calibration
    assert result.held_back.after.right >= 7
    assert result.general.after.right >= result.general.before.right - 2


def test_a_folder_of_displays_is_learnt_as_such_without_the_option(run, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "GENERAL_COUNT", 20)
    write_displays(tmp_path, str)
    held_back = json.loads(run("learn", "--json", tmp_path).stdout)["held_back"]
    assert held_back["before"]["ok"] >= 6  # read as handwriting, a display is never ok
