"""Which page of a template a picture shows, and where each point of that page lies in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import cv2
import numpy as np

from edge_mnn.ocr.sheet.guesses import Overview, as_fed, by_few_features, by_many_features, by_outline, is_plausible
from edge_mnn.ocr.sheet.pixels import (
    Mask,
    Matrix,
    Pixels,
    Points,
    best_shift,
    grown,
    mapped,
    sampled,
    size_of,
    translation,
)
from edge_mnn.ocr.sheet.template import PATCH, TemplatePage

REACH = 6  # pixels around its expected place in which an anchor is sought
ALIKE = 0.55  # the correlation at which an anchor is found
ALIKE_UNDER_WRITING = 0.3
SAME_WORDS = 0.55  # and that of its fine detail at which it is the same print
CURL = 45  # pixels over which the paper's bending counts as even
PRINTED = 0.86  # the share of a sample's anchors that can be expected to be print, and not its writing
MOST_ROUNDS = 8
# Shares of a page's anchors that are found:
SETTLED = 0.95  # no other guess is tried
MATCHES = 0.65
NEARLY = 0.35


@dataclass(frozen=True)
class Fit:
    template: TemplatePage
    page: Overview
    matrix: Matrix  # from the template's pixels to the picture's, if the paper were flat
    found: Mask  # for each anchor
    offsets: Points  # for each anchor, how far the paper's curl moves it
    seen: Mask  # for each anchor, whether it is within the picture
    correlations: Points  # for each anchor

    @cached_property
    def likeness(self) -> float:
        """The correlations of the anchors that are found, added up. It tells good fits apart."""
        return float(self.correlations[self.found].sum())

    @cached_property
    def score(self) -> float:
        """The share of the anchors that are found. One that is beyond the picture counts a little against it."""
        weights = np.where(self.seen, 1, 0.25)
        distinct = self.template.is_distinct & ~self.template.is_in_a_field
        groups = [group for group in (np.ones_like(self.seen), distinct) if group.sum() >= 4]
        share = min((float(self.found[group].sum() / weights[group].sum()) for group in groups), default=0)
        if share >= NEARLY and (words := np.flatnonzero(distinct & self.found)).size >= 4:
            same = np.mean([self._detail_at(anchor) > SAME_WORDS for anchor in words[:: 1 + len(words) // 24]])
            share *= min(1.0, float(same) / 0.6)
        return share / (PRINTED if self.template.is_filled else 1)

    def _detail_at(self, anchor: int) -> float:
        """The correlation of the upright strokes around an anchor. By their outline, all lines of text look alike."""
        corner = self.template.anchors[anchor] - PATCH / 2
        ours = sampled(self.template.overview.dark, translation(*corner), np.full(2, PATCH), 0)
        theirs = sampled(
            self.page.dark, self.matrix @ translation(*corner + self.offsets[anchor]), np.full(2, PATCH), 0
        )
        a, b = (cv2.Sobel(cv2.GaussianBlur(each, (5, 5), 1), cv2.CV_32F, 1, 0).ravel() for each in (ours, theirs))
        return _correlation(a, b)

    def bend(self, points: Points) -> Points:
        """The offsets of the anchors near each point (n, 2), averaged."""
        anchors = self.template.anchors[self.found]
        squares = ((points[:, None] - anchors) ** 2).sum(axis=2) / CURL**2
        weights = self.correlations[self.found] ** 5 / (0.3 + squares) ** 2  # a poor match may have slid along a line
        return weights @ self.offsets[self.found] / (weights.sum(axis=1, keepdims=True) + 0.001)

    def on_page(self, points: Points) -> Points:
        """Points (n, 2) from fractions of the template's page to fractions of the picture."""
        points = points * size_of(self.template.overview.dark)
        return mapped(points + self.bend(points), self.matrix) / size_of(self.page.dark)

    def share_near(self, point: Points) -> float:
        """The share of the anchors that are found, among those nearest to a point in fractions of the template."""
        distances = np.hypot(*(self.template.anchors - point * size_of(self.template.overview.dark)).T)
        return float(self.found[np.argsort(distances + 1e4 * ~self.seen)[:6]].mean())

    @cached_property
    def aligned(self) -> Pixels:
        """The picture's marks in the template's frame."""
        width, height = size_of(self.template.overview.dark)
        lattice = (np.dstack(np.meshgrid(np.arange(24), np.arange(24))) + 0.5) / 24
        places = self.on_page(lattice.reshape(-1, 2)) * size_of(self.page.dark) - 0.5
        places = cv2.resize(places.reshape(24, 24, 2).astype(np.float32), (width, height))
        return cv2.remap(self.page.smooth, places, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]


