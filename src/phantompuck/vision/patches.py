"""Weighs the cells that neither the table nor the robot accounts for.

Each patch of such cells has a size, in units of the least that counts as a hand. The sizes add up,
leaving out specks, patches of light, pucks and bystanders.
"""

import math

import cv2
import numpy as np

from phantompuck.core.spec import RigSpec
from phantompuck.vision.arrays import Array
from phantompuck.vision.cell_tests import (
    BRIGHTER,
    EDGE_COVERED,
    EDGE_HIDDEN,
    EDGE_SEEN,
    FOREIGN,
    ROBOT,
    SHADED,
    UNCHANGED,
    compare,
    features_of,
)
from phantompuck.vision.cells import CellGrid

HAND_M2 = 0.0012
"""The least foreign area that counts: a child's fingers."""
EDGE_CELLS = 3
"""The least length of hidden edge that counts: a child's wrist."""
RAIL_M = 0.03
"""Further out than this, a thing counts only if it may reach on over the table."""
FEWEST_BLOCKS = 4
"""A patch of `HAND_M2` has at least this many overlapping blocks of four cells."""
CERTAIN = 2.0
"""Below this size, a thing must be seen in two frames running."""
_ONE_PUCK, _TWO_PUCKS = 1.7, 2.7
"""The diagonal, in diameters, of the box round one puck, and round two that touch or a smear."""
_PUCK_BLENDS = 1.0, 0.85, 0.7, 0.6, 0.5
"""Blur and glare blend the puck's colour with the table's. With less of it, it could be skin."""
_WIDE_RAIL_M = 0.06
_BLOCK, _FINGERS = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)
_WRIST = np.array([[0, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0]], np.uint8)


class Patches:
    def __init__(self, spec: RigSpec, grid: CellGrid, puck_colour: Array, plain: Array) -> None:
        """`plain` is the features of the cells with nothing on them."""
        self._grid, self._puck_radius_m = grid, spec.puck.radius_m
        table, cell_m = spec.table, grid.cell_m
        beside_goal = np.abs(grid.y - table.width_m / 2) > table.goal_width_m / 2
        self._no_pucks = (grid.outside_m > cell_m) & beside_goal
        self._rails = (grid.outside_m > -cell_m) & (grid.outside_m < _WIDE_RAIL_M)
        self._puck_colours = _blends(puck_colour, plain, grid)
        # A dark glove has the colour of a black puck, so then only its shape can tell.
        self._is_puck_vivid = is_vivid = np.ptp(puck_colour) > puck_colour.max() / 3
        self._puck_span = _TWO_PUCKS if is_vivid else _ONE_PUCK

    def total_size(self, labels: Array, edges: Array, features: Array, *, is_exact: bool) -> float:
        """The size of all that may be a hand, from the cells' labels and their edges' states.

        Unless the robot's look `is_exact`, a patch as wide as a cable chain is let pass.
        """
        unexplained: Array = cv2.medianBlur((labels >= BRIGHTER).view(np.uint8), 3)
        # A shake changes the cells on both sides of a line, and the line must keep them apart.
        unexplained[(edges == EDGE_SEEN) & (labels < BRIGHTER)] = 0
        wide = _opened(unexplained, _FINGERS if is_exact else _WRIST)
        if is_exact:
            # A sleeve of the table's colour shows only on a rail, which may be narrow.
            wide |= _opened((unexplained | (labels == FOREIGN)) & self._rails, _BLOCK)
        sizes = wide * np.float32(self._grid.cell_m**2 / HAND_M2)
        # The rim of a moving shadow can hide an edge for one frame, so edges alone are not certain.
        most = CERTAIN if sizes.sum() >= 1 else 1.0
        sizes[edges == EDGE_HIDDEN] += 1 / EDGE_CELLS
        if sizes.sum() < 0.999:
            return 0.0
        return min(self._sum_of_patches(sizes, labels, edges, features), most)

    def _sum_of_patches(self, sizes: Array, labels: Array, edges: Array, features: Array) -> float:
        marked = (sizes > 0).view(np.uint8)
        # An oblique arm hides an edge in places that are a few cells apart.
        near_hidden: Array = cv2.dilate(
            (edges == EDGE_HIDDEN).view(np.uint8), _FINGERS, iterations=2
        )
        _, patches = cv2.connectedComponents(cv2.dilate(marked, _BLOCK) | near_hidden)
        patches *= marked
        counts, total = np.bincount(patches.ravel()), 0.0
        for number in np.flatnonzero(counts[1:] > 1) + 1:
            patch = patches == number
            if not (
                self._is_light(patch, labels, edges) or self._is_puck(patch, labels, features)
            ) and self._may_reach_table(patch, edges, features):
                total += float(sizes[patch].sum())
            if total >= CERTAIN:
                break
        return round(total, 3)

    def _is_light(self, patch: Array, labels: Array, edges: Array) -> bool:
        """Whether a patch is only brighter than it was, as when a shadow has gone.

        A pale sleeve can be that too, but it comes in over a rail and hides the edges there.
        """
        if np.mean(labels[patch] == FOREIGN) > 0.25:
            return False
        seen, hidden = (np.count_nonzero(edges[patch] == each) for each in (EDGE_SEEN, EDGE_HIDDEN))
        return bool(seen > 2 * hidden or (not hidden and self._grid.outside_m[patch].max() < 0))

    def _is_puck(self, patch: Array, labels: Array, features: Array) -> bool:
        """A spare puck, or one that the tracker has lost."""
        left, top, *sides = cv2.boundingRect(patch.view(np.uint8))
        if (
            math.hypot(*sides) * self._grid.cell_m > self._puck_span * 2 * self._puck_radius_m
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
        if (patch & (self._grid.outside_m < RAIL_M)).any():
            return True
        beside = cv2.dilate(patch.view(np.uint8), _FINGERS, iterations=2) > 0
        if np.count_nonzero(edges[beside] >= EDGE_COVERED) >= EDGE_CELLS:
            return True
        colour = np.full_like(features, np.median(features[patch], axis=0))
        same = _opened((compare(features, colour) == UNCHANGED).view(np.uint8), _BLOCK)
        same = cv2.morphologyEx(same, cv2.MORPH_CLOSE, _FINGERS)  # which bridges cables
        _, labels = cv2.connectedComponents(same | patch)
        return bool(np.isin(labels[patch], labels[self._grid.outside_m < RAIL_M]).any())


def _opened(mask: Array, kernel: Array) -> Array:
    """The parts of `mask` that `kernel` fits into. OpenCV's own would shift an even kernel."""
    rows, columns = kernel.shape
    eroded = cv2.erode(mask, kernel, borderValue=(0,))
    return cv2.dilate(eroded, kernel, anchor=((columns - 1) // 2, (rows - 1) // 2))


def _blends(puck_colour: Array, plain: Array, grid: CellGrid) -> list[Array]:
    """The features of the puck, sharp and blended with the table, each over the whole grid."""
    puck = features_of(puck_colour)
    table = np.median(plain[grid.outside_m < 0], axis=0)
    return [np.full_like(plain, table + share * (puck - table)) for share in _PUCK_BLENDS]
