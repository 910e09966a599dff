"""Moves the paddle in ways that show how its motors respond, for `calibrate --move`."""

import cmath
import math
import random

from phantompuck.core.geometry import vec
from phantompuck.core.motion import FOLLOW_THROUGH_S, Plan
from phantompuck.hal.response.estimator import SCORE_FRAMES
from phantompuck.hal.response.memory import DriveModel
from phantompuck.hal.rig import GENTLE_SPEED_M_S, Rig
from phantompuck.hal.touring import Paused, follow_until, resume

REACH = 0.4
"""The share of the travel in which strokes end, which leaves room for the run-up."""
STROKE_SHARE = 0.7
"""Of the speed limit."""
SPARE_S = 0.1
FIRST_STROKES, MOST_STROKES = 12, 200
SECOND_ROUND_SD = 0.3
"""The first strokes are judged by wrong models, so the filters are loosened again after them."""


def exercise(rig: Rig, model: DriveModel) -> None:
    """Make strokes in all directions, no faster than `GENTLE_SPEED_M_S`. The rig must be armed.

    It ends early if the motors count steps, or turn out to run their own strokes well.
    """
    limits, draw = rig.limits, random.Random(0).uniform
    speed, centre = min(limits.speed, GENTLE_SPEED_M_S), complex(*limits.workspace.centre)
    half, last, enough = (
        centre - complex(*limits.workspace.low),
        complex(*limits.workspace.low),
        math.inf,
    )
    if model.motors:
        model.motors.estimator.forget()
    for count in range(MOST_STROKES if rig.observe().paddle_stepped is None else 0):
        if count == FIRST_STROKES:
            if model.motors is None:
                return
            model.motors.estimator.loosen(SECOND_ROUND_SD)
            enough = model.motors.estimator.frames + SCORE_FRAMES
        if model.motors and model.motors.estimator.frames >= enough:
            return
        point = centre + REACH * complex(half.real * draw(-1, 1), half.imag * draw(-1, 1))
        velocity = cmath.rect(STROKE_SHARE * speed, draw(-math.pi, math.pi))
        ramps_s = 3 * speed / limits.acceleration
        when = rig.clock.now() + abs(point - last) / speed + ramps_s + SPARE_S
        plan, last = Plan(vec(point), vec(velocity), when, speed), point
        try:
            follow_until(rig, plan, when + FOLLOW_THROUGH_S + SPARE_S)
        except Paused:
            resume(rig, Plan(plan.position, speed_limit=speed))
