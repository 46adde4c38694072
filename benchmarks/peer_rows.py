"""The rows that time a command or the library, most of them against a peer."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from statistics import mean, median

import click

from benchmarks.bench import OURS, Bench, Result, as_fast, at_most

PICTURES = 60  # of each set; PP-OCR's detection takes about a second for each, and gets fewer
READERS = ["edge_mnn", "ppocr", "opencv", "tesseract", "book"]
QUICK = {"edge_mnn", "edge_mnn_display", "pillow", "ppocr"}  # timed twice, and the lesser counts


def _digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def _compare(bench: Bench, name: str, readers: list[str] = READERS, count: int = PICTURES) -> dict[str, float]:
    """Print each reader's time, memory and accuracy on a set, and return its mean milliseconds."""
    sample, times = bench.pictures(name, count), {}
    click.echo(f"  {name}, {len(sample)} pictures")
    for reader in readers:
        if reader == "tesseract" and not shutil.which(reader):
            click.echo("    tesseract is not installed: apt install tesseract-ocr")
            continue
        paths = sample[::3] if reader == "tesseract" else sample  # it is far too slow to be a rival
        results, run = bench.timed(reader, paths, 2 if reader in QUICK else 1)
        right = mean(
            _digits(result["text"]) == _digits(path.parent.name) for result, path in zip(results, paths, strict=True)
        )
        each = [result["ms"] for result in results]
        times[reader] = mean(each)
        timing = f"{mean(each):8.2f} ms (median {median(each):7.2f})"
        click.echo(f"    {reader:<17}{timing}{run.megabytes:6.0f} MB{right:8.1%} of {len(paths)} right")
    return times


def _against_ppocr(bench: Bench, work: str, names: list[str], target: float) -> Iterator[Result]:
    for name in names:
        times = _compare(bench, name)
        yield as_fast(f"{work} ({name})", times["ppocr"] / times["edge_mnn"], target, "as PP-OCR's reader")


def digit(bench: Bench) -> Iterator[Result]:
    """A scan or drawing of one digit, file to text."""
    yield from _against_ppocr(bench, "one digit", ["scans-check"], 12)
    times = _compare(bench, "drawn-check", [*READERS, "pillow"])
    yield at_most("a drawing of one digit", times["edge_mnn"] / times["pillow"], 1.5, " times its decoding")


def number(bench: Bench) -> Iterator[Result]:
    """A number of several digits."""
    yield from _against_ppocr(bench, "a number", ["cheques-check", "cells-check", "logbook-check"], 4)
    yield from _against_ppocr(bench, "lines of numbers", ["numbers-check"], 2)


def display(bench: Bench) -> Iterator[Result]:
    """A display or a counter."""
    for name in "lcd-check", "led-check", "wheels-check":
        times = _compare(bench, name, ["edge_mnn_display", "ppocr"])
        yield as_fast(f"a display ({name})", times["ppocr"] / times["edge_mnn_display"], 4, "as PP-OCR's reader")


def photo(bench: Bench) -> Iterator[Result]:
    """A phone photo, file to text."""
    yield from _against_ppocr(bench, "a phone photo", ["photos-check"], 4)
    times = _compare(bench, "photos-check", ["edge_mnn", "ppocr_detect"], 12)
    yield as_fast("a phone photo", times["ppocr_detect"] / times["edge_mnn"], 30, "as PP-OCR with detection")


def jpeg(bench: Bench) -> Iterator[Result]:
    """A 12-megapixel JPEG, against Pillow's quickest decode."""
    ours, decode = (bench.timed(reader, [bench.made("12mp.jpg")], 10)[0][0] for reader in ("edge_mnn", "pillow"))
    small = mean(result["ms"] for result in bench.timed("edge_mnn", bench.pictures("photos-check", PICTURES), 2)[0])
    click.echo(
        f"  read as {ours['text']!r} in {ours['ms']:.1f} ms; Pillow {decode['ms']:.1f} ms; a small photo {small:.1f} ms"
    )
    yield at_most("a 12-megapixel JPEG", ours["ms"], round(1.5 * decode["ms"] + small, 1), " ms")


