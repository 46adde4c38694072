"""For scripts/screenshot: the review page, on pictures that the package draws and the service reads."""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from edge_mnn.disk import write_whole
from edge_mnn.store.paths import Home
from tests.support.browsing import PHONE, chromium, png, running_page, written
from tests.support.service import Service

EXAM = "[fields.student]\nregion = [0.3, 0.06, 0.96, 0.3]\nlength = 8\n"
PICTURES = {
    "note.png": "7",
    "freezer.png": "-18",
    "exam/sheet-01.png": "00241758",
    "exam/sheet-02.png": "0024176",
    "weight.png": "36.5",
    "lot-card.png": "4092",
}


def on_paper(text: str, is_sheet: bool, seed: int) -> Image.Image:
    """The writing on unevenly lit paper."""
    ink = written(text, seed)
    page = Image.new("L", (1000, 700) if is_sheet else (560, 260), 255)
    page.paste(ink, ((page.width - ink.width) // 2 + 130 * is_sheet, 66))
    light = np.linspace(246, 215, page.width) - np.linspace(0, 12, page.height)[:, None]
    return ImageChops.multiply(page.point(lambda grey: 50 + grey * 0.8), Image.fromarray(light.astype(np.uint8)))


def fill(home: Home, service: Service) -> None:
    home.forms.mkdir()
    (home.forms / "exam.toml").write_text(EXAM)
    (home.inbox / "exam").mkdir(parents=True)
    service.start()
    for count, (name, text) in enumerate(PICTURES.items(), 1):
        write_whole(home.inbox / name, png(on_paper(text, "/" in name, count)))
        service.rows(count)


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        service = Service(home, home.root / "output.txt")
        try:
            fill(home, service)
        finally:
            service.stop()
        whole = Image.new("RGB", (1060 + 12 + 375, 640), "white")
        views = [("/", {"viewport": {"width": 1060, "height": 640}}, 0)]
        views += [("/review", PHONE | {"viewport": {"width": 375, "height": 640}, "color_scheme": "dark"}, 1072)]
        with running_page(home) as site, chromium() as browser:
            for path, device, left in views:
                page = browser.new_page(**device)
                page.goto(site.link.replace("/?", f"{path}?"), wait_until="networkidle")
                whole.paste(Image.open(io.BytesIO(page.screenshot())), (left, 0))
    whole.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE).save(target, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
