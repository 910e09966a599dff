"""The player for `learn`: it answers each puck with a direct shot and each bank shot in turn."""

import math
from collections.abc import Iterator

from phantompuck.controller.aiming import Aim, Strike
from phantompuck.controller.aiming.aim import OWN_LANES
from phantompuck.controller.estimation import Estimate, PuckState
from phantompuck.controller.planning import strike
from phantompuck.controller.planning.striker import Striker
from phantompuck.controller.planning.world import WorldModel
from phantompuck.controller.player import Move, Situation
from phantompuck.core.motion import Plan
from phantompuck.core.spec import RigSpec

RAMP_M = 0.02  # the paddle accelerates over this much: a firm stroke that fits in anywhere
SPEED_SHARE = 0.7  # of the speed limit at most, which leaves the rest for late corrections
DEPTHS = (0.3, 0.15)  # shares of the workspace's depth: meeting it late gives the most readings
LATE_S = (0.015, -0.015, -0.04)  # the spare times to settle for in turn; a late stroke often works
PATIENCE_S = 3.0  # longer than a puck takes to come back off the far rail
OUT_OF_REACH = "The puck is out of reach. Please slide it gently towards the robot."


class Drill(Striker):
    """Aims at the goal or, when `solo`, at the far rail beside it, so that the puck comes back."""

    def __init__(self, spec: RigSpec, *, solo: bool = False) -> None:
        super().__init__(spec)
        middle = spec.table.width_m / 2
        beside = (spec.table.goal_width_m / 2 + middle - spec.table.corner_radius_m) / 2
        self._targets = (middle - beside, middle + beside) if solo else (middle,)
        self._busy_at = math.inf

    def choose(self, world: WorldModel, current: strike.Stroke | None) -> strike.Stroke | None:
        # A track that only coasts may be of a puck that someone has picked up.
        if current or world.situation.shot_in_flight or world.estimate.unseen_s:
            return None
        return next(filter(None, (strike.solve(world, s) for s in self._options(world))), None)

    def position(self, situation: Situation, puck: Estimate | None) -> Move:
        """Go back to the goal, unless that would push the puck into it or against a rail."""
        limits, now, reach = (
            situation.limits,
            situation.now,
            situation.strategy.theory.contact.reach,
        )
        self._busy_at = now if situation.shot_in_flight else min(self._busy_at, now)
        home = limits.workspace.low[0] + RAMP_M, limits.workspace.centre[1]
        if puck and (
            puck.state.x < situation.paddle[0] or abs(puck.state.place - complex(*home)) < reach
        ):
            home = situation.paddle
        request = OUT_OF_REACH if now - self._busy_at > PATIENCE_S else None
        return Move("wait", Plan(home, speed_limit=limits.speed / 2), request=request)

    def _options(self, world: WorldModel) -> Iterator[Strike]:
        """Best first: the lane whose turn it is, unless diagnosis prefers another."""
        situation, limits = world.situation, world.limits
        if not (pucks := self._meetings(world)):
            return
        probe = situation.orders.probe
        ramp_m = RAMP_M * (probe.pace**2 if probe else 1.0)
        speed = min(math.sqrt(2 * limits.acceleration * ramp_m), SPEED_SHARE * limits.speed)
        puck = pucks[0]
        aims = self._aims(situation.shots, speed)
        for aim in sorted(aims, key=lambda aim: situation.orders.standing(world.theory, aim, puck)):
            for spare_s in LATE_S:
                found = filter(None, (strike.hardest(world, aim, at, spare_s) for at in pucks))
                yield from sorted(found, key=lambda each: -each.aim.speed)

    def _meetings(self, world: WorldModel) -> list[PuckState]:
        """The puck at each moment at which it might be struck."""
        back, front = world.limits.workspace.low[0], world.limits.workspace.high[0]
        lines = [back + share * (front - back) + world.reach for share in DEPTHS]
        return list(map(world.forecast.state_at, world.intercepts(lines, math.inf)))

    def _aims(self, shots: int, speed: float) -> Iterator[Aim]:
        target = self._targets[shots % len(self._targets)]
        for turn in range(shots, shots + len(OWN_LANES)):
            yield Aim(OWN_LANES[turn % len(OWN_LANES)], target, speed)
