"""The reader child: the only part of the inbox that decodes a picture or loads numpy.

Each line from the supervisor is a JSON object with `model`, `form`, `path` or `rest`. It answers in the same order.
"""

import gc
import io
import logging
from contextlib import suppress
from pathlib import Path

from PIL import Image

from edge_mnn.children import Link, join_parent
from edge_mnn.forms.form import Form
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import read_file, read_pages
from edge_mnn.records import CutOffError, EdgeMnnError
from edge_mnn.service.journal import start_logging
from edge_mnn.service.system import resident_bytes, return_freed_memory

MAX_GROWTH = 3 * 2**20  # bytes that may stay in use after work; for more, a new child is started

log = logging.getLogger(__name__)


class ReaderLoop:
    engine: Engine

    def __init__(self, link: Link) -> None:
        self._link = link
        self._form = Form()
        self._fresh_bytes = 0

    def run(self) -> None:
        while True:
            match self._link.receive():
                case {"path": path, "source": source}:
                    self._read(path, source)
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

    def _read(self, path: str, source: str) -> None:
        fault, cut_off = None, False
        try:
            for results in read_pages(path, source, self.engine, self._form):
                self._link.send(page=[result.reading.as_dict() for result in results])
        except EdgeMnnError as error:
            fault, cut_off = str(error), isinstance(error, CutOffError)
        except MemoryError:
            fault = "there is not enough memory for it: scan it smaller"
        except Exception as error:  # one odd file must not stop the rest
            log.exception("cannot read %s", source)
            fault = f"reading it went wrong ({type(error).__name__}: {error}): save it as PNG, and report this"
        self._link.send(end=fault, cut_off=cut_off)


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
