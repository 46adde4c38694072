"""Make up what a camera over a workshop's table sees, as a folder of frames for the replay camera.

Cards are put down and taken away by a hand, in drifting light, with noise, blur, passing shadows and a night.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from edge_mnn.datasets.drawn import draw_picture

Frames = Iterator[NDArray[np.uint8]]
Point = tuple[float, float]  # as fractions of the frame
REST = 8  # frames: a little more than the default time to rest


class Studio:
    """A table, a light and a camera. Each action yields the frames that show it."""

    def __init__(
        self, seed: int = 0, size: tuple[int, int] = (640, 480), table: int = 110, grain: float = 5, noise: float = 3
    ) -> None:
        self.rng, self.size, self.noise = np.random.default_rng(seed), size, noise
        wood = ndimage.gaussian_filter(self.rng.normal(size=size[::-1]), (2, 40))
        self.table = Image.fromarray((table + grain * wood / wood.std()).clip(0, 255).astype(np.uint8))
        self.specks = self.rng.standard_normal((size[1] + 64, size[0] + 64), np.float32)
        self.card: Image.Image | None = None
        self.place, self.angle = (0.5, 0.5), 0.0
        self.light, self.count = 1.0, 0
        self.staged: object = None  # what `scene` was drawn from

    def write(self, text: str) -> Image.Image:
        width, height = self.size
        card = Image.new("L", (int(0.62 * width), int(0.5 * height)), 255)
        if text:
            writing = draw_picture(text, self.rng, height=height // 7)
            card.paste(writing, ((card.width - writing.width) // 2, (card.height - writing.height) // 2))
        return card.point(lambda grey: 45 + 0.68 * grey)

    def frame(self, hand: Point | None = None, blur: float = 0, shadow: float | None = None) -> NDArray[np.uint8]:
        width, height = self.size
        if self.staged != (staging := (self.card, self.place, self.angle, hand, blur)):
            self.staged, self.scene = staging, self._scene(hand, blur)
        self.count += 1
        pixels = self.scene * np.float32(self.light * (0.9 + 0.2 * np.sin(self.count / 90)))
        if shadow is not None:
            pixels *= 1 - 0.4 / (1 + np.exp((np.abs(np.linspace(0, 1, width) - shadow) - 0.2) * 60)).astype(np.float32)
        top, left = self.rng.integers(64, size=2)
        return (
            (pixels + self.noise * self.specks[top : top + height, left : left + width]).clip(0, 255).astype(np.uint8)
        )

    def still(self, count: int = REST, **look: float | Point) -> Frames:
        for _ in range(count):
            yield self.frame(**look)  # type: ignore[arg-type]

    def put(self, card: Image.Image, exactly: bool = False) -> Frames:
        """A hand brings a card, and leaves. `exactly` is a holder that gives every card the same place."""
        x, y = (0.5, 0.5) if exactly else self.rng.uniform(0.42, 0.58, 2)
        self.card, self.angle = card, 0 if exactly else self.rng.uniform(-5, 5)
        for lag in (0.6, 0.25, 0.05, 0):
            self.place = (x, y + lag)
            yield self.frame(hand=(x + 0.15, y + lag + 0.15), blur=10 * lag)
        yield self.frame(hand=(x + 0.2, y + 0.4))

    def take(self) -> Frames:
        x, y = self.place
        yield self.frame(hand=(x + 0.2, y + 0.3))
        for lag in (0.05, 0.3, 0.7):
            self.place = (x, y + lag)
            yield self.frame(hand=(x + 0.15, y + lag + 0.15), blur=6 * lag)
        self.card = None

    def wave(self) -> Frames:
        for x in np.linspace(0, 1, 6):
            yield self.frame(hand=(x, 0.4), blur=1)

    def lean(self, offset: float) -> Frames:
        """A hand comes to rest on the number, or on a part of it."""
        yield from self.still(hand=(self.place[0] + offset, self.place[1] - 0.12))

    def nudge(self) -> Frames:
        yield self.frame(hand=(self.place[0] + 0.25, self.place[1] + 0.2))
        self.place = tuple(self.place + self.rng.uniform(-0.04, 0.04, 2))
        self.angle += self.rng.uniform(-4, 4)

    def shade(self) -> Frames:
        """A shadow passes, and stops for a while with its edge on the number."""
        for step, middle in enumerate(np.linspace(-0.2, 1.2, 8)):
            yield from self.still(REST if step == 5 else 1, shadow=middle - 0.1)

    def refocus(self) -> Frames:
        yield from self.still(blur=self.size[0] / 160)

    def night(self, frames: int = 40) -> Frames:
        for self.light in [*np.geomspace(1, 0.01, frames), *[0.01] * REST, *np.geomspace(0.01, 1, frames)]:
            yield self.frame()

    def _scene(self, hand: Point | None, blur: float) -> NDArray[np.float32]:
        scene = self.table.copy()
        if self.card:
            card = self.card.convert("LA").rotate(self.angle, Image.Resampling.BILINEAR, expand=True)
            left, top = np.multiply(self.place, self.size) - np.divide(card.size, 2)
            scene.paste(card.getchannel("L"), (round(left), round(top)), card.getchannel("A"))
        if hand:
            self._draw_hand(scene, hand)
        return np.asarray(scene.filter(ImageFilter.GaussianBlur(0.6 + blur)), np.float32)

    def _draw_hand(self, scene: Image.Image, tip: Point) -> None:
        x, y, unit = tip[0] * scene.width, tip[1] * scene.height, scene.width / 22
        pen = ImageDraw.Draw(scene)
        pen.rectangle((x - 1.6 * unit, y + 5 * unit, x + 1.6 * unit, y + 30 * unit), 140)
        pen.ellipse((x - 2.3 * unit, y + 2 * unit, x + 2.3 * unit, y + 7 * unit), 145)
        for finger, length in enumerate((0.6, 0, 0.2, 1)):
            left = x + (finger - 2) * 1.05 * unit
            pen.rounded_rectangle((left, y + length * unit, left + unit, y + 4 * unit), unit / 2, 150 - 4 * finger)


def card_texts(count: int, seed: int = 0) -> list[str]:
    """Numbers of one to four digits. Every fifth is the same as the one before it."""
    rng = np.random.default_rng(seed)
    texts = [str(rng.integers(10 ** rng.integers(1, 5))) for _ in range(count)]
    return [texts[index - (index % 5 == 4)] for index in range(count)]


def shift(studio: Studio, texts: list[str]) -> Iterator[Frames]:
    """A day's work, in two parts. A card lies on the table between them, where a restart does most harm."""
    upsets = [
        studio.wave,
        studio.shade,
        studio.nudge,
        studio.refocus,
        lambda: studio.lean(0),
        lambda: studio.lean(0.1),
    ]

    def cards(numbers: range) -> Frames:
        yield from studio.still()
        for number in numbers:
            again = studio.card if number and texts[number] == texts[number - 1] else None
            if studio.card:
                yield from studio.take()
                yield from studio.still(REST if again or number % 3 else 0)
            yield from studio.put(again or studio.write(texts[number]), exactly=number % 10 in (3, 4))
            yield from studio.still()
            yield from studio.night() if number == len(texts) // 3 else upsets[number % len(upsets)]()
            yield from studio.still()

    return map(cards, (range(len(texts) // 2), range(len(texts) // 2, len(texts))))


def save(frames: Frames, folder: Path) -> int:
    """Add frames to a folder, and return how many. They appear together: a replay camera would rest on the last."""
    folder.mkdir(parents=True, exist_ok=True)
    names = []
    for number, frame in enumerate(frames, len(list(folder.iterdir())) + 1):
        names.append(f"{number:06}.jpg")
        Image.fromarray(frame).save(folder / f".{names[-1]}", quality=90)
    for name in names:
        (folder / f".{name}").rename(folder / name)
    return len(names)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--cards", default=5, type=click.IntRange(1))
@click.option("--seed", default=0)
def main(folder: Path, cards: int, seed: int) -> None:
    texts = card_texts(cards, seed)
    count = sum(save(frames, folder) for frames in shift(Studio(seed), texts))
    click.echo(f"{count} frames show these cards: {' '.join(texts)}")


if __name__ == "__main__":
    main()
