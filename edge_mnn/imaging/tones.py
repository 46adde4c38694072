"""From any of Pillow's modes to 8-bit grey in which the ink still shows."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Flatten = Callable[[Image.Image], Image.Image]
Colour = tuple[int, int, int]

# Ink differs from the paper in grey by at least this share of its largest difference in red, green or blue. Blue and
# red pens and ruling do so as they are; yellow, orange and light green do not.
COLOUR_SHARE = 0.6
COLOUR_NOISE = 10
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
SAMPLE_SIDE = 128
BAND = 128  # rows of a deep picture that are copied at a time
LIGHT_INK = 160  # lighter ink on a transparent ground is laid on black
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def flattener(image: Image.Image) -> Flatten | None:
    """What turns any part of this picture into mode L or RGB; None if it already is."""
    if image.mode.startswith(("I", "F")):
        bands = ((0, top, image.width, min(top + BAND, image.height)) for top in range(0, image.height, BAND))
        tones = tone_range(np.asarray(image.crop(band)) for band in bands)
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
    lacking, from_paper = _lacking(np.asarray(image.reduce(2)))
    if not (lacking > np.abs(from_paper)).any():
        return grey
    lacking, from_paper = _lacking(np.asarray(image))
    # Push the ink further the way it already leans, or it would pass through the paper's own grey.
    towards = 1 if (lacking * from_paper).sum() > 0 else -1
    return (grey + towards * lacking).clip(0, 255).astype(np.uint8)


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


def _lacking(colours: NDArray[np.uint8]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """For pixels (height, width, 3): the contrast that grey would lack, and the grey less the paper's."""
    channels = colours.reshape(-1, 3).T.astype(np.float32, order="C")
    sample = np.sort(colours[:: len(colours) // 16 + 1, :: colours.shape[1] // 16 + 1].reshape(-1, 3), axis=0)
    channels -= sample[len(sample) // 2, :, None]  # the median is the paper
    from_paper = LUMA @ channels
    lacking = np.maximum(COLOUR_SHARE * np.abs(channels).max(axis=0) - np.abs(from_paper) - COLOUR_NOISE, 0)
    return lacking.reshape(colours.shape[:2]), from_paper.reshape(colours.shape[:2])


def _ground(image: Image.Image) -> Colour | None:
    """The colour to put behind a picture's transparent parts; None if it has none."""
    image = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
    alpha = image.getchannel("A")
    if np.asarray(alpha).min() == 255:
        return None
    left, top, right, bottom = alpha.getbbox() or (0, 0, 1, 1)
    width, height = right - left, bottom - top
    size = min(width, SAMPLE_SIDE), min(height, SAMPLE_SIDE)
    sample = image.resize(size, Image.Resampling.NEAREST, (left, top, right, bottom))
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
    part = part.convert("RGBA")
    flat = Image.new("RGB", part.size, ground)
    flat.paste(part, mask=part)
    return flat
