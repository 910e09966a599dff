"""Shows the camera the robot all over its workspace, so that it can tell the robot from a hand."""

import math
from collections.abc import Callable

import numpy as np

from phantompuck.hal.camera import CameraSensor
from phantompuck.hal.rig import Rig
from phantompuck.hal.touring import REACH, visit_between_pauses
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
    `progress` is told each row's number, and how many there are. Rows in which the camera saw
    something like a hand are swept once more.
    """
    workspace, cell_m = rig.limits.workspace, cell_size_m(rig.spec.table.width_m)
    across_m = _MAGNIFICATION * (workspace.high[1] - workspace.low[1])
    rows = np.linspace(-1, 1, 1 + math.ceil(across_m / (ROW_CELLS * cell_m))).tolist()
    # Two frames to a cell leave no gap between views.
    speed = min(SPEED_M_S, rig.limits.speed, rig.spec.camera.fps * cell_m / 2)
    sensor.forget_robot()
    try:
        rig.arm()
        if doubted := _sweep(rig, sensor, rows, speed, progress):
            _sweep(rig, sensor, doubted, speed, progress)
    finally:
        rig.disarm()
    return sensor.robot_views()


def _sweep(
    rig: Rig,
    sensor: CameraSensor,
    rows: list[float],
    speed: float,
    progress: Callable[[int, int], None],
) -> list[float]:
    """Go along each of `rows`. Returns those whose views were dropped, as they may show a hand."""
    ended: dict[float, float] = {}
    doubted: set[float] = set()
    for number, y in enumerate(rows, 1):
        progress(number, len(rows))
        for x, is_end in zip((-1, 1) if number % 2 else (1, -1), (False, True), strict=True):
            began = rig.clock.now()
            rest_s = 1.1 * QUARANTINE_S * (is_end and number == len(rows))
            visit_between_pauses(rig, (x / REACH, y / REACH), speed, rest_s)
            ended[y] = rig.clock.now()
            if sensor.suspected_at > began:
                doubted |= {row for row, end in ended.items() if end > began - QUARANTINE_S}
    return sorted(doubted, reverse=True)
