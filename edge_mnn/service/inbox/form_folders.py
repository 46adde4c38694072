"""Which form a folder of the inbox stands for. While that form cannot be used, its files wait."""

import json
import math
import time
from pathlib import Path

from edge_mnn.disk import Stamp, stamp_of
from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.journal import Problems
from edge_mnn.store.forms import form_names, forms_called, load_form
from edge_mnn.store.history import History
from edge_mnn.store.inbox import list_files

NOTE = "form_names"  # of all forms that the service has seen
RETRY_SECONDS = 600  # for a form that the reader refused and that has not changed
PLAIN = Form()


class FormFolders:
    def __init__(self, history: History, problems: Problems) -> None:
        self._history, self._home, self._problems = history, history.home, problems
        self._known = {*json.loads(history.recall(NOTE) or "[]"), *history.forms()}
        self._loaded: dict[str, Form | None] = {}
        self._refused: dict[str, tuple[Form, Stamp | None, float]] = {}  # with its template's, and when to try again

    def refresh(self) -> None:
        """A form or its list may have changed."""
        self._loaded.clear()

    def form_of(self, source: str) -> Form | None:
        """The form for a file at this place within the inbox. None if the file must wait."""
        folder, below, _ = source.partition("/")
        if not below:
            return PLAIN
        if folder not in self._loaded:
            self._loaded[folder] = self._load(folder)
        return self._loaded[folder]

    def refuse(self, source: str, form: Form, reason: str) -> None:
        """The reader cannot use this form."""
        folder = source.partition("/")[0]
        self._refused[folder] = form, _template_stamp(form), time.monotonic() + RETRY_SECONDS
        self._report(folder, reason)

    def retry_refused(self) -> None:
        self._refused = {folder: (form, changed, 0) for folder, (form, changed, _) in self._refused.items()}

    def accept(self, source: str) -> None:
        """The reader has used this file's form."""
        if self._refused.pop(folder := source.partition("/")[0], None):
            self._problems.report(f"form {folder}", None)

    def review(self, inbox: Path) -> None:
        """Note new forms, and clear the problems of those that are fixed or that no file waits for."""
        self.refresh()
        self._names()
        for subject in self._problems.present():
            folder = subject.removeprefix("form ")
            if folder == subject:
                continue
            if next(list_files(inbox / folder), None) is None:
                self._refused.pop(folder, None)
                self._problems.report(subject, None)
            elif folder not in self._refused and self._load(folder):
                self._problems.report(subject, None)

    def _names(self) -> list[str]:
        names = form_names(self._home)
        if not self._known.issuperset(names):
            self._history.remember(NOTE, json.dumps(sorted({*self._known, *names})))
            self._known.update(names)
        return names

    def _load(self, folder: str) -> Form | None:
        alike = forms_called(folder, self._names())
        try:
            if len(alike) > 1:
                raise EdgeMnnError(f"the folder {folder} fits the forms {' and '.join(alike)}: rename one of them")
            if not alike and (gone := forms_called(folder, self._known)):
                file = self._home.forms / f"{gone[0]}.toml"
                raise EdgeMnnError(f"the form {file} is gone: put it back, or move the files to another folder")
            form = load_form(self._home, alike[0]) if alike else PLAIN
        except (EdgeMnnError, OSError) as error:
            self._refused.pop(folder, None)
            self._report(folder, error)
            return None
        refused, template, retry = self._refused.get(folder, (None, None, -math.inf))
        return None if time.monotonic() < retry and (refused, template) == (form, _template_stamp(form)) else form

    def _report(self, folder: str, problem: object) -> None:
        self._problems.report(f"form {folder}", f"{problem} (its files wait in the inbox)")


def _template_stamp(form: Form) -> Stamp | None:
    return stamp_of(form.reference, follow_links=True) if form.reference else None
