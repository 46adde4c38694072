"""From any of Pillow's modes to 8-bit grey in which the ink still shows."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Flatten = Callable[[Image.Image], Image.Image]
Colour = tuple[int, int, int]
Values = NDArray[np.floating]

# Ink differs from the paper in grey by at least this share of its largest difference in red, green or blue. Blue and
# red pens and ruling do so as they are; yellow, orange and light green do not.
COLOUR_SHARE = 0.6
COLOUR_NOISE = 10
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
SAMPLE_SIDE = 128
BAND_PIXELS = 250_000  # worked on at a time, so that a large picture is never in memory twice
LIGHT_INK = 160  # lighter ink on a transparent ground is laid on black
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def band_rows(width: int, multiple: int = 1) -> int:
    return multiple * max(1, BAND_PIXELS // (multiple * width))


def flattener(image: Image.Image) -> Flatten | None:
    """What turns any part of this picture into mode L or RGB; None if it already is."""
    if image.mode.startswith(("I", "F")):
        tones = tone_range(np.asarray(band) for _, band in _bands(image))
        return lambda part: Image.fromarray(as_bytes(np.asarray(part), tones))
    if image.mode in ("RGBA", "RGBa", "LA", "PA") or "transparency" in image.info:
        ground = _ground(image)
        if ground is not None:
            return partial(_lay_on, ground=ground)
    if image.mode in ("L", "RGB"):
        return None
    if image.mode == "LAB":
        return lambda part: part.getchannel("L")
    return lambda part: part.convert("L" if image.mode in ("1", "LA") else "RGB")


def to_grey(image: Image.Image) -> NDArray[np.uint8]:
    """Mode L or RGB as brightness (height, width), with more contrast for ink that differs mostly in colour."""
    if image.mode == "L":
        return np.asarray(image)
    grey = np.asarray(image.convert("L"))
    # Few pictures need more, and a quarter of the pixels is enough to tell.
    coarse = image.reduce(2)
    sample = np.frombuffer(coarse.resize((16, 16), Image.Resampling.NEAREST).tobytes(), np.uint8).reshape(-1, 3)
    paper = np.sort(sample, axis=0, kind="stable")[len(sample) // 2]
    if not any((lacking > np.abs(from_paper)).any() for lacking, from_paper in _lacking(coarse, paper)):
        return grey
    pushes, lean = [], 0.0
    for lacking, from_paper in _lacking(image, paper):
        pushes.append(lacking.astype(np.uint8))
        lean += float(lacking @ from_paper)
    # Push the ink further the way it already leans, or it would pass through the paper's own grey.
    push = np.concatenate(pushes).reshape(grey.shape)
    if lean > 0:
        return np.add(grey, np.minimum(push, 255 - grey, out=push), out=push)
    return np.subtract(grey, np.minimum(push, grey, out=push), out=push)


def tone_range(parts: Iterable[NDArray[Any]]) -> tuple[float, float]:
    """Black and white of a deep picture. Sensors put 10 or 12 bits into 16, so the depth is taken from the values."""
    extremes = np.array([(part.min(), part.max()) for part in map(_finite, parts)], float)
    black = min(0.0, extremes.min())
    span = extremes.max() - black
    return black, black + next((white for white in (1, 255, 1023, 4095, 16383, 65535) if span <= white), span)


def as_bytes(values: NDArray[Any], tones: tuple[float, float]) -> NDArray[np.uint8]:
    black, white = tones
    return ((_finite(values).astype(np.float32) - black) * (255 / (white - black)) + 0.5).astype(np.uint8)


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    return np.nan_to_num(values, posinf=0, neginf=0)


def _bands(image: Image.Image) -> Iterator[tuple[int, Image.Image]]:
    """The picture from the top down, each band with its first row."""
    rows = band_rows(image.width)
    for top in range(0, image.height, rows):
        yield top, image if rows >= image.height else image.crop((0, top, image.width, min(top + rows, image.height)))


def _lacking(image: Image.Image, paper: NDArray[np.uint8]) -> Iterator[tuple[Values, Values]]:
    """For the pixels of each band, flat: the contrast that grey would lack, and the grey less the paper's."""
    for _, band in _bands(image):
        channels = np.frombuffer(band.tobytes(), np.uint8).reshape(-1, 3).T.astype(np.float32, order="C")
        channels -= paper[:, None]
        from_paper = LUMA @ channels
        largest = np.abs(channels, out=channels).max(axis=0)
        yield np.maximum(COLOUR_SHARE * largest - np.abs(from_paper) - COLOUR_NOISE, 0), from_paper


def _shown_box(image: Image.Image) -> tuple[int, int, int, int] | None:
    """The box around all that is not fully transparent; None if the whole picture is opaque."""
    boxes, is_opaque = [], True
    for top, band in _bands(image):
        alpha = (band if band.mode in ("RGBA", "LA") else band.convert("RGBA")).getchannel("A")
        is_opaque = is_opaque and np.asarray(alpha).min() == 255
        if box := alpha.getbbox():
            boxes.append((box[0], top + box[1], box[2], top + box[3]))
    lefts, tops, rights, bottoms = zip(*boxes or [(0, 0, 1, 1)], strict=True)
    return None if is_opaque else (min(lefts), min(tops), max(rights), max(bottoms))


def _ground(image: Image.Image) -> Colour | None:
    """The colour to put behind a picture's transparent parts; None if it has none."""
    box = _shown_box(image)
    if box is None:
        return None
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    size = min(width, SAMPLE_SIDE), min(height, SAMPLE_SIDE)
    sample = image.resize(size, Image.Resampling.NEAREST, box).convert("RGBA")
    opacity = np.asarray(sample.getchannel("A"))
    shown = opacity > opacity.max() // 2
    if not shown.any():
        return WHITE
    tones = np.asarray(sample.convert("L"))[shown]
    usual = np.argsort(tones, kind="stable")[len(tones) // 2]
    is_sheet = shown.mean() > 0.7 and width > 0.4 * height and opacity.max() > 250  # a plain 1 is solid too, but thin
    if is_sheet and (np.ptp(tones) > 64 or width * height > 0.7 * image.width * image.height):
        red, green, blue = np.asarray(sample.convert("RGB"))[shown][usual].tolist()
        return red, green, blue  # what shows is the paper, so carry it on to the edges
    return BLACK if tones[usual] > LIGHT_INK else WHITE


def _lay_on(part: Image.Image, ground: Colour) -> Image.Image:
    part = part if part.mode == "RGBA" else part.convert("RGBA")
    flat = Image.new("RGB", part.size, ground)
    flat.paste(part, mask=part)
    return flat
