"""Measures how the camera relates to the motors, and how late it is, by moving the paddle."""

import math
from collections.abc import Callable

import numpy as np

from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import Vec, median_point, vec
from phantompuck.core.observation import Observation
from phantompuck.hal.response.exercise import exercise
from phantompuck.hal.response.memory import DriveModel
from phantompuck.hal.rig import Rig
from phantompuck.hal.touring import place_of, visit_between_pauses
from phantompuck.vision.alignment import Alignment, align, lateness
from phantompuck.vision.calibration import Calibration

SPEED_M_S = 0.3
SETTLE_S = 0.35
REST_S = 0.25
FEWEST_STOPS = 6
_TOUR = (0, 0), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1)


def measure_alignment(
    rig: Rig,
    calibration: Calibration,
    progress: Callable[[int, int], None] = lambda *_: None,
    model: DriveModel | None = None,
) -> Alignment:
    """Arm the rig, take the paddle slowly to nine stops, and disarm. Ask the owner first.

    Returns the marker's height, the camera's delay, and the turn and shift from camera to motors.
    The rig's sensor must be using `calibration`. `progress` is told each stop's number, and how
    many there are. If the motors count no steps, `model` is identified first and stands in for
    the count. It takes in the camera's delay, which then cannot be told from the motors' own.
    """
    speed = min(SPEED_M_S, rig.limits.speed)
    record: list[Observation] = []
    rests = []
    try:
        rig.arm()
        if model:
            exercise(rig, model)
        for number, stop in enumerate(_TOUR, 1):
            progress(number, len(_TOUR))
            leg = visit_between_pauses(rig, stop, speed, SETTLE_S + REST_S)
            record += leg
            resting = [one for one in leg if one.time > leg[-1].time - REST_S]
            if seen := [one.paddle_seen for one in resting if one.paddle_seen]:
                counted = resting[-1].paddle_stepped or place_of(stop, rig.limits.workspace)
                if model and model.motors:
                    counted = vec(model.motors.estimator.counted(resting[0].time))
                rests.append((_point(median_point(seen)), _point(counted)))
    finally:
        rig.disarm()
    if len(rests) < FEWEST_STOPS:
        raise BadInput(
            f"The marker was seen at only {len(rests)} of {len(_TOUR)} stops. Put it where nothing "
            "hides it, and show it again with phantompuck calibrate --marker."
        )
    late_s = (
        0.0
        if record[-1].paddle_stepped is None
        else lateness(
            np.array([one.time for one in record]),
            np.array([_point(one.paddle_seen) for one in record]),
            np.array([_point(one.paddle_stepped) for one in record]),
        )
    )
    by_camera, by_steps = np.array(rests).T
    return align(calibration.view, calibration.alignment_for(rig.spec), by_camera, by_steps, late_s)


def _point(position: Vec | None) -> complex:
    return complex(*position) if position else complex(math.nan)
