"""`edge-mnn read` and the library's `read` and `to_inputs`, on pictures as people make them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from edge_mnn import EdgeMnnError, Field, Form, NeuralNetwork, load_model, read, to_inputs
from edge_mnn.datasets.digits import unscale
from edge_mnn.ocr import batch
from tests.support.pictures import FORMATS, encoded, heic, orientation, pdf_of, written
from tests.support.service import COMMAND


def text_of(source):
    (reading,) = read(source)
    return reading.text


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def on_paper(picture, size, place):
    sheet = Image.new("L", size, 255)
    sheet.paste(picture, place)
    return sheet


def photographed(picture):
    """On grey paper, with a soft shadow and noise."""
    light = 170 - 60 / (1 + np.exp(np.linspace(6, -6, picture.width)))
    noise = np.random.default_rng(0).normal(0, 5, picture.size[::-1])
    return encoded(Image.fromarray(((0.3 + 0.7 * np.asarray(picture) / 255) * light + noise).astype(np.uint8)), "JPEG")


def test_a_phone_photo_on_grey_noisy_paper_is_read():
    assert text_of(photographed(on_paper(written("2", 400), (1512, 1512), (500, 300)))) == "2"


def test_blank_paper_with_a_shadow_and_noise_is_empty():
    (reading,) = read(photographed(Image.new("L", (800, 600), 255)))
    assert (reading.status, reading.text, reading.characters) == ("empty", "", ())


def test_dark_ink_light_ink_and_a_csv_row_give_the_same_digit(run, tmp_path):
    four = written("4")
    assert text_of(encoded(four)) == text_of(encoded(ImageOps.invert(four))) == "4"
    row = tmp_path / "four.csv"
    row.write_text(",".join(map(str, [4, *np.rint(unscale(to_inputs(four))).astype(int)])))
    assert json.loads(run("evaluate", row, "--json").stdout)["accuracy"] == 1


@pytest.mark.parametrize("corner", [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_a_small_digit_is_read_in_any_corner(corner):
    nine = written("9", 30)
    place = tuple(far * (300 - side) for far, side in zip(corner, nine.size, strict=True))
    (reading,) = read(encoded(on_paper(nine, (300, 300), place)))
    assert reading.text == "9"
    assert tuple(round(edge) for edge in reading.characters[0].box) == corner * 2


def test_a_tall_digit_drawn_with_a_thin_line_is_read():
    seven = Image.new("L", (700, 800), 255)
    ImageDraw.Draw(seven).line([(160, 100), (540, 100), (290, 700)], 0, 2)
    assert text_of(encoded(seven)) == "7"


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_digit_on_a_transparent_ground_is_read(mode, ink):
    alpha = ImageOps.invert(written("5"))
    five = Image.merge("LA", [Image.new("L", alpha.size, ink), alpha]).convert("RGBA")
    assert text_of(encoded(five.quantize() if mode == "P" else five.convert(mode))) == "5"


@pytest.mark.parametrize(
    ("ink", "paper"), [("yellow", "white"), ("red", "white"), ("blue", "black"), ("black", "lime")]
)
def test_a_digit_in_any_colours_is_read(ink, paper):
    assert text_of(encoded(ImageOps.colorize(written("3"), ink, paper))) == "3"


def test_a_six_stored_upside_down_is_not_a_nine():
    assert text_of(encoded(written("6").rotate(180), "JPEG", exif=orientation(3))) == "6"


def test_sixteen_bits_read_like_eight():
    eight = written("8")
    deep = Image.fromarray((8000 + np.asarray(eight) / 255 * 52000).astype(np.uint16))
    assert text_of(encoded(deep)) == text_of(encoded(eight)) == "8"


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_number(kind):
    assert text_of(FORMATS[kind](written("042"))) == "042"


def test_heic_named_png_is_read_or_else_named_with_its_fix(run, tmp_path, monkeypatch):
    (tmp_path / "photo.png").write_bytes(heic(written("3")))
    written("7").save(tmp_path / "then.png")
    assert [reading["text"] for reading in objects(run("read", tmp_path, "--json"))] == ["3", "7"]
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    photo, then = objects(run("read", tmp_path, "--json"))
    assert (photo["status"], then["text"]) == ("failed", "7")
    assert "HEIC" in photo["reason"] and "convert" in photo["reason"] and "pillow-heif" in photo["reason"]


def test_the_example_in_the_docs_trains_and_reads_without_a_warning(tmp_path):
    written("3").save(tmp_path / "my_3.png")
    on_paper(written("2048"), (900, 600), (520, 20)).save(tmp_path / "note.jpg")
    example = (Path(__file__).parents[2] / "docs/library.md").read_text().split("```python")[1].split("```")[0]
    command = [sys.executable, "-W", "error", "-c", f"import numpy; numpy.random.seed(0){example}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("2048\n1 lot ok 2048\n3\n", "")


def test_the_library_takes_paths_bytes_pictures_and_arrays(tmp_path):
    picture, path = written("25"), tmp_path / "a.png"
    picture.save(path)
    colour = np.asarray(picture.convert("RGB"))
    sources = [path, str(path), path.read_bytes(), picture, np.asarray(picture), colour, colour / 255]
    assert [text_of(source) for source in sources] == ["25"] * len(sources)


def test_to_inputs_gives_what_the_book_feeds_its_network():
    inputs = to_inputs(written("3", 200))
    assert inputs.shape == (784,)
    assert inputs.min() == pytest.approx(0.01) and 0.8 < inputs.max() <= 1 + 1e-6
    assert load_model().query(inputs).argmax() == 3


def test_to_inputs_names_a_file_that_it_cannot_use(tmp_path):
    Image.new("L", (50, 50), 255).save(tmp_path / "blank.png")
    for name, cause in ("blank.png", "no ink"), ("absent.png", "cannot be opened"):
        with pytest.raises(EdgeMnnError, match=f"{name}.*{cause}"):
            to_inputs(tmp_path / name)


def test_a_reading_names_the_weights_as_they_are_now():
    network, picture = NeuralNetwork(784, 10, 10, 0.1, seed=0), written("1")
    before = read(picture, network)[0].model
    network.train(np.full(784, 0.5), np.full(10, 0.5))
    assert before != read(picture, network)[0].model == network.name


def test_a_network_of_other_sizes_is_refused():
    with pytest.raises(EdgeMnnError, match="784 inputs"):
        read(written("1"), NeuralNetwork(3, 3, 3, 0.1))


def test_each_field_of_each_wanted_page_gives_one_reading():
    def sheet(left, right):
        page = on_paper(written(left), (900, 400), (60, 120))
        page.paste(written(right), (560, 120))
        return page.rotate(90, expand=True)

    form = Form("two", (Field("left", (0, 0, 0.45, 1)), Field("right", (0.55, 0, 1, 1))), every=2, rotate=90)
    readings = read(pdf_of(sheet("12", "34"), sheet("0", "0"), sheet("56", "78")), form=form)
    found = [(reading.page, reading.field, reading.text) for reading in readings]
    assert found == [(1, "left", "12"), (1, "right", "34"), (3, "left", "56"), (3, "right", "78")]


def test_json_has_the_promised_keys_and_nothing_is_stored(run, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written("042").save("scan.png")
    (reading,) = objects(run("read", "./scan.png", "--json"))
    characters, confidence = reading.pop("characters"), reading.pop("confidence")
    assert reading == {
        **{"source": "./scan.png", "page": 1, "form": None, "field": "number", "text": "042", "status": "ok"},
        **{"reason": None, "model": load_model().name, "sheet": 1},
        "place": {"region": [0, 0, 1, 1], "rotate": 0, "turn": 0},
    }
    assert [sorted(character) for character in characters] == [["box", "confidence", "text"]] * 3
    assert 0.5 < confidence <= 1
    assert [*tmp_path.iterdir(), *home.root.iterdir()] == [tmp_path / "scan.png"]


def test_bad_files_fail_and_the_rest_are_still_read(run, tmp_path):
    good = encoded(written("7"))
    for name, content in {
        "cut.png": good[:200],
        "empty.png": b"",
        "words.png": b"some words",
        "good.png": good,
    }.items():
        (tmp_path / name).write_bytes(content)
    result = run("read", "--json", tmp_path / "absent.png", tmp_path)
    assert [reading["status"] for reading in objects(result)] == ["failed", "failed", "failed", "ok", "failed"]
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 4)


def test_a_folder_gives_its_pictures_in_order_and_no_ignored_files(run, tmp_path):
    names = ["a.jpg", "b/c.PNG", "no-suffix", "._a.jpg", ".stversions/old.png", "d.png.part", "Thumbs.db"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(encoded(written("1")))
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "loop").symlink_to(tmp_path)
    result = run("read", "--json", tmp_path)
    assert [reading["source"] for reading in objects(result)] == [str(tmp_path / name) for name in names[:3]]
    assert result.exit_code == 0


def test_a_folder_without_pictures_is_a_fault(run, tmp_path):
    result = run("read", tmp_path)
    assert result.exit_code == 1 and "no pictures" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_any_file_name_stays_one_line_of_text(tmp_path):
    (tmp_path / os.fsdecode(b"a\xff\n\x1b[2J.png")).write_bytes(encoded(written("1")))
    output = subprocess.run([*COMMAND, "read", "."], cwd=tmp_path, capture_output=True, check=True).stdout
    assert output.startswith(rb"./a\xff\n\x1b[2J.png: 1 ") and output.count(b"\n") == 1


def test_several_cores_give_the_same_readings_in_the_same_order(run, tmp_path, monkeypatch):
    for index in range(40):
        (tmp_path / f"{index:02}.png").write_bytes(encoded(written(str(index % 10), 32)) if index != 17 else b"")
    results = []
    for cores in 1, 2:
        monkeypatch.setattr(batch, "_cores", lambda cores=cores: cores)
        results.append(objects(run("read", "--json", tmp_path)))
    assert results[0] == results[1] and len(results[0]) == 40


def test_explain_draws_the_inputs_and_replaces_only_its_own_pictures(run, tmp_path):
    scan, target = tmp_path / "scan.png", tmp_path / "why.png"
    written("3").save(scan)
    for _ in range(2):
        assert run("read", scan, "--explain", target).exit_code == 0
    drawn = np.asarray(Image.open(target).convert("L"))
    top = np.flatnonzero((drawn[:, 12:68] < 5).all(axis=1))[0]
    assert load_model().query(drawn[top : top + 56 : 2, 12:68:2].ravel() / 255).argmax() == 3

    before = scan.read_bytes()
    result = run("read", "--explain", scan, target)
    assert (result.exit_code, scan.read_bytes()) == (1, before)


@pytest.mark.parametrize(
    "options",
    [
        *(["--region", region] for region in ("10,20,300,400", "0.5,0,0.4,1", "0,0,1", "nan,0,1,1")),
        *(["--length", length] for length in ("0", "8-4", "eight")),
        ["--form", "exam", "--length", "8"],
        ["--column", "id"],
    ],
)
def test_wrong_options_are_wrong_usage(run, options):
    assert run("read", "a.png", *options).exit_code == 2
