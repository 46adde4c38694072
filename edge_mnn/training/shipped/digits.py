"""Teach the default digit network: MNIST as it is, and the digits that the reader cuts out of other writing."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge_mnn.datasets.digits import Digits
from edge_mnn.datasets.distort import distort
from edge_mnn.nn.layers import Layer
from edge_mnn.nn.network import NOT_A_DIGIT, SIDE, scale_pixels
from edge_mnn.nn.recogniser import CHARACTERS, LETTER, MARKS
from edge_mnn.ocr.recognition import recognise
from edge_mnn.ocr.strips import Strip
from edge_mnn.ocr.symbols import find_symbols
from edge_mnn.training.fit import Batch
from edge_mnn.training.strips import Sample

WIDTHS = (24, 48, 80, 160)
SMOOTHING = 0.01  # some labels are wrong, and some synthetic digits illegible


def cut_digits(samples: Sequence[Sample], recogniser: Layer) -> Digits:
    """The digits and letters of samples in which it counts rightly."""
    found = []
    for start in range(0, len(samples), 500):
        some = samples[start : start + 500]
        strips = [sample.unpacked() for sample in some]
        for sample, pixels, findings in zip(some, strips, recognise(strips, recogniser), strict=True):
            symbols = [symbol for symbol in find_symbols(Strip(pixels, 0, 1), findings) if symbol.text not in MARKS]
            truths = [text for text in sample.text if text not in MARKS]
            if len(symbols) == len(truths):
                pairs = zip(symbols, truths, strict=True)
                found += [
                    (s, truth) for s, truth in pairs if s.inputs is not None and (truth.isdigit() or truth == LETTER)
                ]
    labels = [CHARACTERS.index(truth) for _, truth in found]
    return Digits.from_inputs(
        [symbol.inputs.astype(np.float16) for symbol, _ in found if symbol.inputs is not None], labels
    )


def replay(sets: list[tuple[Digits, int]], rng: np.random.Generator) -> Iterator[Batch]:
    """Distorted batches that hold the given number of samples of each set."""
    while True:
        batch = Digits.join([digits[rng.integers(len(digits), size=count)] for digits, count in sets])
        pixels = distort(batch.pixels.astype(np.float32), rng, strength=rng.uniform(0.3, 1.1))
        targets = np.eye(NOT_A_DIGIT + 1)[batch.labels] * (1 - SMOOTHING) + SMOOTHING / (NOT_A_DIGIT + 1)
        yield scale_pixels(pixels).astype(np.float32).reshape(-1, SIDE, SIDE, 1), targets
