"""Finds the lines and edges of the table that only a thing can hide."""

import cv2
import numpy as np

from phantompuck.core.frame import Image
from phantompuck.vision.arrays import Array
from phantompuck.vision.cell_tests import measure_edges
from phantompuck.vision.cells import CellGrid
from phantompuck.vision.features import BRIGHTNESS, PER_LOG

RAILS_M = 0.09
"""How far outside the playing surface the edges of the rails may be."""
_MIN_CONTRAST = 0.12 * PER_LOG
"""Folds in a sleeve make steps of up to 12%."""
_SHORT_CELLS, _WEAK_CONTRAST = 6, 0.3 * PER_LOG
_DIAGONAL = 0.35
"""Contrast under this share of that along the other axis comes only from a slant."""
_MARGIN = np.ones((3, 3), np.uint8)
"""An edge is looked for over a cell away, and all of that must be in the picture."""


def table_edges(
    image: Image, grid: CellGrid, far: CellGrid, bare: Array | None, robot_x: float
) -> Array:
    """Rows of row, column, axis and contrast: one for each cell of `grid` that has an edge.

    `image` may show the robot, its cables, a puck, glare and shadows, whose edges will not stay.
    None of those is symmetric and a table is, so an edge counts if the `far` half has it too,
    beyond the furthest x that the parked robot may reach, `robot_x`.
    `bare` is the features of the cells without the robot, if a tour has shown them. It adds the
    edges that the parked robot hid.
    """
    is_clear = _well_inside(far) & (far.x > robot_x)[:, None]
    mirrored = (_contrasts(image, far) * is_clear[..., None])[::-1]
    contrasts = _contrasts(image, grid).astype(int)
    if bare is not None:
        level = bare[..., BRIGHTNESS].astype(int)
        steps = [np.abs(np.diff(level, axis=a, append=level.take([-1], a))) for a in range(2)]
        contrasts = np.maximum(contrasts, np.dstack(steps))
    contrasts = np.minimum(contrasts, mirrored)
    is_watched = _well_inside(grid) & (grid.outside_m < RAILS_M)
    is_watched[0] = is_watched[:, [0, -1]] = False
    rows = []
    for axis in range(2):
        contrast, crosswise = contrasts[..., axis], contrasts[..., 1 - axis].astype(np.uint8)
        # One cell across each edge is kept, so that a count of cells is a length.
        is_peak = contrast > np.roll(contrast, 1, axis)
        is_peak &= contrast >= np.roll(contrast, -1, axis)
        # Along an edge there is contrast too, if it slants. A slight shake takes that away.
        is_across = contrast > _DIAGONAL * cv2.dilate(crosswise, _MARGIN)
        row, column = np.nonzero(is_peak & is_across & is_watched & (contrast >= _MIN_CONTRAST))
        rows.append(np.column_stack([row, column, np.full_like(row, axis), contrast[row, column]]))
    return _without_grain(np.vstack(rows), grid)


def _without_grain(edges: Array, grid: CellGrid) -> Array:
    """Leave out short, weak edges. A printed pattern has many, and compression removes them."""
    rows, columns, _, contrasts = edges.T
    marked = np.zeros(grid.outside_m.shape, np.uint8)
    marked[rows, columns] = 1
    runs = cv2.connectedComponents(marked)[1][rows, columns]
    kept: Array = edges[(np.bincount(runs)[runs] >= _SHORT_CELLS) | (contrasts > _WEAK_CONTRAST)]
    return kept


def _contrasts(image: Image, grid: CellGrid) -> Array:
    contrasts = np.empty((*grid.outside_m.shape, 2), np.uint8)
    measure_edges(contrasts, np.ascontiguousarray(image), grid.frames)
    return contrasts


def _well_inside(grid: CellGrid) -> Array:
    return cv2.erode(grid.in_picture.view(np.uint8), _MARGIN) > 0
