"""The rows for whole sheets: grids, and piles that are aligned to a template."""

from collections.abc import Iterator
from statistics import mean

import click

from benchmarks.bench import OURS, Bench, Result, as_fast, at_most


def grid(bench: Bench) -> Iterator[Result]:
    """A photographed 9x9 grid, file to texts, against PP-OCR's reader on 81 digits that are cut out already."""
    photos = sorted(bench.data.glob("sheets-check/grids/scans/*"))
    ours = mean(result["ms"] for result in bench.timed("edge_mnn_sheets", photos, 2)[0])
    theirs = sum(result["ms"] for result in bench.timed("ppocr", bench.pictures("printed", 81), 2)[0])
    click.echo(f"  edge_mnn {ours:.0f} ms, PP-OCR {theirs:.0f} ms")
    yield as_fast("a photographed 9x9 grid", theirs / ours, 3, "as PP-OCR's reader on its cells")


def pile(bench: Bench) -> Iterator[Result]:
    """The exam PDF of sheets-check with its template, both readers loaded; and the memory of each pile."""
    piles = bench.data / "sheets-check"
    ours, theirs = (
        bench.timed(reader, [piles / "exam/scans/pile.pdf"], 3)[0][0]["ms"]
        for reader in ("edge_mnn_sheets", "ppocr_fields")
    )
    click.echo(f"  edge_mnn {ours:.0f} ms, rendering and PP-OCR {theirs:.0f} ms")
    yield as_fast("an exam PDF with a template", theirs / ours, 2, "as rendering and PP-OCR's reader")
    runs = [bench.run(*OURS, "read", "--form", form, form.with_name("scans")) for form in piles.glob("*/form.toml")]
    yield at_most("memory: a pile of sheets", max(run.megabytes for run in runs), 150, " MB")


ROWS = [grid, pile]