def register(page: Overview, templates: Sequence[TemplatePage], quick: bool = False) -> list[Fit]:
    """The best fit, and then any that are as good, as with a symmetric grid or twin pages. None if nothing is near.

    The guesses are tried from the cheapest on. With `quick`, the dearest are left out unless something is near.
    """
    if min(page.dark.shape) < PATCH:
        return []
    fits: list[Fit] = []
    for guess in (as_fed, by_few_features, by_outline, by_many_features):
        if guess is by_many_features and quick and all(fit.score < NEARLY / 2 for fit in fits):
            break
        guesses = [(*each, template) for template in templates for each in guess(template.overview, page)]
        guesses.sort(key=lambda each: -each[0])
        for promise, matrix, template in guesses:
            if promise >= guesses[0][0] / 3 and len(template.anchors) >= 4 and not any(map(_is_settled, fits)):
                fits.append(fitted(template, page, matrix))
        if any(map(_is_settled, fits)):
            break
    best = max(fits, key=lambda fit: (min(fit.score, MATCHES), fit.likeness / len(fit.found)), default=None)
    if not best or best.score < NEARLY:
        return []
    if best.score < MATCHES:
        return [best]
    best, *twins = _among_lookalikes(_in_step(best), templates)
    turned = {
        turn_of(fit): fit for fit in fits if fit.template is best.template and fit.likeness > 0.97 * best.likeness
    }
    return [best, *twins, *(fit for turn, fit in turned.items() if turn != turn_of(best))]


def turn_of(fit: Fit) -> int:
    """The degrees clockwise, to the nearest quarter turn, that set the picture upright."""
    left, right = fit.on_page(np.array([[0.4, 0.5], [0.6, 0.5]])) * size_of(fit.page.dark)
    return -round(np.arctan2(*(right - left)[::-1]) / (np.pi / 2)) % 4 * 90


def fitted(template: TemplatePage, page: Overview, matrix: Matrix) -> Fit:
    """From a guess, find the anchors that are near their places, fit to those, and so reach ever more of them."""
    anchors = template.anchors
    nothing = np.zeros(len(anchors), bool)
    best = fit = Fit(template, page, matrix, nothing, np.zeros(anchors.shape), ~nothing, np.zeros(len(anchors)))
    sought = ~nothing
    for _ in range(MOST_ROUNDS):
        expected, offsets, correlations = fit.bend(anchors), fit.offsets.copy(), fit.correlations.copy()
        offsets[sought], correlations[sought] = _search(fit, expected, sought)
        found = _agreeing(anchors, offsets, correlations > np.where(template.is_in_a_field, ALIKE_UNDER_WRITING, ALIKE))
        if found.sum() < 4 or (update := _flat_part(anchors[found], (anchors + offsets)[found])) is None:
            break
        matrix = fit.matrix @ update
        if not is_plausible(matrix, anchors):
            break
        left_over = mapped(anchors + offsets, np.linalg.inv(update)) - anchors
        places = mapped(anchors, matrix)
        seen = np.all((places > 0) & (places < size_of(page.dark)), axis=1)
        fit = Fit(template, page, matrix, found & seen, left_over, seen, correlations)
        gained = fit.likeness - best.likeness
        best = fit if gained >= 0 else best
        at_the_edge = found & (np.abs(offsets - expected).max(axis=1) >= REACH - 1)  # their places may lie further out
        sought = at_the_edge | ~found if fit.found.mean() > 0.97 else ~nothing
        if gained < 0.5 or not (sought & found).any():
            break
    return best


