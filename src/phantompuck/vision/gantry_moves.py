"""Where the robot's parts are now, given views of it with the paddle elsewhere.

Beams follow the paddle along the table, the carriage follows it both ways, and cables follow it a
part of the way. Positions are in cells: rows, plus columns times i.
"""

import math

import numpy as np
from numba import types

from phantompuck.vision.arrays import Array
from phantompuck.vision.compiling import BOOL, INT, LIST, PAIR, REAL, TABLE, compiled
from phantompuck.vision.robot_views import ROW_CELLS

FLAGS, SHARP = 3, 4
"""A view has features without their noise and thin lines, then flags, then its plain brightness."""
ANYTHING, BEAM, CARRIAGE, SIDE_CHAIN, SHADOW, SOLID, DARK_EDGE, BRIGHT_EDGE = (
    1 << n for n in range(8)
)
"""The flags. The first is set in every cell, and the next three where such a part may be. A shadow
may be a grey part too, and a solid cell can only be a part. An edge runs across the table, and is
of a part that is darker or brighter than what lies beside it."""
VIEW, KIND, TOP, BOTTOM, LEFT, RIGHT = range(6)
"""A *move* says where the cells of a view that have the flag `KIND` may have come from: so many
rows and columns away from the cell that shows them now, limits included."""
CARRIAGE_CELLS = 7
"""Half the side of a large carriage plate."""
_SLOWEST, _FASTEST = 0.9, 1.06
"""Parts below and above the marker seem to move by these shares of the marker's distance."""
_STILL_ROWS = 3
"""Within this of a view, a loose cable is about where it was."""
_NEAR_VIEWS, _WAYS = 8, 5
_FAR = 1e9
_POSITION, _POSITIONS = types.complex128, types.complex128[::1]


def buffers() -> tuple[Array, Array]:
    """Room for the moves and the near views that `find_moves` writes."""
    return np.empty((_WAYS * (_NEAR_VIEWS + 1), 6), np.int64), np.empty(_NEAR_VIEWS + 1, np.int64)


@compiled(INT(LIST, _POSITIONS, INT, _POSITION))
def _find_views(near: Array, positions: Array, lasting: int, position: complex) -> int:
    """Put the nearest view in each quadrant round `position` in `near`, and return their count.

    That is done for the first `lasting` views and again for the rest. Views that are much further
    than the nearest of all are left out.
    """
    distances, nearest = [_FAR] * _NEAR_VIEWS, _FAR
    for index in range(len(positions)):
        offset = position - positions[index]
        along, across = abs(offset.real), abs(offset.imag) * (1 / ROW_CELLS)
        distance = max(along, across) + 0.1 * min(along, across)
        if distance < 2 * nearest + 2:
            slot = 4 * (index >= lasting) + 2 * (offset.real > 0) + (offset.imag > 0)
            if distance < distances[slot]:
                near[slot], distances[slot], nearest = index, distance, min(nearest, distance)
    count = 0
    for slot in range(_NEAR_VIEWS):
        if distances[slot] <= 1.5 * max(nearest, 1.0):
            near[count], count = near[slot], count + 1
    return count


@compiled(BOOL(LIST, _POSITIONS, _POSITION))
def _surround(views: Array, positions: Array, position: complex) -> bool:
    """Whether there are close views on every side of `position`, to within a part of a cell."""
    behind = ahead = right = left = False
    for view in views:
        rows, columns = (positions[view] - position).real, (positions[view] - position).imag
        if abs(rows) < 1.2 and abs(columns) < 1.2 * ROW_CELLS:
            behind, ahead = behind or rows < 0.25, ahead or rows > -0.25
            right, left = right or columns < 0.5, left or columns > -0.5
    return behind and ahead and right and left


@compiled(PAIR(REAL, REAL, REAL))
def _span(distance: float, least: float, error: float) -> tuple[int, int]:
    """Where a part came from that follows at least the share `least` of the marker's move."""
    short, long = -least * distance, -_FASTEST * distance
    return math.floor(min(short, long) - error - 0.5), math.ceil(max(short, long) + error + 0.5)


@compiled(PAIR(TABLE, LIST, _POSITIONS, INT, INT, _POSITION, REAL))
def find_moves(
    moves: Array,
    near: Array,
    positions: Array,
    lasting: int,
    beams: int,
    position: complex,
    error: float,
) -> tuple[int, int]:
    """Write the moves that take the nearest views, and the view `beams`, to `position`.

    `moves` and `near` come from `buffers`. Returns how many moves there are, and how many of the
    `near` views surround the position closely, which is all of them or none.
    """
    count = _find_views(near, positions, lasting, position)
    around = count if error < 1 and _surround(near[:count], positions, position) else 0
    near[count], count = beams, count + 1
    for number in range(count):
        offset = position - positions[near[number]]
        rows, columns = offset.real, offset.imag if math.isfinite(offset.imag) else 0.0
        along = _span(rows, _SLOWEST, error)
        ways = (
            (ANYTHING * (abs(rows) < _STILL_ROWS), (0, 0), (0, 0)),
            (BEAM, along, (-1, 1)),
            (CARRIAGE, along, _span(columns, _SLOWEST, error)),
            # Cables and chains follow any part of the way, along the beam or along a side rail.
            (CARRIAGE, along, _span(columns, 0.0, error)),
            (SIDE_CHAIN, _span(rows, 0.0, error), (-1, 1)),
        )
        for way in range(_WAYS):
            move, (kind, (top, bottom), (left, right)) = way * count + number, ways[way]
            moves[move, VIEW], moves[move, KIND] = near[number], kind
            moves[move, TOP], moves[move, BOTTOM] = top, bottom
            moves[move, LEFT], moves[move, RIGHT] = left, right
    return _WAYS * count, around
