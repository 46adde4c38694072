"""What every part passes around: readings and errors. Standard library only."""

from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from types import ModuleType
from typing import Any, Self

Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the upright page
WHOLE_PAGE: Box = (0.0, 0.0, 1.0, 1.0)


class EdgeMnnError(Exception):
    """A fault that the user can mend. Its message is one line, with the cause and the mend."""


class PictureError(EdgeMnnError):
    """A file cannot be read as a picture."""


class CutOffError(PictureError):
    """A picture ends too early. It may still be being written."""


class NotAPictureError(PictureError):
    """A file's content is none of the known picture formats."""


def optional_module(name: str, extra: str, purpose: str) -> ModuleType:
    """Import a library that only an extra installs, or say how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise EdgeMnnError(f"{purpose} needs {name}: run `pip install '.[{extra}]'` in the checkout") from error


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

    def as_dict(self) -> dict[str, Any]:
        """The reading as JSON shows it."""
        characters = [vars(character) | {"box": list(character.box)} for character in self.characters]
        return vars(self) | {"status": self.status.value, "characters": characters}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        characters = tuple(Character(c["text"], c["confidence"], tuple(c["box"])) for c in values["characters"])
        typed: dict[str, Any] = {"status": Status(values["status"]), "characters": characters}
        return cls(**values | typed)
