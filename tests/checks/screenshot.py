"""For scripts/screenshot: the review of a sheet that the package draws and the service reads, and its form."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

from edge_mnn.store.paths import Home
from tests.support.browsing import PHONE, chromium, png, running_page, write_form
from tests.support.covers import MARKS, STUDENT, TOTAL, cover
from tests.support.service import Service

HEIGHT = 790
RULES = {
    "student": (STUDENT, 'allowed = "class.csv"'),
    **{f"q{number}": (region, "min = 0\nmax = 10\ndecimals = 1") for number, region in enumerate(MARKS, 1)},
    "total": (TOTAL, 'sum_of = ["q1", "q2", "q3"]'),
}
# The first sheet's total is added up wrongly.
SHEETS = [("240517", "8", "6.5", "9", "22.5"), ("240538", "7", "4", "10", "21"), ("240562", "3", "9", "5", "17")]


def scanned(sheet: Image.Image) -> Image.Image:
    """A little askew, and grey."""
    page = sheet.rotate(0.7, Image.Resampling.BICUBIC, translate=(-14, 9), fillcolor=255)
    return page.point(lambda grey: 36 + grey * 0.84)


def fill(home: Home, service: Service) -> None:
    fields = (f"[fields.{name}]\nregion = {list(region)}\n{rules}\n" for name, (region, rules) in RULES.items())
    write_form(home, "quiz", "\n".join(['template = "blank.png"', *fields]))
    cover().save(home.forms / "blank.png")
    students = (f"{texts[0]},Student {letter}\n" for texts, letter in zip(SHEETS, "ABC", strict=True))
    (home.forms / "class.csv").write_text("Number,Name\n" + "".join(students))
    service.start()
    for count, texts in enumerate(SHEETS, 1):
        service.drop(f"quiz/scan-{count}.png", png(scanned(cover(*texts))))
        service.rows(count * len(RULES))


def photograph(home: Home) -> Image.Image:
    whole = Image.new("RGB", (1100 + 12 + 375, HEIGHT), "white")
    phone = PHONE | {"viewport": {"width": 375, "height": HEIGHT}, "color_scheme": "dark"}
    views = [("/review", {"viewport": {"width": 1100, "height": HEIGHT}}, 0), ("/setup/form", phone, 1112)]
    with running_page(home) as site, chromium() as browser:
        for path, device, left in views:
            page = browser.new_page(**device)
            page.goto(site.link.replace("/?", f"{path}?form=quiz&"))
            page.locator("#stage, .sheet").wait_for()
            page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
            whole.paste(Image.open(io.BytesIO(page.screenshot())), (left, 0))
    return whole


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        service = Service(home, home.root / "output.txt")
        try:
            fill(home, service)
            whole = photograph(home)
        finally:
            service.stop()
    whole.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE).save(target, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
