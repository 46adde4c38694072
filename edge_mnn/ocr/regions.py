"""Fields with no template. A region is then only a place, and a sheet may have shifted under it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_mnn.forms.form import Field
from edge_mnn.imaging.page import Page
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.ocr.views import COMFORTABLE, FEED_ERROR, Crop
from edge_mnn.records import WHOLE_PAGE


def place_doubts(
    engine: Engine, page: Page, fields: Sequence[Field], transcripts: Sequence[Transcript]
) -> list[str | None]:
    """For each field, why a shift of a few millimetres could have put other writing in it."""
    regions = np.array([field.region for field in fields])
    shift = FEED_ERROR * min(page.size) / np.array(page.size)
    doubts: list[str | None] = []
    for region, field, transcript in zip(regions, fields, transcripts, strict=True):
        doubt = None
        if field.region != WHOLE_PAGE and transcript.other_writing:
            doubt = "other writing is so near that it may be the one meant, or a part of it"
        elif field.region != WHOLE_PAGE and transcript.text and not field.display:
            corners = np.reshape([character.box for character in transcript.characters], (-1, 2))
            middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
            apart = np.any(
                (regions[:, :2] >= region[2:] - shift / 4) | (regions[:, 2:] <= region[:2] + shift / 4), axis=1
            )
            if np.any(apart & np.all((middle > regions[:, :2] - shift) & (middle < regions[:, 2:] + shift), axis=1)):
                doubt = "another field is so near that the number may be that one's"
            elif _runs_on(engine, page, field, transcript):
                doubt = "the number runs out of its region"
        doubts.append(doubt)
    return doubts


def _runs_on(engine: Engine, page: Page, field: Field, transcript: Transcript) -> bool:
    """Whether a number that sticks out of its region has further digits, beyond where the engine searched."""
    boxes = np.array([character.box for character in transcript.characters])
    (first, high), (last, low) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    tall = (boxes[:, 3] - boxes[:, 1]).max()
    digit = tall * page.size[1] / page.size[0]  # a digit's height, as a share of the width
    high, low = max(high - tall / 2, 0), min(low + tall / 2, 1)
    left, top, right, bottom = field.region
    searched_left, _, searched_right, _ = Crop.around(page, field.region).box
    flanks = []  # where a further digit would have been beyond the search, or cut by its edge
    if searched_left > 0 and first < max(left, searched_left + 1.5 * digit):
        left = max(first - 2 * digit, 0)
        flanks.append((left, high, min(first, searched_left + digit / 2), low))
    if searched_right < 1 and last > min(right, searched_right - 1.5 * digit):
        right = min(last + 2 * digit, 1)
        flanks.append((max(last, searched_right - digit / 2), high, right, low))
    scale = COMFORTABLE / (tall * page.size[1])
    if not _has_ink(engine, [Crop(page, flank).scaled(scale) for flank in flanks if flank[0] < flank[2]]):
        return False
    (again,) = engine.read_fields([(page, replace(field, region=(left, top, right, bottom)))])
    return len(again.inputs) > len(transcript.inputs)


def _has_ink(engine: Engine, crops: Sequence[Crop]) -> bool:
    """Whether any has half a digit's height of ink. To see that costs far less than to read the number again."""
    views = engine.segment([tone for crop in crops for tone in crop.tones()])
    return any((view.segmentation.ink > 0.5).sum() > COMFORTABLE / 2 for view in views)
