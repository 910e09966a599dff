"""The strategy that hobby kits play: block on a line, counter, and shove a slow puck. No aiming."""

import math

from phantompuck.core.geometry import vec
from phantompuck.core.motion import Plan
from phantompuck.core.observation import Observation
from phantompuck.core.spec import RigSpec
from phantompuck.sim.players.predictor import LinearPredictor

DEFENCE_LINE = 0.0
"""In paddle radii forward of the back of the workspace. Tuned by `benchmarks.simulator`."""
AVERAGE_S = 0.04
SLOW_M_S = 0.5
COUNTER_BELOW_M_S = 2.8
COUNTER_AHEAD_S = 0.15
ATTACK_AHEAD_S = 0.5
RECOVER_S = 0.08


class Hobby:
    """A simulated opponent that plays as hobby kits do, on the rig's own drive.

    It can also play the robot's side: `rig.send(hobby.plan(rig.observe(), rig.clock.now()))`.
    """

    def __init__(
        self, spec: RigSpec, defence_line: float = DEFENCE_LINE, stays_home: bool = False
    ) -> None:
        """With `stays_home`, it does not move until the puck is in its own half."""
        self._watched_x = spec.table.length_m / 2 if stays_home else math.inf
        self.drive = spec.need_drive()
        self._limits, radius = self.drive.limits, spec.need_paddle().radius_m
        self._reach = radius + spec.puck.radius_m
        back = self._limits.workspace.low[0]
        self._home = complex(back + defence_line * radius, spec.table.width_m / 2)
        self._half_mouth = spec.table.goal_width_m / 2 or spec.table.width_m / 2
        # A counter meets the puck as far forward as the paddle can get in time, at speed.
        lunge = self._distance_in(COUNTER_AHEAD_S) / 2
        self._counter_x = min(self._home.real + lunge, self._limits.workspace.centre[0])
        self._puck = LinearPredictor(spec, AVERAGE_S)
        self._attack_at = -math.inf
        self._push: tuple[complex, float] = (self._home, -math.inf)

    def plan(self, seen: Observation, now: float) -> Plan:
        """The paddle's plan for the frame `seen`, which arrives at rig time `now`."""
        puck = self._puck
        puck.watch(seen)
        if now < self._push[1]:
            return Plan(vec(self._push[0]))
        if not puck.sees(seen.time) or puck.position_at(seen.time).real > self._watched_x:
            return Plan(vec(self._home))
        paddle = complex(*(seen.paddle_stepped or seen.paddle_seen or vec(self._home)))
        if puck.velocity.real < -SLOW_M_S:
            self._attack_at, target = -math.inf, self._defend(now)
        else:
            target = self._attack(now, paddle)
        return Plan(vec(puck.detour(paddle, target, now)))

    def _defend(self, now: float) -> complex:
        puck = self._puck
        meeting = puck.time_at(self._counter_x + self._reach)
        arrival = max(puck.time_at(self._home.real + self._reach / 2), now)
        y = puck.position_at(arrival).imag
        off_centre = y - self._home.imag
        direct = not puck.bounces_by(arrival) and abs(puck.velocity) < COUNTER_BELOW_M_S
        if direct and COUNTER_AHEAD_S / 2 < meeting - now < COUNTER_AHEAD_S:
            target = puck.position_at(meeting)
            if vec(target) in self._limits.workspace:
                return self._commit(target, meeting)
        # A puck that will miss the goal is no reason to leave it open.
        return self._home + 1j * min(max(off_centre, -self._half_mouth), self._half_mouth)

    def _attack(self, now: float, paddle: complex) -> complex:
        puck, workspace = self._puck, self._limits.workspace
        if now > self._attack_at:
            self._attack_at = now + ATTACK_AHEAD_S
        place = puck.position_at(self._attack_at)
        in_reach = workspace.low[0] < place.real < workspace.high[0] + self._reach / 2
        if not in_reach or puck.velocity.real > SLOW_M_S:
            self._attack_at = -math.inf
            return self._home
        behind = complex(*workspace.clip(vec(place - 2 * self._reach)))
        ready = abs(paddle - behind) < self._reach
        if ready and self._attack_at - now < COUNTER_AHEAD_S:
            return self._commit(place + self._reach, self._attack_at)
        return behind

    def _commit(self, target: complex, meeting: float) -> complex:
        self._push = target, meeting + RECOVER_S
        return target

    def _distance_in(self, time: float) -> float:
        """How far the paddle gets from rest."""
        ramp = min(time, self._limits.speed / self._limits.acceleration)
        return self._limits.acceleration * ramp * (time - ramp / 2)