def cold(bench: Bench) -> Iterator[Result]:
    """`edge-mnn read` of one picture, from a cold start."""
    picture = bench.pictures("photos-check", 1)
    pairs = [(bench.run(*OURS, "read", *picture), bench.timed("ppocr", picture)[1]) for _ in range(5)]
    ours, theirs = (min(runs, key=lambda run: run.seconds) for runs in zip(*pairs, strict=True))
    for name, run in ("edge_mnn", ours), ("ppocr", theirs):
        click.echo(f"  {name:<13}{1000 * run.seconds:6.0f} ms{run.megabytes:6.0f} MB")
    yield as_fast("a cold start", theirs.seconds / ours.seconds, 3, "as PP-OCR's")


def memory(bench: Bench) -> Iterator[Result]:
    """The peak memory of `read` on large files."""
    form = ["--form", bench.made("exam") / "exam.toml"]
    for work, name, options in [
        ("a 48-megapixel JPEG", "48mp.jpg", []),
        ("a grey 600 dpi A4 scan", "600dpi.png", []),
        ("a 500-page PDF", "500-pages.pdf", form),
    ]:
        run = bench.run(*OURS, "read", bench.made(name), *options)
        click.echo(f"  {work}: {run.seconds:.2f} s, {run.megabytes:.0f} MB")
        yield at_most(f"memory: {work}", run.megabytes, 150, " MB")


def cores(bench: Bench) -> Iterator[Result]:
    """A large folder on one core and on two, by the clock."""
    if len(bench.cores) < 2:
        yield Result("a large folder", "not measured: there is one core", "1.7 times", False)
        return
    for command in "read", "evaluate":
        one, two = (bench.run(*OURS, command, bench.made("large-folder"), cores=n).wall_seconds for n in (1, 2))
        click.echo(f"  {command} of scans-check twice over: {one:.1f} s on one core, {two:.1f} s on two")
        yield as_fast(f"a large folder with `{command}`", one / two, 1.7, "on two cores")


def exam(bench: Bench) -> Iterator[Result]:
    """A 120-page exam PDF, one field a page. Our time includes the start, and PP-OCR's does not."""
    folder = bench.made("exam")
    ours = bench.run(*OURS, "read", "--json", "--form", folder / "exam.toml", folder / "exam.pdf")
    (theirs,), their_run = bench.timed("ppocr_exam", [folder / "exam.pdf"])
    numbers = json.loads((folder / "truth.json").read_text())["numbers"]
    for name, seconds, run, texts in [
        ("edge_mnn", ours.seconds, ours, [json.loads(line)["text"] for line in ours.output.splitlines()]),
        ("ppocr", theirs["ms"] / 1000, their_run, theirs["text"].split("\n")),
    ]:
        right = mean(_digits(text) == wanted for text, wanted in zip(texts, numbers, strict=True))
        click.echo(f"  {name:<13}{seconds:6.1f} s{run.megabytes:6.0f} MB{right:8.1%} right")
    yield as_fast("a 120-page exam PDF", theirs["ms"] / 1000 / ours.seconds, 2, "as rendering and PP-OCR's reader")


def training(bench: Bench) -> Iterator[Result]:
    """Training to 99% on MNIST, against PyTorch with the same network and recipe."""
    results = []
    for python, trainer in (sys.executable, "edge_mnn"), (bench.peers_python, "pytorch"):
        run = bench.run(python, "-m", "benchmarks.training", trainer, bench.data / "mnist")
        results.append(json.loads(run.output))
        figures = "{seconds:6.1f} s, of which {loop_seconds:.1f} in the loop{accuracy:8.2%} right".format(**results[-1])
        click.echo(f"  {trainer:<13}{figures}{run.megabytes:6.0f} MB")
    ours, theirs = results
    yield Result("training: accuracy", f"{ours['accuracy']:.2%}", "at least 99%", ours["accuracy"] >= 0.99)
    for work, key in ("training to 99%, start to finish", "seconds"), ("training to 99%, loop alone", "loop_seconds"):
        yield as_fast(work, theirs[key] / ours[key], 2, "as PyTorch")


ROWS = [digit, number, display, photo, jpeg, cold, memory, cores, exam, training]
