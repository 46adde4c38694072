"""Compose a PDF of exam sheets as a feeder scans them, read the student numbers, and check that nobody is mistaken.

    python -m tests.checks.exam DATA/scans-check [--pages 120] [--keep FOLDER]

The numbers are consecutive, so that one wrong digit often spells a classmate. Every tenth is not on the class list.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
import pypdfium2
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

Hand = Callable[[str], Image.Image]  # a digit to its picture, dark on white

MM = 200 / 25.4  # pixels
A4 = (210, 297)  # mm
BOX, BOXES_AT = (10, 13), (118, 17)  # mm
REGION = (0.55, 0.04, 0.97, 0.12)
FIRST_NUMBER, LENGTH = 2417580, 8
FONT = Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf"
FORM = f"""[fields.student]
region = {list(REGION)}
length = {LENGTH}
digits_only = true
allowed = {{ file = "class.csv", column = "Student no" }}
"""


def blank_sheet() -> Image.Image:
    sheet = Image.new("L", (round(A4[0] * MM), round(A4[1] * MM)), 255)
    draw = ImageDraw.Draw(sheet)

    def write(x: float, y: float, text: str, size: float) -> None:
        draw.text((x * MM, y * MM), text, 20, ImageFont.truetype(str(FONT), round(size * MM)))

    write(18, 14, "Linear Algebra II", 7)
    write(18, 24, "Final exam, 90 minutes", 4)
    write(BOXES_AT[0], BOXES_AT[1] - 5, "Student number", 3.3)
    for index in range(LENGTH):
        left, top = BOXES_AT[0] + index * BOX[0], BOXES_AT[1]
        draw.rectangle([edge * MM for edge in (left, top, left + BOX[0], top + BOX[1])], outline=40, width=2)
    for question in range(5):
        top = 42 + 48 * question
        write(18, top, f"{question + 1}. Find the eigenvalues of the matrix, and show your work. (4 points)", 4)
        for line in range(1, 5):
            draw.line([edge * MM for edge in (18, top + 4 + 9 * line, 195, top + 4 + 9 * line)], 130)
    return sheet


def filled_sheet(blank: Image.Image, number: str, hand: Hand, rng: np.random.Generator) -> Image.Image:
    """The number in the boxes, on a sheet fed up to 3 mm off and 1.5 degrees askew."""
    ink = Image.new("L", blank.size, 255)
    for index, digit in enumerate(number):
        picture = hand(digit)
        scale = min(rng.uniform(7, 9.5) * MM / picture.height, 8.5 * MM / picture.width)
        picture = picture.resize([max(1, round(side * scale)) for side in picture.size], Image.Resampling.LANCZOS)
        middle = (np.add(BOXES_AT, np.multiply(BOX, (index + 0.5, 0.5))) + rng.uniform(-1, 1, 2)) * MM
        ink.paste(0, tuple(np.rint(middle - np.divide(picture.size, 2)).astype(int)), ImageOps.invert(picture))
    shift = tuple(rng.uniform(-3, 3, 2) * MM)
    sheet = ImageChops.multiply(blank, ink)
    sheet = sheet.rotate(rng.uniform(-1.5, 1.5), Image.Resampling.BILINEAR, translate=shift, fillcolor=255)
    pixels = np.asarray(sheet.filter(ImageFilter.BoxBlur(0.3))) * np.float32(rng.uniform(0.9, 0.97))
    return Image.fromarray((pixels + rng.integers(0, 7, pixels.shape, np.uint8)).astype(np.uint8))


def scanned_hands(folder: Path, rng: np.random.Generator) -> Callable[[], Hand]:
    """Each call gives the hand of one writer of a set like scans-check."""
    writers: dict[str, dict[str, list[Path]]] = {}
    for path in sorted(folder.glob("[0-9]/*.png")):
        writers.setdefault(path.name[:3], {}).setdefault(path.parent.name, []).append(path)

    def cut_out(paths: list[Path]) -> Image.Image:
        pixels = np.asarray(Image.open(paths[rng.integers(len(paths))]).convert("L"), float)
        picture = Image.fromarray((255 * pixels / np.median(pixels)).clip(0, 255).astype(np.uint8))
        darkest = picture.getextrema()[0]
        left, top, right, bottom = picture.point(lambda tone: tone < (darkest + 2 * 255) / 3).getbbox()
        return picture.crop(
            (max(left - 2, 0), max(top - 2, 0), min(right + 2, picture.width), min(bottom + 2, picture.height))
        )

    def next_hand() -> Hand:
        writer = writers[rng.choice(sorted(writers))]
        return lambda digit: cut_out(writer[digit])

    return next_hand


def compose(folder: Path, pages: int, next_hand: Callable[[], Hand], rng: np.random.Generator) -> None:
    """Write exam.pdf, exam.toml, class.csv and truth.json."""
    numbers = [f"{FIRST_NUMBER + index:0{LENGTH}}" for index in range(pages)]
    unlisted = set(rng.choice(numbers, max(1, pages // 10), replace=False).tolist())
    listed = [number for number in numbers if number not in unlisted]
    document, blank = pypdfium2.PdfDocument.new(), blank_sheet()
    points = [side * 72 / 25.4 for side in A4]
    for number in numbers:
        jpeg = io.BytesIO()
        filled_sheet(blank, number, next_hand(), rng).save(jpeg, "JPEG", quality=75)
        jpeg.seek(0)
        scan, page = pypdfium2.PdfImage.new(document), document.new_page(*points)
        scan.load_jpeg(jpeg, inline=True)
        scan.set_matrix(pypdfium2.PdfMatrix().scale(*points))
        page.insert_obj(scan)
        page.gen_content()
    folder.mkdir(parents=True, exist_ok=True)
    document.save(folder / "exam.pdf")
    (folder / "exam.toml").write_text(FORM)
    (folder / "class.csv").write_text("Name;Student no\n" + "".join(f"Student {n[-3:]};{n}\n" for n in listed))
    (folder / "truth.json").write_text(json.dumps({"numbers": numbers, "listed": listed}))


def measure(folder: Path) -> dict[str, int]:
    """Read what `compose` wrote, and count."""
    command = [sys.executable, "-m", "edge_mnn", "read", "--json", "--form", folder / "exam.toml", folder / "exam.pdf"]
    readings = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    truth = json.loads((folder / "truth.json").read_text())
    sheets = [(number, read["text"], read["status"]) for number, read in zip(truth["numbers"], readings, strict=True)]
    return {
        "pages": len(sheets),
        "read exactly": sum(text == number for number, text, _ in sheets),
        "listed": len(truth["listed"]),
        "listed and ok": sum(status == "ok" and text == number for number, text, status in sheets),
        "taken for someone else": sum(status == "ok" and text != number for number, text, status in sheets),
    }


def passes(counts: dict[str, int]) -> bool:
    """The class's numbers are consecutive, so nearly any misreading of the last digits is a classmate's."""
    return counts["taken for someone else"] == 0 and counts["listed and ok"] >= 0.9 * counts["listed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scans", type=Path, help="a folder of <digit>/<writer>...png")
    parser.add_argument("--pages", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="keep the files in this folder; if they are there, only read them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, rng = options.keep or Path(scratch), np.random.default_rng(options.seed)
        if not (folder / "truth.json").exists():
            compose(folder, options.pages, scanned_hands(options.scans, rng), rng)
        counts = measure(folder)
    print(", ".join(f"{name}: {count}" for name, count in counts.items()))
    sys.exit(0 if passes(counts) else 1)


if __name__ == "__main__":
    main()
