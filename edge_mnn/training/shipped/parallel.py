"""Making samples and training in several processes. They are forked, and so share the samples, which are large."""

import logging
import mmap
import multiprocessing
from collections.abc import Callable, Iterator
from itertools import islice
from math import ceil
from typing import Any, TypeVar

import numpy as np

from edge_mnn.nn.layers import Chain
from edge_mnn.training.fit import Batch, Loss, fit, flattened

JOBS = 40  # into which the making of samples is split, each with its own seed
TRAINERS = 2  # each moves the same weights without waiting for the other; many would work from stale ones

Made = TypeVar("Made")
Replay = Callable[[np.random.Generator], Iterator[Batch]]
log = logging.getLogger(__name__)
_job: Callable[[np.random.Generator], Any]


def make(count: float, seed: int, job: Callable[[int, np.random.Generator], list[Made]]) -> list[Made]:
    """About `count` of what the job makes, which is told how many."""
    return [made for part in _forked(JOBS, seed, lambda rng: job(ceil(count / JOBS), rng)) for made in part]


def train(layers: Chain, replay: Replay, loss: Loss, steps: float, rate: float, decay: float = 0.05) -> None:
    values = flattened(layers, lambda size: mmap.mmap(-1, size))
    share = ceil(steps / TRAINERS)

    def trainer(rng: np.random.Generator) -> None:
        losses = fit(layers, replay(rng), loss, share, rate, decay, muon=True, values=values)
        while part := list(islice(losses, ceil(share / 10))):
            log.info("loss %.4f", np.mean(part))

    _forked(TRAINERS, share, trainer)
    # Half precision halves the file and changes no reading to speak of.
    layers.load({name: array.astype(np.float16) for name, array in layers.arrays().items()})


def _forked(runs: int, seed: int, job: Callable[[np.random.Generator], Made]) -> list[Made]:
    global _job
    _job = job
    with multiprocessing.get_context("fork").Pool() as pool:
        return list(pool.imap(_run, [(seed, index) for index in range(runs)]))


def _run(seed: tuple[int, int]) -> Any:
    return _job(np.random.default_rng(seed))
