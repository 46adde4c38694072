"""Fine-tuning a recogniser on whole texts, without the data that it was first trained on.

Beside the new strips it is shown made-up ones, and is taught to answer those just as it did before.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np

from edge_mnn.nn.layers import Chain
from edge_mnn.training.fit import Batch, fit
from edge_mnn.training.strips import Sample, distorted, groups, loss, probabilities_of

COLUMNS = 900  # of strips in a batch
RATE = 0.001
STEPS_EACH, LEAST_STEPS, MOST_STEPS = 3, 200, 6000


def steps_for(samples: int) -> int:
    return min(max(STEPS_EACH * samples, LEAST_STEPS), MOST_STEPS) if samples else 0


def tune(base: Chain, new: Sequence[Sample], replayed: Sequence[Sample], rng: np.random.Generator) -> Iterator[Chain]:
    """Yields a copy of `base` after each of its steps on the new samples."""
    recogniser = deepcopy(base)
    for _ in fit(recogniser, _batches(base, new, replayed, rng), loss, steps_for(len(new)), RATE, decay=0, muon=True):
        yield recogniser


def _batches(
    base: Chain, new: Sequence[Sample], replayed: Sequence[Sample], rng: np.random.Generator
) -> Iterator[Batch]:
    for some_new, some_old in zip(groups(new, COLUMNS, rng), groups(replayed, COLUMNS, rng), strict=True):
        yield distorted(some_new, rng, 1.3)
        inputs, _ = distorted([each.turned() if rng.random() < 0.1 else each for each in some_old], rng)
        yield inputs, list(zip(*probabilities_of(base(inputs)), strict=True))
