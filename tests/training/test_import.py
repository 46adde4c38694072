import json
import pickle
import zipfile

import numpy as np
import pytest

from edge_mnn import EdgeMnnError, NeuralNetwork, load_model, read
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.nn.network import Calibration
from edge_mnn.store.models import find_model, list_models
from edge_mnn.training import import_
from edge_mnn.training.sets import ScoringSet, scoring_set
from tests.support.digit_sets import assert_refused, drawn, small_book, write_csv
from tests.support.service import picture


@pytest.fixture
def imported(monkeypatch):
    """Imports files without calibrating, which takes most of the time."""
    monkeypatch.setattr(import_, "calibrate", lambda network: None)
    return lambda *paths, test=None: import_.import_weights(paths, test or ScoringSet(drawn(100, seed=1), "digits"))


def spreadsheet(path, matrix):
    rows = (";".join(map(repr, row)).replace(".", ",") + ";\r\n" for row in matrix.tolist())
    path.write_bytes(("\ufeffWeights\r\n" + "".join(rows) + "\r\n").encode())


def as_pandas(path, matrix):
    header = "," + ",".join(map(str, range(matrix.shape[1])))
    np.savetxt(path, np.column_stack([range(len(matrix)), matrix]), delimiter=",", header=header, comments="")


SAVERS = {
    "plain.npy": np.save,
    "transposed.npy": lambda path, matrix: np.save(path, matrix.T),
    "flat.npy": lambda path, matrix: np.save(path, matrix.ravel()),
    "flat by column.txt": lambda path, matrix: np.savetxt(path, matrix.T.ravel()),
    "one line.csv": lambda path, matrix: matrix.tofile(path, ","),
    "commas.csv": lambda path, matrix: np.savetxt(path, matrix, delimiter=",", header="30 784"),
    "spaces.txt.gz": np.savetxt,
    "spreadsheet.csv": spreadsheet,
    "pandas.csv": as_pandas,
    "lists.json": lambda path, matrix: path.write_text(json.dumps(matrix.tolist())),
    "quoted.json": lambda path, matrix: path.write_text(json.dumps(matrix.astype(str).tolist()), "utf-8-sig"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_pair_is_found_however_it_was_saved(imported, tmp_path, name):
    mine, first, second = small_book(), tmp_path / f"a {name}", tmp_path / f"b {name}"
    SAVERS[name](first, mine.who)
    SAVERS[name](second, mine.wih)
    assert imported(first, second).name == imported(second, first).name == mine.name


def test_both_matrices_may_share_a_file(imported, tmp_path):
    mine = small_book()
    np.savez(tmp_path / "both.npz", mine.who, mine.wih, rate=0.1)
    (tmp_path / "both.json").write_text(json.dumps({"wih": mine.wih.tolist(), "who": mine.who.tolist()}))
    with (tmp_path / "both.txt").open("w") as file:
        np.savetxt(file, mine.wih)
        np.savetxt(file, mine.who)
    assert {imported(path).name for path in tmp_path.iterdir()} == {mine.name}


def test_a_readers_folder_is_imported_used_and_read_with(run, home, tmp_path):
    mine = small_book()
    np.save(tmp_path / "wih.npy", mine.wih)
    np.save(tmp_path / "who.npy", mine.who)
    np.save(tmp_path / "first_wih.npy", NeuralNetwork(784, 30, 10, 0.1, seed=1).wih)
    write_csv(tmp_path / "mnist_test_10.csv", drawn(10))
    (tmp_path / "README.txt").write_text("My network")
    (tmp_path / "net.pkl").write_bytes(pickle.dumps([1]))
    result = run("import", tmp_path, "--test", tmp_path / "mnist_test_10.csv", "--name", "mine", "--use")
    assert result.stdout.startswith(f"score {drawn(10).accuracy(mine):.2%}")
    network = load_model(find_model(home).path)
    assert network.name == mine.name.replace("book", "mine")
    assert network.calibration != Calibration()
    assert [(reading.text, reading.model) for reading in read(picture("3"), network)] == [("3", network.name)]


def test_wih_saved_under_both_names_is_refused_and_the_model_stays(run, home, tmp_path):
    for name in ("wih.npy", "who.npy"):
        np.save(tmp_path / name, NeuralNetwork(784, 200, 10, 0.1, seed=0).wih)
    result = run("import", tmp_path / "wih.npy", tmp_path / "who.npy", "--use")
    assert_refused(result, "200x784 in wih.npy", "200x784 in who.npy", "who 10x200", "saved twice")
    assert [model.in_use for model in list_models(home)] == [True]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda n: {"wih": n.wih, "who": n.who * np.nan}, "NaN"),
        (lambda n: NeuralNetwork(784, 30, 10, 0.1, seed=9).arrays(), "do not read digits"),
        (lambda n: {"wih": n.wih, "who": np.roll(n.who, -1, axis=0)}, "answer 0 to 9 with 9 0 1 2"),
        (lambda n: {"wih": n.wih, "who": n.who[:, :20]}, "10x20 .* wanted wih 30x784 and who 10x30"),
        (lambda n: {"wih": n.wih, "who": n.who, "b1": np.ones(30), "b2": np.ones(10)}, "biases"),
        (lambda n: {"wih": n.wih, "who": n.who.astype(object)}, "pickle"),
    ],
)
def test_unsound_weights_are_refused_with_their_cause(imported, tmp_path, spoil, cause):
    np.savez(tmp_path / "weights.npz", **spoil(small_book()))
    for path in (tmp_path / "weights.npz", tmp_path):
        with pytest.raises(EdgeMnnError, match=cause):
            imported(path)


