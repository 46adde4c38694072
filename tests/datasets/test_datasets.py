import gzip
import re
import shutil
import zipfile

import numpy as np
import pytest

from edge_mnn import EdgeMnnError
from edge_mnn.datasets.distort import distort
from edge_mnn.datasets.folders import has_test_part, labelled_pictures
from edge_mnn.datasets.mnist import read_mnist
from edge_mnn.training.sets import load_digits
from tests.support.digit_sets import csv_lines, drawn, write_csv, write_idx
from tests.support.service import picture

TEN = drawn(10)
LINES = csv_lines(TEN)
KAGGLE = "label," + ",".join(f"{row}x{column}" for row in range(1, 29) for column in range(1, 29))
OPENML = ",".join(f'"pixel{number}"' for number in range(1, 785)) + ',"class"'


def with_pixels(pixels, style="g", separator=","):
    rows = zip(TEN.labels, pixels, strict=True)
    return [separator.join([str(label), *(format(value, style) for value in row)]) for label, row in rows]


def label_last(lines):
    return [",".join(line.split(",", 1)[::-1]) for line in lines]


def assert_same(found, expected):
    assert found.labels.tolist() == expected.labels.tolist()
    assert np.array_equal(found.pixels, expected.pixels)


SPELLINGS = {
    "the book's": LINES,
    "Kaggle's header": [KAGGLE, *LINES],
    "blank lines": ["", *LINES[:4], "  ", "," * 784, *LINES[4:], "", ""],
    "BOM and CRLF": ["\ufeff" + LINES[0] + "\r", *(line + "\r" for line in LINES[1:])],
    "semicolons": ["sep=;", *with_pixels(TEN.pixels, separator=";")],
    "tabs": with_pixels(TEN.pixels, separator="\t"),
    "spaces": with_pixels(TEN.pixels, "5", " "),
    "quoted": ['"' + line.replace(",", '","') + '"' for line in LINES],
    "a title": ["My digits, 2024", "", KAGGLE, *LINES],
    "empty columns": [f",{line},," for line in [KAGGLE, *LINES]],
    "two files joined": [KAGGLE, *LINES[:5], KAGGLE, *LINES[5:]],
    "scaled as in the book": with_pixels(TEN.inputs(), ".18e"),
    "scaled, decimal commas": [line.replace(".", ",") for line in with_pixels(TEN.inputs(), ".4f", ";")],
    "scaled to 0..1": with_pixels(TEN.pixels / 255),
    "black on white": with_pixels(255 - TEN.pixels),
    "label last": label_last(LINES),
    "label last, named": [OPENML, *label_last(LINES)],
    "columns reversed": [",".join(line.split(",")[::-1]) for line in [KAGGLE, *LINES]],
    "an id column": [f"id,{KAGGLE}", *(f"{index},{line}" for index, line in enumerate(LINES))],
    "a column of words": [f"{KAGGLE},note", *(f"{line},checked" for line in LINES)],
    "pandas": ["," + ",".join(map(str, range(785))), *(f"{index},{line}" for index, line in enumerate(LINES))],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_csv_as_people_save_it_gives_the_same_digits(tmp_path, spelling):
    (tmp_path / "d.csv").write_bytes("\n".join(SPELLINGS[spelling]).encode())
    assert_same(read_mnist(tmp_path / "d.csv"), TEN)


def test_a_csv_may_be_gzipped_or_zipped(tmp_path):
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress("\n".join(LINES).encode()))
    with zipfile.ZipFile(tmp_path / "d.csv.zip", "w") as archive:
        archive.writestr("d.csv", "\n".join(LINES))
    assert_same(read_mnist(tmp_path / "d.csv.gz"), TEN)
    assert_same(read_mnist(tmp_path / "d.csv.zip"), TEN)


