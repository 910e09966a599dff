"""Finds the lines and edges of the table that only a thing can hide."""

import cv2
import numpy as np

from phantompuck.core.frame import Image
from phantompuck.vision.arrays import Array
from phantompuck.vision.cell_tests import features_of, measure_edges
from phantompuck.vision.cells import CellGrid
from phantompuck.vision.features import BRIGHTNESS, GREENNESS, PER_LOG, WARMTH

RAILS_M = 0.09
"""How far outside the playing surface the edges of the rails may be."""
_MIN_CONTRAST = np.array([0.12, 0.1, 0.1]) * PER_LOG
"""For each feature. Folds in a sleeve make steps of up to 12% in brightness."""
_SHORT_CELLS, _WEAK_CONTRAST = 6, 0.3 * PER_LOG
_BY_RAIL_M = 0.02
"""Blur and a slight error in the corners put a rail's edge up to this far from where it is."""
_DIAGONAL = 0.35
"""Contrast under this share of that along the other axis comes only from a slant."""
_MARGIN = np.ones((3, 3), np.uint8)
"""An edge is looked for over a cell away, and all of that must be in the picture."""


def table_edges(
    image: Image, grid: CellGrid, far: CellGrid, bare: Array | None, robot_x: float
) -> Array:
    """Rows of row, column, axis, feature and contrast, for each cell of `grid` that has an edge.

    `image` may show the robot, its cables, a puck, glare and shadows, whose edges will not stay.
    None of those is symmetric and a table is, so an edge counts if the `far` half has it too,
    beyond the furthest x that the parked robot may reach, `robot_x`.
    `bare` is the features of the cells without the robot, if a tour has shown them. It adds the
    edges that the parked robot hid, and those of hue alone.
    """
    is_clear = _well_inside(far) & (far.x > robot_x)[:, None]
    mirrored = (_contrasts(image, far) * is_clear[..., None])[::-1]
    contrasts = _contrasts(image, grid).astype(int)
    if bare is not None:
        level = bare[..., BRIGHTNESS].astype(int)
        steps = [np.abs(np.diff(level, axis=a, append=level.take([-1], a))) for a in range(2)]
        contrasts = np.maximum(contrasts, np.dstack(steps))
    edges = _without_grain(_peaks(np.minimum(contrasts, mirrored), grid, BRIGHTNESS), grid)
    if bare is None:
        return edges
    is_free = is_clear[::-1] & (cv2.dilate(_marked(edges, grid), _MARGIN) == 0)
    return np.vstack([edges, _hue_edges(bare, features_of(far.colours(image)), grid, is_free)])


def _hue_edges(near: Array, far: Array, grid: CellGrid, is_free: Array) -> Array:
    """The edges of rails that are as bright as the surface, from the features of both halves."""
    is_wanted = (is_free & (np.abs(grid.outside_m) < _BY_RAIL_M))[..., None]
    warmer, greener = (
        np.minimum(_steps(near[..., hue]), _steps(far[::-1, :, hue])) * is_wanted
        for hue in (WARMTH, GREENNESS)
    )
    edges = (
        _peaks(warmer * (warmer > greener), grid, WARMTH),
        _peaks(greener * (warmer <= greener), grid, GREENNESS),
    )
    return _without_grain(np.vstack(edges), grid)


def _steps(level: Array) -> Array:
    """The range of `level` over each cell and its two neighbours, along each axis."""
    kernels = np.ones((3, 1), np.uint8), np.ones((1, 3), np.uint8)
    return np.dstack([cv2.morphologyEx(level, cv2.MORPH_GRADIENT, each) for each in kernels])


def _peaks(contrasts: Array, grid: CellGrid, feature: int) -> Array:
    """The edges, as `table_edges` gives them, in each cell's `contrasts` along each axis."""
    is_watched = _well_inside(grid) & (grid.outside_m < RAILS_M)
    is_watched[0] = is_watched[:, [0, -1]] = False
    # Where a line meets a side rail, a grey beam on it cannot be told from a shadow on the rail.
    is_junction = np.outer(grid.x > _BY_RAIL_M, grid.outside_m[-1] > -_BY_RAIL_M)
    rows = []
    for axis, is_wanted in enumerate((is_watched & ~is_junction, is_watched)):
        contrast, crosswise = contrasts[..., axis], contrasts[..., 1 - axis].astype(np.uint8)
        # One cell across each edge is kept, so that a count of cells is a length.
        is_peak = contrast > np.roll(contrast, 1, axis)
        is_peak &= contrast >= np.roll(contrast, -1, axis)
        # Along an edge there is contrast too, if it slants. A slight shake takes that away.
        is_across = contrast > _DIAGONAL * cv2.dilate(crosswise, _MARGIN)
        is_strong = contrast >= _MIN_CONTRAST[feature]
        row, column = np.nonzero(is_peak & is_across & is_wanted & is_strong)
        kind = np.tile((axis, feature), (len(row), 1))
        rows.append(np.column_stack([row, column, kind, contrast[row, column]]))
    return np.vstack(rows)


def _without_grain(edges: Array, grid: CellGrid) -> Array:
    """Leave out short, weak edges. A printed pattern has many, and compression removes them."""
    rows, columns, *_, contrasts = edges.T
    runs = cv2.connectedComponents(_marked(edges, grid))[1][rows, columns]
    kept: Array = edges[(np.bincount(runs)[runs] >= _SHORT_CELLS) | (contrasts > _WEAK_CONTRAST)]
    return kept


def _marked(edges: Array, grid: CellGrid) -> Array:
    marked = np.zeros(grid.outside_m.shape, np.uint8)
    marked[edges[:, 0], edges[:, 1]] = 1
    return marked


def _contrasts(image: Image, grid: CellGrid) -> Array:
    contrasts = np.empty((*grid.outside_m.shape, 2), np.uint8)
    measure_edges(contrasts, np.ascontiguousarray(image), grid.frames)
    return contrasts


def _well_inside(grid: CellGrid) -> Array:
    return cv2.erode(grid.in_picture.view(np.uint8), _MARGIN) > 0
