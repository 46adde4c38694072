"""What is to be read on a page, once its fields have been found."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from edge_mnn.forms.form import Field
from edge_mnn.imaging.page import Page
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import Box

MAY_BE_A_DIGIT = 0.1  # the confidence from which a cross is in doubt


@dataclass(frozen=True)
class Target:
    """One field on one page."""

    field: Field
    region: Box  # where it lies on the page
    shown: tuple[Page, Field] | None = None  # what the engine is given; nothing for a field that is plainly blank
    on_page: Callable[[Box], Box] | None = None  # takes a box from a cut-out to the page
    doubt: str | None = None  # about its place, or whose writing it is
    filled_boxes: int | None = None  # in a row of boxes for single digits
    crosses: tuple[Page, ...] = ()  # what was left out of such a row for its shape, which a hasty 4 may have too
    has_stubs: bool = False  # its strokes end on a line, where they may look like a point, and it has no loose dot

    def with_crosses_checked(self, engine: Engine) -> Self:
        """In doubt, if the engine takes one of its crosses for a digit."""
        seen = engine.read_fields([(cross, Field()) for cross in self.crosses])
        if any(each.strength > MAY_BE_A_DIGIT for each in seen):
            return replace(self, doubt=self.doubt or "what was left out as a cross may be a digit")
        return self

    def settled(self, transcript: Transcript) -> Transcript:
        """The engine's transcript with its boxes on the page, and with what the form's print adds to it."""
        text, doubt = transcript.text, self.doubt or transcript.doubt
        if self.filled_boxes is not None:
            text = text.replace(" ", "")
            digits = sum(map(str.isdigit, text))
            if digits != self.filled_boxes and digits + text.count("-") != self.filled_boxes:
                doubt = doubt or f"{digits} digit{'s' * (digits != 1)} read in {self.filled_boxes} filled boxes"
        if self.has_stubs and any(character.text == "." for character in transcript.characters):
            doubt = doubt or "the point may be only where a stroke meets the ruling"
        characters = transcript.characters
        if self.on_page:
            characters = tuple(replace(character, box=self.on_page(character.box)) for character in characters)
        return replace(transcript, text=text, doubt=doubt, characters=characters)


@dataclass(frozen=True)
class Placing:
    """One way in which fields may lie on a page."""

    targets: Callable[[], Iterable[Target]]  # cuts them out, which most placings never need
    template_page: int = 1
    turn: int = 0  # degrees clockwise that set the page upright
    doubt: str | None = None  # for all of its fields
    is_scan: bool = False
