"""Frames of a seven-segment display on a workbench."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SEGMENTS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]
ENDS = {"a": (0, 0, 1, 0), "b": (1, 0, 1, 1), "c": (1, 1, 1, 2), "d": (0, 2, 1, 2)}
ENDS |= {"e": (0, 1, 0, 2), "f": (0, 0, 0, 1), "g": (0, 1, 1, 1)}
REGION = [0.2, 0.35, 0.8, 0.65]


class Panel:
    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def picture(self, text, ink=35, ground=170, cover=None):
        """640 by 480, with digits 62 high. `cover` is the left and the right edge of something in front of them."""
        picture = Image.new("L" if isinstance(ink, int) else "RGB", (640, 480), "silver")
        pen, left = ImageDraw.Draw(picture), 330 - 25 * len(text.replace(".", ""))
        pen.rectangle((130, 170, 510, 310), ground)
        for character in text:
            if character == ".":
                pen.rectangle((left - 14, 265, left - 8, 271), ink)
                continue
            for x0, y0, x1, y1 in map(ENDS.get, SEGMENTS[int(character)] if character != " " else ""):
                across, down = (4, -3) if y0 == y1 else (-3, 4)
                corners = (
                    (left + 28 * x0 + across, 212 + 28 * y0 + down),
                    (left + 28 * x1 - across, 212 + 28 * y1 - down),
                )
                pen.rounded_rectangle(corners, 2, ink)
            left += 50
        if cover:
            pen.rounded_rectangle((cover[0], 190, cover[1], 520), 20, 105)
        return picture.filter(ImageFilter.GaussianBlur(0.7))

    def shows(self, text, count=8, light=1.0, **look):
        pixels = np.asarray(self.picture(text, **look), np.float32) * light
        for _ in range(count):
            yield (pixels + 2 * self.rng.standard_normal(pixels.shape, np.float32)).clip(0, 255).astype(np.uint8)
