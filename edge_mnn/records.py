"""What every part passes around: readings and errors. Standard library only."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the upright page
WHOLE_PAGE: Box = (0.0, 0.0, 1.0, 1.0)


class EdgeMnnError(Exception):
    """A fault that the user can fix. Its message is one line, with the cause and the fix."""


class FormError(EdgeMnnError):
    """A form cannot be used as it is. That is no fault of the file that was to be read, which should wait."""


class PictureError(EdgeMnnError):
    """A file cannot be read as a picture."""


class CutOffError(PictureError):
    """A picture ends too early. It may still be being written."""


class NotAPictureError(PictureError):
    """A file's content is none of the known picture formats."""


class Status(StrEnum):
    OK = "ok"
    UNSURE = "unsure"
    EMPTY = "empty"
    FAILED = "failed"


@dataclass(frozen=True)
class Character:
    text: str
    confidence: float
    box: Box
    scores: tuple[float, ...] | None = None  # for a digit, the ten outputs of `query`; never stored


@dataclass(frozen=True)
class Place:
    """Where a reading was read. Its characters' boxes are fractions of the same page as `region`."""

    region: Box = WHOLE_PAGE  # of the file's page, once that is turned by `rotate`
    rotate: float = 0  # the form's, in degrees clockwise
    turn: int = 0  # the further 0, 90, 180 or 270 degrees clockwise that set the writing upright

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(tuple(values["region"]), values["rotate"], values.get("turn", 0))


@dataclass(frozen=True)
class Reading:
    """What was read in one field of one page."""

    source: str
    page: int = 1
    form: str | None = None
    field: str = "number"
    text: str = ""
    status: Status = Status.FAILED
    confidence: float = 0.0
    characters: tuple[Character, ...] = ()
    reason: str | None = None
    model: str | None = None
    sheet: int = 1  # its number in the file; a sheet may span pages
    place: Place = Place()

    def as_dict(self, scores: bool = False) -> dict[str, Any]:
        """The reading as JSON shows it."""
        characters = [
            {"text": each.text, "confidence": each.confidence, "box": list(each.box)}
            | ({"scores": each.scores and list(each.scores)} if scores else {})
            for each in self.characters
        ]
        place = vars(self.place) | {"region": list(self.place.region)}
        return vars(self) | {"status": self.status.value, "characters": characters, "place": place}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        characters = tuple(Character(c["text"], c["confidence"], tuple(c["box"])) for c in values["characters"])
        typed: dict[str, Any] = {"status": Status(values["status"]), "characters": characters}
        typed["place"] = Place.from_dict(values["place"])
        return cls(**values | typed)
