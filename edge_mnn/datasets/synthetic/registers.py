"""Cut single digits out of pictures of whole numbers from ruled registers."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from edge_mnn.nn.network import Floats
from edge_mnn.ocr.paper import Grey
from edge_mnn.ocr.strips import slant_of

STROKE = 0.25  # in ink, where the pen is near 1


def without_ruling(grey: Grey) -> Grey:
    """What is dark through most of a column or a row is ruling."""
    level = grey.astype(np.float32)
    paper = np.percentile(level, 75)
    for axis in (0, 1):
        level += np.maximum(paper - np.percentile(level, 70, axis=axis, keepdims=True), 0)
    return np.minimum(level, np.maximum(grey, paper)).astype(np.uint8)


def upright(ink: Floats, slant: float) -> Floats:
    """Ink (h, w) with that slant taken out, and room for it on both sides."""
    margin, shear = len(ink) // 2, [[1, 0], [-slant, 1]]
    return ndimage.affine_transform(np.pad(ink, ((0, 0), (margin, margin))), shear, (0, slant * margin)).clip(0, 1)


def separate_digits(path: Path, text: str) -> list[tuple[str, Floats]]:
    """Each digit of the text with its ink (h, w), upright. None of them, unless each is one piece by itself."""
    with Image.open(path) as picture:
        darkness = 255 - without_ruling(np.asarray(picture.convert("L"))).astype(np.float32)
    darkness -= np.median(darkness)
    ink = np.clip(darkness / (0.8 * np.percentile(darkness, 99.5) + 1), 0, 1)
    ink = upright(ink, 0.8 * slant_of(ink))
    pieces, _ = ndimage.label(ink > STROKE, np.ones((3, 3)))
    boxes = sorted(enumerate(ndimage.find_objects(pieces), 1), key=lambda each: each[1][1].start + each[1][1].stop)
    sizes = np.array([pieces[box].shape for _, box in boxes]).reshape(-1, 2)
    tall = sizes[:, 0] > 0.4 * sizes[:, 0].max(initial=0)
    digits = [character for character in text if character.isdigit()]
    has_loose_strokes = (sizes[~tall].max(axis=1) > 0.3 * sizes[:, 0].max(initial=0)).any()
    if tall.sum() != len(digits) or has_loose_strokes:
        return []
    own = [ink * ndimage.binary_dilation(pieces == boxes[index][0]) for index in np.flatnonzero(tall)]
    # A rest of the ruling beside two digits that touch would give the right count, and the wrong labels.
    is_sound = all(each.max() > 0.7 and not each[[0, -1]].any() for each in own)
    return list(zip(digits, own, strict=True)) if is_sound and (sizes[tall, 1] < 1.25 * sizes[tall, 0]).all() else []
