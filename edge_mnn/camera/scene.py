"""The state of a scene: a few frames, what was read in them, and what it takes to know the scene again."""

import io
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_mnn.camera.likeness import around
from edge_mnn.camera.motion import THUMBNAIL_SIDE, View
from edge_mnn.camera.pictures import Picture
from edge_mnn.forms.form import Form
from edge_mnn.imaging.pages import page_of
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import read_page
from edge_mnn.records import WHOLE_PAGE, Box, Reading, Status

SOURCE = "camera"
AGREEING_FRAMES = 3
VIEW_SIDE, SHEET_SIDE = 440, 880  # a whole sheet has smaller writing than a card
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

    def as_dict(self) -> dict[str, Any]:
        """As the history's notes hold it."""
        return vars(self) | {name: encode_view(getattr(self, name)) for name in ("view", "thumbnail")}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        views: dict[str, Any] = {name: decode_view(values[name]) for name in ("view", "thumbnail")}
        return cls(**values | views)


def has_display(form: Form) -> bool:
    return any(field.display for field in (*form.fields, *form.tables))


def watched_region(form: Form) -> Box:
    """What moves outside a form's fields must not keep a card from being read. A template's may lie anywhere."""
    return WHOLE_PAGE if form.reference else around([field.region for field in (*form.fields, *form.tables)], MARGIN)


def thumbnail_of(picture: Picture, form: Form) -> View:
    return picture.view(watched_region(form), form.rotate, THUMBNAIL_SIDE)


def scene_of(picture: Picture, form: Form, readings: Sequence[Reading]) -> Scene:
    region = watched_region(form)
    corner, size = np.tile(region[:2], 2), np.tile(np.subtract(region[2:], region[:2]), 2)
    boxes = [(character.box - corner) / size for reading in readings for character in reading.characters]
    return Scene(
        picture.view(region, form.rotate, SHEET_SIDE if form.reference else VIEW_SIDE),
        thumbnail_of(picture, form),
        [reading.text for reading in readings],
        all(reading.status == Status.OK for reading in readings if reading.text),
        [tuple(box.tolist()) for box in boxes],
    )


def too_dark(pictures: Sequence[Picture]) -> bool:
    """Whether frames of a still scene are so dark that a card could be there unseen."""
    before, after = (picture.frame.pixels[::7, ::7].astype(np.float32) for picture in pictures[-2:])
    bright = np.percentile(after, 98)
    noise = np.median(np.abs(after - before)) if before.shape == after.shape else 0
    return bool(bright < DARK or noise > NOISY * np.percentile(after, 90))


def read_frame(picture: Picture, engine: Engine, form: Form) -> list[Reading]:
    page = page_of(picture.upright(in_colour=has_display(form)), form.rotate)
    return [result.reading for result in read_page(page, SOURCE, engine, form)]


def agreed_fields(frames: Sequence[Sequence[Reading]]) -> list[Reading]:
    """The fields of the last frame. With a template, another frame may have been taken for another page."""
    by_name = [{reading.field: reading for reading in readings} for readings in frames]
    return [
        agreed(
            [found.get(last.field) or replace(last, text="", status=Status.UNSURE, characters=()) for found in by_name]
        )
        for last in frames[-1]
    ]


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


def encode_view(view: View) -> str:
    return b64encode(jpeg_of(view)).decode()


def decode_view(text: str) -> View:
    return np.asarray(Image.open(io.BytesIO(b64decode(text)), formats=["JPEG"]), np.float32)
