"""Reading many files, on every core that is free to use."""

import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from edge_mnn.forms.form import Form
from edge_mnn.imaging.formats import PAGED, kind_by_name
from edge_mnn.imaging.limits import memory_budget
from edge_mnn.ocr.engine import Engine
from edge_mnn.ocr.files import prepare, read_file
from edge_mnn.records import EdgeMnnError, Reading

FILES_PER_WORKER = 16  # fewer would not repay the start of a process
FILES_PER_TASK = 32
WORKER_BYTES = 100_000_000

_job: tuple[Engine, Form]  # set in each worker


def read_files(paths: Sequence[str], model: Path, form: Form) -> Iterator[Iterable[Reading]]:
    """The readings of each file, in the order of the paths."""
    engine = Engine.load(model)
    prepare(form)
    work = sum(FILES_PER_WORKER if kind_by_name(path) in PAGED else 1 for path in paths[:1000])
    workers = min(_cores(), work // FILES_PER_WORKER, memory_budget() // WORKER_BYTES)
    if workers > 1:
        return _read_in_workers(paths, model, form, workers)
    return (read_file(path, engine, form) for path in paths)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read_in_workers(paths: Sequence[str], model: Path, form: Form, workers: int) -> Iterator[list[Reading]]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A forked worker has the libraries loaded already. Only Linux forks safely.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (model, form))
    done = 0
    try:
        for readings in pool.map(_read, paths, chunksize=max(1, min(FILES_PER_TASK, len(paths) // (16 * workers)))):
            yield readings
            done += 1
    except BrokenProcessPool as error:
        cause = f"a reading process died at or soon after {paths[done]}, perhaps for lack of memory"
        raise EdgeMnnError(f"{cause}: read the files from there on in smaller groups") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(model: Path, form: Form) -> None:
    global _job
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches the whole group; only the parent should speak
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _job = Engine.load(model), form


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _read(path: str) -> list[Reading]:
    return list(read_file(path, *_job))
