"""Taking the print and the ruling out of a field's surroundings, and leaving the strokes that cross them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge_mnn.ocr.sheet.pixels import Mask, Pixels, closed, components, grown, opened

FAINTEST = 18  # the darkness of the faintest stroke, above that of bare paper
SLACK = 5  # pixels by which a line may lie beside its place on the template


@dataclass(frozen=True)
class Print:
    """What the template shows around a field."""

    dark: Pixels
    height: int  # of the field
    slack: int = SLACK

    @cached_property
    def ink(self) -> Mask:
        return self.dark > 45

    @cached_property
    def across(self) -> Mask:
        return opened(self.ink, min(int(1.5 * self.height), 121), 1)

    @cached_property
    def down(self) -> Mask:
        return opened(self.ink, 1, min(17, self.height // 2))

    def shows_in(self, dark: Pixels) -> float:
        """The share of the print that a page shows too."""
        strong = self.dark > 90
        return float(grown(dark > FAINTEST, 2 * self.slack - 1)[strong].mean()) if strong.sum() > self.height else 1.0


def without_print(dark: Pixels, printed: Print) -> tuple[Pixels, Mask, Mask]:
    """The darkness of the writing alone; where it is surely ink; and strokes so close to print that they may be either.

    `dark` is 0 on bare paper.
    """
    reach = 2 * printed.slack + 1
    # A line is measured on the page itself, where it is longer than any digit: what is darker or wider is writing.
    near_across, near_down = grown(printed.across, reach), grown(printed.down, reach)
    across = opened(closed(grown(dark, 1, 3), 5, 1), min(int(1.5 * printed.height), 121), 1) * near_across
    down = opened(closed(grown(dark, 3, 1), 1, 5), 1, min(int(0.9 * printed.height), 121)) * near_down
    on_across, on_down = across > FAINTEST, down > FAINTEST
    lines = np.maximum(across, down)
    rest = cv2.subtract(dark, cv2.addWeighted(lines, 1.3, (on_across | on_down).view(np.uint8), 20, 0))

    # All other print, and lines that are too short, bent or broken to be measured, go by the template.
    unmeasured_across = printed.across & ~grown(on_across, 1, reach)
    unmeasured_down = printed.down & ~grown(on_down, reach, 1)
    other = printed.ink & ~grown(printed.across | printed.down, 3)
    covered = grown(unmeasured_across | unmeasured_down | other, 5)
    rest[covered] = 0

    level = max(FAINTEST, 0.28 * float(cv2.blur(rest, (2, 2)).max()))
    ink = rest > level
    labels, boxes, areas = components(ink)
    fringe = grown(covered, 5) | grown(on_across | on_down, 3)
    is_writing = np.bincount(labels[ink & ~fringe], minlength=len(areas)) > np.maximum(0.15 * areas, 1)
    heights = boxes[:, 3] - boxes[:, 1]
    is_unclear = ~is_writing & (heights > 0.35 * min(printed.height, 70)) & (areas > 2 * heights)
    is_unclear[0] = False
    ink = is_writing[labels]

    # A stroke goes on under the print that it meets, as far as the page is dark there.
    hidden = (covered | on_across | on_down) & (dark > level)
    crossing = (grown(ink, 1, 7) & (on_across | grown(unmeasured_across, 5)) & ~on_down) | closed(ink, 9, 9)
    crossing |= closed(ink, 13, 1) & on_down | closed(ink, 1, 13) & on_across
    ink |= crossing & hidden
    strokes = grown(ink, 3) & ~hidden | ink
    return np.where(strokes, np.where(ink | ~fringe, dark, rest), rest * ~fringe), ink, is_unclear[labels]
