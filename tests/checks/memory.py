"""Read the largest pictures of each format that are accepted, and some that are not, and hold each peak under 250 MB.

python -m tests.checks.memory
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support.measured import edge_mnn

MOST_MEGABYTES = 250
A4_600, A4_1200 = (4961, 7016), (9921, 14031)
LZW = {"compression": "tiff_lzw"}
# The name, the size, the mode, the encoder's options, and whether it must be read.
PICTURES = [
    ("a4-1200.png", A4_1200, "RGBA", {"compress_level": 1}, True),
    ("palette.png", (11000, 15000), "P", {"compress_level": 1, "transparency": 0}, True),
    ("deep.png", (8000, 10300), "I;16", {"compress_level": 1}, True),
    ("a4-600.tif", A4_600, "RGB", LZW, True),
    ("fax.tif", A4_1200, "1", {"compression": "group4"}, True),
    ("floats.tif", (5500, 7400), "F", {}, True),
    ("one-strip.tif", A4_600, "RGB", LZW | {"strip_size": 2**30}, True),
    ("largest.bmp", (5500, 7500), "RGB", {}, True),
    ("largest.gif", (6400, 8500), "L", {}, True),
    ("a4-600.pdf", A4_600, "RGB", {"resolution": 600}, True),
    ("baseline.jpg", (12240, 16320), "L", {}, True),
    ("progressive.jpg", (6000, 8000), "RGB", {"progressive": True}, True),
    ("progressive-444.jpg", (6000, 8000), "RGB", {"progressive": True, "subsampling": 0}, True),
    ("progressive-cmyk.jpg", (6000, 8000), "CMYK", {"progressive": True}, False),
    ("phone.webp", (3120, 4160), "RGB", {"method": 0}, True),
    ("large.webp", (6000, 8000), "RGB", {"method": 0}, False),
    ("phone.heic", (4284, 5712), "RGB", {"enc_params": {"preset": "ultrafast"}, "tile_size": 1024}, True),
    ("48mp.heic", (6048, 8064), "RGB", {"enc_params": {"preset": "ultrafast"}, "tile_size": 512}, True),
]


def make(path, size, mode, options):
    import pillow_heif
    from PIL import Image

    from tests.support.pictures import written

    pillow_heif.register_heif_opener()
    page = Image.new("L", (600, 800), 255)
    page.paste(written("27", 200), (100, 200))
    page = page.convert("I" if mode == "I;16" else mode, dither=Image.Dither.NONE).convert(mode)
    page.resize(size, Image.Resampling.NEAREST).save(path, **options)


def main():
    missed = False
    # Made in another process, as a child's peak cannot read lower than its parent's memory.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as maker:
        for name, size, mode, options, is_read in PICTURES:
            path = Path(folder, name)
            maker.submit(make, path, size, mode, options).result()
            run = edge_mnn("read", path, may_fail=True)
            path.unlink()
            result = run.output.removeprefix(f"{path}: ").strip()
            missed |= run.megabytes >= MOST_MEGABYTES or (
                result.split()[0] != "27" if is_read else "too large" not in result
            )
            print(f"{name:<20}{size[0] * size[1] / 1e6:4.0f} megapixels{run.megabytes:5.0f} MB  {result[:50]}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
