"""How large to see a field: first as a whole, to find the writing, and then closely, if the writing is small."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image

from edge_mnn.imaging.page import Page
from edge_mnn.ocr.lines import Line, Places
from edge_mnn.ocr.morphology import label_pieces, maximum_filter
from edge_mnn.ocr.paper import FAINTEST, Grey, features, ink_tones
from edge_mnn.ocr.segmentation import Segmentation
from edge_mnn.records import Box

FEED_ERROR = 0.038  # of a page's short side, or 8 mm of A4: how far outside its region a number is followed
FEWEST_PIXELS, OVERVIEW_PIXELS = 3200, 12_000  # of a first view; the smaller the picture, the more of it is writing
LEGIBLE, COMFORTABLE = 17, 26  # pixels: writing below the first height is seen again at the second
FINER = 2.2
SPECK = 6  # pixels: in a first view, the segmenter may take writing under this height for dust
THUMBNAIL = 48  # pixels: so small a picture has no room for a desk around a sheet, however fat its strokes are
MOST_PIXELS, MOST_ENLARGED = 1_000_000, 3.0
ROOM = 2.5  # heights around the writing in a closer view, for what a coarse one misses, such as a minus sign


@dataclass(frozen=True)
class Crop:
    """A part of a page at some scale."""

    page: Page
    box: Box
    scale: float = 1.0
    light_ink: bool = False

    @classmethod
    def around(cls, page: Page, region: Box) -> Self:
        """A first view of a region."""
        across, down = (FEED_ERROR * min(page.size) / side for side in page.size)
        left, top, right, bottom = region
        whole = cls(page, (max(left - across, 0), max(top - down, 0), min(right + across, 1), min(bottom + down, 1)))
        area = whole.size[0] * whole.size[1]
        return whole.scaled((min(max(area / 4, FEWEST_PIXELS), OVERVIEW_PIXELS) / area) ** 0.5)

    @property
    def size(self) -> tuple[float, float]:
        """In the page's pixels."""
        (left, top, right, bottom), (width, height) = self.box, self.page.size
        return max(1, (right - left) * width), max(1, (bottom - top) * height)

    def scaled(self, scale: float) -> Self:
        """At that scale, or as near as the limits allow."""
        width, height = self.size
        most = min(MOST_ENLARGED, (MOST_PIXELS / (width * height)) ** 0.5, MOST_PIXELS / 400 / max(width, height))
        return replace(self, scale=min(scale, most))

    @property
    def is_coarse(self) -> bool:
        return FINER * self.scale <= 1

    def finer(self) -> Self | None:
        """The same part, larger: for a fine pen, for writing too small to show, or just for a second opinion."""
        finer = self.scaled(self.scale * (FINER if self.is_coarse else FINER**0.5))
        return finer if finer.scale > 1.2 * self.scale else None

    def around_speck(self) -> Self | None:
        """A close view of the darkest spot, if that is too small here to be told from dust but not on the page."""
        if not self.is_coarse or (darkness := features(self.grey)[1]).max() < FAINTEST:
            return None
        labels, boxes = label_pieces(dark := maximum_filter(darkness > darkness.max() / 3, 3))
        left, top, right, bottom = boxes[labels.flat[darkness.argmax()] - 1].tolist()
        middle, width, height = complex(left + right, top + bottom) / 2, right - left, max(bottom - top - 2, 1)
        if min(width, height) > SPECK and dark[top:bottom, left:right].mean() > 0.5:
            width, height = 0, 2  # many small lines run together into one grain, of which any part will do
        if height > SPECK or (height + 1) / self.scale < LEGIBLE:
            return None
        reach = complex(width / 2 + 8, height / 2 + 4)
        box = self.box_on_page(np.array([middle - reach, middle + reach]))
        return replace(self, box=box).scaled(self.scale * COMFORTABLE / height)

    def box_on_page(self, places: Places) -> Box:
        """Around places (n,) in its pixels, as fractions of the page, and no further out than itself."""
        left, top, right, bottom = self.box
        height, width = self.grey.shape
        x = [left + (right - left) * min(max(each / width, 0), 1) for each in places.real.tolist()]
        y = [top + (bottom - top) * min(max(each / height, 0), 1) for each in places.imag.tolist()]
        return min(x), min(y), max(x), max(y)

    def tones(self) -> list[Self]:
        """With the likelier tone of ink; and then with the other, if it is not clear which it is."""
        lights = ink_tones(self.grey, one_ground=max(self.size) <= THUMBNAIL)
        return [replace(self, light_ink=True) if light else self for light in lights]

    @cached_property
    def grey(self) -> Grey:
        """(h, w), with dark ink."""
        width, height = (max(1, round(side * self.scale)) for side in self.size)
        grey = self.page.grey(self.box, max(width, height))
        if self.scale > 1:
            grey = np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.BICUBIC))
        return 255 - grey if self.light_ink else grey


@dataclass(frozen=True)
class View:
    """What the segmenter found in a crop."""

    crop: Crop
    segmentation: Segmentation
    lines: list[Line]

    def closer(self) -> Crop | None:
        """A crop in which the writing is legible, if it is not here and the page has more to give."""
        crop = self.crop
        if not self.lines:
            return None
        height = max(self.lines, key=lambda line: line.weight * line.length * line.height**2).height
        if height >= LEGIBLE:
            return None
        room = max(ROOM * height, 24)
        corners = [
            line.middle + side * (line.direction * line.length / 2 + room + 0.6j * room * way)
            for line in self.lines
            for side in (-1, 1)
            for way in (-1, 1)
        ]
        closer = replace(crop, box=crop.box_on_page(np.array(corners))).scaled(crop.scale * COMFORTABLE / height)
        return closer if closer.scale > 1.2 * crop.scale and crop.scale < 1.2 else None
