"""Taking the print and the ruling out of a field's surroundings, and leaving the strokes that cross them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_mnn.ocr.sheet.pixels import Mask, Pixels, closed, components, grown, opened

FAINTEST = 18  # the darkness of the faintest stroke, above that of bare paper
DISTINCT = 32  # and of one that counts however bold the other writing is
SLACK = 5  # pixels by which a line may lie beside its place on the template


@dataclass(frozen=True)
class Print:
    """What the template shows around a field."""

    dark: Pixels
    height: int  # of the field
    slack: int = SLACK

    @property
    def long_across(self) -> int:
        """The length of a level line that no number holds."""
        return min(int(1.5 * self.height), 121)

    @property
    def long_down(self) -> int:
        return min(int(0.9 * self.height), 121)

    @property
    def short_digit(self) -> int:
        return int(0.35 * min(self.height, 70))

    @cached_property
    def ink(self) -> Mask:
        return self.dark > 45

    @cached_property
    def across(self) -> Mask:
        return opened(self.ink, self.long_across, 1)

    @cached_property
    def down(self) -> Mask:
        return opened(self.ink, 1, min(17, self.height // 2))

    def shows_in(self, dark: Pixels) -> float:
        """The share of the print that a page shows too. Level lines still show when it is off to one side."""
        shown, strong = grown(dark > FAINTEST, 2 * self.slack - 1), self.dark > 90
        parts = strong, strong & ~self.across
        return min((float(shown[part].mean()) for part in parts if np.count_nonzero(part) > self.height), default=1.0)


class Separation:
    """The marks around a field, parted into print and writing. `dark` is 0 on bare paper."""

    def __init__(self, dark: Pixels, printed: Print) -> None:
        self.dark, self.printed = dark, printed
        reach = 2 * printed.slack + 1
        # A line is measured on the page itself, where it is longer than any digit: what is darker or wider is writing.
        across = opened(closed(grown(dark, 1, 3), 5, 1), printed.long_across, 1) * grown(printed.across, reach)
        down = opened(closed(grown(dark, 3, 1), 1, 5), 1, printed.long_down) * grown(printed.down, reach)
        self.across, self.down = across > FAINTEST, down > FAINTEST
        self.lines = cv2.addWeighted(np.maximum(across, down), 1.3, (self.across | self.down).view(np.uint8), 20, 0)
        # All other print, and lines that are too short, bent or broken to be measured, go by the template.
        unmeasured = (printed.across & ~grown(self.across, 1, reach)) | (printed.down & ~grown(self.down, reach, 1))
        self.covered = grown(unmeasured | (printed.ink & ~grown(printed.across | printed.down, 3)), 5)
        self.fringe = grown(self.covered, 5) | grown(self.across | self.down, 3)

        self.rest = cv2.subtract(dark, self.lines) * ~self.covered
        # Beside bold writing, a pale mark is the paper's pattern or shows through from the back, unless it is distinct.
        self.level = np.clip(0.28 * float(self.rest.max()), FAINTEST, DISTINCT)
        marks = self.rest > np.maximum(grown(self.rest, 5) // 4, int(self.level))
        labels, boxes, areas = components(marks)
        is_writing = np.bincount(labels[marks & ~self.fringe], minlength=len(areas)) > np.maximum(0.15 * areas, 1)
        heights = boxes[:, 3] - boxes[:, 1]
        is_unclear = ~is_writing & (heights > printed.short_digit) & (areas > 2 * heights)
        self.sure = np.take(is_writing, labels)  # writing, but for what the print hides
        self._unclear = np.take(is_unclear, labels) if is_unclear.any() else False

    def unclear(self) -> Mask:
        """Upright strokes on or against the print, which may be a 1 or a flaw."""
        weight = cv2.blur(self.dark, (9, 1))
        usual = np.maximum(
            opened(weight, 1, self.printed.long_down), np.sort(weight[::8], axis=0, kind="stable")[len(weight) // 16]
        )
        thickened = self.down & ~grown(self.sure, 9) & (cv2.subtract(weight, usual) > np.maximum(0.7 * usual, 30))
        return self._unclear | opened(thickened, 1, self.printed.short_digit)

    def writing(self) -> tuple[Pixels, Mask]:
        """The darkness of the writing alone, with the parts that lie on print put back, and where its strokes are."""
        dark, ruled = self.dark, self.across | self.down
        if not (self.sure & grown(self.fringe, 3, 7)).any():
            return self.rest * ~self.fringe, self.sure
        # Next to writing it pays to know a line's width exactly, so that a stroke along it is not lost with it.
        usual = np.maximum(_median_along(dark, self.across), _median_along(dark.T, self.down.T).T)
        exact = np.minimum(cv2.addWeighted(usual, 1.1, grown(usual, 3), 0.25, 8), self.lines)
        rest = cv2.subtract(dark, exact) * ~self.covered
        beside = (rest > np.maximum(grown(self.rest, 9) // 3, int(self.level))) & ruled
        ink = self.sure.copy()
        for _ in range(self.printed.short_digit // 2):
            ink = ink | (grown(ink, 3) & beside)
        dots = self._dots(beside & ~grown(ink, 5) & ~grown(self.down, 7), rest)
        ink |= dots

        hidden = (self.covered | ruled) & (dark > self.level) & ~ink
        bridges = closed(ink, 7, 7) | (closed(ink, 11, 1) & ~self.across) | (closed(ink, 1, 11) & ~self.down)
        bridges |= (grown(ink, 1, 5) & self.across & ~self.down) | (grown(ink, 5, 1) & self.down & ~self.across)
        ink = ink | (bridges & hidden)
        # A stroke is no darker on a line than beside it.
        pen = grown(cv2.blur(rest * (self.sure | dots), (2, 2)), 11)
        edges = rest * (grown(ink, 3) | ~self.fringe)
        return np.where(ink & (self.covered | ruled), np.minimum(dark, pen), edges), ink

    def _dots(self, bulges: Mask, rest: Pixels) -> Mask:
        """The bulges of a level line that are round, about as dark as the pen, and between two digits."""
        labels, boxes, areas = components(closed(bulges & (rest > self.rest.max() // 3), 1, 5))
        digit, is_dot = self.printed.short_digit, np.zeros(len(areas), bool)
        for index in np.flatnonzero((areas >= 6) & (boxes[:, 2] - boxes[:, 0] < 0.6 * digit)):
            left, top, right, _ = boxes[index]
            above = self.sure[max(top - digit, 0) : top]
            is_dot[index] = above[:, max(left - digit, 0) : left].any() and above[:, right : right + digit].any()
        return np.take(is_dot, labels)


def _median_along(dark: Pixels, lines: Mask) -> Pixels:
    """On level lines, the darkness that each row of pixels mostly has thereabouts."""
    usual, rows = np.zeros(dark.shape, np.uint8), np.flatnonzero(lines.any(axis=1))
    if len(rows):
        samples = sliding_window_view(np.pad(dark[rows, ::4], ((0, 0), (6, 6)), "reflect"), 13, axis=1)
        usual[rows] = np.repeat(np.sort(samples, kind="stable")[..., 6], 4, axis=1)[:, : dark.shape[1]]
    return usual * lines
