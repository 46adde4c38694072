"""A file on its way from the inbox to the history."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge_mnn.disk import Stamp
from edge_mnn.forms.form import Form
from edge_mnn.records import Reading, Status
from edge_mnn.service.inbox.versions import Version
from edge_mnn.store.entries import new_claim
from edge_mnn.store.inbox import claim_name


@dataclass(eq=False)
class Job:
    path: Path  # where it was dropped
    source: str
    stamp: Stamp
    form: Form
    paged: bool = False  # these four are as `Ready` has them
    sure: bool = True
    unchanged_since: float | None = None
    closed: bool = False
    digest: bytes | None = None  # set if it is to stay where it lies
    claim: str = field(default_factory=new_claim)
    claimed: Path | None = None  # its hidden name, while it has that
    version: Version | None = None  # set if it is read from that copy, and the file is left alone
    archived: Path | None = None  # its copy in the archive, once that is made
    pages: list[bytes | list[dict[str, Any]]] = field(default_factory=list)  # the readings of each
    last_page: int = 0
    failure: Reading | None = None
    cut_off: bool = False
    form_fault: str | None = None
    deaths: int = 0  # of readers that were working on it

    @property
    def location(self) -> Path:
        return self.version.copy if self.version else self.claimed or self.path

    @property
    def seems_unfinished(self) -> bool:
        """Not every decoder can tell a cut from other damage, so a fault in a file without its end counts as a cut."""
        return self.cut_off or (not self.sure and self.failure is not None)

    def claim_path(self) -> Path:
        return self.path.with_name(claim_name(self.claim, self.path.name))

    def add_page(self, readings: list[dict[str, Any]]) -> None:
        """A document's readings are packed, since a pile of 1,000 sheets would otherwise take hundreds of MB."""
        if readings:
            self.last_page = readings[-1]["page"]
            self.pages.append(zlib.compress(json.dumps(readings).encode(), 1) if self.paged else readings)

    def readings(self) -> Iterator[Reading]:
        for page in self.pages:
            yield from map(Reading.from_dict, json.loads(zlib.decompress(page)) if isinstance(page, bytes) else page)
        if self.failure:
            yield self.failure

    def fail(self, reason: str, model: str | None) -> None:
        """Add a `failed` reading for the page after the last that was read."""
        page, form = self.last_page + self.form.every if self.pages else 1, self.form
        self.failure = Reading(
            self.source, page, form.name, form.first_name, status=Status.FAILED, reason=reason, model=model
        )
