"""The home's forms, `forms/<name>.toml`: where the fields of a sheet are, and their rules."""

from contextlib import suppress

from edge_mnn.forms.files import read_form
from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.toml_tables import nearest


def form_names(home: Home) -> list[str]:
    return sorted(path.stem for path in home.forms.glob("[!.]*.toml"))


def load_form(home: Home, name: str) -> Form:
    """A form of the home, with its lists as they are now."""
    names = form_names(home)
    if name not in names:
        mend = f"did you mean {nearest(name, names)!r}?" if names else "write one, as docs/forms.md shows"
        raise EdgeMnnError(f"there is no form {name!r} in {home.forms}; {mend}")
    return read_form(home.forms / f"{name}.toml")


def form_if_any(home: Home, name: str | None) -> Form:
    """A form with no fields stands in for one that is gone or faulty, as that of an old reading may be."""
    with suppress(EdgeMnnError):
        if name:
            return load_form(home, name)
    return Form(fields=())
