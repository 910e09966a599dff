"""The views of the robot that a calibration stores, and the cells that they are laid out on."""

from dataclasses import dataclass

import numpy as np

from phantompuck.core.geometry import Box, Vec
from phantompuck.vision.arrays import Array

REACH_M = 0.15
"""How far a gantry's parts and their shadows may extend along the table from its middle strip."""
QUARANTINE_S = 1.0
"""A picture within this time of an intrusion is not learned, since it may show a fingertip."""
ROW_CELLS = 6
"""How far apart views may be across the table: less than the width of a paddle. Only the carriage
and its cable move that way. Along the table the whole gantry moves, so views are one cell apart."""
WATCHED_BEYOND_M = 0.1
"""How far outside the playing surface the cells go. Some tables' rails are nearly this wide."""


@dataclass(frozen=True, eq=False)
class RobotViews:
    """What the robot's half looked like with the paddle at each of many positions."""

    positions: tuple[Vec, ...]
    """For each view, the point of the playing surface that the marker hides."""
    colours: Array
    """For each view, the colour of every cell, in the light of the calibration's table picture."""


def cell_size_m(width_m: float) -> float:
    """A finger's width. On a wide table the cells are larger, to bound time and memory."""
    return max(0.01, width_m / 70)


def robot_half(length_m: float, width_m: float) -> tuple[float, Box]:
    """The size of a cell, and the area of whole cells that is watched for intruders.

    Saved views of the robot are laid out on these cells, so a change here is one of file format.
    """
    cell_m, middle = cell_size_m(width_m), length_m / 2
    along = cell_m * round((middle + WATCHED_BEYOND_M) / cell_m)
    across = cell_m * round((width_m + 2 * WATCHED_BEYOND_M) / cell_m)
    return cell_m, Box((middle - along, (width_m - across) / 2), (middle, (width_m + across) / 2))


def cell_count(length_m: float, width_m: float) -> int:
    """How many cells `robot_half` has."""
    cell_m, area = robot_half(length_m, width_m)
    return round(float(np.subtract(area.high, area.low).prod()) / cell_m**2)
