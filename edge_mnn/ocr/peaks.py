"""From the recogniser's frames to peaks: the places along a strip where a symbol stands, or nearly does."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import STEP

NOISE = 0.015  # a frame that is less likely than this to hold anything parts two peaks
INDEPENDENCE = 0.5  # of neighbouring frames: a symbol whose place is vague is shared among several
SAME_PLACE = 5  # pixels, within which peaks in two views of a strip are one


@dataclass(frozen=True)
class Peak:
    middle: float  # in the strip's pixels
    presence: float  # the probability that something stands there
    singleness: float  # that it is neither two symbols nor half of one
    classes: Floats  # (classes,): the probability of each, given that something stands there

    @property
    def is_there(self) -> bool:
        return self.presence > 0.5

    @property
    def certainty(self) -> float:
        """The probability that `is_there` is right."""
        return self.presence * self.singleness if self.is_there else 1 - self.presence


def find_peaks(probabilities: Floats) -> list[Peak]:
    """From left to right, in the frames (frames, classes + 1) of one head, whose last class is the blank."""
    presence = (1 - probabilities[:, -1]).tolist()
    peaks = []
    for start, stop, singleness in _runs(presence):
        weights = presence[start:stop]
        total, highest = sum(weights), max(weights)
        middle = sum(index * weight for index, weight in enumerate(weights, start)) / total
        absence = (1 - highest) ** (1 - INDEPENDENCE) * prod(1 - weight for weight in weights) ** INDEPENDENCE
        classes = probabilities[start:stop, :-1].sum(axis=0) / total
        peaks.append(Peak((middle + 0.5) * STEP, 1 - absence, singleness, classes))
    return peaks


def mean_peaks(views: Sequence[list[Peak]], scales: Sequence[float]) -> list[Peak]:
    """From several views of a strip, whose places times their scales are the strip's. A peak counts 0 where it lacks.

    Peaks are too narrow for the mean of the frames: it would spread a sure one that moves a little, and so doubt it.
    """
    found = [(peak, peak.middle * scale, index) for index, scale in enumerate(scales) for peak in views[index]]
    groups: list[tuple[float, dict[int, Peak]]] = []
    for peak, place, view in sorted(found, key=lambda each: (not each[0].is_there, each[2])):
        free = (group for group in groups if abs(group[0] - place) < SAME_PLACE and view not in group[1])
        if group := min(free, key=lambda group: abs(group[0] - place), default=None):
            group[1][view] = peak
        else:
            groups.append((place, {view: peak}))
    means = []
    for place, by_view in sorted(groups, key=lambda group: group[0]):
        peaks = list(by_view.values())
        presences = np.array([peak.presence for peak in peaks], np.float32)
        total, singleness = float(presences.sum()), sum(peak.singleness for peak in peaks) / len(peaks)
        means.append(Peak(place, total / len(views), singleness, presences @ [peak.classes for peak in peaks] / total))
    return means


def _runs(presence: list[float]) -> list[tuple[int, int, float]]:
    """Each peak's first and last frames, and how clear it is that it should be parted from the last, or not."""
    runs = []
    start, highest, singleness = 0, 0.0, 1.0
    for index, (before, here, after) in enumerate(
        zip([0.0, *presence], [*presence, 0.0], [*presence[1:], 0.0, 0.0], strict=True)
    ):
        if here < NOISE:
            if start < index:
                runs.append((start, index, singleness))
            start, highest, singleness = index + 1, 0.0, 1.0
        elif before > here <= after:
            lower_peak = min(highest, max(presence[index : index + 4]))
            if here < 0.5 * lower_peak:
                runs.append((start, index, singleness))
                start, highest, singleness = index, here, 1 - here * (lower_peak > 0.5)
            else:
                singleness *= 1 - (lower_peak - here)
        else:
            highest = max(highest, here)
    return runs
