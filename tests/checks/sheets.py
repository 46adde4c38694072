"""Read piles of sheets, and score them against their truth.

    python -m tests.checks.sheets DATA/sheets-check/* [--no-template] [--mistakes FILE.png]

A pile is a folder with scans/, truth.tsv, and form.toml unless it is for `read --table`.
"""

import argparse
import csv
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from edge_mnn import Engine, Form, Table
from edge_mnn.forms.files import read_form
from edge_mnn.ocr.drawing import Explanation
from edge_mnn.ocr.files import read_file


def outcomes(pile, engine, template=True):
    """The true text of each field, with its result, or None if it was not read. A stray `ok` has the truth None."""
    form = read_form(pile / "form.toml") if (pile / "form.toml").exists() else Form(tables=(Table(),))
    if not template:
        form = replace(form, template=None, sample=None)
    with (pile / "truth.tsv").open() as file:
        truth = {(row["file"], row["field"]): row["text"] or "" for row in csv.DictReader(file, delimiter="\t")}
    labelled = {name for name, _ in truth}
    for path in sorted((pile / "scans").iterdir()):
        results = []
        list(read_file(path, engine, form, results.append))
        for result in results:
            name = f"{path.name}#{result.reading.page}" if path.suffix == ".pdf" else path.name
            if (name, result.reading.field) in truth:
                yield truth.pop((name, result.reading.field)), result
            elif result.reading.status == "ok" and (
                name not in labelled or (len(form.fields) > 1 and path.suffix == ".pdf")
            ):
                yield None, result
    yield from ((text, None) for text in truth.values())


def counted(text, result):
    read, status = ("".join(result.reading.text.split()), result.reading.status) if result else (None, None)
    return Counter(
        filled=bool(text),
        right=bool(text) and read == text,
        ok=bool(text) and status == "ok",
        wrong_and_ok=status == "ok" and read != text,
        blank=text == "",
        empty=text == "" and status == "empty",
    )


def summary(counts):
    return (
        "{right} of {filled} right, {ok} ok, {wrong_and_ok} wrong and ok; {empty} of {blank} blanks empty".format_map(
            counts
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piles", nargs="+", type=Path)
    parser.add_argument("--no-template", action="store_true")
    parser.add_argument("--mistakes", type=Path, help="draw the fields that are misread")
    options = parser.parse_args()
    engine, mistakes, total = Engine.load(), Explanation(), Counter()
    for pile in options.piles:
        counts, start = Counter(), time.process_time()
        for text, result in outcomes(pile, engine, not options.no_template):
            counts.update(counted(text, result))
            if options.mistakes and result and "".join(result.reading.text.split()) != text:
                mistakes.add(result)
        print(f"{pile.name}: {summary(counts)}; {time.process_time() - start:.1f} s")
        total.update(counts)
    print(f"all: {summary(total)}")
    if options.mistakes:
        mistakes.save(options.mistakes)


if __name__ == "__main__":
    main()
