"""Samples for a recogniser from synthetic scenes, cut by the real segmenter so that they hold its mistakes too."""

from dataclasses import replace

import numpy as np

from edge_mnn.datasets.synthetic.alphabet import Alphabet
from edge_mnn.datasets.synthetic.scenes import Scene, in_frame, make_scene
from edge_mnn.nn.layers import Layer
from edge_mnn.nn.recogniser import HALF, HEIGHT, LETTER, MARKS, POINT, SLASH, STEP, TURNED
from edge_mnn.ocr.lines import Line, find_lines
from edge_mnn.ocr.segmentation import segment
from edge_mnn.ocr.strips import BAND, Strip, cut_strip
from edge_mnn.training.strips import Label, Sample, allowed_classes

WIDEST = 232  # pixels
MISSED = 0.12
LEGIBLE_SHARE = 0.72  # a character of which less is in the picture, or in the strip, is no longer a digit


def made_up_samples(
    count: int, rng: np.random.Generator, alphabet: Alphabet, segmenter: Layer, by_text: float = 0.0
) -> list[Sample]:
    """About `count` of them. The share `by_text` has only its text, and not the place of each symbol."""
    samples: list[Sample] = []
    while len(samples) < count:
        scene = make_scene(rng, alphabet)
        (segmentation,) = segment([scene.grey], segmenter)
        lines = sorted(find_lines(segmentation), key=lambda line: -line.size)[:2]
        for line in lines:
            strip = cut_strip(segmentation, _jittered(line, rng))
            if strip.pixels.shape[1] <= WIDEST and line.height > 9:
                _miss_some(scene, strip, rng)
                samples.append(_sample(scene, strip, by_text=rng.random() < by_text))
    return samples


def _jittered(line: Line, rng: np.random.Generator) -> Line:
    """The segmenter is less exact on real writing than on what it was trained on."""
    across, down, grow, lengthen = rng.standard_normal(4) * rng.choice([0.3, 1, 1.6])
    middle = line.middle + line.height * complex(0.1 * across, 0.035 * down)
    length = max(line.length + 0.15 * lengthen * line.height, 1)
    return replace(line, middle=middle, length=length, height=line.height * float(np.exp(0.06 * grow)))


def _miss_some(scene: Scene, strip: Strip, rng: np.random.Generator) -> None:
    """On real writing the segmenter takes a 1 for a wall more often, and a point for a speck."""
    for row in scene.rows[:1]:
        for index, (symbol, places) in enumerate(zip(row.symbols, row.places, strict=True)):
            is_outer_one = symbol == "1" and index in (0, len(row.symbols) - 1) and len(row.symbols) > 1
            if (is_outer_one or symbol == POINT) and rng.random() < MISSED:
                seen = strip.from_picture(places)
                rows, columns = (
                    slice(max(0, int(x.min()) - 1), max(0, int(x.max()) + 3)) for x in (seen.imag, seen.real)
                )
                if symbol == POINT or columns.stop - columns.start < 0.6 * BAND:
                    strip.pixels[rows, columns, 0] *= rng.uniform(0, 0.3)


def _sample(scene: Scene, strip: Strip, by_text: bool) -> Sample:
    shape, found = strip.pixels.shape[:2], []
    for row in scene.rows:
        local = [strip.from_picture(places) for places in row.places]
        inside = [places.imag.mean() for places in local if 0 < places.real.mean() < shape[1]]
        if not inside or abs(np.mean(inside) - HEIGHT / 2) > 0.5 * BAND:
            continue  # a neighbour, of which only tails reach into the strip
        for symbol, places, seen in zip(row.symbols, row.places, local, strict=True):
            visible = in_frame(seen, shape) & in_frame(places, scene.grey.shape)
            if (share := visible.mean()) > 0.25:
                x = seen.real[visible]
                is_whole = share > LEGIBLE_SHARE or symbol in MARKS + SLASH + HALF or not symbol.isdigit()
                found.append(((x.mean() + (x.min() + x.max()) / 2) / 2, np.ptp(x), symbol if is_whole else LETTER))
    found.sort()
    text, pixels = "".join(symbol for _, _, symbol in found), Sample.packed(strip.pixels)
    if scene.sideways and text:
        return Sample(pixels, "", None, TURNED)
    if by_text and text.strip(MARKS):
        return Sample(pixels, text, Label(text))
    middles, widths = np.reshape([each[:2] for each in found], (-1, 2)).T
    return Sample(pixels, text, allowed_classes(text, middles, widths, shape[1] // STEP))
