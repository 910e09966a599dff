"""What each cell looks like when nothing is over it, kept up to date as the light changes."""

import cv2
import numpy as np

from phantompuck.vision.arrays import Array
from phantompuck.vision.cell_tests import (
    MIRRORED,
    PLAIN,
    SHADED,
    SMOOTH,
    UNCHANGED,
    UNSEEN,
    USUAL,
    compare,
)
from phantompuck.vision.cells import CellGrid
from phantompuck.vision.features import BRIGHTNESS, PER_LOG, WARMTH

LEARNING_RATE = 0.15
_SHADOW_LEVELS = 0.12 * PER_LOG
"""A cell that is darker than usual by more than flicker makes it is in a shadow."""
_PRINTED_LEVELS = 0.05 * PER_LOG
_OVER_BEAM = np.ones((5, 1), np.uint8)


class Background:
    usual: Array
    """The features that each cell has had lately."""

    def __init__(
        self, grid: CellGrid, features: Array, mirrored: Array, robot_rows: Array | bool
    ) -> None:
        """`features` are from a picture that may show a puck or a mallet, and that may show the
        parked robot in `robot_rows`. `mirrored` are of the same places in the other half."""
        # Rails and table are much the same along their length, so the median along each tells
        # what lies under such things. When they go, they then leave no ghost.
        on_table = grid.x > 0
        self.plain: Array = cv2.medianBlur(mirrored, 3)
        """Each cell as it would be with no markings, and nothing on it."""
        near, far = (
            np.median(half[on_table], axis=0, keepdims=True) for half in (features, mirrored)
        )
        near, far = near.astype(np.uint8), far.astype(np.uint8)
        # A cable may lie along most of a column.
        self.plain[on_table] = np.where(compare(near, far)[..., None] > SHADED, far, near)
        self.layers: Array = np.zeros((*features.shape[:2], UNSEEN + 1), np.uint8)
        """All that is known of each cell, in one array for `label_cells`."""
        smooth = cv2.medianBlur(features, 3)
        for first, layer in (PLAIN, self.plain), (MIRRORED, mirrored), (SMOOTH, smooth):
            self.layers[..., first : first + 3] = layer
        stray = np.abs(cv2.medianBlur(mirrored, 3).astype(int) - far)[..., WARMTH:].max(axis=2)
        self.variety = int(np.quantile(stray[grid.outside_m < 0], 0.7))
        """How far a printed pattern takes the hue of the surface from plain."""
        self.unseen = self.layers[..., UNSEEN]
        """1 in the cells that the robot may have hidden so far."""
        # A beam may have the colour of the table, where it lies over a marking or a print.
        marked = (compare(features, self.plain) > UNCHANGED) | (self.variety > _PRINTED_LEVELS)
        closed = cv2.morphologyEx(marked.view(np.uint8), cv2.MORPH_CLOSE, _OVER_BEAM)
        self.unseen[robot_rows] = closed[robot_rows]
        self._set(features.astype(np.float32))

    def explains(self, features: Array) -> Array:
        """A mask of the cells that could show the background, in light or in shadow."""
        return np.minimum(compare(features, self.usual), compare(features, self.plain)) <= SHADED

    def learn(self, features: Array, uncovered: Array) -> None:
        """Move the `uncovered` cells towards `features`.

        Shadows are not learned, or the table would seem too bright once they had gone.
        """
        self.reveal(features, uncovered)
        change = features - self._mean
        lit = uncovered & (change[..., BRIGHTNESS] > -_SHADOW_LEVELS)
        self._set(self._mean + change * (np.float32(LEARNING_RATE) * lit)[..., None])

    def reveal(self, features: Array, uncovered: Array | bool = True) -> None:
        """Take those of the `uncovered` cells that were unseen from `features`."""
        if (revealed := uncovered & (self.unseen > 0)).any():
            self.unseen[revealed] = 0
            self._set(np.where(revealed[..., None], features, self._mean))

    def _set(self, mean: Array) -> None:
        self._mean, self.usual = mean, cv2.convertScaleAbs(mean)
        self.layers[..., USUAL : USUAL + 3] = self.usual
