"""What the robot and its shadow look like at each position of the paddle.

The model is a set of *views*: the cells as they looked with the paddle at a known position. The
calibration tour takes views all over the workspace, and play adds recent ones. The robot of the
nearest views, moved as a gantry would move it, gives the colours that each cell may have now. The
further off those views are, the more room is left for error.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from phantompuck.core.geometry import Vec
from phantompuck.vision import gantry_moves
from phantompuck.vision.arrays import Array
from phantompuck.vision.background import Background
from phantompuck.vision.cell_tests import SHADED, UNCHANGED, compare, features_of
from phantompuck.vision.cells import CellGrid
from phantompuck.vision.features import BRIGHTNESS, NEUTRAL, PER_LOG
from phantompuck.vision.robot_views import ROW_CELLS, RobotViews

RENEW_AFTER_S = 30.0
_PATCH_CELLS = 0.7
"""Patches are smaller than the gaps between views, because a view may lie anywhere in its patch."""
_SIDE_M = 0.025
"""Cells that are less than this inside a side rail count as being on it."""
_LIT_QUANTILE = 0.75
"""A cell is taken to be free of bystanders' shadows in a quarter of the tour's rows. The carriage
covers it in fewer than that."""
_GREY_LEVELS = 0.15 * PER_LOG
"""Metal, and black and white plastic, are no further than this from grey."""
_STEP_LEVELS = 0.12 * PER_LOG
_EDGE_LEVELS = 0.6 * PER_LOG
"""A part's edge with this much contrast is still there when it is blurred, or glints."""
_ACROSS_EDGE = np.ones((1, 3), np.uint8)
_LONG_RUN = np.ones((1, 11), np.uint8)
_ROUND_EDGE = np.ones((3, 5), np.uint8)
_OVER_RAIL = np.ones((1, 15), np.uint8)
"""A beam may have a rail's colour, so it may go on this far beyond the cells that show it."""


class Expectation(NamedTuple):
    """What the robot may look like with the paddle at one position. The next one overwrites it."""

    moves: Array
    """As `gantry_moves` defines them."""
    around: Array
    """The views that surround the position closely. Empty if there are none on some side."""
    outlines: tuple[int, ...]
    """The views whose edges are where the robot's are now."""


class _Recent(NamedTuple):
    number: int
    time: float
    position: Vec
    colours: Array


