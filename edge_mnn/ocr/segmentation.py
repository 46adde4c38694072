"""The segmenter's view of a grey picture: which pixels are writing, and where its lines run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_mnn.nn.layers import Layer, PixelShuffle, batched, sigmoid
from edge_mnn.nn.network import Floats
from edge_mnn.nn.segmenter import CORE, INK, LOG_HEIGHT, USUAL_HEIGHT
from edge_mnn.ocr.paper import Grey, features

TILE_PIXELS, OVERLAP = 70_000, 32  # a large picture is segmented in overlapping bands, to bound the memory


@dataclass(frozen=True)
class Segmentation:
    ink: Floats  # (h, w): the probability that a pixel is writing
    darkness: Floats  # (h, w): of everything, against the paper around it
    core: Floats  # (h / 2, w / 2): the log-odds that a place lies on the middle of a line
    log_heights: Floats  # (h / 2, w / 2): of the writing there, in pixels


def segment(pictures: Sequence[Grey], segmenter: Layer) -> list[Segmentation]:
    """For dark writing on light paper, which is read best when it is 16 to 120 pixels tall."""
    prepared = [features(grey) for grey in pictures]
    tiles = [_tiles(inputs) for inputs, _ in prepared]
    outputs = iter(batched(segmenter, [tile for some in tiles for tile, _ in some], TILE_PIXELS))
    return [
        _segmentation(np.concatenate([next(outputs)[kept] for _, kept in some]), darkness)
        for some, (_, darkness) in zip(tiles, prepared, strict=True)
    ]


def _tiles(inputs: Floats) -> list[tuple[Floats, slice]]:
    """Bands of the features (H, W, 3), each with the rows to keep of its outputs."""
    rows = max(2, TILE_PIXELS // inputs.shape[1] // OVERLAP) * OVERLAP
    bands = [(top, min(top, OVERLAP)) for top in range(0, len(inputs), rows)]
    return [(inputs[top - over : top + rows + OVERLAP], slice(over // 2, (over + rows) // 2)) for top, over in bands]


def _segmentation(outputs: Floats, darkness: Floats) -> Segmentation:
    height, width = darkness.shape
    ink = sigmoid(PixelShuffle()(outputs[None, :, :, INK])[0, :height, :width, 0])
    halves = outputs[: (height + 1) // 2, : (width + 1) // 2]
    return Segmentation(ink, darkness, halves[..., CORE], halves[..., LOG_HEIGHT] + np.float32(np.log(USUAL_HEIGHT)))
