"""Sees a hand or an arm over the robot's half, among the robot's own parts and any shadows.

There are two signs of one. A cell is *foreign* if neither the background nor the robot could have
its colour in any shadow. And an edge is *hidden* if the picture is plain where it should be. Each
patch of such cells has a size, in units of the least that counts, and the sizes add up.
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
    BRIGHTER,
    EDGE_COVERED,
    EDGE_HIDDEN,
    EDGE_LEVELLED,
    EDGE_SEEN,
    FOREIGN,
    ROBOT,
    SHADED,
    UNCHANGED,
    compare,
    features_of,
)
from phantompuck.vision.cells import CellGrid
from phantompuck.vision.edges import table_edges
from phantompuck.vision.features import Exposure
from phantompuck.vision.light import LightMeter
from phantompuck.vision.robot_model import RobotModel
from phantompuck.vision.robot_views import QUARANTINE_S, REACH_M, RobotViews, robot_half

HAND_M2 = 0.0012
"""The least foreign area that counts: a child's fingers."""
EDGE_CELLS = 3
"""The least length of hidden edge that counts: a child's wrist."""
RAIL_M = 0.03
"""Further out than this, a thing counts only if it may reach on over the table."""
LEARN_EVERY_S = 0.5
_WIDEST_ARM_CELLS = 16
"""A longer run of levelled edge is taken for a shadow."""
_CERTAIN = 2.0
"""Below this size, a thing must be seen in two frames running."""
_ONE_PUCK, _TWO_PUCKS = 1.7, 2.7
"""The diagonal, in diameters, of the box round one puck, and round two that touch or a smear."""
_PUCK_BLENDS = 1.0, 0.85, 0.7, 0.6, 0.5
"""Blur and glare blend the puck's colour with the table's. With less of it, it could be skin."""
_MARKER_M, _WIDE_RAIL_M = 0.03, 0.06
_BLOCK, _FINGERS = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)
_WRIST = np.array([[0, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0]], np.uint8)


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
        beside_goal = np.abs(grid.y - table.width_m / 2) > table.goal_width_m / 2
        self._no_pucks = (grid.outside_m > cell_m) & beside_goal
        self._rails = (grid.outside_m > -cell_m) & (grid.outside_m < _WIDE_RAIL_M)
        self._light = LightMeter(reference, view.projection(0.0))
        self.exposure = Exposure(np.ones(3))

        reach_m, (image, parked) = REACH_M + spec.camera.gantry_width_m / 2, calibration.parked
        robot_rows = np.abs(grid.x - parked[0]) < reach_m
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
        self._edges = table_edges(reference, grid, far, bare)

        self._marker_colour = np.full_like(features, _features_of_one(marker.colour))
        share_of_table = math.pi * math.prod(marker.detector.grid.radii)
        self._marker_cells = share_of_table * table.length_m * table.width_m / cell_m**2
        self._puck_radius_m = spec.puck.radius_m
        self._puck_colours = _blends(puck.colour, self._background.plain, grid)
        # A dark glove has the colour of a black puck, so then only its shape can tell.
        self._is_puck_vivid = is_vivid = np.ptp(puck.colour) > puck.colour.max() / 3
        self._puck_span = _TWO_PUCKS if is_vivid else _ONE_PUCK

        self._last: _Picture | None = None
        self._is_suspected = False
        self._quarantine: deque[_Pending] = deque()
        self._next_learning_time = -math.inf

    def follow_camera(self, motion: Array) -> None:
        """Allow for the picture having moved, by a 2x3 matrix, since the calibration."""
        self.grid.follow(motion)

    def detect(self, frame: Frame, robot: Pose, puck: tuple[Vec, Vec] | None) -> bool:
        """Whether there is an intruder. `puck` is the line that the puck may have smeared over."""
        self._last = picture = _Picture(frame, robot, self.grid.in_picture.astype(np.uint8))
        if puck:
            self.grid.erase(picture.watched, *puck, 1.3 * self._puck_radius_m)
        if (size := self._intruder_size(picture, self.exposure)) >= 1:
            # The light may have changed at a stroke.
            relit = Exposure(self._light.gain(frame.image))
            if relit.differs(self.exposure, 0.05) and self._intruder_size(picture, relit) < 1:
                self.exposure, size = relit, 0.0
        was_suspected, self._is_suspected = self._is_suspected, size >= 1
        return size >= 1 and (was_suspected or (size >= _CERTAIN and robot.is_seen))

    def learn(self) -> None:
        """Bring the background and the robot's views up to date, after `detect`."""
        assert self._last
        (frame, robot, watched), waiting = self._last, self._quarantine
        if self._is_suspected:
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
        moves, around, beams = self._robot.expect(robot.position, robot.error_m)
        if not robot.is_seen and robot.is_sharp:
            # A cable may hide most of the marker, but not where views were taken with it in sight.
            least = self._marker_cells / 2 if len(around) else 1
            if self._marker_cells_shown(features, robot) < least:
                return 1.0
        labels, edges = watched.copy(), np.zeros_like(watched)
        background = self._background
        variety = -1 if len(around) else background.variety
        blocks = cell_tests.label_cells(labels, features, background.layers, views, moves, variety)
        image, frames = np.ascontiguousarray(frame.image), grid.frames
        hidden = cell_tests.label_table_edges(
            edges, self._edges, image, frames, labels, features, views, moves, around
        )
        if robot.is_sharp and len(around):
            column = (robot.position[1] - grid.y[0]) / grid.cell_m
            for view in views[beams], views[around[0]]:
                hidden += cell_tests.label_robot_edges(
                    edges, view, image, frames, features, views, around, column
                )
        if blocks < _BLOCK.size and hidden < EDGE_CELLS:
            return 0.0
        unexplained: Array = cv2.medianBlur((labels >= BRIGHTER).view(np.uint8), 3)
        wide = _opened(unexplained, _FINGERS if len(around) else _WRIST)
        if len(around):
            # A sleeve of the table's colour shows only on a rail, which may be narrow.
            wide |= _opened(unexplained & self._rails, _BLOCK)
        sizes = wide * np.float32(grid.cell_m**2 / HAND_M2)
        if np.count_nonzero(levelled := edges == EDGE_LEVELLED) <= _WIDEST_ARM_CELLS:
            edges[levelled] = EDGE_HIDDEN
        sizes[edges == EDGE_HIDDEN] += 1 / EDGE_CELLS
        return self._sum_of_patches(sizes, labels, edges, features) if sizes.sum() > 0.999 else 0.0

    def _marker_cells_shown(self, features: Array, robot: Pose) -> int:
        """How many cells have the marker's colour, where the marker may be."""
        shown = (compare(features, self._marker_colour) <= SHADED).view(np.uint8)
        count = cv2.countNonZero(shown)
        self.grid.erase(shown, robot.position, robot.position, _MARKER_M + robot.error_m)
        return count - cv2.countNonZero(shown)

    def _sum_of_patches(self, sizes: Array, labels: Array, edges: Array, features: Array) -> float:
        """The sum of `sizes`, without specks, patches of light, pucks and bystanders."""
        marked = (sizes > 0).view(np.uint8)
        _, patches = cv2.connectedComponents(cv2.dilate(marked, _BLOCK))
        patches *= marked
        counts, total = np.bincount(patches.ravel()), 0.0
        for number in np.flatnonzero(counts[1:] > 1) + 1:
            patch = patches == number
            if not (
                self._is_light(patch, labels, edges) or self._is_puck(patch, labels, features)
            ) and self._may_reach_table(patch, edges, features):
                total += float(sizes[patch].sum())
            if total >= _CERTAIN:
                break
        return round(total, 3)

    def _is_light(self, patch: Array, labels: Array, edges: Array) -> bool:
        """Whether a patch is only brighter than it was, as when a shadow has gone.

        A pale sleeve can be that too, but it comes in over a rail and hides the edges there.
        """
        if np.mean(labels[patch] == FOREIGN) > 0.25:
            return False
        seen, hidden = (np.count_nonzero(edges[patch] == each) for each in (EDGE_SEEN, EDGE_HIDDEN))
        return bool(seen > 2 * hidden or (not hidden and self.grid.outside_m[patch].max() < 0))

    def _is_puck(self, patch: Array, labels: Array, features: Array) -> bool:
        """A spare puck, or one that the tracker has lost."""
        left, top, *sides = cv2.boundingRect(patch.view(np.uint8))
        if (
            math.hypot(*sides) * self.grid.cell_m > self._puck_span * 2 * self._puck_radius_m
            or self._no_pucks[patch].any()
        ):
            return False
        box = slice(top, top + sides[1]), slice(left, left + sides[0])
        matches = [compare(features[box], colour[box]) <= SHADED for colour in self._puck_colours]
        # A dark puck in a shadow has the colour of any deep shadow.
        is_thing = (labels[box] >= ROBOT) | self._is_puck_vivid
        return bool(np.mean((np.any(matches, axis=0) & is_thing)[patch[box]]) > 0.6)

    def _may_reach_table(self, patch: Array, edges: Array, features: Array) -> bool:
        """Whether a patch is on a rail or the table, or leads there over an edge or by colour.

        A bystander is not. A white sleeve that shows only beyond a white rail is.
        """
        if (patch & (self.grid.outside_m < RAIL_M)).any():
            return True
        beside = cv2.dilate(patch.view(np.uint8), _FINGERS, iterations=2) > 0
        if np.count_nonzero(edges[beside] >= EDGE_COVERED) >= EDGE_CELLS:
            return True
        colour = np.full_like(features, np.median(features[patch], axis=0))
        same = _opened((compare(features, colour) == UNCHANGED).view(np.uint8), _BLOCK)
        same = cv2.morphologyEx(same, cv2.MORPH_CLOSE, _FINGERS)  # which bridges cables
        _, labels = cv2.connectedComponents(same | patch)
        return bool(np.isin(labels[patch], labels[self.grid.outside_m < RAIL_M]).any())


def _opened(mask: Array, kernel: Array) -> Array:
    """The parts of `mask` that `kernel` fits into. OpenCV's own would shift an even kernel."""
    rows, columns = kernel.shape
    eroded = cv2.erode(mask, kernel, borderValue=(0,))
    return cv2.dilate(eroded, kernel, anchor=((columns - 1) // 2, (rows - 1) // 2))


def _features_of_one(colour: Array) -> Array:
    return features_of(colour.clip(0, 255).astype(np.uint8)[None, None]).ravel()


def _blends(puck_colour: Array, plain: Array, grid: CellGrid) -> list[Array]:
    """The features of the puck, sharp and blended with the table, each over the whole grid."""
    puck = _features_of_one(puck_colour)
    table = np.median(plain[grid.outside_m < 0], axis=0)
    return [np.full_like(plain, table + share * (puck - table)) for share in _PUCK_BLENDS]
