"""The supervisor's side of the reader child: sends it files, holds it to a deadline, and replaces it when it dies."""

import logging
import time
from collections import deque
from typing import Any

from edge_mnn.children import Child, Message
from edge_mnn.forms.form import Form
from edge_mnn.service.backoff import BackOff
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.journal import Problems
from edge_mnn.store.models import Model

MAX_DEATHS = 3  # the first ones may have had nothing to do with the file
START_SECONDS = 120
REST_SECONDS = 1.0  # without work, after which the child gives its memory back

log = logging.getLogger(__name__)


class Reader:
    """Nothing here waits for the child. Without a model there is none."""

    def __init__(self, model: Model | None, page_seconds: float, problems: Problems) -> None:
        self.model, self.page_seconds, self._problems = model, page_seconds, problems
        self._wanted = model
        self.jobs: dict[str, Job] = {}  # by claim, in the order given
        self.pictures = 0  # those of them that are no documents
        self._open_document: str | None = None  # the document of which the child is reading a page
        self.child: Child | None = None
        self.tried = self.broken = model is None  # tried: a child has started, or failed to
        self._offered: deque[Model] = deque()  # models that the child has yet to answer for
        self._form: Form | None = None
        self._started = self._has_worked = self._suspects_model = False
        self._back_off, self._next_start = BackOff(0.5, 60), 0.0

    @property
    def model_name(self) -> str | None:
        return self.model.name if self.model else None

    def submit(self, job: Job) -> None:
        if self.child and self._started and not self.jobs:
            self.child.reset_silence()
        self.jobs[job.claim] = job
        self.pictures += not job.paged
        self._send_job(job)

    def use(self, model: Model) -> None:
        """Read the jobs that come from now on with this model, if it loads."""
        self._wanted = model
        if not self.child:
            self._offered.clear()
            self.model, self._next_start = model, 0
        elif self._offered or model != self.model:
            self._offer(model)
        else:
            self._problems.report("reader", None)

    def poll(self) -> list[Job]:
        """Exchange messages with the child, and return the jobs that are finished."""
        if self.model and not self.child and time.monotonic() >= self._next_start:
            self._start(self.model)
        finished: list[Job] = []
        try:
            while self.child and (message := self.child.receive(0)):
                self.child.reset_silence()
                finished += self._handle(message)
        except ConnectionError:
            return finished + self._after_death(hung=False)
        if self.child and (self.jobs or self._offered):
            if self.child.silence() > (self.page_seconds if self._started and self.jobs else START_SECONDS):
                finished += self._after_death(hung=True)
        elif self.child and self._has_worked and self.child.silence() >= REST_SECONDS:
            self._has_worked = False
            self._send(rest=True)
        return finished

    def stop(self) -> int | None:
        """End the child, which holds nothing that could be lost. Returns its exit code."""
        code = self.child.stop() if self.child else None
        self.child = self._form = self._open_document = None
        self._started = self._has_worked = False
        return code

    def _start(self, first: Model) -> None:
        waiting_models = [first, *self._offered]
        self._offered.clear()
        self.child = Child("edge_mnn.service.inbox.child")
        for model in dict.fromkeys(waiting_models):
            self._offer(model)
        for job in self.jobs.values():
            job.pages.clear()
            self._send_job(job)

    def _offer(self, model: Model) -> None:
        self._offered.append(model)
        self._send(model=str(model.path))

    def _send_job(self, job: Job) -> None:
        if self.child and job.form is not self._form and job.form != self._form:
            self._form = job.form
            self._send(form=job.form.as_dict())
        self._send(path=str(job.location), claim=job.claim, source=job.source, size=job.stamp.size, paged=job.paged)

    def _send(self, **message: Any) -> None:
        if self.child:
            self.child.queue(**message)

    def _handle(self, message: Message) -> list[Job]:
        match message:
            case {"claim": claim, "readings": readings, "end": end}:
                job, self._open_document, self._has_worked = self.jobs[claim], None, True
                job.add_page(readings)
                if end is not None:
                    job.cut_off, job.form_fault = end.get("cut_off", False), end.get("form_fault")
                    if "fault" in end or not job.pages:
                        job.fail(end.get("fault") or "it has no pages: scan it again", self.model_name)
                    return [self._finish(job)]
            case {"page_of": claim}:
                self._open_document = claim
            case {"loaded": _}:
                self.model = self._offered.popleft()
                self._back_off.reset()
                self._started = self.tried = self._has_worked = True
                self.broken = False
                self._suspects_model &= bool(self._offered)
                if self.model == self._wanted:
                    self._problems.report("reader", None)
            case {"refused": reason} if self._started:
                self._refuse(reason)
            case {"refused": reason}:
                self._cannot_start(reason)
            case {"grown": True} if not self.jobs:
                self.stop()  # decoders keep memory that only a new process is free of
        return []

    def _after_death(self, hung: bool) -> list[Job]:
        started, document, code = self._started, self._open_document, self.stop()
        if not started:
            self._cannot_start("the reader died while starting: see the lines above, or install edge-mnn again")
            return []
        log.warning("the reader %s, and is started again", "hung" if hung else f"died (exit code {code})")
        if self._offered:  # a new child loads models first, which will show whether one is the cause
            if self._suspects_model:
                self._refuse(f"the model {self._offered[0].name} makes the reader crash: import it again")
            self._suspects_model = not self._suspects_model
            return []
        if not self.jobs:
            return []
        pictures = (job for job in self.jobs.values() if not job.paged)
        job = self.jobs[document] if document else next(pictures, None) or next(iter(self.jobs.values()))
        job.deaths += 1
        if hung:
            job.fail(
                f"a page took more than {self.page_seconds:g} s: scan it smaller, or raise inbox.page_seconds",
                self.model_name,
            )
        elif job.deaths >= MAX_DEATHS:
            job.fail("it makes the reader crash or run out of memory: save it smaller, or as PNG", self.model_name)
        else:
            return []
        return [self._finish(job)]

    def _finish(self, job: Job) -> Job:
        self.pictures -= not job.paged
        return self.jobs.pop(job.claim)

    def _refuse(self, reason: str) -> None:
        self._offered.popleft()
        self._problems.report("reader", f"{reason} (the model {self.model_name} stays in use)")

    def _cannot_start(self, reason: str) -> None:
        self.stop()
        if len(self._offered) > 1:
            self.model = self._offered[-1]
        self._offered.clear()
        self._next_start = time.monotonic() + self._back_off.next_pause()
        self.tried = self.broken = True
        self._problems.report("reader", reason)
