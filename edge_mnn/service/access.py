"""Asking for access to what a person has dropped. `cp -r` and `mv` bring modes that shut the service's user out."""

import os
from contextlib import suppress
from pathlib import Path


def ask_for_access() -> None:
    """Have edge-mnn-access.service open up the inbox. Outside the installed unit nobody hears it."""
    if request := os.environ.get("EDGE_MNN_ACCESS_REQUEST"):
        with suppress(OSError):
            Path(request).touch()
