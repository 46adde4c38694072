"""Following each loss's gradient, with no network in between, must lead to outputs that the reader decodes rightly."""

import numpy as np
import pytest

from edge_mnn.datasets.synthetic.scenes import Row, Scene
from edge_mnn.nn.recogniser import CHARACTERS, MARKS, TURNED, UPRIGHT
from edge_mnn.ocr.lines import Line, find_lines
from edge_mnn.ocr.recognition import Findings
from edge_mnn.ocr.segmentation import segment
from edge_mnn.training import strips
from edge_mnn.training.shipped import segmenter
from tests.support.fakes import logits_of


def descended(loss, outputs, targets, rate):
    for _ in range(300):
        outputs -= rate * loss(outputs, targets)[1]
    return outputs


@pytest.mark.parametrize(
    "target",
    [strips.Label("-4.45"), strips.allowed_classes("-4.45", np.array([6.0, 16, 22, 29, 40]), np.full(5, 8.0), 24)],
)
def test_the_recogniser_is_led_to_its_text(target):
    frames = Findings.of(descended(strips.loss, logits_of({}, 24)[None, None] / 4, [(target, UPRIGHT)], 30)[0, 0])
    assert "".join(CHARACTERS[peak.classes.argmax()] for peak in frames.character_peaks if peak.is_there) == "445"
    assert "".join(MARKS[peak.classes.argmax()] for peak in frames.mark_peaks if peak.is_there) == "-."
    assert frames.kinds.argmax() == UPRIGHT


@pytest.mark.parametrize(("text", "kind"), [("25", TURNED), ("16", TURNED), ("69", UPRIGHT), ("101", UPRIGHT)])
def test_only_what_reads_otherwise_upside_down_counts_as_turned(text, kind):
    assert strips.Sample(np.zeros((32, 40, 2), np.uint8), text, None).turned().kind == kind


def test_the_segmenter_is_led_to_its_ink_and_line():
    grey, line = np.zeros((64, 96), np.uint8), Line(50 + 30j, complex(np.exp(0.2j)), 70, 20)
    ink = (np.random.default_rng(1).random(grey.shape) < 0.1).astype(np.float32)
    targets = segmenter.targets_of(Scene(grey, ink, [Row(line, [], [])]))[None]
    outputs = descended(segmenter.loss, np.zeros_like(targets), targets, 10)
    (segmentation,) = segment([grey], lambda _: outputs)
    np.testing.assert_array_equal(segmentation.ink > 0.5, ink > 0.5)
    (found,) = find_lines(segmentation)
    assert (found.middle, found.length, found.height) == pytest.approx((line.middle, 70, 20), abs=4)
    assert found.direction == pytest.approx(line.direction, abs=0.02)


def test_a_distorted_strip_keeps_its_target_on_its_ink():
    pixels, rng = np.zeros((32, 120, 2), np.uint8), np.random.default_rng(0)
    pixels[6:26, 97:100] = strips.LEVELS
    sample = strips.Sample(pixels, "1", strips.allowed_classes("1", np.array([98.5]), np.array([3.0]), 60))
    batches = [strips.distorted([sample], rng) for _ in range(20)]
    assert len({inputs.shape for inputs, _ in batches}) > 3
    for (inputs,), ((allowed, _),) in batches:
        frame = inputs[..., 1].sum(axis=0).argmax() // 2
        assert allowed[frame, CHARACTERS.index("1")]
