"""The supervisor's side of the reader child: sends it files, holds it to a deadline, and replaces it when it dies."""

import json
import logging
import socket
import subprocess
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from edge_mnn.forms.form import Form
from edge_mnn.records import Reading
from edge_mnn.service.children import start_child
from edge_mnn.service.inbox.jobs import Job
from edge_mnn.service.journal import Troubles
from edge_mnn.store.models import Model

MAX_DEATHS = 3  # the first ones may have had nothing to do with the file
START_SECONDS = 120
REST_SECONDS = 1.0  # without work, after which the child gives its memory back
LONGEST_PAUSE = 60

log = logging.getLogger(__name__)


class Reader:
    """Jobs are read in the order given. Nothing here waits for the child."""

    def __init__(self, model: Model, page_seconds: float, troubles: Troubles) -> None:
        self.model, self.page_seconds, self._troubles = model, page_seconds, troubles
        self._wanted = model
        self.jobs: deque[Job] = deque()
        self.channel: socket.socket | None = None
        self.unsent = bytearray()
        self.tried = False  # a child has started, or failed to
        self.broken = False
        self._process: subprocess.Popen[bytes] | None = None
        self._received = b""
        self._offered: deque[Model] = deque()  # models that the child has yet to answer for
        self._form: Form | None = None
        self._started = self._weary = self._doubts_model = False
        self._silence = self._next_start = self._pause = 0.0
        self._last_turn = time.monotonic()

    def submit(self, job: Job) -> None:
        if not self.jobs and self._started:
            self._silence, self._last_turn = 0, time.monotonic()
        self.jobs.append(job)
        self._send_job(job)

    def use(self, model: Model) -> None:
        """Read the jobs that come from now on with this model, if it loads."""
        self._wanted = model
        if not self.channel:
            self._offered.clear()
            self.model, self._next_start = model, 0
        elif self._offered or model != self.model:
            self._offer(model)
        else:
            self._troubles.clear("reader")

    def turn(self) -> list[Job]:
        """Exchange messages with the child, and return the jobs that are finished."""
        now = time.monotonic()
        self._silence += min(now - self._last_turn, 2)  # a longer gap means that the whole service was held up
        self._last_turn = now
        if not self.channel and now >= self._next_start:
            self._start()
        finished: list[Job] = []
        try:
            for message in self._exchange():
                finished += self._handle(message)
        except ConnectionError:
            return finished + self._bury(hung=False)
        if self.channel and (self.jobs or self._offered):
            if self._silence > (self.page_seconds if self._started and self.jobs else START_SECONDS):
                finished += self._bury(hung=True)
        elif self._weary and self._silence >= REST_SECONDS:
            self._weary = False
            self._send(rest=True)
        return finished

    def stop(self) -> int | None:
        """End the child, which holds nothing that could be lost. Returns its exit code."""
        code = None
        if self._process and self.channel:
            self._process.kill()
            with suppress(subprocess.TimeoutExpired):  # it may be stuck in a dead mount
                code = self._process.wait(0.5)
            self.channel.close()
        self._process = self.channel = self._form = None
        self._received, self.unsent, self._started, self._weary = b"", bytearray(), False, False
        return code

    def _start(self) -> None:
        waiting_models = [self.model, *self._offered]
        self._offered.clear()
        self._process, self.channel = start_child("edge_mnn.service.inbox.child")
        self.channel.setblocking(False)
        self._silence = 0
        for model in dict.fromkeys(waiting_models):
            self._offer(model)
        for job in self.jobs:
            job.readings.clear()
            self._send_job(job)

    def _offer(self, model: Model) -> None:
        self._offered.append(model)
        self._send(model=str(model.path))

    def _send_job(self, job: Job) -> None:
        if self.channel and job.form is not self._form and job.form != self._form:
            self._form = job.form
            self._send(form=asdict(job.form))
        self._send(path=str(job.location), source=job.source)

    def _send(self, **message: Any) -> None:
        if self.channel:
            self.unsent += json.dumps(message, default=list).encode() + b"\n"

    def _exchange(self) -> list[dict[str, Any]]:
        if not self.channel:
            return []
        with suppress(BlockingIOError, BrokenPipeError):  # a dead child's last words are still to be heard
            if self.unsent:
                del self.unsent[: self.channel.send(self.unsent)]
        try:
            data = self.channel.recv(2**17)
        except BlockingIOError:
            return []
        if not data:
            raise ConnectionError
        *lines, self._received = (self._received + data).split(b"\n")
        return [json.loads(line) for line in lines]

    def _handle(self, message: dict[str, Any]) -> list[Job]:
        self._silence = 0
        match message:
            case {"page": readings}:
                self.jobs[0].readings += map(Reading.from_dict, readings)
            case {"end": fault}:
                job, self._weary = self.jobs.popleft(), True
                job.cut_off = message["cut_off"]
                if fault or not job.readings:
                    job.fail(fault or "it has no pages: scan it again", self.model.name)
                return [job]
            case {"loaded": _}:
                self.model, self._pause = self._offered.popleft(), 0
                self._started = self.tried = self._weary = True
                self.broken = False
                self._doubts_model &= bool(self._offered)
                if self.model == self._wanted:
                    self._troubles.clear("reader")
            case {"refused": reason} if self._started:
                self._refuse(reason)
            case {"refused": reason}:
                self._cannot_start(reason)
            case {"grown": True} if not self.jobs:
                self.stop()  # decoders keep memory that only a new process is free of
        return []

    def _bury(self, hung: bool) -> list[Job]:
        started, code = self._started, self.stop()
        if not started:
            self._cannot_start("the reader died while starting: see the lines above, or install edge-mnn again")
            return []
        log.warning("the reader %s, and is started again", "hung" if hung else f"died (exit code {code})")
        if self._offered:  # a new child loads models first, which will show whether one is the cause
            if self._doubts_model:
                self._refuse(f"the model {self._offered[0].name} makes the reader crash: import it again")
            self._doubts_model = not self._doubts_model
            return []
        if not self.jobs:
            return []
        job = self.jobs[0]
        job.deaths += 1
        if hung:
            job.fail(
                f"a page took more than {self.page_seconds:g} s: scan it smaller, or raise inbox.page_seconds",
                self.model.name,
            )
        elif job.deaths >= MAX_DEATHS:
            job.fail("it makes the reader crash or run out of memory: save it smaller, or as PNG", self.model.name)
        else:
            return []
        return [self.jobs.popleft()]

    def _refuse(self, reason: str) -> None:
        self._offered.popleft()
        self._troubles.report("reader", f"{reason} (the model {self.model.name} stays in use)")

    def _cannot_start(self, reason: str) -> None:
        self.stop()
        if len(self._offered) > 1:
            self.model = self._offered[-1]
        self._offered.clear()
        self._pause = min(max(2 * self._pause, 0.5), LONGEST_PAUSE)
        self._next_start = time.monotonic() + self._pause
        self.tried = self.broken = True
        self._troubles.report("reader", reason)
