"""Given DATA TARGET, make one of the benchmark's large inputs. The target's name says which."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageOps

from tests.checks import exam


def enlarged(data: Path, size: tuple[int, int], mode: str) -> Image.Image:
    """A real phone photo of a 3, with a sensor's noise, so that it is no quicker to decode than one of that size."""
    photo = Image.open(max(data.glob("photos-check/3/*.jpg"), key=lambda path: (Image.open(path).size, path)))
    upright = ImageOps.exif_transpose(photo).convert(mode)
    pixels = np.minimum(np.atleast_3d(ImageOps.fit(upright, size, Image.Resampling.BILINEAR)), 243)
    pixels += np.random.default_rng(0).integers(0, 12, (*pixels.shape[:2], 1), np.uint8)
    return Image.fromarray(pixels.squeeze())


def copied_pile(pile: Path, target: Path, sheets: int) -> None:
    """Its form as exam.toml, and its first sheet so many times, in PDFs of 100 pages."""
    shutil.copytree(pile, target, ignore=shutil.ignore_patterns("scans", "form.toml"))
    shutil.copy(pile / "form.toml", target / "exam.toml")
    (target / "scans").mkdir()
    document = pypdfium2.PdfDocument.new()
    document.import_pages(pypdfium2.PdfDocument(pile / "scans/pile.pdf"), [0] * 100)
    for part in range(sheets // 100):
        document.save(target / f"scans/{part}.pdf")


def make(data: Path, target: Path) -> None:
    rng = np.random.default_rng(0)
    match target.name:
        case "12mp.jpg":
            enlarged(data, (3000, 4000), "RGB").save(target, quality=92)
        case "48mp.jpg":
            enlarged(data, (6000, 8000), "RGB").save(target, quality=92)
        case "600dpi.png":
            enlarged(data, (4961, 7016), "L").save(target, compress_level=1)
        case "exam":
            exam.compose(target, 120, exam.scanned_hands(data / "scans-check", rng), rng)
        case "500-pages.pdf":
            document = pypdfium2.PdfDocument.new()
            for _ in range(5):
                document.import_pages(pypdfium2.PdfDocument(target.parent / "exam/exam.pdf"), list(range(100)))
            document.save(target)
        case "large-folder":
            for path in data.glob("scans-check/*/*"):
                (target / path.parent.name).mkdir(parents=True, exist_ok=True)
                for copy in range(2):
                    shutil.copy(path, target / path.parent.name / f"{copy}-{path.name}")
        case "300-cells":
            for path in rng.choice(sorted(data.glob("logbook-learn/*/*")), 300, replace=False):
                (target / path.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target / path.parent.name)
        case "pile-100" | "pile-1000":
            copied_pile(data / "sheets-check/exam", target, int(target.name.removeprefix("pile-")))
        case "one-writer":
            for digit in "0123456789":
                (target / digit).mkdir(parents=True)
                for path in sorted(data.glob(f"scans-check/{digit}/*"))[:5]:
                    shutil.copy(path, target / digit)


if __name__ == "__main__":
    make(Path(sys.argv[1]), Path(sys.argv[2]))
