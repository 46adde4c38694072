"""From a path that may be news to a job for the reader, and from a finished job to the history."""

import errno
import time
from collections.abc import Callable
from pathlib import Path

from edge_mnn.forms.form import Form
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.inbox import claims
from edge_mnn.service.inbox.gate import Gate, Ready
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.journal import Problems
from edge_mnn.store.archive import disk_full, spare_bytes
from edge_mnn.store.forms import form_names, load_form
from edge_mnn.store.history import History
from edge_mnn.store.inbox import CLAIM, Stamp
from edge_mnn.store.kept import is_unchanged, recognise
from edge_mnn.store.paths import path_as_text
from edge_mnn.store.settings import Settings

PLAIN = Form()


class Intake:
    def __init__(
        self, history: History, settings: Settings, gate: Gate, problems: Problems, beat: Callable[[], None]
    ) -> None:
        self.settings = settings
        self.open_jobs: dict[Path, Job] = {}  # by where their files are now
        self.idle_seconds = 0.0  # processor time spent on paths that gave no job
        self._history, self._home = history, history.home
        self._gate, self._problems, self._beat = gate, problems, beat
        self._inbox: tuple[str, ...] = ()  # the parts of its path
        self._forms: dict[str, Form | None] = {}
        self._open_bytes = self._spare_bytes = 0

    def begin(self, paths: list[Path]) -> list[Job]:
        """Jobs for those of the files that are ready. Each that is surely complete is claimed."""
        self._inbox = self.settings.inbox_folder(self._home).parts
        self._forms.clear()  # a form or its list may have changed
        jobs = []
        for path in paths:
            began = time.thread_time()
            ready = None if path in self.open_jobs else self._gate.admit(path, self._is_done)
            job = ready and self._begin(path, ready)
            if job:
                self._open(job)
                jobs.append(job)
            else:
                self.idle_seconds += time.thread_time() - began
        return jobs

    def finish(self, jobs: list[Job]) -> None:
        """Archive and record jobs that were read. If this raises, call it again with those that are still open."""
        sound = [job for job in jobs if self._prepare(job)]
        if sound:
            claims.commit(self._history, sound)
        for job in sound:
            self._close(job)
            self._gate.left.pop(job.path, None)
            try:
                claims.release(job)
            except OSError as error:
                self._cannot_take(job, error)

    def give_back(self, job: Job) -> Path:
        """Drop a job that is not recorded, and return where its file is."""
        self._close(job)
        return claims.give_back(self._home, job)

    def measure_room(self) -> bool:
        """Whether the disk has room to spare. Call it before `begin`."""
        self._spare_bytes = spare_bytes(self._home, self.settings.archive)
        if self._spare_bytes > 0:
            self._problems.report("disk", None)
        else:
            self._problems.report("disk", disk_full(self._home, self.settings.archive))
        return self._spare_bytes > 0

    def review_forms(self) -> None:
        """Clear the problems of forms that have been fixed."""
        self._forms.clear()
        for subject in self._problems.present():
            if subject.startswith("form ") and self._form(subject.removeprefix("form ")):
                self._problems.report(subject, None)

    def _is_done(self, path: Path, stamp: Stamp) -> bool:
        return self.settings.inbox.keep and is_unchanged(self._history, path, stamp)

    def _begin(self, path: Path, ready: Ready) -> Job | None:
        if path.parts[: len(self._inbox)] != self._inbox:  # it has waited through a change of inbox
            return None
        found = CLAIM.fullmatch(path.name)
        dropped = path.with_name(found[2]) if found else path
        within = dropped.parts[len(self._inbox) :]
        form = self._form(within[0]) if len(within) > 1 else PLAIN
        if form is None:
            return None
        job = Job(dropped, path_as_text("/".join(within)), ready.stamp, form, ready.sure, ready.patient_since)
        try:
            if found:
                job.claim, job.claimed = found[1], path
                return self._resume(job)
            if self.settings.inbox.keep:
                return self._keep(job)
            if self._has_room(job):
                if job.sure:  # any other stays under its name until it is read, for its writer to come back to
                    claims.claim(job)
                return job
        except FileNotFoundError:
            pass
        except claims.SourceError as error:
            self._cannot_read(job, error)
        except OSError as error:
            self._cannot_take(job, error)
        return None

    def _resume(self, job: Job) -> Job | None:
        """Go on with a claim that an earlier run left."""
        if any(other.claim == job.claim for other in self.open_jobs.values()):
            return None  # its folder was copied or moved during the work; the next listing settles it
        if not self._history.has_claim(job.claim):
            return job
        claims.release(job)
        return None

    def _keep(self, job: Job) -> Job | None:
        import hashlib  # it loads OpenSSL, 3 MB that most services never need

        digest = hashlib.sha256()
        for chunk in claims.chunks(job.path, self._beat):
            digest.update(chunk)
        job.digest = digest.digest()
        return None if recognise(self._history, job.path, job.stamp, job.digest) or not self._has_room(job) else job

    def _has_room(self, job: Job) -> bool:
        """A file that gets no room now is offered again by the next listing."""
        size = 0 if job.digest else job.stamp.size
        if self._spare_bytes < size:
            self._gate.leave(job.path, job.stamp, "the archive's disk has no room for it; free some space")
            self._gate.left[job.path].retry = 0
        return self._spare_bytes >= (size and size + self._open_bytes)

    def _form(self, name: str) -> Form | None:
        """The form of a folder in the inbox. None if it is faulty: its files wait, rather than be read without it."""
        if name not in self._forms:
            try:
                self._forms[name] = load_form(self._home, name) if name in form_names(self._home) else PLAIN
            except (EdgeMnnError, OSError) as error:
                self._problems.report(f"form {name}", f"{error} (its files wait in the inbox)")
                self._forms[name] = None
        return self._forms[name]

    def _prepare(self, job: Job) -> bool:
        """Claim and copy a job's file. False if the job is dropped, since the file has changed or is not complete."""
        try:
            if job.seems_unfinished and job.patient_since is not None:
                self._gate.wait_for_rest(self.give_back(job), job.stamp, job.patient_since)
                return False
            if not job.digest and claims.is_as_it_was(job):
                if not job.claimed and not self._claim_late(job):
                    return False
                claims.copy(self._home, job, self._beat)
        except claims.SourceError as error:
            self.give_back(job)
            self._cannot_read(job, error)
            return False
        if claims.is_as_it_was(job):
            return True
        self._gate.probe_again(self.give_back(job), job.stamp)
        return False

    def _claim_late(self, job: Job) -> bool:
        self._close(job)
        try:
            claims.claim(job)
        except OSError as error:
            self._cannot_take(job, error)
            return False
        self._open(job)
        return True

    def _open(self, job: Job) -> None:
        self.open_jobs[job.location] = job
        self._open_bytes += job.stamp.size

    def _close(self, job: Job) -> None:
        if self.open_jobs.pop(job.location, None):
            self._open_bytes -= job.stamp.size

    def _cannot_read(self, job: Job, error: claims.SourceError) -> None:
        self._leave(job, f"the service cannot read it ({error}); copy it in again")

    def _cannot_take(self, job: Job, error: OSError) -> None:
        hint = "set inbox.keep = true" if error.errno == errno.EROFS else "run `chmod a+rwx` on its folder"
        self._leave(job, f"the service may not take it ({error.strerror}); {hint}", error)

    def _leave(self, job: Job, reason: str, cause: OSError | None = None) -> None:
        try:
            self._gate.leave(job.location, Stamp.of(job.location.lstat()), reason, cause)
        except OSError:
            return  # it has gone
