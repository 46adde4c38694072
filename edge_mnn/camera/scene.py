"""The state of a scene: a few frames, what was read in them, and what it takes to know the scene again."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.camera.likeness import around
from edge_mnn.camera.motion import THUMBNAIL_SIDE, View, view_of
from edge_mnn.camera.sources import turn
from edge_mnn.forms.form import Form
from edge_mnn.imaging.pages import page_of
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import read_page
from edge_mnn.records import Box, Reading, Status

SOURCE = "camera"
VIEW_SIDE = 440
MARGIN = 0.05  # of the frame, watched around a form's fields
DARK = 28  # video's black is 16
NOISY = 0.2  # noise as a share of brightness: a camera that has turned its gain up to see nothing


@dataclass(frozen=True)
class Scene:
    view: View
    thumbnail: View
    texts: list[str]  # one for each field
    sure: bool  # every text is `ok`
    boxes: list[Box]  # of all characters, as fractions of the view


def watched_region(form: Form) -> Box:
    """What moves outside a form's fields must not keep a card from being read."""
    return around([field.region for field in form.fields], MARGIN)


def thumbnail_of(frame: NDArray[np.uint8], form: Form) -> View:
    return view_of(turn(frame, form.rotate), watched_region(form), THUMBNAIL_SIDE)


def scene_of(frame: NDArray[np.uint8], form: Form, readings: Sequence[Reading]) -> Scene:
    region = watched_region(form)
    corner, size = np.tile(region[:2], 2), np.tile(np.subtract(region[2:], region[:2]), 2)
    boxes = [(character.box - corner) / size for reading in readings for character in reading.characters]
    return Scene(
        view_of(turn(frame, form.rotate), region, VIEW_SIDE),
        thumbnail_of(frame, form),
        [reading.text for reading in readings],
        all(reading.status == Status.OK for reading in readings if reading.text),
        [tuple(box.tolist()) for box in boxes],
    )


def too_dark(frames: Sequence[NDArray[np.uint8]]) -> bool:
    """Whether frames of a still scene are so dark that a card could be there unseen."""
    before, after = (frame[::7, ::7].astype(np.float32) for frame in frames[-2:])
    bright = np.percentile(after, 98)
    noise = np.median(np.abs(after - before)) if before.shape == after.shape else 0
    return bool(bright < DARK or noise > NOISY * np.percentile(after, 90))


def read_frame(frame: NDArray[np.uint8], engine: Engine, form: Form) -> list[Reading]:
    page = page_of(np.ascontiguousarray(frame), form.rotate)
    return [result.reading for result in read_page(page, SOURCE, engine, form)]


def agreed(readings: Sequence[Reading]) -> Reading:
    """The middling reading of a field's commonest text. It stays `ok` only if all frames give that text."""
    texts = [reading.text for reading in readings]
    commonest = max(reversed(texts), key=texts.count)
    alike = sorted((reading for reading in readings if reading.text == commonest), key=lambda one: one.confidence)
    chosen = alike[len(alike) // 2]
    if chosen.status != Status.OK or len(alike) == len(readings):
        return chosen
    others = ", ".join(sorted({repr(text) if text else "no number" for text in texts if text != commonest}))
    return replace(chosen, status=Status.UNSURE, reason=f"the frames do not agree: another shows {others}")


def jpeg_of(pixels: NDArray[np.generic]) -> bytes:
    content = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels, np.uint8)).save(content, "JPEG", quality=90)
    return content.getvalue()
