"""From any of Pillow's modes to 8-bit grey in which the ink still shows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Flatten = Callable[[Image.Image], Image.Image]
Colour = tuple[int, int, int]

# Ink differs from the paper in grey by at least this share of its largest difference in red, green or blue. Blue and
# red pens and ruling do so as they are; yellow, orange and light green do not.
COLOUR_SHARE = 0.6
COLOUR_NOISE = 10
SAMPLE_SIDE = 256


def flattener(image: Image.Image) -> Flatten | None:
    """What turns any part of this picture into mode L or RGB; None if it already is."""
    if image.mode.startswith(("I", "F")):
        return partial(_scale_range, tones=_tone_range(image))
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
    channels = [np.asarray(channel) for channel in image.split()]
    if np.array_equal(channels[0], channels[2]) and np.array_equal(channels[0], channels[1]):
        return grey
    from_paper = _from_paper(grey)
    widest = np.maximum.reduce([np.abs(_from_paper(channel)) for channel in channels])
    lacking = np.maximum(widest * np.float32(COLOUR_SHARE) - np.abs(from_paper) - COLOUR_NOISE, 0)
    if not lacking.any():
        return grey
    # Push the ink further the way it already leans, or it would pass through the paper's own grey.
    towards = 1 if (lacking * from_paper).sum() > 0 else -1
    return (grey + towards * lacking).clip(0, 255).astype(np.uint8)


def _from_paper(channel: NDArray[np.uint8]) -> NDArray[np.int16]:
    """Each pixel less the median, which is the paper."""
    sample = np.sort(channel[::8, ::8], axis=None, kind="stable")
    return channel.astype(np.int16) - int(sample[len(sample) // 2])


def _sample(image: Image.Image) -> Image.Image:
    if max(image.size) <= SAMPLE_SIDE:
        return image
    return image.resize((min(image.width, SAMPLE_SIDE), min(image.height, SAMPLE_SIDE)), Image.Resampling.NEAREST)


def _tone_range(image: Image.Image) -> tuple[float, float]:
    """Black and white of a deep picture. Sensors put 10 or 12 bits into 16, so the depth is taken from the values."""
    rows = range(0, image.height, SAMPLE_SIDE)
    bands = (_values(image.crop((0, top, image.width, min(top + SAMPLE_SIDE, image.height)))) for top in rows)
    extremes = [(float(band.min()), float(band.max())) for band in bands]
    black = min(0.0, *(low for low, _ in extremes))
    span = max(high for _, high in extremes) - black
    return black, black + next((white for white in (1, 255, 1023, 4095, 16383, 65535) if span <= white), span)


def _values(image: Image.Image) -> NDArray[np.number]:
    values = np.asarray(image)
    return np.nan_to_num(values, posinf=0, neginf=0) if image.mode == "F" else values


def _scale_range(part: Image.Image, tones: tuple[float, float]) -> Image.Image:
    black, white = tones
    return Image.fromarray(
        ((_values(part).astype(np.float32) - black) * (255 / (white - black)) + 0.5).astype(np.uint8)
    )


def _ground(image: Image.Image) -> Colour | None:
    """The colour to put behind a picture's transparent parts; None if it has none."""
    if image.mode in ("RGBA", "LA") and image.getchannel("A").getextrema() == (255, 255):
        return None
    sample = _sample(image).convert("RGBA")
    if sample.getbbox() is None or sample.getchannel("A").getbbox() is None:  # thin strokes fell between the samples
        sample = image.convert("RGBA")
        sample = sample.crop(sample.getchannel("A").getbbox() or (0, 0, 1, 1))
        sample, whole = _sample(sample), False
    else:
        whole = True
    alpha = np.asarray(sample.getchannel("A"))
    shown = alpha > alpha.max() // 2
    if not shown.any():
        return 255, 255, 255
    tones = np.asarray(sample.convert("L"))[shown]
    middle = np.argsort(tones, kind="stable")[len(tones) // 2]
    solid = len(tones) > 0.7 * shown.any(axis=0).sum() * shown.any(axis=1).sum()
    written_on = int(tones.max()) - int(tones.min()) > 64
    if solid and alpha.max() > 250 and (written_on or (whole and shown.mean() > 0.7)):
        # What shows is a piece of paper, so carry it on to the edges.
        red, green, blue, _ = np.asarray(sample)[shown][middle].tolist()
        return red, green, blue
    return (0, 0, 0) if tones[middle] > 160 else (255, 255, 255)


def _lay_on(part: Image.Image, ground: Colour) -> Image.Image:
    part = part.convert("RGBA")
    flat = Image.new("RGB", part.size, ground)
    flat.paste(part, mask=part)
    return flat
