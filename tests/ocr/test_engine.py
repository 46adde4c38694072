"""The engine's stages, each with networks so simple that the right answer is plain."""

import numpy as np
import pytest
from scipy import ndimage

from edge_mnn import Engine, Field
from edge_mnn.imaging.pages import page_of
from edge_mnn.nn.load import load_model
from edge_mnn.ocr.lines import Line
from edge_mnn.ocr.peaks import Peak, find_peaks, mean_peaks
from edge_mnn.ocr.recognition import stretched
from edge_mnn.ocr.segmentation import Segmentation, segment
from edge_mnn.ocr.strips import BAND, cut_strip
from edge_mnn.ocr.views import Crop
from edge_mnn.records import WHOLE_PAGE
from tests.support.fakes import Always, BarsAreOnes, DarkIsInk


@pytest.fixture
def engine():
    return Engine(Always(1), {**load_model().parts, "segmenter": DarkIsInk(), "recogniser": BarsAreOnes()})


def bars(*corners, shape=(60, 80), height=24, width=4):
    """A white page with a black bar at each left, top."""
    grey = np.full(shape, 255, np.uint8)
    for left, top in corners:
        grey[top : top + height, left : left + width] = 0
    return grey


def test_a_line_is_found_with_its_place_and_height(engine):
    (view,) = engine.segment([Crop(page_of(bars((20, 10), (30, 10), (40, 10))), WHOLE_PAGE)])
    (line,) = view.lines
    assert line.middle == pytest.approx(32 + 22j, abs=1.5)
    assert (line.length, line.height, line.direction) == pytest.approx((24, 24, 1), abs=0.5)


def test_cores_in_one_row_are_joined_and_rows_are_not(engine):
    page = page_of(bars((10, 4), (50, 6), (10, 34)))
    (view,) = engine.segment([Crop(page, WHOLE_PAGE)])
    assert sorted(round(line.length / 10) for line in view.lines) == [0, 4]


def test_a_large_picture_is_segmented_in_bands_that_fit_together():
    grey, segmenter = bars(*((40 * step, 70 * step + 3) for step in range(12)), shape=(900, 500)), DarkIsInk()
    (whole,) = segment([grey], segmenter)
    assert len(segmenter.batches) > 1
    np.testing.assert_array_equal(whole.ink > 0.5, grey == 0)


def test_small_writing_is_seen_again_from_closer(engine):
    page = page_of(bars((700, 200), (720, 200), shape=(900, 1200), height=60, width=14))
    (view,) = engine.find_writing([Crop.around(page, WHOLE_PAGE)])
    assert view.lines[0].height > 20
    assert view.crop.box[0] > 0.3


def test_a_stretched_strip_has_each_channel_where_the_stretch_puts_it():
    pixels = np.zeros((32, 4000, 2), np.float32)
    pixels[7:9, 999:1001, 0] = pixels[23:25, 2999:3001, 1] = 1
    view = stretched(pixels, 1.25, 1.5)
    assert view.shape == (32, 5000, 2)
    middles = [np.add(ndimage.center_of_mass(view[..., channel]), 0.5) for channel in (0, 1)]
    np.testing.assert_allclose(middles, [(4, 1250), (28, 3750)], atol=0.1)


@pytest.mark.parametrize("lean", [0, 0.5])
def test_a_strip_sets_writing_upright_and_knows_the_way_back(lean):
    y, x = np.indices((80, 200)) + 0.5
    ink = ((np.abs(y - 40) < 20) & (np.abs(x - 100) < 70) & ((x + lean * (y - 40)) % 30 < 5)).astype(np.float32)
    strip = cut_strip(Segmentation(ink, ink, ink, ink), Line(100 + 40j, 1, 140, 40))
    assert strip.slant == pytest.approx(lean, abs=0.15)
    assert np.count_nonzero(strip.pixels[..., 0].max(axis=1) > 0.5) == BAND
    rows, columns = np.nonzero(strip.pixels[..., 0] > 0.9)
    places = strip.to_picture(columns + 0.5 + 1j * (rows + 0.5))
    assert ink[places.imag.astype(int), places.real.astype(int)].mean() > 0.95
    np.testing.assert_allclose(strip.from_picture(places), columns + 0.5 + 1j * (rows + 0.5))


@pytest.mark.parametrize(
    ("presence", "found"),
    [
        ([0, 0, 0], []),
        ([0, 1, 1, 0, 1], [True, True]),
        ([0.9, 0.1, 0.9], [True, True]),
        ([0.9, 0.8, 0.9], [True]),
        ([0, 0.2, 0, 0, 1], [False, True]),
        ([0.4, 0.45, 0.4], [True]),
    ],
)
def test_peaks(presence, found):
    probabilities = np.column_stack([presence, np.subtract(1, presence)])
    assert [peak.is_there for peak in find_peaks(probabilities)] == found


def test_views_agree_on_a_peak_that_moves_a_little_and_outvote_one_that_only_one_has():
    def peaks(*middles, classes=(1, 0)):
        return [Peak(middle, 1.0, 1.0, np.array(classes, float)) for middle in middles]

    views = [peaks(20, 28), peaks(44, 58, 90), peaks(9, 13.5, classes=(0, 1))]
    found = [(peak.middle, peak.presence, peak.classes[0]) for peak in mean_peaks(views, [1, 0.5, 2])]
    np.testing.assert_allclose(found, [(20, 1, 2 / 3), (28, 1, 2 / 3), (45, 1 / 3, 1)], 1e-6)


def test_the_model_names_the_digits_and_each_has_its_box_and_inputs(engine):
    page = page_of(bars((20, 10), (34, 10)))
    (transcript,) = engine.read_fields([(page, Field())])
    assert (transcript.text, transcript.doubt, transcript.inputs.shape) == ("11", None, (2, 784))
    assert transcript.confidence > 0.99
    boxes = np.array([character.box for character in transcript.characters]) * [80, 60, 80, 60]
    np.testing.assert_allclose(boxes, [(20, 10, 24, 34), (34, 10, 38, 34)], atol=2)

    (other,) = engine.with_model(Always(7)).read_fields([(page, Field())])
    assert other.text == "77"
    assert other.confidence < 0.01  # the recogniser's veto


def test_the_fields_of_a_page_share_one_batch_for_each_network(engine):
    fields = [(page_of(bars((20, top), (34, top))), Field()) for top in (6, 12, 18, 24)]
    assert [transcript.text for transcript in engine.read_fields(fields)] == ["11"] * 4
    assert [shape[0] for shape in engine.parts["segmenter"].batches] == [4]
    assert [shape[0] for shape in engine.parts["recogniser"].batches] == [4]
    assert engine.model.batches == [(8, 784)]


def test_a_number_outside_the_region_is_left_out_and_reported(engine):
    page = page_of(bars((100, 60), (100, 100), shape=(1000, 1000)))
    (transcript,) = engine.read_fields([(page, Field(region=(0.08, 0.05, 0.13, 0.09)))])
    assert (transcript.text, len(transcript.other_writing)) == ("1", 1)


def test_too_much_writing_is_a_doubt(engine):
    page = page_of(
        bars(
            *((x, y) for x in range(20, 1000, 130) for y in range(20, 1000, 70)), shape=(1000, 1000), height=36, width=9
        )
    )
    (transcript,) = engine.read_fields([(page, Field())])
    assert "too much writing" in transcript.doubt
