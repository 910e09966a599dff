"""The player for `learn --watch`: it waits to be shown a new shot, and then practises it.

A shot off several rails magnifies every error, and one off the end rail is struck from in front.
So the robot first traps each feed, and leaves it creeping across the table until the shot is on.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from phantompuck.controller.aiming import Aim, Strike
from phantompuck.controller.drill import Drill
from phantompuck.controller.estimation import Estimate
from phantompuck.controller.goals import goal_centre, last_slope
from phantompuck.controller.imitation import route_name
from phantompuck.controller.planning import strike
from phantompuck.controller.planning.world import WorldModel
from phantompuck.controller.player import Move, Situation
from phantompuck.controller.tactics import handling

CREEP_M_S = 0.15  # across the table: it passes every place in a few seconds, and is easy to hit
DEPTH = 0.58  # of the workspace: a trapped puck then has room on both sides for a stroke
SET_M_S = 0.4  # a slower puck has been trapped, or needs no trap
RAMP_M = 0.08  # the paddle accelerates over this much, since each rail takes pace off the puck
SPEED_SHARE = 0.85  # of the speed limit at most, which leaves the rest for late corrections
SPARE_S = 0.05  # there is no hurry
BERTH = 1.5  # how widely the paddle goes round the puck, in distances at which they touch
SHOW_ME = "Show me a new shot at my goal: a double bank, say, or a bank off your own end rail."


class Practice(Drill):
    """Practises the shot that was shown last, off whichever side suits the puck."""

    def choose(self, world: WorldModel, current: strike.Stroke | None) -> strike.Stroke | None:
        situation, puck = world.situation, world.estimate.state
        if current or situation.shot_in_flight or not situation.orders.repertoire:
            return None
        if abs(puck.velocity) < SET_M_S:
            return super().choose(world, current)
        front = world.limits.workspace.high[0]
        is_too_late = world.puck.real < front  # to go on waiting for a chance to trap it
        trap = handling.cushion(world, _creep, DEPTH * front)
        return trap or (super().choose(world, current) if is_too_late else None)

    def struck(self, move: Move) -> None:
        self._busy_at = move.plan.time

    def position(self, situation: Situation, puck: Estimate | None) -> Move:
        move = super().position(situation, puck)
        lanes = next(iter(situation.orders.repertoire.values()), None)
        if lanes is None:
            self._busy_at = situation.now
            return replace(move, request=SHOW_ME)
        if puck and lanes[0].is_backward and abs(puck.state.velocity) < SET_M_S:
            world = self.world(situation, puck)
            if world.puck.real < world.limits.workspace.high[0] - world.reach and not move.request:
                return Move("wait", world.go_to(_way_round(world)))
        return move

    def _options(self, world: WorldModel) -> Iterator[Strike]:
        limits, theory = world.limits, world.theory
        speed = min(math.sqrt(2 * limits.acceleration * RAMP_M), SPEED_SHARE * limits.speed)
        newest = route_name(next(iter(world.situation.orders.repertoire.values()))[0])
        roughs = (
            strike.hardest(
                world, Aim(lane, goal_centre(theory, lane, puck), speed, True), puck, SPARE_S
            )
            for puck in self._meetings(world)
            for lane in world.situation.orders.copied(theory, puck)
            if route_name(lane) == newest
        )

        def pace(rough: Strike) -> float:
            """Along the table. The errors of rails and slopes grow with the time of flight."""
            return rough.aim.speed / math.hypot(1, last_slope(theory, rough.aim.lane, rough.puck))

        yield from sorted(filter(None, roughs), key=pace, reverse=True)


def _creep(world: WorldModel, time: float) -> complex:
    """Towards the nearer side rail or, from beside it, back towards the middle."""
    off = (world.forecast.at(time) - world.goal).imag
    outward = abs(off) < world.theory.table.width_m / 4
    return 1j * math.copysign(CREEP_M_S, off if outward else -off)


def _way_round(world: WorldModel) -> complex:
    """The next place on the way to the front of the puck, past its inner side."""
    puck, paddle, berth = world.puck, world.paddle, BERTH * world.reach
    if paddle.real > puck.real + world.reach:
        return puck + berth + world.reach / 2
    inward = math.copysign(1.0, (world.goal - puck).imag)
    creep = world.forecast.at(world.now + 2 * world.travel_time(puck + berth)) - puck
    y = puck.imag + inward * (berth + max(inward * creep.imag, 0.0))
    is_abreast = inward * (paddle - puck).imag > (berth + world.reach) / 2
    return complex(puck.real + berth if is_abreast else min(paddle.real, puck.real - berth), y)