def _in_step(fit: Fit) -> Fit:
    """A table also fits fairly well one row or column off. Step to either side for as long as that is better."""
    for step in fit.template.pitches:
        while True:
            moved = replace(fit, matrix=fit.matrix @ translation(*step))
            correlations = _search(moved, fit.bend(fit.template.anchors), np.ones_like(fit.found))[1]
            if correlations[correlations > ALIKE_UNDER_WRITING].sum() <= fit.likeness:
                break
            if (other := fitted(fit.template, fit.page, moved.matrix)).likeness <= fit.likeness + 0.1:
                break
            fit = other
    return fit


def _is_settled(fit: Fit) -> bool:
    return fit.score >= SETTLED and fit.template.is_distinct.sum() >= 4


def _search(fit: Fit, expected: Points, sought: Mask) -> tuple[Points, Points]:
    """How far each sought anchor lies from its place on flat paper, and its correlation there."""
    template, margin = fit.template, PATCH + 2 * REACH
    flat = sampled(
        fit.page.smooth, fit.matrix @ translation(-margin, -margin), size_of(template.overview.dark) + 2 * margin, 0
    )
    steps = np.rint(expected[sought]).clip(-margin // 2, margin // 2).astype(int)
    starts = (template.anchors[sought] + steps + margin // 2).tolist()
    found = [
        best_shift(flat[y : y + margin, x : x + margin], patch, 0.06)
        for (x, y), patch in zip(starts, compress(template.patches, sought), strict=True)
    ]
    return steps + np.array([shift for shift, _ in found]), np.array([score for _, score in found])


def _flat_part(points: Points, moved: Points) -> Matrix | None:
    """The motion of most of the points: a homography, if they are many and spread enough to fix one."""
    points = points.astype(float)
    if len(points) >= 12 and np.linalg.eigvalsh(np.cov(points.T))[0] > 30**2:
        return cv2.findHomography(points, moved, cv2.RANSAC, 3, maxIters=200)[0]
    similar = cv2.estimateAffinePartial2D(points, moved, ransacReprojThreshold=3)[0]
    return None if similar is None else np.vstack([similar, (0, 0, 1)])


def _agreeing(anchors: Points, offsets: Points, alike: Mask) -> Mask:
    """The largest set of anchors in which each has moved nearly as one near it has: paper bends, but never jumps."""
    places, moves = (points @ (1, 1j) for points in (anchors, offsets))
    distances = np.abs(places[:, None] - places)
    nearest = np.sort(np.where(alike, distances, np.inf), axis=1)[:, min(8, len(places) - 1)]
    linked = (np.abs(moves[:, None] - moves) < 1.5 + 0.03 * distances) & (distances <= nearest) & alike & alike[:, None]
    # Print in separate blocks has no anchors in between, and is linked by having moved alike.
    linked |= linked.T | ((np.abs(moves[:, None] - moves) < 1.5) & alike & alike[:, None])
    reached = linked[linked.sum(axis=1).argmax()]
    while (further := linked[reached].any(axis=0)).sum() > reached.sum():
        reached = further
    return reached


def _among_lookalikes(fit: Fit, templates: Sequence[TemplatePage]) -> list[Fit]:
    """Pages of one layout may differ in a heading alone. Compare the picture with them just where they differ."""
    twins = []
    for other in templates:
        ours, theirs = fit.template.overview, other.overview
        if other is fit.template or ours.dark.shape != theirs.dark.shape or len(other.anchors) < 4:
            continue
        if cv2.matchTemplate(ours.thumbnail, theirs.thumbnail, cv2.TM_CCOEFF_NORMED)[0, 0] < 0.8:
            continue
        change = theirs.smooth.astype(np.int16) - ours.smooth
        differ = grown(np.abs(change) > 50, 5)
        lead = 0.0
        if differ.any():
            seen = fit.aligned[differ]
            lead = _correlation(seen, theirs.smooth[differ]) - _correlation(seen, ours.smooth[differ])
        if abs(lead) < 0.02:
            twins.append(fitted(other, fit.page, fit.matrix))
        elif lead > 0:
            fit, twins = fitted(other, fit.page, fit.matrix), []
    return [fit, *twins]


def _correlation(a: Pixels, b: Pixels) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1))
