"""From strips to what the recogniser finds along each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from edge_mnn.nn.layers import Layer, batched, softmax
from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import CHARACTER_HEAD, DIGITS, HEIGHT, KIND_HEAD, MARK_HEAD, STEP
from edge_mnn.ocr.peaks import Peak, find_peaks, mean_peaks

BATCH_PIXELS = 40_000
FAINTEST = 0.25  # of marks, in a strip's darkness, where a stroke is near 1
STRETCH = 1.2, 1.1  # across and down, of the second view of a doubtful strip


@dataclass(frozen=True)
class Findings:
    """What the recogniser says along a strip."""

    character_peaks: list[Peak]
    mark_peaks: list[Peak]
    kinds: Floats  # (kinds,): probabilities, of the whole line

    @classmethod
    def of(cls, logits: Floats) -> "Findings":
        """From the recogniser's outputs (frames, logits)."""
        characters, marks = (find_peaks(softmax(logits[:, head])) for head in (CHARACTER_HEAD, MARK_HEAD))
        return cls(characters, marks, softmax(logits[:, KIND_HEAD].sum(axis=0) / len(logits)))

    def without_marks_on_bare_paper(self, pixels: Floats) -> "Findings":
        """A wide gap makes the recogniser suspect a lost point, but in a sharp strip (32, width, 2) it would show."""

        def shows(peak: Peak) -> bool:
            column = round(peak.middle)
            return peak.is_there or pixels[HEIGHT // 4 :, column - 1 : column + 1, 1].max() > FAINTEST

        return replace(self, mark_peaks=list(filter(shows, self.mark_peaks)))

    def least_certainty(self, with_marks: bool) -> float:
        """Of what may change a number. Which letter a letter is does not, nor does a mark after the last digit."""
        certainties, last = [], 0.0
        for peak in self.character_peaks:
            if peak.is_there and peak.classes.argmax() < len(DIGITS):
                certainties.append(peak.certainty * float(peak.classes.max()))
                last = peak.middle
            else:
                certainties.append(1 - digit_probability(peak))
        marks = [peak.certainty for peak in self.mark_peaks if with_marks and peak.middle < last]
        return min(certainties + marks, default=1)


def digit_probability(character_peak: Peak) -> float:
    """That any digit stands there."""
    return character_peak.presence * float(character_peak.classes[: len(DIGITS)].sum())


def recognise(strips: Sequence[Floats], recogniser: Layer) -> list[Findings]:
    """For strips' pixels (32, width, 2)."""
    return [Findings.of(logits[0]) for logits in batched(recogniser, strips, BATCH_PIXELS)]


def vote(strips: Sequence[Floats], first: Sequence[Findings], recogniser: Layer) -> list[Findings]:
    """The mean of what `recognise` gave and of what it gives for each strip a little larger."""
    views, voted = [stretched(strip, *STRETCH) for strip in strips], []
    for strip, view, one, other in zip(strips, views, first, recognise(views, recogniser), strict=True):
        scales = 1, strip.shape[1] / view.shape[1]
        characters = mean_peaks([one.character_peaks, other.character_peaks], scales)
        marks = mean_peaks([one.mark_peaks, other.mark_peaks], scales)
        voted.append(Findings(characters, marks, (one.kinds + other.kinds) / 2))
    return voted


def stretched(pixels: Floats, across: float, down: float) -> Floats:
    """A strip's pixels (32, width, 2), wider or narrower as a whole, and with the writing taller or shorter in it."""
    pairs = np.ascontiguousarray(pixels).view(np.complex64)[..., 0]  # so that both channels move as one
    width = 2 * STEP * round(pixels.shape[1] * across / (2 * STEP))
    return _resized(_resized(pairs, HEIGHT, down).T, width).T.copy()[..., None].view(np.float32)


def _resized(rows: np.ndarray, count: int, zoom: float = 1.0) -> np.ndarray:
    """So many rows, read linearly between the given ones, and zoomed in on their middle."""
    before, share = _places(len(rows), count, zoom)
    first = rows[before]
    return first + (rows[before + 1] - first) * share


@lru_cache(64)
def _places(old: int, new: int, zoom: float) -> tuple[np.ndarray, Floats]:
    places = np.clip((np.arange(new) + 0.5 - new / 2) * old / new / zoom + old / 2 - 0.5, 0, old - 1.001)
    return places.astype(int), (places % 1).astype(np.float32)[:, None]
