"""Adapt the model in use to the corrections, or to labelled pictures, and keep the result only if it is better."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from edge_mnn.forms.form import Form
from edge_mnn.nn.load import load_model
from edge_mnn.nn.network import Network
from edge_mnn.nn.recogniser import DISPLAY
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.layout import KIND_DOUBTS
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.forms import form_if_any
from edge_mnn.store.history import Filter, History
from edge_mnn.store.models import model_path
from edge_mnn.store.paths import Home
from edge_mnn.store.reread import unusable_picture
from edge_mnn.training.examples import ONE_FIELD, Example, folder_examples
from edge_mnn.training.keep import Destination
from edge_mnn.training.learn import learn
from edge_mnn.training.sets import names_of
from edge_mnn.training.trial import Trial

LABEL = "learned"
MOST_CORRECTIONS = 5000  # the newest
SAMPLED = 24  # pictures of a folder, to see whether it holds displays


@dataclass(frozen=True)
class LearningResult:
    trial: Trial
    base: str
    model: str | None  # the new model, if it was put in use
    reason: str

    def as_dict(self) -> dict[str, Any]:
        outcome = {"base": self.base, "model": self.model, "used": self.model is not None, "reason": self.reason}
        return asdict(self.trial) | outcome


def learn_and_use(
    home: Home, folders: Sequence[Path], progress: Callable[[float], object], form: Form = ONE_FIELD
) -> LearningResult:
    """With no folders, learn from the history's corrections. `form` says how the folders' pictures are read."""
    base_path = model_path(home)
    base = load_model(base_path)
    place = Destination(home, LABEL, use=True)
    place.check()
    examples, lost = (
        ([e for folder in folders for e in _labelled(folder, form, base)], []) if folders else _corrections(home)
    )
    network, trial = learn(base, examples, progress)
    trial.left_out.extend(lost)
    objection = trial.objection()
    if model_path(home) != base_path:
        objection = "another model was put in use meanwhile"
    if objection:
        return LearningResult(trial, base.name, None, f"The new model was not kept: {objection}.")
    held_back = trial.held_back.after
    network.score = held_back.right / held_back.count
    source = names_of(folders) or "corrections"
    network.origin = f"{base.name}, adapted to {source}; scored on {held_back.count:,} held-back pictures"
    reason = place.keep(network)
    return LearningResult(trial, base.name, network.name, reason)


def _labelled(folder: Path, form: Form, model: Network) -> list[Example]:
    if not folder.is_dir():
        raise EdgeMnnError(f"{folder} is no folder of <label>/<picture>: give one, or use `edge-mnn train` for a CSV")
    examples = folder_examples(folder, "train", form)
    if not _are_displays(examples[:: len(examples) // SAMPLED + 1], Engine(model)):
        return examples
    form = replace(form, fields=tuple(replace(field, display=True) for field in form.fields))
    return [replace(example, form=form) for example in examples]


def _are_displays(examples: Sequence[Example], engine: Engine) -> bool:
    """Whether most of the numbers that are read as handwriting turn out to be displays."""
    doubts = []
    for example in examples:
        with suppress(EdgeMnnError):  # `learn` names the pictures that cannot be opened
            doubts += [transcript.doubt for transcript in engine.read_fields([example.open()]) if transcript.text]
    return doubts.count(KIND_DOUBTS[DISPLAY]) > len(doubts) / 2


def _corrections(home: Home) -> tuple[list[Example], list[str]]:
    """The corrected readings, oldest first; and those whose picture is no longer as it was read."""
    form_of = cache(partial(form_if_any, home))
    with History(home) as history:
        entries = history.newest(Filter(corrected=True), MOST_CORRECTIONS)[::-1]
        faults = [unusable_picture(history, entry) for entry in entries]
    if not entries:
        raise EdgeMnnError("there are no corrections yet: make some with `edge-mnn correct`, or give labelled pictures")
    examples, lost = [], []
    for entry, fault in zip(entries, faults, strict=True):
        name = f"reading {entry.id} ({entry.source})"
        if fault:
            lost.append(f"{name}: {fault}")
        else:
            path, form = Path(entry.picture or ""), form_of(entry.form)
            examples.append(Example(name, path, entry.correction or "", entry.page, form, entry.field, entry.place))
    return examples, lost
