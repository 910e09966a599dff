"""Weighs the cells that neither the table nor the robot accounts for.

Each patch of such cells has a size, in units of the least that counts as a hand. The sizes add up,
leaving out specks, patches of light, pucks and bystanders.
"""

import math

import cv2
import numpy as np

from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec
from phantompuck.vision.arrays import Array
from phantompuck.vision.background import Background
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
from phantompuck.vision.features import NEUTRAL, PER_LOG, WARMTH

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
CONFIRMING = 0.6
"""The size that is enough in the second of those frames, since the gantry moves over the thing."""
_TWO_PUCKS = 2.7
"""The diagonal, in diameters, of the box round two pucks that touch, or round a smear."""
_PUCK_SLACK_CELLS = 1.0
"""Blur and its own shadow make a puck seem this much larger."""
_PUCK_BLENDS = 1.0, 0.85, 0.7, 0.6, 0.5
"""Blur and glare blend the puck's colour with the table's. With less of it, it could be skin."""
_DARK_PUCK_BLENDS = 1.0, 0.85
"""With less of a black puck's colour, it could be a grey sleeve."""
_SKIN = (
    (0, NEUTRAL + 0.25 * PER_LOG, NEUTRAL - 0.2 * PER_LOG),
    (255, NEUTRAL + 1.0 * PER_LOG, NEUTRAL + 0.1 * PER_LOG),
)
"""The least and the most features of skin. Any tone has more red than blue, and green between."""
_SKIN_WEIGHT = 1.5
_WIDE_RAIL_M = 0.06
_BLOCK, _FINGERS = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)
_WRIST = np.array([[0, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0]], np.uint8)


class Patches:
    def __init__(
        self, spec: RigSpec, grid: CellGrid, puck_colour: Array, background: Background
    ) -> None:
        self._grid, self._puck_diameter_m = grid, 2 * spec.puck.radius_m
        table, cell_m = spec.table, grid.cell_m
        beside_goal = np.abs(grid.y - table.width_m / 2) > table.goal_width_m / 2
        self._no_pucks = (grid.outside_m > cell_m) & beside_goal
        self._rails = (grid.outside_m > -cell_m) & (grid.outside_m < _WIDE_RAIL_M)
        # A red line or a wooden rail, blurred with the edge of a beam, has the hue of skin.
        self._shows_skin = cv2.dilate(background.usual, _FINGERS)[..., WARMTH] < _SKIN[0][WARMTH]
        # A dark glove has the colour of a black puck, so then only its size and its past can tell.
        self._is_puck_vivid = np.ptp(puck_colour) > puck_colour.max() / 3
        shares = _PUCK_BLENDS if self._is_puck_vivid else _DARK_PUCK_BLENDS
        self._puck_colours = _blends(puck_colour, shares, background.plain, grid)
        self._pucks: list[Vec] = []
        self._pucks_before: list[Vec] = []

    def next_picture(self, tracked: Vec | None) -> None:
        """Call this for every picture, with the place of the puck that the tracker sees in it."""
        self._pucks_before, self._pucks = self._pucks, [tracked] if tracked else []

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
        sizes = wide * (cell := np.float32(self._grid.cell_m**2 / HAND_M2))
        if is_exact:
            # A hand under the gantry shows only as a strip between its beams.
            skin = cv2.inRange(features, *_SKIN) & (labels == FOREIGN) & self._shows_skin
            sizes[_opened(skin, _BLOCK) > 0] = _SKIN_WEIGHT * cell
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
            if self._is_light(patch, labels, edges):
                continue
            rows, columns = np.nonzero(patch)
            centre = float(self._grid.x[rows].mean()), float(self._grid.y[columns].mean())
            if self._is_puck(patch, centre, labels, features):
                self._pucks.append(centre)
            elif self._may_reach_table(patch, edges, features):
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

    def _is_puck(self, patch: Array, centre: Vec, labels: Array, features: Array) -> bool:
        """A spare puck, one that the tracker has lost, or both."""
        left, top, *sides = cv2.boundingRect(patch.view(np.uint8))
        diameter = self._puck_diameter_m / self._grid.cell_m
        if math.hypot(*sides) > _TWO_PUCKS * diameter or self._no_pucks[patch].any():
            return False
        if not self._is_puck_vivid:
            was_puck = any(math.dist(centre, p) < self._puck_diameter_m for p in self._pucks_before)
            width, length = sorted(cv2.minAreaRect(cv2.findNonZero(patch.view(np.uint8)))[1])
            if max(width, length - was_puck * diameter) > diameter + _PUCK_SLACK_CELLS:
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


def _blends(
    puck_colour: Array, shares: tuple[float, ...], plain: Array, grid: CellGrid
) -> list[Array]:
    """The features of the puck, sharp and blended with the table, each over the whole grid."""
    puck = features_of(puck_colour)
    table = np.median(plain[grid.outside_m < 0], axis=0)
    return [np.full_like(plain, table + share * (puck - table)) for share in shares]
