"""Printed sheets, filled in by hand, as a scanner or a phone gives them. Places are in millimetres of A4."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageOps

from tests.support.pictures import written

MM = 6  # pixels
A4 = (210, 297)
ADVICE = ["Time allowed: two hours.", "Answer all of the questions in ink.", "Do not write in the table below."]


def region(left, top, right, bottom):
    return left / A4[0], top / A4[1], right / A4[0], bottom / A4[1]


def paper(title=None, lines=ADVICE):
    sheet = Image.new("L", (A4[0] * MM, A4[1] * MM), 255)
    if title:
        typed(sheet, title, 18, 22, 7)
        for number, line in enumerate(lines):
            typed(sheet, line, 18, 62 + 8 * number)
    return sheet


def typed(sheet, text, left, base, size=4):
    pixels = np.array(sheet)
    cv2.putText(pixels, text, (int(left * MM), int(base * MM)), 0, size * MM / 30, 20, 2, cv2.LINE_AA)
    sheet.paste(Image.fromarray(pixels))
    return sheet


def ruled(sheet, xs, ys, tone=30, across=True, down=True):
    draw = ImageDraw.Draw(sheet)
    lines = [(xs[0], y, xs[-1], y) for y in ys] * across + [(x, ys[0], x, ys[-1]) for x in xs] * down
    for line in lines:
        draw.line([edge * MM for edge in line], tone, 2)
    return sheet


@cache
def _writing(text, height):
    picture = written(text, round(height * MM))
    return picture.crop(ImageOps.invert(picture).getbbox())


def filled(sheet, *numbers, height=6):
    """A copy with each (text, x, y) written around that middle."""
    ink = Image.new("L", sheet.size, 255)
    for text, x, y in numbers:
        picture = _writing(text, height)
        ink.paste(0, (round(x * MM - picture.width / 2), round(y * MM - picture.height / 2)), ImageOps.invert(picture))
    return ImageChops.multiply(sheet, ink)


def in_cells(rows, xs, ys):
    """What `filled` takes, for rows of texts."""
    middles = [
        [((left + right) / 2, (top + bottom) / 2) for left, right in pairwise(xs)] for top, bottom in pairwise(ys)
    ]
    return [
        (text, *at)
        for row, places in zip(rows, middles, strict=True)
        for text, at in zip(row, places, strict=True)
        if text
    ]


def fed(sheet, shift=(4, -7), degrees=1.2):
    return sheet.rotate(degrees, Image.Resampling.BILINEAR, translate=tuple(np.multiply(shift, MM)), fillcolor=255)


def photographed(sheet, seed=0, curl=2.5, degrees=10):
    """On a desk, at an angle, bent by `curl` millimetres, unevenly lit and a little blurred."""
    rng, (width, height), size = np.random.default_rng(seed), sheet.size, (1500, 2000)
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    bend = curl * MM * np.sin(4 * x / width + np.float32(rng.uniform(0, 6))) * (0.4 + y / height)
    bent = cv2.remap(np.asarray(sheet), x, y + bend, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    corners = np.array([0, width, width + 1j * height, 1j * height])
    seen = (corners - corners.mean()) * 0.85 * np.exp(1j * np.radians(rng.uniform(-degrees, degrees)))
    seen += complex(*size) / 2 + rng.uniform(-70, 70, (4, 2)) @ (1, 1j)
    matrix = cv2.getPerspectiveTransform(
        *(np.float32([points.real, points.imag]).T.copy() for points in (corners, seen))
    )
    photo = cv2.GaussianBlur(cv2.warpPerspective(bent, matrix, size, borderValue=90), (0, 0), 0.8)
    light = np.linspace(0.55, 0.85, size[0], dtype=np.float32)
    return Image.fromarray((photo * light).astype(np.uint8) + rng.integers(0, 7, photo.shape, np.uint8))


def pile(path, *pages):
    pages[0].save(path, save_all=True, append_images=pages[1:], resolution=25.4 * MM)
    return path


def outcome_of(reading):
    """Its text, unless something else than the network's confidence speaks against it; then its status."""
    is_plain = reading.reason is None or reading.reason.startswith("confidence is below")
    return reading.text if is_plain else reading.status
