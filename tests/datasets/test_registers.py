import numpy as np
from PIL import Image, ImageDraw

from edge_mnn import read
from edge_mnn.datasets.synthetic.registers import separate_digits, without_ruling


def register(tmp_path):
    """A ring and a stick between two bars, as "01"."""
    picture = Image.new("L", (110, 64), 200)
    pen = ImageDraw.Draw(picture)
    pen.ellipse((32, 20, 48, 44), outline=40, width=2)
    pen.line((64, 20, 64, 44), 40, 2)
    for x in 8, 98:
        pen.line((x, 0, x, 64), 60, 4)
    picture.save(path := tmp_path / "cell.png")
    return path


def test_bars_go_and_an_upright_one_stays(tmp_path):
    cleaned = without_ruling(np.asarray(Image.open(register(tmp_path))))
    assert cleaned[:, :20].min() == cleaned[:, 90:].min() == 200
    assert cleaned[22:42, 64].max() == 40


def test_digits_are_cut_out_only_if_there_are_as_many_as_in_the_text(tmp_path):
    cut = separate_digits(register(tmp_path), "0.1")
    assert [(text, read((255 - 255 * ink).astype(np.uint8))[0].text) for text, ink in cut] == [("0", "0"), ("1", "1")]
    assert separate_digits(register(tmp_path), "011") == []
