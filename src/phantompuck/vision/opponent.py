"""Finds the opponent's mallet: the end nearest the robot of whatever is over the far half.

A hand hides most of a mallet, so its colour and shape are of little use.
"""

import math

import cv2
import numpy as np

from phantompuck.core.frame import Image
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.spec import RigSpec
from phantompuck.vision.background import Background
from phantompuck.vision.calibration import Calibration, size_of
from phantompuck.vision.cell_tests import features_of
from phantompuck.vision.cells import CellGrid
from phantompuck.vision.features import Exposure

CELL_M = 0.015
GANTRY_AHEAD_M = 0.09
"""How far past the marker the wide parts of a gantry may reach into the far half."""
_WRIST = np.ones((3, 3), np.uint8)


class OpponentDetector:
    def __init__(self, spec: RigSpec, calibration: Calibration) -> None:
        reference, surface = calibration.need_table().image, spec.table.surface.inset(CELL_M)
        area = Box((spec.table.length_m / 2, surface.low[1]), surface.high)
        self.grid = CellGrid(calibration.view, area, CELL_M, size_of(reference))
        features = features_of(self.grid.colours(reference))
        self._background = Background(self.grid, features, features, robot_rows=False)
        self._radius, self._puck_radius = spec.need_paddle().radius_m, spec.puck.radius_m

    def detect(
        self, image: Image, exposure: Exposure, puck: Vec | None, robot_x: float, *, learn: bool
    ) -> Vec | None:
        """The mallet's centre. With `learn`, the background also moves towards this picture."""
        grid, features = self.grid, self.grid.features(image, exposure)
        watched = np.full(features.shape[:2], 255, np.uint8)
        watched[grid.x < robot_x + GANTRY_AHEAD_M] = 0
        if puck:
            grid.erase(watched, puck, puck, 1.3 * self._puck_radius)
        foreign = cv2.medianBlur(watched * ~self._background.explains(features), 3)
        foreign = cv2.morphologyEx(foreign, cv2.MORPH_OPEN, _WRIST, borderValue=(0,))
        if learn:
            self._background.learn(features, watched > foreign)
        rows, columns = np.nonzero(foreign)
        if len(rows) * CELL_M**2 < 0.6 * math.pi * self._radius**2:
            return None
        x, y = grid.x[rows], grid.y[columns]
        if np.ptp(y) < self._radius:
            return None
        centre = float(x[0]) - CELL_M / 2 + self._radius
        return centre, float(np.median(y[x < centre]))
