"""Folders of `<label>/<picture>` or of `<name>_<digit>.png`, and telling them from sets in MNIST's forms."""

import re
from dataclasses import dataclass
from pathlib import Path

from edge_mnn.datasets.mnist import PART_NAMES, Part, parts_in
from edge_mnn.ignored import is_ignored
from edge_mnn.imaging.folders import pictures_in
from edge_mnn.imaging.formats import kind_by_name
from edge_mnn.records import EdgeMnnError

NO_NUMBER = "none"
LABEL = re.compile(r"-?[0-9][-0-9.,_ ]*")
NUMBERED_NAME = re.compile(r"(.*)_([0-9]+)(?: \([0-9]+\))?")  # like the book's 2828_my_own_3, or a copy's "own_3 (2)"


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    text: str  # as a reading would give it; "" for no number


def is_picture_folder(path: Path, part: Part = "test") -> bool:
    return path.is_dir() and bool(_labelled_entries(path, part))


def has_test_part(path: Path) -> bool:
    """Whether DATA holds one part to train on and another to test on."""
    if is_picture_folder(path, "test"):
        return _labelled_entries(path, "test") != _labelled_entries(path, "train")
    return parts_in(path) == PART_NAMES.keys()


def labelled_pictures(folder: Path, part: Part = "test") -> list[LabelledPicture]:
    """The pictures that have a label, in the order of their paths. Hidden and other files are left out.

    A folder with no labels of its own may hold one such folder for each part, like `training/` and `testing/`.
    """
    pictures = [
        LabelledPicture(Path(path), _text_of(label))
        for entry, label in _labelled_entries(folder, part).items()
        for path in (pictures_in(entry) if entry.is_dir() else [str(entry)])
    ]
    if not pictures:
        raise EdgeMnnError(
            f"{folder} holds no labelled pictures: put each in a folder named for its number, or `none`, "
            "or end its name in its digit, like my_own_3.png"
        )
    return pictures


def _labelled_entries(folder: Path, part: Part) -> dict[Path, str]:
    """The folders that are named for a label; where there are none, the pictures that are."""
    folders = sorted(entry for entry in folder.iterdir() if entry.is_dir())
    names = {entry: entry.name.strip().lower().replace("\N{MINUS SIGN}", "-") for entry in folders}
    if labels := {entry: name for entry, name in names.items() if LABEL.fullmatch(name) or name == NO_NUMBER}:
        return labels
    parts = [entry for entry in folders if PART_NAMES[part].match(names[entry])]
    return (len(parts) == 1 and _labelled_entries(parts[0], part)) or _named_pictures(folder)


def _named_pictures(folder: Path) -> dict[Path, str]:
    files = sorted(entry for entry in folder.iterdir() if kind_by_name(entry) and not is_ignored(entry.name))
    names = {file: name for file in files if file.is_file() and (name := NUMBERED_NAME.fullmatch(file.stem))}
    labels = {file: name[2] for file, name in names.items() if len(name[2]) == 1}
    if not labels or parts_in(folder):  # a plot beside MNIST's files is no data set
        return {}
    starts = {names[file][1] for file in labels}
    for file, name in names.items():
        if name[1] in starts and file not in labels:
            raise EdgeMnnError(
                f"{file} ends in more than one digit, so these names may be a count and not labels: "
                "put each picture in a folder named for its number"
            )
    return labels


def _text_of(label: str) -> str:
    return "" if label == NO_NUMBER else label.replace(",", ".").replace("_", "\n")
