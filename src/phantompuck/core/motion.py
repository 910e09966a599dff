"""Plans for the paddle, and the limits within which it follows them.

A plan with no velocity means "go there as fast as you may, and stay". A plan with a velocity is a
stroke, in three phases that every drive runs alike:

1. Wait at the run-up point.
2. From the go time, merge with a point that moves along the plan's line and passes
   `position` at `time`. The run-up is just long enough to merge `CRUISE_S` early.
3. `FOLLOW_THROUGH_S` after `time`, brake.

A merge at full acceleration could never make up for a correction to the plan. So a drive spreads
the ramp over `EASE_S` more, half before the go time and half after, and has the rest in reserve.

Times are absolute, so sending a plan again changes nothing, and a lost plan needs no replay.
"""

import math
from dataclasses import dataclass

from phantompuck.core.geometry import Box, Vec, capped

TICK_S = 0.001
"""A drive picks a new velocity this often."""
CRUISE_S = 0.02
EASE_S = 0.02
MIN_SHARE = 0.8
"""Or a slow stroke, whose ramp is short, would be sluggish in getting onto its line."""
FOLLOW_THROUGH_S = 0.03
WATCHDOG_S = 0.1
"""A drive that hears nothing from its host for this long is braking."""


@dataclass(frozen=True, slots=True)
class Plan:
    """A command for the paddle.

    With no `velocity`, the paddle goes to `position` and stays there. With a `velocity`, the plan
    is a stroke: the paddle takes a run-up, passes `position` at that velocity at rig time `time`,
    and brakes.
    """

    position: Vec
    velocity: Vec = (0.0, 0.0)
    time: float = 0.0
    speed_limit: float = math.inf
    """Go no faster than this on the way, in m/s."""

    @property
    def is_stroke(self) -> bool:
        return self.velocity != (0.0, 0.0)


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits of the paddle's motion.

    `workspace` is where its centre may go. `speed` and `acceleration` limit the length of the
    vector, not each axis.
    """

    workspace: Box
    speed: float
    acceleration: float
    latency: float = 0.0
    """From sending a plan until the paddle can respond to it, in seconds."""

    def clip(self, plan: Plan) -> Plan:
        """The nearest plan that stays inside these limits."""
        speed = plan.speed_limit if plan.speed_limit < self.speed else self.speed
        position, velocity = self.workspace.clip(plan.position), capped(plan.velocity, speed)
        if speed == plan.speed_limit and position == plan.position and velocity is plan.velocity:
            return plan
        return Plan(position, velocity, plan.time, speed)

    def run_up(self, plan: Plan) -> tuple[Vec, float]:
        """Where the paddle waits before a stroke, and the rig time at which it goes."""
        (x, y), (vx, vy) = plan.position, plan.velocity
        ramp_s = math.hypot(vx, vy) / self.acceleration
        back_s = ramp_s / 2 + CRUISE_S
        return self.workspace.clip(
            (x - vx * back_s, y - vy * back_s)
        ), plan.time - ramp_s - CRUISE_S

    def eased(self, plan: Plan) -> tuple[Vec, float, float]:
        """A stroke's wait point, the time to leave it, and the share of the full closing speed."""
        wait, go = self.run_up(plan)
        ramp_s = math.hypot(*plan.velocity) / self.acceleration
        return wait, go - EASE_S / 2, max(math.sqrt(ramp_s / (ramp_s + EASE_S)), MIN_SHARE)

    def travel_time(self, distance: float) -> float:
        """The least time to cover `distance` from rest to rest."""
        if distance * self.acceleration < self.speed**2:
            return 2 * math.sqrt(distance / self.acceleration)
        return distance / self.speed + self.speed / self.acceleration
