"""What a lens, a sensor, a scanner's threshold and a JPEG encoder make of a sheet."""

import io

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from edge_mnn.datasets.synthetic.paper import clouds, spread
from edge_mnn.nn.network import Floats
from edge_mnn.ocr.paper import Grey


def photograph(rng: np.random.Generator, level: Floats, height: float, contrast: float, clean: bool = False) -> Grey:
    """Brightness (h, w) in 0..1, with writing `height` pixels tall and `contrast` darker, which stays legible."""
    shape = level.shape
    coarse = max(1, height / spread(rng, 12, 24)) if rng.random() < 0.35 else 1  # a small picture, enlarged again
    if rng.random() < 0.55 and not clean:
        most = min(2.0, (0.04 if coarse > 1 else 0.025) * height)
        level = ndimage.gaussian_filter(level, rng.uniform(0.2, 0.3 + most) * rng.uniform(0.7, 1.2, 2), truncate=3)
    if coarse > 1:
        small = (max(2, round(shape[1] / coarse)), max(2, round(shape[0] / coarse)))
        level = np.asarray(Image.fromarray(level).resize(small, Image.Resampling.BILINEAR))
    if not clean:
        level = level + rng.standard_normal(level.shape, np.float32) * min(spread(rng, 0.001, 0.025), contrast / 14)
    picture = Image.fromarray((np.clip(level, 0, 1) * 255 + 0.5).astype(np.uint8))
    if rng.random() < 0.2:
        picture = picture.filter(ImageFilter.UnsharpMask(rng.uniform(1, 3), int(rng.uniform(40, 150)), 0))
    if rng.random() < 0.3:
        picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.uniform(45 if contrast > 0.15 else 80, 95)))
        picture = Image.open(file)
    return np.asarray(picture.resize(shape[::-1], Image.Resampling.BICUBIC))


def threshold(rng: np.random.Generator, darkness: Floats, height: float) -> Grey:
    """A black and white scan of darkness (h, w) with the pen at 1: strokes swell or break, and edges are ragged."""
    blurred = ndimage.gaussian_filter(darkness, rng.uniform(0.3, 0.3 + 0.025 * height), truncate=3)
    # Faint ruling comes through beside a stroke, whose halo adds to it, and then looks like a part of that.
    blurred *= 1 + rng.uniform(0, 3) * (blurred < 0.3) * ndimage.uniform_filter(darkness, int(height / 2))
    noise = clouds(rng, darkness.shape, spread(rng, 1, 3)) * rng.uniform(0.01, 0.07)
    return np.where(blurred + noise > rng.uniform(0.18, 0.45) * min(1, blurred.max() + 0.3), 0, 255).astype(np.uint8)
