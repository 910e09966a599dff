"""Notices when the camera has moved, by comparing the table with an earlier picture of it."""

import cv2
import numpy as np

from phantompuck.core.frame import Image
from phantompuck.vision.arrays import Array, sample
from phantompuck.vision.features import TO_LOG
from phantompuck.vision.search_grid import RAILS

WITH_RAILS = 1.15 * (RAILS - 0.5) + 0.5
"""The outline of what is worth watching, for a `Projection`: rails have the sharpest corners."""
WORKING_WIDTH_PX = 400
"""Larger pictures are shrunk by a whole factor, to no less than this."""
STILL_PX = 0.25
FEWEST_MATCHES = 6
_MOST_FEATURES = 60
_EDGES = 100
_EDGE_REACH_PX = 2.0
_MIN_STEP, _DARK_LEVELS = 0.08, 10.0
"""A smaller step in the logarithm of brightness is noise, once a few levels are added to it."""
_MOST_EDGES = 0.55
"""A camera that has not moved shows this share of the edges, whatever the gantry and arms hide."""
_NO_WORSE = 0.98
_WINDOW = (15, 15)
_LEVELS = 3


class DriftWatch:
    def __init__(self, reference: Image, outline: Array, moving: Array | None = None) -> None:
        """`outline` is a polygon, in pixels, round the table and its rails. `moving` is one round
        a part of that which is not to be relied on."""
        self._shrink = max(reference.shape[1] // WORKING_WIDTH_PX, 1)
        grey = self._grey(reference)
        self._reference, region = _without_shading(grey), np.zeros_like(grey)
        for polygon, level in (outline, 255), (moving, 0):
            if polygon is not None:
                cv2.fillPoly(region, [np.rint(polygon / self._shrink).astype(np.int32)], (level,))
        # Matches that lie closer together than this may all be on one thing that moves.
        self._least_span_px = np.linalg.norm(np.ptp(outline, axis=0)) / 4
        spacing = np.sqrt(np.count_nonzero(region) / _MOST_FEATURES) / 3
        found = cv2.goodFeaturesToTrack(grey, _MOST_FEATURES, 0.01, spacing, mask=region)
        self._features: Array = np.zeros((0, 2), "f4") if found is None else found.reshape(-1, 2)
        self._probes = self._enlarge(_edge_probes(grey, region))
        self._profile = _profile(reference, self._probes)
        self._steps = _steps(reference, self._probes)
        self.motion: Array = np.eye(2, 3)
        """Takes pixels of the reference to pixels of the present picture."""
        self.matches: tuple[Array, Array] = (self._enlarge(self._features),) * 2
        """Points of the table that `motion` rests on: where they were, and where they are."""

    def stirred(self, image: Image) -> bool:
        """Whether the picture may have moved since the last `register`. This is very cheap."""
        change = np.abs(_profile(image, cv2.transform(self._probes, self.motion)) - self._profile)
        typical = np.sort(change.reshape(2, -1))[:, change.size // 4].max()
        return bool(typical * 2 * _EDGE_REACH_PX > STILL_PX)

    def register(self, image: Image) -> bool:
        """Measure `motion` again. If too little of the table is recognised, it stays as it was."""
        found, unmoved = self._match_corners(image), self._share_of_edges(image, self.motion)
        # A table with no markings has too few corners to match, or to match rightly.
        if found and self._share_of_edges(image, found[0]) >= _NO_WORSE * unmoved:
            self.motion, self.matches = found
        elif unmoved >= _MOST_EDGES:
            points = self._probes[1]
            self.matches = points, cv2.transform(points[None], self.motion)[0]
        else:
            return False
        self._profile = _profile(image, cv2.transform(self._probes, self.motion))
        return True

    def _share_of_edges(self, image: Image, motion: Array) -> float:
        """How much of the reference's edges is where `motion` puts it, in the worse direction."""
        now = _steps(image, cv2.transform(self._probes, motion)) * np.sign(self._steps)
        usual = np.abs(self._steps) * (np.abs(self._steps) > _MIN_STEP)
        kept = now.clip(0, usual).sum(axis=1) / (usual.sum(axis=1) + _MIN_STEP)
        return float(kept.min())

    def _match_corners(self, image: Image) -> tuple[Array, tuple[Array, Array]] | None:
        """The motion and the matches that optical flow gives, if enough of them agree."""
        if len(self._features) < FEWEST_MATCHES:
            return None
        grey = _without_shading(self._grey(image))
        before = self._enlarge(self._features)
        guess = (cv2.transform(before[None], self.motion)[0] + 0.5) / self._shrink - 0.5
        flowed, kept, _ = cv2.calcOpticalFlowPyrLK(
            self._reference,
            grey,
            self._features,
            guess,
            winSize=_WINDOW,
            maxLevel=_LEVELS,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        followed = kept.ravel() > 0
        before, after = before[followed], self._enlarge(flowed.reshape(-1, 2))[followed]
        if len(before) < FEWEST_MATCHES:
            return None
        motion, agreed = cv2.estimateAffinePartial2D(
            before, after, ransacReprojThreshold=1.5 * self._shrink, maxIters=200
        )
        if motion is None or agreed.sum() < max(FEWEST_MATCHES, 0.3 * len(self._features)):
            return None
        before, after = before[agreed.ravel() > 0], after[agreed.ravel() > 0]
        if np.linalg.norm(np.ptp(before, axis=0)) < self._least_span_px:
            return None
        return motion, (before, after)

    def _grey(self, image: Image) -> Array:
        grey, shrink = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), self._shrink
        height, width = grey.shape[0] // shrink, grey.shape[1] // shrink
        whole = grey[: height * shrink, : width * shrink]
        return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)

    def _enlarge(self, points: Array) -> Array:
        return np.asarray((points + 0.5) * self._shrink - 0.5, np.float32)


def _without_shading(grey: Array) -> Array:
    """Optical flow takes brightness to be constant, which lamps and shadows do not leave it."""
    logs = cv2.LUT(grey, TO_LOG)
    return cv2.addWeighted(logs, 1.5, cv2.blur(logs, _WINDOW), -1.5, 128)


def _edge_probes(grey: Array, region: Array) -> Array:
    """Three points across each of many strong edges: half that run down, and half across."""
    probes = []
    for across in (1, 0), (0, 1):
        strength = np.abs(cv2.Sobel(grey, cv2.CV_32F, *across, ksize=5)) * (region > 0)
        rows, columns = np.nonzero(strength >= cv2.dilate(strength, np.ones((7, 7), np.uint8)))
        best = np.resize(np.argsort(-strength[rows, columns])[:_EDGES], _EDGES)
        middles = np.column_stack([columns[best], rows[best]])
        probes.append(middles + np.outer((-1, 0, 1), across)[:, None] * _EDGE_REACH_PX)
    return np.concatenate(probes, axis=1)


def _steps(image: Image, probes: Array) -> Array:
    """The logarithm of the ratio of brightness across each edge: a row for each direction."""
    before, _, after = np.log(sample(image, probes).mean(axis=2) + _DARK_LEVELS)
    steps: Array = (after - before).reshape(2, -1)
    return steps


def _profile(image: Image, probes: Array) -> Array:
    """Where each edge lies between its outer probes, which no change of brightness alters."""
    before, middle, after = sample(image, probes).dot(np.ones(3, np.float32))
    profile: Array = (middle - (before + after) / 2) / (np.abs(after - before) + 20)
    return profile
