"""The plot of an evaluation: the confusion matrix, and the worst mistakes."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mnn.extras import optional_module
from edge_mnn.forms.form import Form
from edge_mnn.imaging.pages import open_page
from edge_mnn.records import WHOLE_PAGE, PictureError, Status
from edge_mnn.training.evaluate import CLASSES, Evaluation, Outcome

ROWS, COLUMNS = 5, 6  # of mistakes


def plot_mistakes(evaluation: Evaluation, form: Form, path: Path) -> None:
    figure: Any = optional_module("matplotlib.figure", "plot", "--plot").Figure((14, 6.5))
    figure.suptitle(evaluation.summary())
    _draw_confusion(figure.add_axes((0.05, 0.09, 0.35, 0.78)), evaluation.confusion())
    mistakes = evaluation.mistakes
    shown = mistakes[: ROWS * COLUMNS]
    heading = f"{len(shown)} of {len(mistakes)} mistakes: label \N{RIGHTWARDS ARROW} reading, in red if it was ok"
    figure.text(0.71, 0.9, heading if mistakes else "No mistakes", ha="center")
    grid = figure.add_gridspec(ROWS, COLUMNS, left=0.44, right=0.98, top=0.84, bottom=0.03, hspace=0.5)
    for index, outcome in enumerate(shown):
        axes = figure.add_subplot(grid[index])
        axes.imshow(_picture(outcome, form), cmap="gray", vmin=0, vmax=255)
        label, text = (each.replace("\n", "/")[:10] or "none" for each in (outcome.label, outcome.text))
        title = f"{label} \N{RIGHTWARDS ARROW} {'failed' if outcome.status == Status.FAILED else text}"
        axes.set_title(title, size=9, color="firebrick" if outcome.status == Status.OK else "black")
        axes.set(xticks=[], yticks=[])
    figure.savefig(path)


def _draw_confusion(axes: Any, counts: NDArray[np.integer]) -> None:
    shades = np.log1p(counts)  # else the diagonal would outshine every mistake
    axes.imshow(shades, cmap="Blues", vmin=0)
    axes.set_xticks(range(len(CLASSES)), CLASSES)
    axes.set_yticks(range(len(CLASSES)), CLASSES)
    axes.set(title="Digits", xlabel="read as", ylabel="label")
    for row, column in np.argwhere(counts):
        colour = "white" if shades[row, column] > 0.6 * shades.max() else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", size=8, color=colour)


def _picture(outcome: Outcome, form: Form) -> NDArray[np.uint8]:
    if outcome.pixels is not None:
        return np.invert(outcome.pixels)
    try:
        page = open_page(outcome.source, rotate=form.rotate)
        return page.grey(form.fields[0].region if len(form.fields) == 1 else WHOLE_PAGE, 160)
    except PictureError:
        return np.full((1, 1), 255, np.uint8)