@pytest.mark.parametrize("line", [1, 4, 300])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (LINES[0].rsplit(",", 3)[0], " has 782 fields"),
        (LINES[0] + ",0", " has 786 fields"),
        (LINES[0][2:], " has 784 fields"),
        ("12" + LINES[0][1:], ": the label is 12"),
        ("x" + LINES[0][1:], ": field 1 is 'x'"),
        ("#N/A" + LINES[0][1:], ": field 1 is '#N/A'"),
        (LINES[0][:-1] + "300", ": a pixel is 300"),
        (LINES[0][:-1] + "nan", ": a pixel is no number"),
        (LINES[0].replace(",0,", ",,", 1), ": field 2 is ''"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_names_the_file_the_line_and_the_cause(tmp_path, line, row, cause):
    lines = LINES * 31
    lines[line - 1] = row
    (tmp_path / "d.csv").write_text("\n".join(lines))
    with pytest.raises(EdgeMnnError, match=re.escape(f"d.csv, line {line}{cause}")):
        read_mnist(tmp_path / "d.csv")


def test_a_missing_label_does_not_shift_the_other_columns(tmp_path):
    lines = [f"{KAGGLE},writer", f"{LINES[0]},1", f"{LINES[1][1:]},2"]
    (tmp_path / "d.csv").write_text("\n".join(lines))
    with pytest.raises(EdgeMnnError, match="line 3: the label is no number"):
        read_mnist(tmp_path / "d.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (KAGGLE.encode(), "no rows"),
        ("\n".join(LINES).encode("utf-16"), "UTF-8"),
        (gzip.compress("\n".join(LINES).encode())[:-20], "cut off"),
    ],
    ids=["empty", "header", "utf-16", "cut"],
)
def test_a_file_that_is_no_table_says_so(tmp_path, content, cause):
    (tmp_path / "d.csv").write_bytes(content)
    with pytest.raises(EdgeMnnError, match=cause):
        read_mnist(tmp_path / "d.csv")


@pytest.mark.parametrize("ending", ["-idx{}-ubyte.gz", "-idx{}-ubyte", ".idx{}-ubyte"])
def test_mnists_folder_gives_the_part_that_is_asked_for(tmp_path, ending):
    write_idx(tmp_path / "MNIST/raw", "train", TEN[:7], ending)
    write_idx(tmp_path / "MNIST/raw", "train", TEN[:7])
    write_idx(tmp_path / "MNIST/raw", "t10k", TEN[7:], ending)
    archive = tmp_path / shutil.make_archive(str(tmp_path / "archive"), "zip", tmp_path / "MNIST")
    for place in (tmp_path / "MNIST", archive):
        assert has_test_part(place)
        assert_same(read_mnist(place, "train"), TEN[:7])
        assert_same(read_mnist(place, "test"), TEN[7:])
    assert_same(read_mnist(tmp_path / f"MNIST/raw/t10k-images{ending.format(3)}", "train"), TEN[7:])


def test_the_test_part_never_stands_in_for_the_training_part(tmp_path):
    write_csv(tmp_path / "mnist_test.csv", TEN)
    with pytest.raises(EdgeMnnError, match=r"no single train part.*mnist_test\.csv"):
        read_mnist(tmp_path, "train")


def test_idx_files_that_do_not_fit_are_refused(tmp_path):
    write_idx(tmp_path, "train", TEN, "-idx{}-ubyte")
    images, labels = tmp_path / "train-images-idx3-ubyte", tmp_path / "train-labels-idx1-ubyte"
    whole = images.read_bytes()
    for content, cause in [
        (whole[:-1], "does not hold the 10 items"),
        (b"<html>", "not an IDX file"),
        (whole[:7] + b"\x09" + whole[8:-784], "9 pictures for 10 labels"),
        (whole[:4] + b"\xff" + whole[5:], "more than 1,000,000"),
    ]:
        images.write_bytes(content)
        with pytest.raises(EdgeMnnError, match=cause):
            read_mnist(tmp_path)
    labels.unlink()
    with pytest.raises(EdgeMnnError, match="no train-labels file"):
        read_mnist(tmp_path)


def test_a_folder_of_pictures_gives_its_digits_and_passes_over_the_rest(tmp_path):
    files = {"3/a.png": picture("3"), "40,5/b.jpg": picture("40,5", "JPEG"), "7/cut.png": picture("7")[:60]}
    files |= {"3/._a.png": b"x", "3/Thumbs.db": b"x", "3/notes.txt": b"x", "old/c.png": picture("1"), "list.csv": b"x"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert [found.text for found in labelled_pictures(tmp_path)] == ["3", "40.5", "7"]
    warnings = []
    assert sorted(load_digits([tmp_path], "train", warnings.append).labels) == [0, 3, 4, 5]
    assert len(warnings) == 1
    assert "cut.png" in warnings[0]


@pytest.mark.parametrize(
    ("name", "text"), [(" 27/a.png", "27"), ("\N{MINUS SIGN}4,5/a.png", "-4.5"), ("own_3 (2).png", "3")]
)
def test_a_label_may_be_typed_or_copied_as_people_do(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    assert [found.text for found in labelled_pictures(tmp_path)] == [text]


def test_distortion_is_none_at_strength_zero_and_else_keeps_the_ink():
    rng = np.random.default_rng(0)
    np.testing.assert_allclose(distort(TEN.pixels, rng, 0), TEN.pixels, atol=0.01)
    warped = distort(TEN.pixels, rng)
    assert (np.abs(warped - TEN.pixels).max(axis=1) > 100).all()
    np.testing.assert_allclose(warped.sum(axis=1), TEN.pixels.sum(axis=1), rtol=0.5)
