"""A file on its way from the inbox to the history."""

from dataclasses import dataclass, field
from pathlib import Path

from edge_mnn.forms.form import Form
from edge_mnn.records import Reading, Status
from edge_mnn.store.entries import new_claim
from edge_mnn.store.inbox import Stamp, claim_name


@dataclass(eq=False)
class Job:
    path: Path  # where it was dropped
    source: str
    stamp: Stamp
    form: Form
    sure: bool = True  # as `Ready` has them
    patient_since: float | None = None
    digest: bytes | None = None  # set if it is to stay where it lies
    claim: str = field(default_factory=new_claim)
    claimed: Path | None = None  # its hidden name, while it has that
    archived: Path | None = None  # its copy, once that is made
    readings: list[Reading] = field(default_factory=list)
    cut_off: bool = False
    deaths: int = 0  # of readers that were working on it

    @property
    def location(self) -> Path:
        return self.claimed or self.path

    @property
    def seems_unfinished(self) -> bool:
        """Not every decoder can tell a cut from other damage, so a fault in a file without its end counts as a cut."""
        return self.cut_off or (not self.sure and self.readings[-1].status == Status.FAILED)

    def claim_path(self) -> Path:
        return self.path.with_name(claim_name(self.claim, self.path.name))

    def fail(self, reason: str, model: str | None) -> None:
        """Add a `failed` reading for the page after the last that was read."""
        page = self.readings[-1].page + self.form.every if self.readings else 1
        field = self.form.fields[0].name
        self.readings.append(
            Reading(self.source, page, self.form.name, field, status=Status.FAILED, reason=reason, model=model)
        )
