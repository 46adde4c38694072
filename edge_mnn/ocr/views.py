"""Look at a page twice: coarsely, to find the writing, and then closely, if the writing is small."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from edge_mnn.imaging.page import Page
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.lines import MAJOR
from edge_mnn.ocr.paper import Grey
from edge_mnn.ocr.segmentation import Ink
from edge_mnn.records import Box

OVERVIEW_PIXELS = 18_000
SHORTEST_SIDE = 56  # a smaller picture is enlarged
LEGIBLE, COMFORTABLE = 22, 34  # pixels: writing below the first height is looked at again at the second
MOST_PIXELS, MOST_ENLARGED = 1_000_000, 3.5


@dataclass(frozen=True)
class View:
    box: Box
    ink: Ink

    def on_page(self, boxes: Floats) -> Floats:
        """Boxes (..., 4) in this view's pixels, as fractions of the page."""
        left, top, right, bottom = self.box
        height, width = self.ink.chance.shape
        return boxes * ([(right - left) / width, (bottom - top) / height] * 2) + [left, top] * 2


@dataclass(frozen=True)
class Viewer:
    """Looks at one part of a page."""

    page: Page
    box: Box
    segment: Callable[[Grey], Ink]

    @cached_property
    def overview(self) -> Grey:
        return self._grey(self.box, self._overview_scale())

    def view(self, light_ink: bool, detail: float = 1.0) -> View:
        """The ink, at a size that can be read. With another `detail` it is seen that many times as large."""
        scale = min(self._overview_scale() * detail, self._largest_scale(self.box))
        view = self._look(self.box, scale, light_ink, self.overview if detail == 1 else None)
        if not len(view.ink.numbers) and scale < 0.5 and detail == 1:  # perhaps there is writing too small to show
            scale = min(3 * scale, 1)
            view = self._look(self.box, scale, light_ink)
        for _ in range(2):
            if not len(view.ink.numbers) or (height := view.ink.typical_height()) >= LEGIBLE:
                break
            box = self._around_writing(view, height)
            closer = min(scale * COMFORTABLE * detail**0.5 / height, self._largest_scale(box))
            if closer < 1.2 * scale:
                break
            scale, view = closer, self._look(box, closer, light_ink)
        return view

    def _around_writing(self, view: View, height: float) -> Box:
        """With room for what a coarse look misses, such as a minus sign or a thin 1."""
        boxes = view.ink.boxes[view.ink.heights >= MAJOR * height]
        room = np.array([max(2.5 * height, 30), max(1.2 * height, 14)])
        around = view.on_page(np.concatenate([boxes[:, :2].min(axis=0) - room, boxes[:, 2:].max(axis=0) + room]))
        left, top, right, bottom = np.clip(around, self.box[:2] * 2, self.box[2:] * 2).tolist()
        return left, top, right, bottom

    def _size(self, box: Box) -> tuple[float, float]:
        return max(1, (box[2] - box[0]) * self.page.size[0]), max(1, (box[3] - box[1]) * self.page.size[1])

    def _overview_scale(self) -> float:
        width, height = self._size(self.box)
        fitting = min(1, (OVERVIEW_PIXELS / (width * height)) ** 0.5)
        return min(max(fitting, SHORTEST_SIDE / min(width, height)), self._largest_scale(self.box))

    def _largest_scale(self, box: Box) -> float:
        width, height = self._size(box)
        return min(MOST_ENLARGED, (MOST_PIXELS / (width * height)) ** 0.5, MOST_PIXELS / 400 / max(width, height))

    def _grey(self, box: Box, scale: float) -> Grey:
        width, height = (max(1, round(side * scale)) for side in self._size(box))
        grey = self.page.grey(box, max(width, height))
        if scale > 1:
            grey = np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.BICUBIC))
        return grey

    def _look(self, box: Box, scale: float, light_ink: bool, grey: Grey | None = None) -> View:
        grey = self._grey(box, scale) if grey is None else grey
        return View(box, self.segment(255 - grey if light_ink else grey))
