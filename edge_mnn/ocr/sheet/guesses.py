"""First guesses at how a template's page lies in a picture. Each is a homography, which is then fitted and checked."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from edge_mnn.ocr.sheet.grids import closed_cells, four_corners
from edge_mnn.ocr.sheet.pixels import (
    Matrix,
    Pixels,
    Points,
    corners_of,
    darkness,
    grown,
    homography,
    mapped,
    quantiles,
    sampled,
    scaling,
    size_of,
    translation,
)

SIDE = 800  # the pixels along a page at which it is aligned
THUMBNAIL = 8  # times smaller
FEWEST_MATCHES = 8

Guess = tuple[float, Matrix]  # how promising it is, and from the template's pixels to the picture's


@dataclass(frozen=True)
class Overview:
    """A page's marks, in the forms that the guesses need. Each is worked out when it is first asked for."""

    dark: Pixels
    is_scan: bool  # paper fills the picture, evenly lit
    _features: dict[bool, tuple[Points, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, grey: Pixels) -> Self:
        dimmest, paper = quantiles(grown(grey[::8, ::8].copy(), 5), 0.02, 0.5)
        return cls(darkness(grey, 11, paper // 3), dimmest > 0.88 * paper > 170)

    @cached_property
    def smooth(self) -> Pixels:
        """Blurred, and with faint marks raised, so that thin and bold print look alike."""
        return cv2.LUT(cv2.GaussianBlur(self.dark, (0, 0), 1.0), RAISED)

    @cached_property
    def thumbnail(self) -> Pixels:
        return cv2.pyrDown(cv2.pyrDown(cv2.pyrDown(self.smooth)))

    @cached_property
    def outline(self) -> Points | None:
        """The corners of its largest grid."""
        return four_corners(np.concatenate(cells)) if (cells := closed_cells(self.dark)) else None

    def features(self, thorough: bool) -> tuple[Points, Any]:
        """ORB's points and their descriptors."""
        if thorough not in self._features:
            count, levels = (3000, 8) if thorough else (500, 3)
            orb = cv2.ORB.create(count, nlevels=levels, edgeThreshold=16, fastThreshold=15 if thorough else 30)
            points, descriptors = orb.detectAndCompute(cv2.GaussianBlur(self.dark, (3, 3), 0.6), None)
            self._features[thorough] = np.array([point.pt for point in points]) + 0.5, descriptors
        return self._features[thorough]


RAISED = (255 * np.tanh(np.maximum(np.arange(256) - 4, 0) / 70)).astype(np.uint8)


def as_fed(template: Overview, page: Overview) -> list[Guess]:
    """The page fills the picture, as in a scanner, in any turn and a little shifted."""
    size, guesses = size_of(template.dark), []
    pattern = template.thumbnail
    reach = max(pattern.shape) // 10
    for turns in range(4):
        corners = np.roll(corners_of((0, 0, *size_of(page.dark))), turns, axis=0)
        upright = size_of(page.dark)[:: -1 if turns % 2 else 1]
        if not 0.85 < upright[0] / upright[1] * size[1] / size[0] < 1.18:
            continue
        # By the width, which A4 and Letter nearly share.
        matrix = homography(corners_of((0, 0, *upright * size[0] / upright[0])), corners)
        shrink = scaling(1 / THUMBNAIL, 1 / THUMBNAIL)
        to_thumbnail = shrink @ matrix @ np.linalg.inv(shrink) @ translation(-reach, -reach)
        scores = cv2.matchTemplate(
            sampled(page.thumbnail, to_thumbnail, size_of(pattern) + 2 * reach, 0), pattern, cv2.TM_CCOEFF_NORMED
        )
        _, score, _, place = cv2.minMaxLoc(scores)
        if score > 0.5:
            guesses.append((score, matrix @ translation(*np.subtract(place, reach) * THUMBNAIL)))
    return guesses


def by_few_features(template: Overview, page: Overview) -> list[Guess]:
    return _by_features(template, page, thorough=False)


def by_many_features(template: Overview, page: Overview) -> list[Guess]:
    return _by_features(template, page, thorough=True)


def by_outline(template: Overview, page: Overview) -> list[Guess]:
    """A bare grid has no features that tell one crossing from the next, but it has four corners."""
    if template.outline is None or page.outline is None:
        return []
    return [(1, homography(template.outline, np.roll(page.outline, turns, axis=0))) for turns in range(4)]


def is_plausible(matrix: Matrix, points: Points) -> bool:
    """Whether a camera could see these points (n, 2) of a flat sheet so: not mirrored, folded or tiny."""
    corners = corners_of((*points.min(axis=0), *points.max(axis=0) + 1))
    depths = np.c_[corners, np.ones(4)] @ matrix[2]
    area = cv2.contourArea(mapped(corners, matrix).astype(np.float32), oriented=True)
    is_flat = depths.min() * depths.max() > 0 and np.abs(depths).max() < 3 * np.abs(depths).min()
    return bool(is_flat and 1 / 25 < area / np.prod(corners[2] - corners[0]) < 16)


def _by_features(template: Overview, page: Overview, thorough: bool) -> list[Guess]:
    (points, descriptors), (seen, seen_descriptors) = template.features(thorough), page.features(thorough)
    if min(len(points), len(seen)) < FEWEST_MATCHES:
        return []
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(descriptors, seen_descriptors, k=2)
    matches = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.85 * b.distance])
    if len(matches) < FEWEST_MATCHES:
        return []
    points, seen = points[matches[:, 0]], seen[matches[:, 1]]
    guesses = []
    # A homography through points in one corner of the page goes wild in the others, where a similarity holds.
    similar, similar_agree = cv2.estimateAffinePartial2D(points, seen, ransacReprojThreshold=6)
    fits = [(None if similar is None else np.vstack([similar, (0, 0, 1)]), similar_agree)]
    if thorough or not page.is_scan:
        fits.append(cv2.findHomography(points, seen, cv2.USAC_MAGSAC, 4, maxIters=3000 if thorough else 300))
    for matrix, agree in fits:
        if matrix is not None and agree.sum() >= FEWEST_MATCHES and is_plausible(matrix, points):
            guesses.append((float(agree.sum()), matrix))
    return guesses
