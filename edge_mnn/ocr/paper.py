"""Take the light out of a picture: how dark is each pixel against the paper around it?"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from edge_mnn.nn.network import Floats
from edge_mnn.nn.segmenter import CHANNELS, MULTIPLE
from edge_mnn.ocr.morphology import maximum_filter, minimum_filter

Grey = NDArray[np.uint8]

CELL, WINDOW = 4, 9  # the paper is the brightest level within 9 cells of 4 pixels: wider than any pen
GLOOM = 12  # added to every level, so that noise in deep shadow does not look like ink
FAINTEST = 0.04  # darkness below this is never stretched to look like a full stroke


def ink_tones(grey: Grey, one_ground: bool = False) -> list[bool]:
    """Whether the ink is lighter than its ground: the likelier answer, and the other too if it is not clear."""
    lightness = _lightness(grey, one_ground)
    light = lightness > 0.3  # not 0: dark ink is the rule, and a white sheet on a dark desk stands out too
    return [light] if lightness < -0.15 or lightness > 0.9 else [light, not light]


def _lightness(grey: Grey, one_ground: bool) -> float:
    """From -1, when all that stands out of the ground is darker than it, to 1, when all is lighter.

    Edges of shadows and of the page stand out both ways, and so cancel.
    """
    picture = Image.fromarray(grey).reduce(max(1, min(grey.shape) // 64))
    ground = np.median(grey) if one_ground else picture.filter(ImageFilter.BoxBlur(max(2, min(picture.size) // 7)))
    relief = np.subtract(np.asarray(picture), np.asarray(ground), dtype=np.float32).ravel()
    squares = relief * relief
    return float(relief @ squares / (np.abs(relief) @ squares + 1))


def features(grey: Grey) -> tuple[Floats, Floats]:
    """The segmenter's inputs (H, W, 3), padded to its multiple, and the darkness (h, w) in 0..1.

    The channels are the darkness against the picture's darkest strokes, the darkness as it is, and the light.
    """
    height, width = grey.shape
    cells = np.asarray(Image.fromarray(grey).reduce(CELL))
    closed = Image.fromarray(minimum_filter(maximum_filter(cells, WINDOW), WINDOW))
    box = (0, 0, width / CELL, height / CELL)
    paper = np.add(np.asarray(closed.resize((width, height), Image.Resampling.BILINEAR, box)), GLOOM, dtype=np.float32)
    darkness = (paper - GLOOM - grey) / paper
    sample = np.sort(darkness[::2, ::2], axis=None)
    # The usual pixel is paper, unless a fat digit fills the frame.
    bare = min(sample[len(sample) // 3], 0.2)
    darkness -= bare
    darkest = max(sample[int(0.997 * len(sample))], sample[-1] / 3) - bare
    relative = darkness * np.float32(3 / max(darkest, FAINTEST))

    inputs = np.zeros((height + -height % MULTIPLE, width + -width % MULTIPLE, CHANNELS), np.float32)
    inputs[:height, :width, 0] = relative / np.sqrt(1 + np.abs(relative))
    inputs[:height, :width, 1] = np.tanh(4 * darkness)
    inputs[:height, :width, 2] = paper / paper.max()
    return inputs, np.maximum(darkness, 0, out=darkness)
