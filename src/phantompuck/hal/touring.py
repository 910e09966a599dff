"""Takes the paddle from stop to stop, for the measurements that commission a rig."""

import math

from phantompuck.core.errors import RigFault
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.motion import Plan
from phantompuck.core.observation import Observation
from phantompuck.hal.rig import Rig, RigState

REACH = 0.7
"""The share of the workspace that is used, leaving room for a bad calibration or lost steps."""
LONGEST_PAUSE_S = 10.0
"""After this long, a person may no longer expect the paddle to move again."""
MOST_PAUSES = 3
"""On the way to one stop."""


class Paused(RigFault):
    """The rig paused during a measurement."""

    def __init__(self) -> None:
        super().__init__(
            "Something came over the robot's half, or hid the paddle's marker. Clear it, and "
            "measure again."
        )


def place_of(stop: Vec, workspace: Box) -> Vec:
    """A stop runs from -1 to 1 on each axis, about the centre of the workspace."""
    (x, y), (low_x, low_y) = workspace.centre, workspace.low
    return x + stop[0] * REACH * (x - low_x), y + stop[1] * REACH * (y - low_y)


def visit(rig: Rig, stop: Vec, speed: float, rest_s: float = 0.0) -> list[Observation]:
    """Go to `stop` and stay for `rest_s`. Returns all that was observed meanwhile."""
    workspace = rig.limits.workspace
    target = place_of(stop, workspace)
    first = rig.observe()
    distance = math.dist(first.paddle_stepped or first.paddle_seen or workspace.low, target)
    until = rig.clock.now() + distance / speed + speed / rig.limits.acceleration + rest_s
    return [first, *follow_until(rig, Plan(target, speed_limit=speed), until)]


def visit_between_pauses(
    rig: Rig, stop: Vec, speed: float, rest_s: float = 0.0
) -> list[Observation]:
    """As `visit`, but it goes on after a pause. Returns what was observed since the last one."""
    for _ in range(MOST_PAUSES):
        try:
            return visit(rig, stop, speed, rest_s)
        except Paused:
            resume(rig, Plan(place_of(stop, rig.limits.workspace), speed_limit=speed))
    return visit(rig, stop, speed, rest_s)


def follow_until(rig: Rig, plan: Plan, until: float) -> list[Observation]:
    """Follow `plan` until the camera shows rig time `until`. Returns all that was observed."""
    seen: list[Observation] = []
    while not seen or seen[-1].time < until:
        if rig.state is RigState.PAUSED:
            raise Paused
        seen.append(_step(rig, plan))
    return seen


def resume(rig: Rig, plan: Plan) -> None:
    """Wait for a pause to end, then follow `plan` for as long as the rig keeps the paddle slow."""
    deadline = rig.clock.now() + LONGEST_PAUSE_S
    while rig.state is RigState.PAUSED or rig.present_limits is not rig.limits:
        if rig.state is RigState.PAUSED and rig.clock.now() > deadline:
            raise Paused
        _step(rig, plan)


def _step(rig: Rig, plan: Plan) -> Observation:
    if rig.send(plan) is None and rig.state is not RigState.PAUSED:
        raise RigFault(f"Measuring was cut short: {rig.stop_cause or 'the rig was disarmed'}.")
    return rig.observe()
