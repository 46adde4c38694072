"""Small stand-ins for the networks, whose answers a test can work out for itself."""

import numpy as np
from scipy import ndimage

from edge_mnn.nn.layers import Layer
from edge_mnn.nn.network import Calibration, Network
from edge_mnn.nn.recogniser import CHARACTER_HEAD, CHARACTERS, KIND_HEAD, LOGITS, MARK_HEAD, MARKS, STEP
from edge_mnn.nn.segmenter import CORE, INK, LOG_HEIGHT, USUAL_HEIGHT


class Counted(Layer):
    """Keeps the shape of each batch."""

    def __init__(self):
        self.batches = []

    def forward(self, inputs):
        self.batches.append(inputs.shape)
        return np.array([self.answer(each) for each in inputs], np.float32), None


class DarkIsInk(Counted):
    """A segmenter for which all that is dark is writing, and what stands side by side is a line."""

    def answer(self, features):
        dark = features[..., 1] > 0.5
        height, width = (side // 2 for side in dark.shape)
        outputs = np.full((height, width, LOG_HEIGHT + 1), -9.0)
        outputs[..., INK] = 18 * dark.reshape(height, 2, width, 2).swapaxes(1, 2).reshape(height, width, 4) - 9
        for rows, columns in ndimage.find_objects(ndimage.label(ndimage.maximum_filter(dark, (1, 9)))[0]):
            size = rows.stop - rows.start
            core = slice((rows.start + size // 4) // 2, (rows.stop - size // 4) // 2 + 1)
            outputs[core, (columns.start + 4) // 2 : (columns.stop - 3) // 2, [CORE, LOG_HEIGHT]] = (
                9,
                np.log(size / USUAL_HEIGHT),
            )
        return outputs


class BarsAreOnes(Counted):
    """A recogniser that finds a 1 in the middle of each run of inked columns."""

    def answer(self, strip):
        runs = ndimage.find_objects(ndimage.label(strip[..., 0].max(axis=0) > 0.5)[0])
        return logits_of({(run.start + run.stop) // 2 // STEP: "1" for (run,) in runs}, strip.shape[1] // STEP)[None]


class Always(Network):
    """A model whose `query` names every digit alike."""

    kind = "fake"
    calibration = Calibration(1, -5, 0)

    def __init__(self, digit):
        self.digit, self.batches = digit, []

    def query(self, inputs):
        self.batches.append(np.shape(inputs))
        return np.tile(np.where(np.arange(10) == self.digit, 0.999, 0.001)[:, None], np.size(inputs) // 784)

    def arrays(self):
        return {}

    @classmethod
    def from_arrays(cls, arrays):
        raise NotImplementedError


def logits_of(symbols, frames):
    """A recogniser's sure outputs (frames, logits) for an upright line with these symbols, by their frame."""
    logits = np.zeros((frames, LOGITS), np.float32)
    logits[:, [CHARACTER_HEAD.stop - 1, MARK_HEAD.stop - 1, KIND_HEAD.start]] = 20
    for frame, symbol in symbols.items():
        logits[frame, CHARACTERS.index(symbol) if symbol in CHARACTERS else MARK_HEAD.start + MARKS.index(symbol)] = 40
    return logits
