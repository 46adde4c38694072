"""The home's models, each kept as `models/<name>.npz`, and which of them is in use."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge_mnn.disk import require_format, write_whole
from edge_mnn.nn.header import DEFAULT_MODEL, read_model_header, require_intact
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home

FORMAT = 1  # of in-use.json
DEFAULT = "default"  # stands for the shipped model, whose hash changes with an upgrade
LABEL = re.compile(r"\w[\w.-]{0,59}")


class LostChoiceError(EdgeMnnError):
    """It is no longer known which model is in use."""


@dataclass(frozen=True)
class Model:
    name: str
    path: Path
    kind: str
    origin: str
    score: float | None
    in_use: bool


def choice_file(home: Home) -> Path:
    """Lists the models that were put in use, the present one last. It is replaced at each change."""
    return home.models / "in-use.json"


def model_path(home: Home, name_or_file: str | Path | None = None) -> Path:
    """The file of a model, given by name or by path; with neither, of the model in use."""
    if name_or_file is None:
        path = _path_of(home, _choices(home)[-1])
        if not path.is_file():
            raise EdgeMnnError(f"the model in use, {path}, is gone: run `edge-mnn models rollback`")
        return path
    if Path(name_or_file).is_file():
        return Path(name_or_file)
    return _named(home, str(name_or_file)).path


def find_model(home: Home, name_or_file: str | Path | None = None) -> Model:
    """What `model_path` finds, with its name, origin and score."""
    path = model_path(home, name_or_file)
    return _describe(path, _in_use(home))


def list_models(home: Home) -> list[Model]:
    """The shipped model, then the home's, oldest first. A damaged file is listed as such, and hides no other."""
    in_use = _in_use(home)
    models = []
    for path in [DEFAULT_MODEL, *sorted(home.models.glob("[!.]*.npz"), key=lambda path: path.lstat().st_mtime_ns)]:
        try:
            models.append(_describe(path, in_use))
        except (EdgeMnnError, OSError) as error:
            models.append(Model(path.stem, path, "unreadable", str(error), None, path == in_use))
    return models


def check_label(label: str) -> None:
    """Refuse what cannot start a model's name, which is also a file's name."""
    if not LABEL.fullmatch(label) or label == DEFAULT:
        raise EdgeMnnError(f"{label!r} cannot name a model: use up to 60 letters, digits, - _ and ., and not 'default'")


def new_model_path(home: Home, name: str) -> Path:
    """Where the model of this name is to be kept."""
    _make_folder(home)
    return _path_of(home, name)


def use_model(home: Home, name: str) -> Model:
    """Put one of the home's models in use. `rollback` undoes it."""
    path = _named(home, name).path
    require_intact(path)
    choice = DEFAULT if path == DEFAULT_MODEL else path.stem
    try:
        choices = _choices(home)
    except LostChoiceError:
        _write_choices(home, [DEFAULT, choice])
    else:
        if choice != choices[-1]:
            _write_choices(home, [*choices, choice])
    return find_model(home)


def rollback(home: Home) -> Model:
    """Go back to the model that was in use before this one, past any whose file is gone or damaged."""
    choices = _choices(home)
    while len(choices) > 1:
        choices.pop()
        path = _path_of(home, choices[-1])
        with suppress(EdgeMnnError):
            require_intact(path)
            model = _describe(path, path)
            _write_choices(home, choices)
            return model
    raise EdgeMnnError("no model was in use before this one: choose one with `edge-mnn models use NAME`")


def mark_choice(home: Home, last_used: str | None) -> None:
    """For a home of an earlier release, which has no mark. `last_used` is the model of its last reading."""
    with suppress(EdgeMnnError, OSError):
        if _mark_file(home).exists():
            return
        if choice_file(home).exists():
            _write_mark(home, _choices(home)[-1])
        elif last_used and _path_of(home, last_used).is_file():
            _write_mark(home, last_used)


def _named(home: Home, name: str) -> Model:
    """The model with this full name, else the newest with this label."""
    models = list_models(home)
    if name == DEFAULT:
        return models[0]
    matches = [model for model in models if name in (model.name, model.path.stem)]
    matches = matches or [model for model in models if name == model.name.rpartition("-")[0]]
    if not matches:
        raise EdgeMnnError(f"there is no model {name!r}: `edge-mnn models` lists them, and `edge-mnn import` adds one")
    return matches[-1]


def _describe(path: Path, in_use: Path | None) -> Model:
    header = read_model_header(path)
    return Model(header["name"], path, header["kind"], header["origin"], header["score"], path == in_use)


def _path_of(home: Home, choice: str) -> Path:
    return DEFAULT_MODEL if choice == DEFAULT else home.models / f"{choice}.npz"


def _choices(home: Home) -> list[str]:
    path = choice_file(home)
    try:
        content = json.loads(path.read_bytes())
        require_format(path, content["format"], FORMAT)
        return [DEFAULT, *map(str, content["used"])]
    except FileNotFoundError:
        with suppress(FileNotFoundError):
            name = _mark_file(home).read_text(encoding="utf-8", errors="replace")
            raise LostChoiceError(
                f"{path} is gone, and the model in use was {name}: choose one with `edge-mnn models use NAME`"
            ) from None
        return [DEFAULT]
    except (ValueError, KeyError, TypeError) as error:
        raise LostChoiceError(f"{path} is damaged: run `edge-mnn models use NAME`") from error


def _write_choices(home: Home, choices: list[str]) -> None:
    _make_folder(home)
    write_whole(choice_file(home), json.dumps({"format": FORMAT, "used": choices[1:]}).encode())
    _write_mark(home, choices[-1])


def _mark_file(home: Home) -> Path:
    """Names the model in use unless that is the shipped one. It lies apart, to tell when the choice has been lost."""
    return home.root / ".model-chosen"


def _write_mark(home: Home, choice: str) -> None:
    if choice == DEFAULT:
        _mark_file(home).unlink(missing_ok=True)
    else:
        write_whole(_mark_file(home), choice.encode())


def _in_use(home: Home) -> Path | None:
    with suppress(LostChoiceError):
        return _path_of(home, _choices(home)[-1])
    return None


def _make_folder(home: Home) -> None:
    home.create()
    home.models.mkdir(exist_ok=True)
