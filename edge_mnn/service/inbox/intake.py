"""From a path that may be news to a job for the reader, and from a finished job to the history."""

import errno
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from edge_mnn.disk import Stamp, stamp_of
from edge_mnn.imaging.formats import PAGED, kind_by_name
from edge_mnn.service.inbox import claims
from edge_mnn.service.inbox.form_folders import FormFolders
from edge_mnn.service.inbox.gate import Gate, Ready, Stage
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.inbox.probe import SourceError, chunks
from edge_mnn.service.inbox.versions import Version, Versions
from edge_mnn.service.journal import Problems
from edge_mnn.store import kept
from edge_mnn.store.archive import disk_full, spare_bytes
from edge_mnn.store.history import History
from edge_mnn.store.inbox import CLAIM
from edge_mnn.store.paths import path_as_text
from edge_mnn.store.settings import Settings

BUSY_JOBS = 32  # behind so many, a fresh picture gains nothing by being read from a copy
REMINDER_SECONDS = 0.2


class Intake:
    def __init__(
        self, history: History, settings: Settings, gate: Gate, problems: Problems, beat: Callable[..., None]
    ) -> None:
        self.settings = settings
        self.paused = False  # files get no jobs, but are still kept from being written over
        self.open_jobs: dict[str, Job] = {}  # by claim
        self.idle_seconds = 0.0  # processor time spent on paths that gave no job
        self.forms = FormFolders(history, problems)
        self.versions = Versions(history.home, lambda claim: claim in self.open_jobs or history.has_claim(claim), beat)
        self.versions.load()
        self._history, self._home = history, history.home
        self._gate, self._problems, self._beat = gate, problems, beat
        self._open_paths: dict[Path, Job] = {}
        self._removed: list[Version] = []  # whose files have just left the inbox
        self._inbox: tuple[str, ...] = ()  # the parts of its path
        self.open_bytes = self._spare_bytes = 0
        self._any_kept = False

    def begin(self, paths: list[Path], renamed: Collection[Path] = ()) -> Iterator[Job]:
        """Jobs for those of the files that are ready. Each that is surely complete is claimed."""
        self._inbox = self.settings.inbox_folder(self._home).parts
        self._any_kept = bool(paths) and kept.has_any(self._history)
        self.forms.refresh()
        for path in paths:
            began = time.thread_time()
            self._beat()
            reading = self._open_paths.get(path)
            in_hand = reading and (reading.claimed or claims.is_as_it_was(reading))
            ready = None if in_hand else self._gate.admit(path, self._is_done, path in renamed)
            if job := ready and self._begin(path, ready):
                yield self._open(job)
            else:
                self.idle_seconds += time.thread_time() - began
        if time.monotonic() >= self.versions.due:
            replaced = self.versions.review(self.settings.inbox, self.open_jobs.__contains__)
            yield from map(self._open, filter(None, map(self._begin_replaced, replaced)))
        self._drop_removed()

    def finish(self, jobs: list[Job]) -> None:
        """Archive and record jobs that were read. If this raises, call it again with those that are still open."""
        self._history.require_in_place()
        sound = [job for job in jobs if self._prepare(job)]
        if sound:
            claims.commit(self._history, sound, self._beat)
        for job in sound:
            self._close(job)
        self._history.require_in_place()  # else the claims stay, for whichever history comes next
        for job in sound:
            self._gate.left.pop(job.path, None)
            if job.version and not job.version.replaced:
                job.version.archived = job.archived
            else:
                self.versions.drop(self.versions.all.get(job.claim))
            try:
                claims.release(job)
            except OSError as error:
                self._cannot_take(job, error)

    def close(self) -> None:
        """Put back the files that are not recorded, and remove those that are."""
        for job in list(self.open_jobs.values()):
            self.give_back(job)
        self._inbox = self.settings.inbox_folder(self._home).parts
        for version in list(self.versions.all.values()):
            if not version.replaced and not self.settings.inbox.keep and self._history.has_claim(version.claim):
                with suppress(OSError, SourceError):
                    stamp = Stamp.of(version.path.lstat())
                    self._begin(
                        version.path,
                        Ready(stamp, Stage.SETTLED, fresh=False, paged=False, sure=False, unchanged_since=None),
                    )
        self._drop_removed()

    def give_back(self, job: Job) -> Path:
        """Drop a job that is not recorded, and return where its file is."""
        self._close(job)
        location = claims.give_back(self._home, job)
        return job.path if job.version else location

    def measure_room(self) -> bool:
        """Whether the disk has room to spare. Call it before `begin`."""
        self._spare_bytes = spare_bytes(self._home, self.settings.archive)
        has_room = self._spare_bytes > 0
        self._problems.report("disk", None if has_room else disk_full(self._home, self.settings.archive))
        return has_room

    def _is_done(self, path: Path, stamp: Stamp) -> bool:
        """A file that was read where it lies stays there even without `keep`, as its readings point to it."""
        then = kept.stamp_when_read(self._history, path) if self._any_kept else None
        return then is not None and (then == stamp if self.settings.inbox.keep else then.same_content(stamp))

    def _begin(self, path: Path, ready: Ready) -> Job | None:
        if path.parts[: len(self._inbox)] != self._inbox:  # it has waited through a change of inbox
            return None
        found = CLAIM.fullmatch(path.name)
        dropped = path.with_name(found[2]) if found else path
        source = path_as_text("/".join(dropped.parts[len(self._inbox) :]))
        form = None if self.paused or path in self._open_paths else self.forms.form_of(source)
        stays = form is None or ready.stage != Stage.SETTLED
        version = self._hold(path, source, ready) if stays and ready.fresh else None
        if form is None or ready.stage == Stage.GROWING:
            return None
        job = Job(dropped, source, ready.stamp, form, ready.paged, ready.sure, ready.unchanged_since, ready.closed)
        if ready.stage == Stage.LINGERING:
            return self._from_copy(job, version) if version and not self.versions.is_taken(version.claim) else None
        try:
            if found:
                job.claim, job.claimed = found[1], path
                return self._resume(job)
            return self._take(job)
        except FileNotFoundError:
            pass
        except SourceError as error:
            self._cannot_read(job, error)
        except OSError as error:
            self._cannot_take(job, error)
        return None

    def _hold(self, path: Path, source: str, ready: Ready) -> Version | None:
        """Copy a file that keeps its name for now. If that cannot be done, it is still read when it has settled."""
        busy = ready.stage == Stage.LINGERING and sum(not job.paged for job in self.open_jobs.values()) >= BUSY_JOBS
        if busy or self._spare_bytes < 2 * ready.stamp.size:
            return None
        if time.monotonic() < (next_copy := self.versions.next_copy.get(path, 0)):
            self._gate.probe_again(path, ready.stamp, next_copy)
            return None
        with suppress(OSError, SourceError):
            count, version = len(self.versions.all), self.versions.update(path, source, ready.stamp, settled=False)
            self._spare_bytes -= ready.stamp.size * (len(self.versions.all) > count)
            return version
        return None

    def _take(self, job: Job) -> Job | None:
        version = self.versions.of(job.path, job.source, job.stamp)
        if version:
            version = self.versions.update(job.path, job.source, job.stamp, settled=True)
            if not version or version.claim in self.open_jobs:
                self._gate.probe_again(job.path, job.stamp, time.monotonic() + REMINDER_SECONDS)
                return None
            recorded = self._history.has_claim(version.claim)
            if not (recorded and self.settings.inbox.keep):
                job.claim = version.claim
            if recorded and not self.settings.inbox.keep:
                job.archived = version.archived
                claims.remove_recorded(job)
                self._gate.left.pop(job.path, None)
                self._removed.append(version)
                return None
        if self.settings.inbox.keep:
            job.digest = self._digest(job.path, job.stamp.size)
            if job.digest is None:
                self._gate.probe_again(job.path, job.stamp)
                return None
            if kept.recognise(self._history, job.path, job.stamp, job.digest):
                self.versions.drop(version)
                return None
        if not self._has_room(job):
            return None
        if job.sure and not job.digest:  # any other stays under its name until it is read, for its writer to come back
            self._claim(job)
        return job

    def _claim(self, job: Job) -> None:
        claims.claim(job)
        if job.claim in self.versions.all and claims.is_as_it_was(job):  # nothing can write over it now
            self.versions.drop(self.versions.all[job.claim])

    def _resume(self, job: Job) -> Job | None:
        """Go on with a claim that an earlier run left."""
        if job.claim in self.open_jobs:
            return None  # its folder was copied or moved during the work; the next listing settles it
        if not self._history.has_claim(job.claim):
            return job
        claims.release(job)
        return None

    def _begin_replaced(self, version: Version) -> Job | None:
        """Read a scan that another has taken the place of."""
        try:
            known = self._history.has_claim(version.claim) or (
                kept.was_read(self._history, str(version.path))
                and kept.has_content(self._history, version.path, self._digest(version.copy, version.stamp.size) or b"")
            )
        except SourceError:
            known = True  # someone has deleted the copy
        if known:
            self.versions.drop(version)
        elif not self.paused and (form := self.forms.form_of(version.source)):
            job = Job(version.path, version.source, version.stamp, form, kind_by_name(version.path) in PAGED)
            return self._from_copy(job, version)
        return None

    def _from_copy(self, job: Job, version: Version) -> Job:
        job.claim, job.version = version.claim, version
        return job

    def _drop_removed(self) -> None:
        """Only once the files' removal is safe on disk: one that came back without its copy would be read again."""
        with suppress(OSError):
            claims.sync_folders_of([version.path for version in self._removed])
        while self._removed:
            self.versions.drop(self._removed.pop())

    def _digest(self, path: Path, size: int) -> bytes | None:
        """None if it is being copied over. Times cannot tell, since they move only every few milliseconds."""
        import hashlib  # it loads OpenSSL, 3 MB that most services never need

        digest = hashlib.sha256()
        for chunk in chunks(path, self._beat):
            digest.update(chunk)
            size -= len(chunk)
        return None if size else digest.digest()

    def _has_room(self, job: Job) -> bool:
        """A file that gets no room now is offered again by the next listing."""
        size = 0 if job.digest else job.stamp.size
        if self._spare_bytes < size:
            self._gate.leave(job.path, job.stamp, "the archive's disk has no room for it; free some space")
            self._gate.left[job.path].retry = 0
        return self._spare_bytes >= (size and size + self.open_bytes)

    def _prepare(self, job: Job) -> bool:
        """Claim and copy a job's file. False if the job is dropped, since its file or its form is not ready."""
        self._beat()
        if job.form_fault:
            self.give_back(job)
            self.forms.refuse(job.source, job.form, job.form_fault)
            return False
        self.forms.accept(job.source)
        never_whole = job.version and job.cut_off and not job.pages
        if job.seems_unfinished and (job.unchanged_since is not None or never_whole):
            if claims.is_as_it_was(job):  # else it was written over while it was read, and its copy is sound
                self.versions.drop(self.versions.all.get(job.claim))
            path = self.give_back(job)
            if job.unchanged_since is not None:
                self._gate.hold_cut_off(path, job.stamp, job.unchanged_since)
            return False
        try:
            if not job.digest and (job.claimed or claims.is_as_it_was(job)):
                if not (job.claimed or job.version or self._claim_late(job)):
                    return False
                claims.copy(self._home, job, self._beat)
        except SourceError as error:
            self.give_back(job)
            self.versions.drop(job.version)
            self._cannot_read(job, error)
            return False
        if claims.is_as_it_was(job):
            return True
        self._gate.probe_again(self.give_back(job), job.stamp)
        return False

    def _claim_late(self, job: Job) -> bool:
        self._close(job)
        try:
            self._claim(job)
        except OSError as error:
            self._cannot_take(job, error)
            return False
        self._open(job)
        return True

    def _open(self, job: Job) -> Job:
        self.open_jobs[job.claim] = job
        self._open_paths[job.location] = job
        self.open_bytes += job.stamp.size
        return job

    def _close(self, job: Job) -> None:
        if self.open_jobs.pop(job.claim, None):
            self._open_paths.pop(job.location, None)
            self.open_bytes -= job.stamp.size

    def _cannot_read(self, job: Job, error: SourceError) -> None:
        self._leave(job, f"the service cannot read it ({error}); copy it in again")

    def _cannot_take(self, job: Job, error: OSError) -> None:
        hint = "set inbox.keep = true" if error.errno == errno.EROFS else "run `chmod a+rwx` on its folder"
        self._leave(job, f"the service may not take it ({error.strerror}); {hint}", error)

    def _leave(self, job: Job, reason: str, cause: OSError | None = None) -> None:
        if stamp := stamp_of(job.location):  # else it has gone
            self._gate.leave(job.location, stamp, reason, cause)
