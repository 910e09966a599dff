"""The firmware's motion law in floating point: how a drive follows a `Plan`.

At each step the paddle picks the velocity that would merge with its target soonest, and changes
towards it as fast as the acceleration limit allows. `Drive` runs this at the firmware's tick, and
`Follower` in coarse steps, for planning. docs/protocol.md has the law in full.

Points are complex numbers here, x + iy, because that is several times faster.
"""

import math
from typing import NamedTuple

from phantompuck.core.geometry import Box
from phantompuck.core.motion import FOLLOW_THROUGH_S, TICK_S, Limits, Plan

COARSE_STEP_S = 0.02  # steps this long err by a few millimetres
NEVER = 2**62


class Phase(NamedTuple):
    """Until tick `end`, chase a target that was at `origin` at time 0 and moves at `drift`."""

    end: int
    origin: complex
    drift: complex
    speed: float
    share: float = 1.0


BRAKING = Phase(NEVER, 0j, 0j, speed=0.0)


def phases_of(plan: Plan | None, limits: Limits, targets: Box) -> list[Phase]:
    if plan is None:
        return [BRAKING]
    speed = plan.speed_limit if plan.speed_limit < limits.speed else limits.speed
    point = complex(*targets.clip(plan.position))
    if not plan.is_stroke:
        return [Phase(NEVER, point, 0j, speed)]
    wait, go, share = limits.eased(plan)
    velocity, end = complex(*plan.velocity), round((plan.time + FOLLOW_THROUGH_S) / TICK_S)
    return [
        Phase(round(go / TICK_S), complex(*targets.clip(wait)), 0j, speed),
        Phase(end, point - velocity * plan.time, velocity, speed, share),
        BRAKING,
    ]


def next_velocity(
    phase: Phase,
    gap: complex,
    position: complex,
    velocity: complex,
    drive: tuple[Box, float, float, float],
) -> complex:
    """After one step towards a target `gap` away.

    `drive` is the box that targets keep to, twice the deceleration to plan with, the most that
    velocity may change in the step, and the step's length in seconds.
    """
    _, _, drift, speed, share = phase
    box, twice_accel, kick, dt = drive
    distance = abs(gap)
    # The closing speed from which whole steps of full braking just cover the distance.
    closing = math.sqrt(twice_accel * distance + 0.25 * kick * kick) - 0.5 * kick
    wanted = gap * (share * (closing / distance if closing > kick else 1.0 / dt))
    if drift:
        wanted += drift
        (x0, y0), (x1, y1), ahead = box.low, box.high, position + wanted * dt
        if not (x0 <= ahead.real <= x1 and y0 <= ahead.imag <= y1):
            wanted = complex(
                _short_of(wanted.real, position.real, x0, x1, dt),
                _short_of(wanted.imag, position.imag, y0, y1, dt),
            )
    if (size := abs(wanted)) > speed:
        wanted *= speed / size
    change = wanted - velocity
    if (size := abs(change)) > kick:
        return velocity + change * (kick / size)
    return wanted


class Follower:
    """Predicts the paddle on one plan. From `ends_at` on, a paddle that is at rest stays so."""

    def __init__(self, limits: Limits, plan: Plan, acceleration: float | None = None) -> None:
        """With `acceleration`, the drive has that much, but plans only on what `limits` give."""
        self._box, self._acceleration = limits.workspace, acceleration or limits.acceleration
        self._limits, self._plan = limits, plan
        self._phases: list[Phase] = []  # made when first needed, since most plans never are
        self.ends_at = plan.time + FOLLOW_THROUGH_S if plan.is_stroke else -math.inf

    def step(
        self, position: complex, velocity: complex, start: float, end: float
    ) -> tuple[complex, complex]:
        """The position and velocity at `end`, at most `COARSE_STEP_S` after `start`."""
        if not self._phases:
            self._phases = phases_of(self._plan, self._limits, self._box)
        for phase in self._phases:
            until = phase.end * TICK_S
            if (dt := (end if end < until else until) - start) > 0:
                gap = phase.origin + phase.drift * start - position
                gap -= (velocity - phase.drift) * (dt / 2)  # as it will be in mid-step
                drive = self._box, 2.0 * self._limits.acceleration, self._acceleration * dt, dt
                before, velocity = velocity, next_velocity(phase, gap, position, velocity, drive)
                position, start = position + (before + velocity) * (dt / 2), start + dt
                if start >= end:
                    break
        return position, velocity


def _short_of(velocity: float, position: float, low: float, high: float, dt: float) -> float:
    """`velocity`, held to what would reach a bound in one step."""
    return min(max(velocity, min(low - position, 0.0) / dt), max(high - position, 0.0) / dt)
