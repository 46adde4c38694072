"""Samples for the display recogniser, from rendered displays."""

import numpy as np
from PIL import Image

from edge_mnn.datasets.synthetic.displays import Shown, Sources, built_in_sources, display_scene
from edge_mnn.datasets.synthetic.paper import spread
from edge_mnn.nn.recogniser import STEP
from edge_mnn.ocr.display_lines import DisplayLine
from edge_mnn.ocr.display_strips import cut_display_strip
from edge_mnn.training.strips import Sample, allowed_classes


def display_samples(
    count: int, rng: np.random.Generator, sources: Sources | None = None, hardships: tuple[float, float] = (0.35, 1.1)
) -> list[Sample]:
    """Without sources, of displays that need no data set and no font."""
    samples = []
    for _ in range(count):
        height, room, hardship = spread(rng, 17, 34), rng.choice([0.2, 0.45, 0.45, 1.2]), rng.uniform(*hardships)
        scene = display_scene(rng, sources or built_in_sources(), height, room, hardship)
        number = scene.numbers[0]
        line = _jittered(number, scene.grey.shape[1], rng)
        strip = cut_display_strip(Image.fromarray(scene.grey).convert("F"), line)
        middles, widths = strip.from_picture(number.middles).real, number.widths / strip.step.real
        target = allowed_classes(number.text, middles, widths, strip.pixels.shape[1] // STEP)
        samples.append(Sample(Sample.packed(strip.pixels), number.text, target))
    return samples


def _jittered(number: Shown, width: int, rng: np.random.Generator) -> DisplayLine:
    """As the locator might find it, in a picture of that width."""
    errors = rng.standard_normal(7) * rng.choice([0.5, 1, 1.7])
    start, end = (
        place + complex(side * number.pitch * min(0.25 * along, 0.2), number.height * 0.035 * (down + errors[4]))
        for place, side, along, down in zip((number.start, number.end), (1, -1), errors[:2], errors[2:4], strict=True)
    )
    # Now and then it takes icons and glare for further digits.
    before, after = number.pitch * rng.uniform(0.5, 2, 2) * (rng.random(2) < 0.2)
    along = (number.end - number.start) / (number.end - number.start).real
    start -= along * min(before, max(0, start.real))
    end += along * min(after, max(0, width - end.real))
    end += max(0, start.real + 0.5 * number.pitch - end.real)
    return DisplayLine(start, end, number.height * np.exp(0.055 * errors[5]), number.pitch * np.exp(0.1 * errors[6]))
