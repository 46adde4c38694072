"""Folders of `<label>/<picture>`, and telling them from sets in MNIST's forms."""

import re
from dataclasses import dataclass
from pathlib import Path

from edge_mnn.datasets.mnist import PART_NAMES, Part, has_both_parts
from edge_mnn.imaging.folders import pictures_in
from edge_mnn.records import EdgeMnnError

NO_NUMBER = "none"
LABEL = re.compile(r"-?[0-9][-0-9.,_ ]*")


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    text: str  # as a reading would give it; "" for no number


def is_picture_folder(path: Path, part: Part = "test") -> bool:
    return path.is_dir() and bool(_label_folders(path, part))


def has_test_part(path: Path) -> bool:
    """Whether DATA holds one part to train on and another to test on."""
    if is_picture_folder(path, "test"):
        return _label_folders(path, "test") != _label_folders(path, "train")
    return has_both_parts(path)


def labelled_pictures(folder: Path, part: Part = "test") -> list[LabelledPicture]:
    """The pictures under each label, in the order of their paths. Hidden and other files are left out.

    A folder with no labels of its own may hold one such folder for each part, like `training/` and `testing/`.
    """
    pictures = [
        LabelledPicture(Path(path), _text_of(label.name))
        for label in _label_folders(folder, part)
        for path in pictures_in(label)
    ]
    if not pictures:
        raise EdgeMnnError(f"{folder} holds no labelled pictures: put each in a folder named for its number, or `none`")
    return pictures


def _label_folders(folder: Path, part: Part) -> list[Path]:
    folders = sorted(entry for entry in folder.iterdir() if entry.is_dir())
    labels = [entry for entry in folders if LABEL.fullmatch(entry.name) or entry.name.lower() == NO_NUMBER]
    parts = [entry for entry in folders if PART_NAMES[part].match(entry.name.lower())]
    return _label_folders(parts[0], part) if len(parts) == 1 and not labels else labels


def _text_of(label: str) -> str:
    return "" if label.lower() == NO_NUMBER else label.replace(",", ".").replace("_", "\n")
