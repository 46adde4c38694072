"""Hold a real service with the replay camera to the camera's promises, and measure it."""

import io
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import click

from edge_mnn.disk import write_whole
from edge_mnn.store.client import ask
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from tests.checks.inbox import is_ready, new_home, serving, until
from tests.support import usage

FULL_SIZE = (1280, 960)
MOST_MB, MOST_GROWTH_MB, MOST_SHARE = 150, 2, 0.02


def elsewhere(function: Callable[..., Any], *arguments: Any) -> Any:
    """Draw in another process: numpy in this one would share pages with the service, and flatter its memory."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def film_shift(home: Home, cards: int, seed: int, size: tuple[int, int]) -> tuple[list[str], list[int]]:
    """The cards' texts, and the number of frames in the folders part-0 and part-1."""
    from tests.support import film

    texts = film.card_texts(cards, seed)
    parts = film.shift(film.Studio(seed, size), texts)
    return texts, [film.save(frames, home.root / f"part-{number}") for number, frames in enumerate(parts)]


def film_still(home: Home) -> None:
    from tests.support import film

    studio = film.Studio(size=FULL_SIZE)
    studio.card = studio.write("58")
    film.save(studio.still(5), home.root / "part-0")


def long_pdf(pages: int) -> bytes:
    import numpy as np
    from PIL import Image

    from edge_mnn.datasets.drawn import draw_picture

    sheet, content = Image.new("L", (1654, 2339), 255), io.BytesIO()
    sheet.paste(draw_picture("2027", np.random.default_rng(1), 120), (500, 600))
    sheet.save(content, "PDF", save_all=True, append_images=[sheet] * (pages - 1), resolution=200)
    return content.getvalue()


def replay(home: Home, part: int, fps: float) -> None:
    """A card must rest for as many frames as with the default settings, however fast they are played."""
    home.config.write_text(f"[camera]\nenabled = true\nreplay = 'part-{part}'\nfps = {fps}\nrest_seconds = {5 / fps}")


def wait_for_frames(home: Home, count: int) -> None:
    until(lambda: is_ready(home) and ask(home, "status")["camera"]["frames"] >= count)


def rows(home: Home) -> list[Any]:
    with History(home) as history:
        return list(history.readings())


def require(holds: bool, promise: str) -> None:
    if not holds:
        raise click.ClickException(f"not as promised: {promise}")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--count", default=50, type=click.IntRange(2))
@click.option("--seed", default=0)
def cards(count: int, seed: int) -> None:
    """One record a card, through hands, blur, noise, drifting light, a night and a `kill -9`."""
    with new_home() as home:
        texts, lengths = elsewhere(film_shift, home, count, seed, (640, 480))
        for part, length in enumerate(lengths):
            replay(home, part, fps=1000)
            with serving(home):
                wait_for_frames(home, length + 10)
        records = rows(home)
    ok = [(row.text, text) for row, text in zip(records, texts, strict=False) if row.status == "ok"]
    wrong = sum(read != written for read, written in ok)
    click.echo(f"{count} cards in {sum(lengths)} frames: {len(records)} records, {len(ok)} ok, {wrong} of those wrong")
    require(len(records) == count and not wrong, f"{texts} gave {[row.text for row in records]}")


@main.command()
@click.option("--frames", default=100_000, type=click.IntRange(1000))
@click.option("--seconds", default=30.0, help="How long to measure the share of a core.")
def still(frames: int, seconds: float) -> None:
    """A still scene costs little time, writes nothing, and lets no memory grow."""
    with new_home() as home:
        elsewhere(film_still, home)
        replay(home, 0, fps=5)
        with serving(home) as service:
            wait_for_frames(home, 20)
            share = usage.share_of_a_core(service.pid, seconds)
        replay(home, 0, fps=1000)
        with serving(home) as service:
            wait_for_frames(home, 500)
            first, written = usage.megabytes(service.pid), usage.bytes_written(service.pid)
            while ask(home, "status")["camera"]["frames"] < 500 + frames:
                time.sleep(1)
            last, written = usage.megabytes(service.pid), usage.bytes_written(service.pid) - written
        count = len(rows(home))
    click.echo(f"{share:.2%} of a core at 5 frames a second")
    click.echo(f"over {frames} frames: {first:.1f} MB to {last:.1f} MB, {written} bytes written, {count} record")
    require(share <= MOST_SHARE, f"at most {MOST_SHARE:.0%} of a core")
    require(last <= min(MOST_MB, first + MOST_GROWTH_MB), f"flat memory under {MOST_MB} MB")
    require((written, count) == (0, 1), "one record, and no more writes")


@main.command()
@click.option("--pages", default=500, type=click.IntRange(1, 500))
def pdf(pages: int) -> None:
    """Cards are recorded while a long PDF is read."""
    with new_home() as home:
        texts, _ = elsewhere(film_shift, home, 16, 0, FULL_SIZE)
        content, peak = elsewhere(long_pdf, pages), 0.0
        replay(home, 0, fps=30)
        home.config.write_text(home.config.read_text() + "\n[inbox]\nquiet_seconds = 0")
        with serving(home) as service, History(home) as history:
            wait_for_frames(home, 1)
            write_whole(home.inbox / "long.pdf", content)
            while history.counts().total() < pages:
                peak = max(peak, usage.megabytes(service.pid))
                time.sleep(0.2)
            before = [row.text for row in rows(home)[:-pages] if row.source == "camera"]
    click.echo(f"{len(before)} cards were recorded during {pages} pages, in at most {peak:.0f} MB")
    require(0 < len(before) <= len(texts) // 2, "cards are recorded meanwhile, each once")
    require(peak <= MOST_MB, f"under {MOST_MB} MB")


if __name__ == "__main__":
    main()
