"""The reader child: the only part of the inbox that decodes a picture or loads numpy.

Each message from the supervisor has `model`, `form`, `path` or `rest`. Pictures are read in the order given, and so are
documents; but between two pages of a document come all pictures, and documents that are much smaller.
"""

import gc
import io
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from edge_mnn.children import Link, Message, join_parent
from edge_mnn.forms.form import Form
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import Result, read_file, read_pages
from edge_mnn.records import CutOffError, EdgeMnnError, FormError
from edge_mnn.service.journal import start_logging
from edge_mnn.service.system import resident_bytes, return_freed_memory

MAX_GROWTH = 3 * 2**20  # bytes that may stay in use after work; for more, a new child is started

log = logging.getLogger(__name__)


@dataclass
class Task:
    claim: str
    source: str
    size: int
    pages: Iterator[list[Result]]


class ReaderLoop:
    engine: Engine

    def __init__(self, link: Link) -> None:
        self._link = link
        self._form = Form()
        self._pictures: deque[Task] = deque()
        self._documents: list[Task] = []
        self._fresh_bytes = 0

    def run(self) -> None:
        while True:
            while message := self._link.receive(0 if self._pictures or self._documents else None):
                self._handle(message)
            if self._pictures:
                while self._pictures:
                    self._read(self._pictures.popleft(), most_pages=None)
            else:
                self._link.send(page_of=self._documents[0].claim)
                if self._read(self._documents[0], most_pages=1):
                    del self._documents[0]

    def _handle(self, message: Message) -> None:
        match message:
            case {"path": path, "claim": claim, "source": source, "size": size, "paged": paged}:
                task = Task(claim, source, size, read_pages(path, source, self.engine, self._form))
                if paged:  # it passes only those of twice its size, so few are ever open at once
                    place = len(self._documents)
                    while place and self._documents[place - 1].size >= 2 * size:
                        place -= 1
                    self._documents.insert(place, task)
                else:
                    self._pictures.append(task)
            case {"form": values}:
                self._form = Form.from_dict(values)
            case {"model": path}:
                self._load(path)
            case {"rest": True}:
                self._link.send(grown=_bytes_at_rest() > self._fresh_bytes + MAX_GROWTH)

    def _load(self, path: str) -> None:
        try:
            engine = Engine.load(path)
            _warm_up(engine)
        except (EdgeMnnError, OSError) as error:
            self._link.send(refused=str(error))
            return
        self.engine = engine
        self._fresh_bytes = _bytes_at_rest()
        self._link.send(loaded=True)

    def _read(self, task: Task, most_pages: int | None) -> bool:
        """Send the next readings of a file, and return whether it is finished."""
        readings: list[dict[str, Any]] = []
        end: Message | None = {}
        try:
            for count, results in enumerate(task.pages, 1):
                readings += [result.reading.as_dict() for result in results]
                if count == most_pages:
                    end = None
                    break
        except FormError as error:
            end = {"form_fault": str(error)}
        except EdgeMnnError as error:
            end = {"fault": str(error), "cut_off": isinstance(error, CutOffError)}
        except MemoryError:
            end = {"fault": "there is not enough memory for it: scan it smaller"}
        except Exception as error:  # one odd file must not stop the rest
            log.exception("cannot read %s", task.source)
            end = {"fault": f"reading it went wrong ({type(error).__name__}: {error}): save it as PNG, and report this"}
        self._link.send(claim=task.claim, readings=readings, end=end)
        return end is not None


def _warm_up(engine: Engine) -> None:
    """Read a stroke, so that the first real picture does not wait for imports."""
    picture, file = Image.new("L", (48, 48), 255), io.BytesIO()
    picture.paste(0, (22, 10, 25, 40))  # ImageDraw would load the font libraries
    picture.save(file, "PNG")
    list(read_file(file.getvalue(), engine, Form()))


def _bytes_at_rest() -> int:
    gc.collect()
    return_freed_memory()
    return resident_bytes()


if __name__ == "__main__":
    start_logging()
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")  # when memory runs out, this process is the one to go
    with suppress(ConnectionError):
        ReaderLoop(join_parent()).run()
