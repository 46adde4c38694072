"""The home's forms, `forms/<name>.toml`: where the fields of a sheet are, and their rules."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from edge_mnn.disk import Stamp, stamp_of
from edge_mnn.forms.files import read_form
from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.toml_tables import nearest


def form_names(home: Home) -> list[str]:
    return sorted(path.stem for path in home.forms.glob("[!.]*.toml"))


def forms_called(name: str, names: Iterable[str]) -> list[str]:
    """The name itself, else those that differ only in case or in how accents are stored, as on a Mac or a stick."""

    def folded(text: str) -> str:
        return unicodedata.normalize("NFC", text).casefold()

    alike = [other for other in names if folded(other) == folded(name)]
    return [name] if name in alike else alike


def form_stamp(home: Home, name: str) -> Stamp | None:
    """Tells that a form was edited, without reading it."""
    return stamp_of(home.forms / f"{name}.toml", follow_links=True)


def load_form(home: Home, name: str) -> Form:
    """A form of the home, with its lists as they are now."""
    names = form_names(home)
    if name not in names:
        hint = f"did you mean {nearest(name, names)!r}?" if names else "write one, as docs/forms.md shows"
        raise EdgeMnnError(f"there is no form {name!r} in {home.forms}; {hint}")
    return read_form(home.forms / f"{name}.toml")


def form_if_any(home: Home, name: str | None) -> Form:
    """A form with no fields stands in for one that is gone or faulty, as that of an old reading may be."""
    with suppress(EdgeMnnError):
        if name:
            return load_form(home, name)
    return Form(fields=())