def test_pickles_are_refused_under_any_name(imported, tmp_path):
    (tmp_path / "wih.npy").write_bytes(pickle.dumps(small_book().wih))
    (tmp_path / "old.pkl").write_bytes(pickle.dumps([1], protocol=0))
    with zipfile.ZipFile(tmp_path / "torch.bin", "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps([1]))
    for path in tmp_path.iterdir():
        with pytest.raises(EdgeMnnError, match="is a pickle"):
            imported(path)


def test_our_own_file_keeps_its_calibration_but_not_an_unsafe_name(run, home, tmp_path):
    mine = small_book()
    mine.label, mine.calibration = "../../out", Calibration(0.5, 1.0)
    mine.save(tmp_path / "mine.npz")
    assert run("import", tmp_path / "mine.npz").exit_code == 0
    _, added = list_models(home)
    assert (added.name, load_model(added.path).calibration) == (small_book().name, mine.calibration)


def write_onnx(path, shape, *, scale=1.0, shift=0.0, transposed=False, outputs=10, **saving):
    """The small book network as ONNX, with logits for outputs, for pixels p in 0..1 given as scale * p + shift."""
    onnx = pytest.importorskip("onnx")
    mine, node = small_book(), onnx.helper.make_node
    wih = mine.wih.reshape(-1, 28, 28).swapaxes(1, 2).reshape(-1, 784) if transposed else mine.wih
    first = 0.99 * wih.T / scale
    arrays = {"w1": first, "b1": 0.01 * wih.sum(axis=1) - shift * first.sum(axis=0), "w2": mine.who.T[:, :outputs]}
    arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
    nodes = [
        node("Constant", [], ["rows"], value_ints=[-1, 784]),
        node("Reshape", ["x", "rows"], ["flat"]),
        node("Gemm", ["flat", "w1", "b1"], ["sums"]),
        node("Sigmoid", ["sums"], ["hidden"]),
        node("MatMul", ["hidden", "w2"], ["y"]),
    ]
    value = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(nodes, "net", [value("x", 1, shape)], [value("y", 1, None)], tensors)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, path, **saving)
    return path


@pytest.mark.parametrize(
    ("shape", "feeding"),
    [
        (["N", 1, 28, 28], {}),
        ([1, 28, 28, 1], {"scale": 255}),
        ([7, 784], {"scale": 1 / 0.3081, "shift": -0.1307 / 0.3081}),
        ([28, 28], {"scale": 2, "shift": -1}),
        (["N", 1, "height", "width"], {"scale": -1, "shift": 1}),
        ([784], {"transposed": True}),
        (["N", 784], {"save_as_external_data": True, "location": "net.onnx.data"}),
    ],
)
def test_an_onnx_models_layout_and_scaling_are_found(imported, tmp_path, shape, feeding):
    (tmp_path / "from").mkdir()
    imported(write_onnx(tmp_path / "from/net.onnx", shape, **feeding)).save(tmp_path / "kept.npz")
    (tmp_path / "from").rename(tmp_path / "gone")
    inputs = drawn(10).inputs()
    odds = 1 / (1 / small_book().query(inputs) - 1)
    np.testing.assert_allclose(load_model(tmp_path / "kept.npz").query(inputs), odds / odds.sum(axis=0), atol=1e-4)


def test_onnx_models_that_cannot_read_digits_are_refused_with_their_cause(imported, tmp_path):
    write_onnx(tmp_path / "alone.onnx", [1, 784], save_as_external_data=True, location="lost.data")
    (tmp_path / "lost.data").unlink()
    (tmp_path / "cut.onnx").write_bytes(write_onnx(tmp_path / "cut.onnx", [1, 784]).read_bytes()[:5000])
    causes = {
        tmp_path / "alone.onnx": r"'lost\.data', which is not beside it",
        tmp_path / "cut.onnx": "cannot load it",
        write_onnx(tmp_path / "five.onnx", [1, 784], outputs=5): r"\(5,\), not ten scores",
        write_onnx(tmp_path / "wide.onnx", [1, 2, 28, 28]): "no square picture",
        write_onnx(tmp_path / "nan.onnx", [1, 784], shift=np.nan): "NaN",
        tmp_path: "more than one model",
    }
    for path, cause in causes.items():
        with pytest.raises(EdgeMnnError, match=cause):
            imported(path)


def test_real_peoples_weights_score_as_they_should_or_are_refused(imported, data):
    drawn_digits, mnist = scoring_set([], print), read_mnist(data / "mnist", "test")[:2000]
    rows = [line.split("\t") for line in (data / "weights/scores.tsv").read_text().splitlines()[1:]]
    assert rows
    for folder, score in rows:
        if score == "unsound":
            with pytest.raises(EdgeMnnError):
                imported(data / "weights" / folder, test=drawn_digits)
        else:
            network = imported(data / "weights" / folder, test=drawn_digits)
            assert mnist.accuracy(network) == pytest.approx(float(score), abs=0.003), folder
