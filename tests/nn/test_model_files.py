import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from edge_mnn import EdgeMnnError, NeuralNetwork, load_model
from edge_mnn.nn.files import write_weights
from edge_mnn.nn.network import Calibration
from edge_mnn.store.models import find_model, new_model_path
from tests.support.digit_sets import assert_refused, small_book
from tests.support.service import picture

FORMAT_1 = Path(__file__).parent / "format-1.npz"


def rewritten(path, **members):
    """A copy of the format-1 file with some members replaced."""
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, members.get(name.partition(".")[0], old.read(name)))
    return path


def add(home, label, shift=0.0):
    network = small_book()
    network.label, network.origin, network.score = label, f"made as {label}", 0.9
    network.who += shift
    network.save(new_model_path(home, network.name))
    return network.name


def test_a_file_of_format_1_still_loads():
    network = load_model(FORMAT_1)
    assert (network.label, network.origin, network.score, network.lr) == ("tiny", "a fixture", 0.5, 0.25)
    assert network.calibration == Calibration(0.5, 1.5)
    assert (network.wih.tolist(), network.who.tolist()) == ([[0, 1, 2], [3, 4, 5]], [[1, -1]])


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(EdgeMnnError, match=r"format 3.*upgrade"):
        load_model(rewritten(tmp_path / "new.npz", model=json.dumps({"format": 3})))


def test_damage_anywhere_is_one_line_or_harmless(tmp_path):
    content, name, refused = FORMAT_1.read_bytes(), load_model(FORMAT_1).name, 0
    for place in range(0, len(content), 3):
        for damaged in (content[:place], content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]):
            (tmp_path / "bad.npz").write_bytes(damaged)
            try:
                assert load_model(tmp_path / "bad.npz").name == name
            except EdgeMnnError as error:
                refused += "bad.npz" in str(error)
    assert refused > len(content) // 3


def test_a_pickle_in_a_model_file_is_not_loaded(tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{"a": 1}], object), allow_pickle=True)
    with pytest.raises(EdgeMnnError, match="pickle"):
        load_model(rewritten(tmp_path / "bad.npz", wih=pickled.getvalue()))


def test_an_array_that_claims_to_be_huge_takes_no_memory(tmp_path):
    layout = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(claim := io.BytesIO(), layout)
    with pytest.raises(EdgeMnnError, match="more than 256 MB"):
        load_model(rewritten(tmp_path / "bad.npz", wih=claim.getvalue()))


def test_other_weight_files_are_named_for_what_they_are(tmp_path):
    np.savez(tmp_path / "bare.npz", wih=np.zeros((2, 784)))
    with pytest.raises(EdgeMnnError, match="edge-mnn import"):
        load_model(tmp_path / "bare.npz")
    write_weights(tmp_path / "other.npz", {"kind": "ink"}, {})
    with pytest.raises(EdgeMnnError, match="no network that reads digits"):
        load_model(tmp_path / "other.npz")


def test_a_save_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    write_weights(tmp_path / "m.npz", {}, {"a": np.zeros(2)})
    before = (tmp_path / "m.npz").read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*m\.npz"):
        small_book().save(tmp_path / "m.npz")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_models_are_listed_without_numpy(home):
    name = add(home, "mine")
    code = "import sys, edge_mnn.cli as c; c.cli(['models'], standalone_mode=False); assert 'numpy' not in sys.modules"
    lines = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0].startswith("* default-")
    assert lines[1].split() == [name, "book", "90.00%", "made", "as", "mine"]


def test_rollback_undoes_each_use_in_turn(home, run):
    shipped, first, second = find_model(home).name, add(home, "first"), add(home, "second")
    for name in (first, "second", "second"):
        assert run("models", "use", name).exit_code == 0
    for expected in (second, first):
        assert find_model(home).name == expected
        assert run("models", "rollback").exit_code == 0
    assert find_model(home).name == shipped
    assert_refused(run("models", "rollback"), "no model was in use before")


def test_a_label_means_its_newest_version(home):
    old, new = add(home, "mine"), add(home, "mine", 0.01)
    os.utime(find_model(home, old).path, (0, 0))
    assert find_model(home, "mine").name == new != old


def test_home_may_come_before_the_subcommand(home, run, monkeypatch, tmp_path):
    name = add(home, "mine")
    monkeypatch.setenv("EDGE_MNN_HOME", str(tmp_path))
    assert run("models", "--home", home.root, "use", name).exit_code == 0
    assert find_model(home).name == name


def test_a_model_that_cannot_read_is_never_put_in_use(home, run):
    broken = find_model(home, add(home, "broken")).path
    broken.write_bytes(broken.read_bytes()[:1000])
    NeuralNetwork(3, 3, 3, 0.1).save(home.models / "toy.npz")
    assert_refused(run("models", "use", broken.stem), "damaged")
    assert_refused(run("models", "use", "toy"), "784 inputs")
    assert_refused(run("models", "use", "nobody"), "no model 'nobody'")
    listed = [json.loads(line) for line in run("models", "--json").stdout.splitlines()]
    assert sorted((model["kind"], model["in_use"]) for model in listed) == [
        ("book", False),
        ("conv", True),
        ("unreadable", False),
    ]


def test_rollback_mends_a_model_in_use_that_is_gone(home, run):
    for name in (add(home, "first"), add(home, "second")):
        run("models", "use", name)
    for path in home.models.glob("*.npz"):
        path.unlink()
    with pytest.raises(EdgeMnnError, match="models rollback"):
        find_model(home)
    assert run("models", "rollback").exit_code == 0
    assert find_model(home).name.startswith("default-")


def test_export_gives_back_the_books_matrices_and_overwrites_no_others(home, run, tmp_path):
    add(home, "mine"), add(home, "other", 0.01)
    assert run("models", "export", "mine", tmp_path / "out").exit_code == 0
    assert_refused(run("models", "export", "other", tmp_path / "out"), "who.npy exists")
    assert_refused(run("models", "export", "default", tmp_path / "out"), "no book network")
    assert np.array_equal(np.load(tmp_path / "out/wih.npy"), small_book().wih)
    assert np.array_equal(np.load(tmp_path / "out/who.npy"), small_book().who)


def test_a_running_service_reads_with_the_model_that_was_just_chosen(home, run, service):
    shipped, mine = find_model(home).name, add(home, "mine")
    service.start()
    for count, command in enumerate((["use", mine], ["rollback"]), 1):
        assert run("models", *command).exit_code == 0
        service.drop(f"{count}.png", picture("3"))
        rows = service.rows(count)
    assert [row.model for row in rows] == [mine, shipped]
