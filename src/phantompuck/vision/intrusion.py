"""Sees a hand or an arm over the robot's half, among the robot's own parts and any shadows.

There are two signs of one. A cell is *foreign* if neither the background nor the robot could have
its colour in any shadow. And an edge is *hidden* if the picture is plain where it should be.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from phantompuck.core.frame import Frame, Image
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.spec import RigSpec
from phantompuck.vision import cell_tests
from phantompuck.vision.appearance import Appearance
from phantompuck.vision.arrays import Array
from phantompuck.vision.background import Background
from phantompuck.vision.calibration import Calibration, size_of
from phantompuck.vision.cell_tests import (
    SHADED,
    compare,
    features_of,
)
from phantompuck.vision.cells import CellGrid
from phantompuck.vision.edges import table_edges
from phantompuck.vision.features import Exposure
from phantompuck.vision.light import LightMeter
from phantompuck.vision.patches import CERTAIN, CONFIRMING, EDGE_CELLS, FEWEST_BLOCKS, Patches
from phantompuck.vision.robot_model import RobotModel
from phantompuck.vision.robot_views import QUARANTINE_S, REACH_M, RobotViews, robot_half

LEARN_EVERY_S = 0.5
_MARKER_M = 0.03
"""The radius of a large marker."""


class Pose(NamedTuple):
    """Where the robot is in one frame."""

    position: Vec
    """The point of the playing surface that the marker hides."""
    error_m: float
    """How far its parts may be from there, through blur or because the marker is not seen."""
    is_seen: bool
    is_sharp: bool = True
    """Whether it was last moving slowly enough for blur to leave the marker its colour."""


class _Picture(NamedTuple):
    frame: Frame
    robot: Pose
    watched: Array
    """1 in the cells that are in the picture and clear of the puck, and 0 elsewhere."""


class _Pending(NamedTuple):
    time: float
    position: Vec
    colours: Array
    uncovered: Array | None
    """The cells that the background is to learn from, if it is its turn."""


class IntrusionDetector:
    def __init__(
        self, spec: RigSpec, calibration: Calibration, puck: Appearance, marker: Appearance
    ) -> None:
        table, view, reference = spec.table, calibration.view, calibration.need_table().image
        cell_m, area = robot_half(table.length_m, table.width_m)
        self.grid = grid = CellGrid(view, area, cell_m, size_of(reference))
        self._light = LightMeter(reference, view.projection(0.0))
        self.exposure = Exposure(np.ones(3))

        reach_m, (image, parked) = REACH_M + spec.camera.gantry_width_m / 2, calibration.parked
        robot_rows = grid.x < parked[0] + reach_m  # cables may trail all the way to the end rail
        far_half = Box((area.high[0], area.low[1]), (table.length_m - area.low[0], area.high[1]))
        far = CellGrid(view, far_half, cell_m, size_of(reference))
        features, mirrored = (features_of(half.colours(reference)) for half in (grid, far))
        self._background = Background(grid, features, mirrored[::-1], robot_rows)
        self._robot = RobotModel(grid, self._background, reach_m, table.width_m)
        self._is_toured, bare = calibration.robot is not None, None
        if calibration.robot:
            bare = self._robot.start_from_tour(calibration.robot)
        else:
            colours = Exposure(self._light.gain(image)).colours(grid.colours(image))
            self._robot.start_parked(parked, colours)
        self._edges = table_edges(reference, grid, far, bare, parked[0] + reach_m)

        self._marker_colour = np.full_like(features, features_of(marker.colour))
        share_of_table = math.pi * math.prod(marker.detector.grid.radii)
        self._marker_cells = share_of_table * table.length_m * table.width_m / cell_m**2
        self._puck_radius_m = spec.puck.radius_m
        self._patches = Patches(spec, grid, puck.colour, self._background)
        self._in_picture = grid.in_picture.astype(np.uint8)

        self._last: _Picture | None = None
        self._is_suspected = False
        self.suspected_at = self._intruded_at = -math.inf
        self._quarantine: deque[_Pending] = deque()
        self._next_learning_time = -math.inf

    def follow_camera(self, motion: Array) -> None:
        """Allow for the picture having moved, by a 2x3 matrix, since the calibration."""
        self.grid.follow(motion)

    def detect(self, frame: Frame, robot: Pose, puck: tuple[Vec, Vec] | None) -> bool:
        """Whether there is an intruder. `puck` is the line that the puck may have smeared over."""
        self._last = picture = _Picture(frame, robot, self._in_picture.copy())
        self._patches.next_picture(puck and puck[1])
        if puck:
            self.grid.erase(picture.watched, *puck, 1.3 * self._puck_radius_m)
        if (size := self._intruder_size(picture, self.exposure)) >= 1:
            # The light may have changed at a stroke.
            relit = Exposure(self._light.gain(frame.image))
            if relit.differs(self.exposure, 0.05) and self._intruder_size(picture, relit) < 1:
                self.exposure, size = relit, 0.0
        was_suspected, self._is_suspected = self._is_suspected, size >= 1
        if size < (CONFIRMING if was_suspected else 1):
            return False
        self.suspected_at = frame.time
        if is_intruded := was_suspected or (size >= CERTAIN and robot.is_seen):
            self._intruded_at = frame.time
        return is_intruded

    def learn(self) -> None:
        """Bring the background and the robot's views up to date, after `detect`."""
        assert self._last
        (frame, robot, watched), waiting = self._last, self._quarantine
        if self._is_suspected or frame.time < self._intruded_at + QUARANTINE_S:
            waiting.clear()
        elif robot.is_seen and robot.error_m < self.grid.cell_m:
            uncovered = None
            if frame.time >= self._next_learning_time:
                self._next_learning_time = frame.time + LEARN_EVERY_S
                self._follow_light(frame.image)
                uncovered = (watched > 0) & ~self._robot.rows_near(robot.position)[:, None]
            if uncovered is not None or self._is_new_position(robot.position, frame.time):
                colours = self.exposure.colours(self.grid.colours(frame.image))
                waiting.append(_Pending(frame.time, robot.position, colours, uncovered))
        while waiting and waiting[0].time < frame.time - QUARANTINE_S:
            time, position, colours, uncovered = waiting.popleft()
            if uncovered is not None:
                self._background.learn(features_of(colours), uncovered)
            if self._robot.wants_view(position, time):
                self._robot.add(position, colours, time)

    def recent_views(self) -> RobotViews:
        """The robot as it has been seen since this detector was made."""
        return self._robot.recent_views()

    def _is_new_position(self, position: Vec, time: float) -> bool:
        """Until there has been a tour, every position is learned as soon as it is reached."""
        patch, waiting = self._robot.patch, self._quarantine
        is_waiting = bool(waiting) and patch(waiting[-1].position) == patch(position)
        return not (self._is_toured or is_waiting) and self._robot.wants_view(position, time)

    def _follow_light(self, image: Image) -> None:
        """Dimming is followed slowly, since it may be a large shadow that is about to go."""
        gain = self._light.gain(image)
        followed = Exposure(gain * max(0.97 * self.exposure.gain.mean() / gain.mean(), 1))
        if followed.differs(self.exposure, 0.02):
            self.exposure = followed

    def _intruder_size(self, picture: _Picture, exposure: Exposure) -> float:
        (frame, robot, watched), grid, views = picture, self.grid, self._robot.views
        features = grid.features(frame.image, exposure)
        moves, around, outlines = self._robot.expect(robot.position, robot.error_m)
        if not robot.is_seen and robot.is_sharp:
            # A cable may hide most of the marker, but not where views were taken with it in sight.
            least = self._marker_cells / 2 if len(around) else 1
            if self._marker_cells_shown(features, robot) < least:
                return 1.0
        labels, edges = watched.copy(), np.zeros(watched.shape, np.uint8)
        background = self._background
        variety = -1 if len(around) else background.variety
        blocks = cell_tests.label_cells(labels, features, background.layers, views, moves, variety)
        image, frames = np.ascontiguousarray(frame.image), grid.frames
        hidden = cell_tests.label_table_edges(
            edges, self._edges, image, frames, labels, features, views, moves, around
        )
        if robot.is_sharp:
            column = grid.column_and_row(robot.position)[0]
            for view in outlines:
                hidden += cell_tests.label_robot_edges(
                    edges, views[view], image, frames, labels, features, views, around, column
                )
        if blocks < FEWEST_BLOCKS and hidden < EDGE_CELLS:
            return 0.0
        return self._patches.total_size(labels, edges, features, is_exact=len(around) > 0)

    def _marker_cells_shown(self, features: Array, robot: Pose) -> int:
        """How many cells have the marker's colour, where the marker may be."""
        shown = (compare(features, self._marker_colour) <= SHADED).view(np.uint8)
        count = cv2.countNonZero(shown)
        self.grid.erase(shown, robot.position, robot.position, _MARKER_M + robot.error_m)
        return count - cv2.countNonZero(shown)
