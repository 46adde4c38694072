"""The plot of a training run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edge_mnn.extras import optional_module
from edge_mnn.records import EdgeMnnError


def check_plot_file(path: Path) -> None:
    """Fail now, not after the training, if `plot_curves` could not write this file."""
    optional_module("matplotlib", "plot", "--plot")
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise EdgeMnnError(f"cannot tell the plot's format from {path}: end its name in .png, .svg, .pdf or .jpg")


def plot_curves(path: Path, title: str, curves: Mapping[str, Sequence[float]]) -> None:
    """Draw each named list of accuracies, 0..1, against the epoch."""
    figure: Any = optional_module("matplotlib.figure", "plot", "--plot").Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, scores in curves.items():
        axes.plot(range(1, len(scores) + 1), [100 * score for score in scores], marker="o", label=name)
    axes.set(title=title, xlabel="epoch", ylabel="right (%)")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(alpha=0.3)
    for text in axes.legend().get_texts():
        text.set_parse_math(False)  # a $ in a file's name is not a formula
    figure.savefig(path)