class RobotModel:
    def __init__(
        self, grid: CellGrid, background: Background, reach_m: float, width_m: float
    ) -> None:
        """The robot and its shadow extend `reach_m` along the table from the marker."""
        self._grid, self._background, self._reach_m = grid, background, reach_m
        self._first_row = float(grid.x[0]) / grid.cell_m
        self._carriage_m = gantry_moves.CARRIAGE_CELLS * grid.cell_m
        self._on_side = np.abs(grid.y - width_m / 2) > width_m / 2 - _SIDE_M
        self.views: Array = np.zeros((1, *grid.outside_m.shape, gantry_moves.SHARP + 1), np.uint8)
        """The features and flags of each view, and room for more."""
        self._positions: Array = np.empty(0, complex)
        """Of each view, in cells: rows, plus columns times i."""
        self._buffers = gantry_moves.buffers()
        self._lasting = 0
        """How many of the first views are from the calibration."""
        self._recent: dict[tuple[int, int], _Recent] = {}
        """The recent view of each small patch of the workspace."""
        self._beam_views: list[int] = []
        """For each row that the marker may be in, the nearest view of the beams alone. It has no
        carriage in it, and no bystander's shadow."""

    def start_from_tour(self, tour: RobotViews) -> Array:
        """Take in a tour's views. Returns the features of the cells without the robot."""
        colours = tour.colours.reshape(-1, *self._grid.outside_m.shape, 3)
        bare = features_of(_median(colours))
        self._background.reveal(bare)
        self._make_room(len(colours) + len(self._grid.x))
        features = np.array([features_of(each) for each in colours])
        for index, position in enumerate(tour.positions):
            self._put(index, position, features[index])
        # The beams are in the same place in all views of one row.
        rows, beams = np.rint(self._positions.real - self._first_row).astype(int), {}
        for row in np.unique(rows).tolist():
            same_row = features[rows == row]
            order = same_row[..., BRIGHTNESS].argsort(axis=0, kind="stable")
            chosen = order[int(_LIT_QUANTILE * len(same_row))]
            x = (row + self._first_row) * self._grid.cell_m
            beams[x] = np.take_along_axis(same_row, chosen[None, ..., None], axis=0)[0]
        self._finish_start(beams)
        return bare

    def start_parked(self, position: Vec, colours: Array) -> None:
        """Take in the one view that there is without a tour."""
        self._put(0, position, features := features_of(colours))
        by_marker = np.abs(self._grid.y - position[1]) < self._carriage_m
        features[:, by_marker] = np.median(features[:, ~self._on_side], axis=1, keepdims=True)
        self._finish_start({position[0]: features})

    def _finish_start(self, beams: dict[float, Array]) -> None:
        """Add views of the beams alone, by the marker's x. They hold for any y."""
        first = len(self._positions)
        for index, (x, features) in enumerate(beams.items(), first):
            self._put(index, (x, math.inf), features)
        nearest = np.abs(np.subtract.outer(self._grid.x, list(beams))).argmin(axis=1)
        self._beam_views, self._lasting = (first + nearest).tolist(), len(self._positions)

    def add(self, position: Vec, colours: Array, time: float) -> None:
        """Keep a view that shows no intruder, in place of the last one that was taken there."""
        old = self._recent.get(patch := self.patch(position))
        index = old.number if old else len(self._positions)
        self._recent[patch] = _Recent(index, time, position, colours)
        self._put(index, position, features_of(colours))

    def wants_view(self, position: Vec, time: float) -> bool:
        old = self._recent.get(self.patch(position))
        return old is None or time > old.time + RENEW_AFTER_S

    def patch(self, position: Vec) -> tuple[int, int]:
        """The patch of the workspace that holds `position`. Each keeps one recent view."""
        side = _PATCH_CELLS * self._grid.cell_m
        return round(position[0] / side), round(position[1] / side / ROW_CELLS)

    def recent_views(self) -> RobotViews:
        """The views that were added. Cells that show the bare table are made the same in all of
        them, which makes their file small."""
        colours = np.array([view.colours for view in self._recent.values()])
        bare = features_of(usual := _median(colours))
        for view in colours:
            differs = (compare(features_of(view), bare) > UNCHANGED).view(np.uint8)
            np.copyto(view, usual, where=cv2.dilate(differs, _OVER_RAIL)[..., None] == 0)
        positions = tuple(view.position for view in self._recent.values())
        return RobotViews(positions, colours.reshape(len(positions), -1, 3))

    def expect(self, position: Vec, error_m: float) -> Expectation:
        """How the robot may look with the marker anywhere within `error_m` of `position`."""
        cell_m, (moves, near), views = self._grid.cell_m, self._buffers, self._beam_views
        place, error = complex(*position) / cell_m, error_m / cell_m
        beams = views[min(max(round(place.real - self._first_row), 0), len(views) - 1)]
        count, around = gantry_moves.find_moves(
            moves, near, self._positions, self._lasting, beams, place, error
        )
        is_there = abs(self._positions[beams].real - place.real) < 1
        outlines = () if not around else (near[0], beams) if is_there else (near[0],)
        return Expectation(moves[:count], near[:around], outlines)

    def rows_near(self, position: Vec) -> Array:
        """A mask of the rows that the robot and its shadow may reach."""
        return np.asarray(np.abs(self._grid.x - position[0]) < self._reach_m)

    def _put(self, index: int, position: Vec, features: Array) -> None:
        if index == len(self._positions):
            self._make_room(index + 1)
            self._positions = np.append(self._positions, 0)
        self._positions[index] = complex(*(each / self._grid.cell_m for each in position))
        smooth = cv2.medianBlur(features, 3)
        self.views[index] = cv2.merge(
            [smooth, self._flags(position, features), features[..., BRIGHTNESS]]
        )

    def _make_room(self, count: int) -> None:
        if count > len(self.views):
            old, self.views = self.views, np.zeros((2 * count, *self.views.shape[1:]), np.uint8)
            self.views[: len(old)] = old

    def _flags(self, position: Vec, features: Array) -> Array:
        """What each cell of a view may show."""
        grid, background, on_side = self._grid, self._background, self._on_side
        known = np.where(background.unseen[..., None], background.plain, background.usual)
        labels = cv2.medianBlur(sharp_labels := compare(features, known), 3)
        differs, in_reach = labels > UNCHANGED, self.rows_near(position)[:, None]
        # Over a side rail, a grey part is told from a shadow by the rail's edge that it hides.
        step, usual_step = (
            cv2.morphologyEx(each[..., BRIGHTNESS], cv2.MORPH_GRADIENT, _ACROSS_EDGE)
            for each in (features, background.plain)
        )
        hides_edge = (usual_step > _STEP_LEVELS) & (step < 0.6 * usual_step) & on_side
        is_part = (labels > SHADED) | (cv2.dilate(hides_edge.view(np.uint8), _ROUND_EDGE) > 0)
        # Elsewhere, a grey part may be just like the background, in light or in shadow.
        lowest, highest = NEUTRAL - _GREY_LEVELS, NEUTRAL + _GREY_LEVELS
        is_grey = cv2.inRange(features, (0, lowest, lowest), (255, highest, highest)) > 0
        by_marker = np.outer(
            np.abs(grid.x - position[0]) < self._carriage_m,
            np.abs(grid.y - position[1]) < self._carriage_m,
        )
        # A thin thing is sure to be in the same place next time only if it is part of a beam.
        is_rigid = (
            in_reach & (sharp_labels > SHADED) & ((labels > SHADED) | math.isinf(position[1]))
        )
        level = cv2.extractChannel(features, BRIGHTNESS)
        dark_edge, bright_edge = (
            _long_runs(
                is_rigid & (cv2.absdiff(extreme(level, _ACROSS_EDGE.T), level) > _EDGE_LEVELS)
            )
            for extreme in (cv2.dilate, cv2.erode)
        )
        masks = (
            (gantry_moves.BEAM, in_reach & (is_part | ((is_grey | differs) & ~on_side))),
            (gantry_moves.CARRIAGE, (in_reach & is_part & ~on_side) | by_marker),
            (gantry_moves.SIDE_CHAIN, is_part & on_side),
            (gantry_moves.SHADOW, in_reach & (labels == SHADED)),
            (gantry_moves.SOLID, labels > SHADED),
            (gantry_moves.DARK_EDGE, dark_edge),
            (gantry_moves.BRIGHT_EDGE, bright_edge & ~dark_edge),
        )
        return np.asarray(
            sum(np.uint8(flag) * mask for flag, mask in masks) + gantry_moves.ANYTHING
        )


def _long_runs(mask: Array) -> Array:
    """The parts of a mask that run across the table for further than a puck or a plate does."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _LONG_RUN) > 0


def _median(views: Array) -> Array:
    """Each cell's median over a spread of views, which leaves out whatever moves."""
    return np.median(views[:: max(len(views) // 40, 1)], axis=0).astype(np.uint8)
