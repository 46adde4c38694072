"""What is to be read on a page, once its fields have been found."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from edge_mnn.forms.form import Field
from edge_mnn.imaging.page import Page
from edge_mnn.ocr.transcript import Transcript
from edge_mnn.records import Box


@dataclass(frozen=True)
class Target:
    """One field on one page."""

    field: Field
    region: Box  # where it lies on the page
    shown: tuple[Page, Field] | None = None  # what the engine is given; nothing for a field that is plainly blank
    on_page: Callable[[Box], Box] | None = None  # takes a box from a cut-out to the page
    doubt: str | None = None  # about its place, or whose writing it is
    filled_boxes: int | None = None  # in a row of boxes for single digits
    has_stubs: bool = False  # its strokes end on a line, where they may look like a point, and it has no loose dot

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
