"""28x28 digits from a CSV: a label and 784 pixels in each row."""

import re

import numpy as np
from numpy.typing import NDArray

from edge_mnn.datasets.digits import PIXELS, Digits, require_bearable, unscale
from edge_mnn.datasets.tables import File, Rows, read_table
from edge_mnn.nn.network import SIDE, Floats
from edge_mnn.records import EdgeMnnError

LABEL_NAMES = {"label", "labels", "class", "digit", "target", "y"}
ROUNDING = 1e-3  # how far a spreadsheet may have moved a scaled value


def read_csv(file: File) -> Digits:
    # A bytearray grows in place, where a list of chunks would need twice the memory when joined.
    pixels, labels = bytearray(), bytearray()
    label_column, pixel_columns = _columns(file)
    for rows in read_table(file):
        _require_width(file, rows, max(label_column, *pixel_columns) + 1)
        label_values, pixel_values = rows.values[:, [label_column]], rows.values[:, pixel_columns]
        _require(file, rows, label_values, np.isin(label_values, range(10)), "the label", "a digit from 0 to 9")
        _require(file, rows, pixel_values, (pixel_values >= 0) & (pixel_values <= 255), "a pixel", "within 0 to 255")
        labels += label_values.astype(np.uint8).tobytes()
        pixels += _as_bytes(pixel_values).tobytes()
        require_bearable(len(labels), file)
    return Digits(np.frombuffer(pixels, np.uint8).reshape(-1, PIXELS), np.frombuffer(labels, np.uint8))


def _columns(file: File) -> tuple[int, list[int]]:
    """Where the label is, and where the 784 pixels are, in their order."""
    names = [name.lower() for name in next(read_table(file)).header]
    labelled = [column for column, name in enumerate(names) if name in LABEL_NAMES]
    # Pixels are named 1x1 to 28x28, or pixel0 to pixel783. A column with no number in its name is something else.
    places = {column: [int(part) for part in re.findall(r"\d{1,9}", name)] for column, name in enumerate(names)}
    numbered = [column for column, place in places.items() if place and not names[column].startswith("unnamed")]
    if labelled and len(numbered) == PIXELS:
        return labelled[0], sorted(numbered, key=places.__getitem__)
    label = labelled[0] if labelled and len(names) == PIXELS + 1 else PIXELS if _label_is_last(file) else 0
    return label, [column for column in range(PIXELS + 1) if column != label]


def _label_is_last(file: File) -> bool:
    """Whether the first column is a corner pixel, the same paper in every row, and the last one holds digits."""
    firsts, lasts = set(), set()
    for rows in read_table(file):
        firsts.update(rows.values[:, 0].tolist())
        lasts.update(rows.values[:, -1].tolist())
        if len(firsts) > 1 or firsts <= set(range(1, 10)):
            return False
    return bool(lasts & set(range(1, 10))) and all(last % 1 == 0 for last in lasts)


def _require_width(file: File, rows: Rows, least: int) -> None:
    width = rows.values.shape[1]
    if width != least and not (rows.header and width > least):
        raise EdgeMnnError(
            f"{file}, line {rows.lines[0]} has {width} fields, where a label and 784 pixels make {least}: "
            + ("add the missing label or pixel" if width == least - 1 else "fix or delete that line")
        )


def _require(file: File, rows: Rows, values: Floats, good: NDArray[np.bool_], what: str, rule: str) -> None:
    if not good.all():
        row, column = np.argwhere(~good)[0]
        found = "no number" if np.isnan(values[row, column]) else f"{values[row, column]:g}, not {rule}"
        raise EdgeMnnError(f"{file}, line {rows.lines[row]}: {what} is {found}: fix or delete that line")


def _as_bytes(values: Floats) -> NDArray[np.uint8]:
    """Rows (N, 784) in 0..255, 0..1 or the book's 0.01..1, with either tone as ink, as 0..255 with ink high."""
    scaled = values.max(axis=1) <= 1 + ROUNDING
    as_the_book = scaled & (values.min(axis=1) >= 0.01 - ROUNDING)
    values[as_the_book] = unscale(values[as_the_book])
    values[scaled & ~as_the_book] *= 255
    pixels = np.rint(values).clip(0, 255).astype(np.uint8)
    light_paper = pixels[:, :SIDE].mean(axis=1) + pixels[:, -SIDE:].mean(axis=1) > 255
    pixels[light_paper] = 255 - pixels[light_paper]
    return pixels
