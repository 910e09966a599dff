"""Shows the camera the robot all over its workspace, so that it can tell the robot from a hand."""

import math
from collections.abc import Callable

import numpy as np

from phantompuck.hal.camera import CameraSensor
from phantompuck.hal.rig import Rig
from phantompuck.hal.touring import REACH, visit
from phantompuck.vision.robot_views import QUARANTINE_S, ROW_CELLS, RobotViews, cell_size_m

SPEED_M_S = 0.4
"""Half of the speed at which a real rig plays by default."""
_MAGNIFICATION = 1.2
"""The most by which a raised marker seems to move further than it does."""


def sweep_workspace(
    rig: Rig, sensor: CameraSensor, progress: Callable[[int, int], None] = lambda *_: None
) -> RobotViews:
    """Arm the rig, take the paddle to and fro in rows, and disarm. Ask the owner first.

    Returns what the camera saw of the robot at each position, for `Calibration.with_robot`.

    It goes to the limits of the travel, so the rig's `sensor` must be aligned with the motors.
    `progress` is told each row's number, and how many there are.
    """
    workspace, cell_m = rig.limits.workspace, cell_size_m(rig.spec.table.width_m)
    across_m = _MAGNIFICATION * (workspace.high[1] - workspace.low[1])
    rows = np.linspace(-1, 1, 1 + math.ceil(across_m / (ROW_CELLS * cell_m))).tolist()
    # Two frames to a cell leave no gap between views.
    speed = min(SPEED_M_S, rig.limits.speed, rig.spec.camera.fps * cell_m / 2)
    sensor.forget_robot()
    try:
        rig.arm()
        for number, y in enumerate(rows, 1):
            progress(number, len(rows))
            for x in (-1, 1) if number % 2 else (1, -1):
                visit(rig, (x / REACH, y / REACH), speed)
        visit(rig, (x / REACH, y / REACH), speed, rest_s=1.1 * QUARANTINE_S)
    finally:
        rig.disarm()
    return sensor.robot_views()
