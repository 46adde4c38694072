"""The ink in a grey picture, and its connected pieces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mnn.nn.layers import Layer, sigmoid
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.morphology import Indices, label_pieces
from edge_mnn.ocr.paper import Grey, features

TRACE = 0.2  # the chance of ink from which a pixel joins its neighbours into a piece
SURE = 0.6  # the chance that some pixel of a piece must reach
BAND_PIXELS, OVERLAP = 70_000, 32  # a large picture is segmented in overlapping bands, to bound the memory


@dataclass(frozen=True)
class Ink:
    chance: Floats  # (h, w): that a pixel is ink
    darkness: Floats  # (h, w)
    labels: NDArray[np.int32]  # (h, w): 0, or the number of the pixel's piece
    numbers: Indices  # (pieces,): the number of each piece that counts
    boxes: Floats  # (pieces, 4): left, top, right, bottom, in pixels
    masses: Floats  # (pieces,): the sum of the squared chances, so that half-believed ink weighs little

    @property
    def heights(self) -> Floats:
        return self.boxes[:, 3] - self.boxes[:, 1]

    def typical_height(self, pieces: Indices | slice = slice(None)) -> float:
        """How tall the writing is. Most of the ink is in digits, and most of the pieces may be specks."""
        heights = self.heights[pieces]
        order = np.argsort(heights)
        below = np.cumsum((self.masses[pieces] * np.sqrt(heights))[order])
        return float(heights[order[np.searchsorted(below, 0.5 * below[-1])]])


def find_ink(grey: Grey, segmenter: Layer) -> Ink:
    """For dark ink on light paper, at a size where the writing is 20 to 200 pixels tall."""
    inputs, darkness = features(grey)
    odds = _segment(segmenter, inputs)[: grey.shape[0], : grey.shape[1]]
    chance = sigmoid(odds)
    traced = chance > TRACE
    labels, boxes = label_pieces(traced)
    owners, chances = labels[traced], chance[traced]
    masses = np.bincount(owners, chances**2).astype(float)
    numbers = np.flatnonzero(np.bincount(owners[chances > SURE]))
    return Ink(chance, darkness, labels, numbers, boxes[numbers - 1].astype(float), masses[numbers])


def _segment(segmenter: Layer, inputs: Floats) -> Floats:
    """Features (H, W, 3) to log-odds (H, W)."""
    rows = max(2, BAND_PIXELS // inputs.shape[1] // OVERLAP) * OVERLAP
    bands = []
    for top in range(0, len(inputs), rows):
        above = min(top, OVERLAP)
        bands.append(segmenter(inputs[None, top - above : top + rows + OVERLAP])[0, above : above + rows, :, 0])
    return np.concatenate(bands)
