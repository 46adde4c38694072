"""Fit a network's calibration, so that a confidence of 0.9 is right nine times in ten."""

import numpy as np
from numpy.typing import ArrayLike

from edge_mnn.datasets.drawn import draw_digits, draw_non_digits
from edge_mnn.nn.network import NOT_A_DIGIT, Calibration, Floats, Network
from edge_mnn.ocr.symbols import combine_scores

DRAWN_DIGITS, DRAWN_OTHERS = 600, 60
MOST_GIVEN = 1500


def calibrate(network: Network, inputs: ArrayLike | None = None, labels: ArrayLike | None = None) -> None:
    """Set `network.calibration` from the package's own digits, and from held-out inputs (N, 784) if there are some.

    A network that shares its decisions with the recogniser keeps the calibration that the two were given together.
    """
    if network.rejects_non_digits:
        return
    rng = np.random.default_rng(2024)
    digits, answers = draw_digits(DRAWN_DIGITS, rng)
    parts = [(digits, answers), (draw_non_digits(DRAWN_OTHERS, rng), np.full(DRAWN_OTHERS, NOT_A_DIGIT))]
    if inputs is not None:
        parts.append((np.asarray(inputs)[:MOST_GIVEN], np.asarray(labels)[:MOST_GIVEN]))
    scores = np.hstack([network.query(part) for part, _ in parts])
    network.calibration = best_calibration(scores, np.concatenate([answers for _, answers in parts]))


def best_calibration(scores: Floats, labels: np.ndarray) -> Calibration:
    """The one under which the labels (N,) are likeliest, for scores (10, N)."""
    no_opinion = np.ones((len(labels), NOT_A_DIGIT + 1))  # of the recogniser

    def surprise(values: Floats) -> float:
        probabilities = combine_scores(scores, no_opinion, Calibration(*values))
        return -float(np.log(probabilities[np.arange(len(labels)), labels] + 1e-4).mean())

    # A pattern search: there are two numbers, and scipy.optimize would cost 25 MB to import.
    best, moves = np.array([0.7, 0.0]), np.diag([0.25, 1.0])
    for step in 0.5 ** np.arange(6):
        for _ in range(12):
            trials = [
                best,
                *(trial for trial in best + step * np.vstack([moves, -moves]) if trial[0] > 0 and trial[1] > -6),
            ]
            if (best := min(trials, key=surprise)) is trials[0]:
                break
    return Calibration(*np.round(best, 3).tolist())
