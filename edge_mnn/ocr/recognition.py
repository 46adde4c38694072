"""From strips to the recogniser's probabilities for each frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from edge_mnn.nn.layers import Layer, batched, softmax
from edge_mnn.nn.network import Floats
from edge_mnn.nn.recogniser import CHARACTER_HEAD, HEIGHT, KIND_HEAD, MARK_HEAD, STEP
from edge_mnn.ocr.peaks import Peak, find_peaks

BATCH_PIXELS = 40_000
FAINTEST_POINT = 0.3  # in a strip's darkness, where a stroke is near 1
POINT_TO_BLANK = np.array([-1, 0, 1], np.float32)
STRETCHES = ((0.86, 0.92), (1.16, 1.08))  # across and down, of the further views of a doubtful strip


@dataclass(frozen=True)
class Frames:
    """Probabilities. The last class of characters and of marks is the blank."""

    characters: Floats  # (frames, characters + 1)
    marks: Floats  # (frames, marks + 1)
    kinds: Floats  # (kinds,), of the whole line

    @classmethod
    def of(cls, logits: Floats) -> "Frames":
        """From the recogniser's outputs (frames, logits)."""
        kinds = logits[:, KIND_HEAD].sum(axis=0) / len(logits)
        return cls(softmax(logits[:, CHARACTER_HEAD]), softmax(logits[:, MARK_HEAD]), softmax(kinds))

    def without_points_on_bare_paper(self, pixels: Floats) -> "Frames":
        """A wide gap makes the recogniser suspect a point, but there can be none where the strip shows nothing."""
        if not self.mark_peaks:
            return self
        darkness = pixels[HEIGHT // 4 :, :, 1].max(axis=0).reshape(-1, STEP).min(axis=1)
        unseen = self.marks[:, 0] * np.clip(1 - darkness / FAINTEST_POINT, 0, 1)
        for peak in self.mark_peaks:
            if peak.is_there:  # a point that it does see may be a little off its frames
                unseen[np.abs((np.arange(len(unseen)) + 0.5) * STEP - peak.middle) < 3 * STEP] = 0
        return Frames(self.characters, self.marks + unseen[:, None] * POINT_TO_BLANK, self.kinds)

    @cached_property
    def character_peaks(self) -> list[Peak]:
        return find_peaks(self.characters)

    @cached_property
    def mark_peaks(self) -> list[Peak]:
        return find_peaks(self.marks)

    @property
    def least_certainty(self) -> float:
        """Of the symbol that is most in doubt."""
        peaks = self.character_peaks + self.mark_peaks
        return min((peak.certainty * float(peak.classes.max() if peak.is_there else 1) for peak in peaks), default=1)


def recognise(strips: Sequence[Floats], recogniser: Layer) -> list[Frames]:
    """For strips' pixels (32, width, 2)."""
    return [Frames.of(logits[0]) for logits in batched(recogniser, strips, BATCH_PIXELS)]


def vote(strips: Sequence[Floats], first: Sequence[Frames], recogniser: Layer) -> list[Frames]:
    """The mean of what `recognise` gave and of what it gives for each strip stretched a little."""
    others = iter(recognise([stretched(strip, *by) for strip in strips for by in STRETCHES], recogniser))
    voted = []
    for frames in first:
        characters, marks, kinds = frames.characters, frames.marks, frames.kinds
        for other in (next(others) for _ in STRETCHES):
            back = sampler(len(other.marks), len(marks))
            characters, marks, kinds = (
                characters + back @ other.characters,
                marks + back @ other.marks,
                kinds + other.kinds,
            )
        voted.append(Frames(*(total / (1 + len(STRETCHES)) for total in (characters, marks, kinds))))
    return voted


def stretched(pixels: Floats, across: float, down: float) -> Floats:
    """A strip's pixels (32, width, 2), wider or narrower as a whole, and with the writing taller or shorter in it."""
    width = pixels.shape[1]
    rows = (sampler(HEIGHT, HEIGHT, down) @ pixels.reshape(HEIGHT, -1)).reshape(pixels.shape)
    return sampler(width, 2 * STEP * round(width * across / (2 * STEP))) @ rows


@lru_cache(64)
def sampler(old: int, new: int, zoom: float = 1.0) -> Floats:
    """The matrix (new, old) that resizes a row linearly, and zooms in on its middle."""
    places = np.clip((np.arange(new) + 0.5 - new / 2) * old / new / zoom + old / 2 - 0.5, 0, old - 1)
    return np.maximum(0, 1 - np.abs(places[:, None] - np.arange(old))).astype(np.float32)
