"""The strike planner: finds a stroke that makes an aimed shot and that the paddle can carry out."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from phantompuck.controller.aiming import Aim, Strike
from phantompuck.controller.estimation import PuckState, fly
from phantompuck.controller.planning.rollout import rollout
from phantompuck.controller.planning.world import SLOW_M_S, WorldModel
from phantompuck.controller.player import Move
from phantompuck.core.geometry import dot, vec
from phantompuck.core.motion import Plan
from phantompuck.core.motion_law import COARSE_STEP_S

SOFTER = (0.8, 0.7, 0.6)  # tried one on top of the other, down to a third of the speed
SOFTEST_M_S = 0.15  # a slower stroke does not get a resting puck across the table
ROOM_SHARE = 0.95  # of the speed that there is room for: the solved angle will differ a little
ON_LINE_RAD = 0.15  # a contact further round the puck than this is not the planned one
TAKE_UP = 2.0  # a belt travels so many times its play in a run-up, so no correction reverses it
MOST_TURN_RAD = 0.35  # a stroke that is turned by this much loses 6% of its push


class Stroke(NamedTuple):
    """A timed move at the puck, with the means to keep it up to date."""

    move: Move
    redo: Callable[[WorldModel, Move], Move | None]  # the same move, from a newer estimate
    works: Callable[[WorldModel, Move], bool]  # whether a rollout shows it doing its job


def hardest(
    world: WorldModel, aim: Aim, puck: PuckState, spare_s: float, leaving_m_s: float = math.inf
) -> Strike | None:
    """The hardest strike at `puck` with room, and with `spare_s` to spare. Its angle is rough.

    The paddle is no faster than `aim.speed`, and the puck leaves no faster than `leaving_m_s`.
    """
    theory, speed, softer = world.theory, aim.speed, iter(SOFTER)
    time = puck.time - theory.placement.lag_s
    line = theory.image(aim.lane, aim.target_y) - puck.place
    way, gain = line / abs(line), 1 + theory.contact.restitution
    if leaving_m_s < math.inf:
        change = way * leaving_m_s - puck.velocity
        speed = min(speed, (abs(change) / gain + dot(puck.velocity, change) / (abs(change) or 1.0)))
    while speed > SOFTEST_M_S:
        heading = _heading(puck.velocity, way, speed, gain)
        contact = puck.place - world.offset - heading * world.reach
        if (roomy := world.room_for(contact, heading)) < speed:
            speed = ROOM_SHARE * roomy
        elif world.spare_time(Plan(vec(contact), vec(heading * speed), time)) > spare_s:
            aim = Aim(aim.lane, aim.target_y, speed, aim.copied)
            return Strike(aim, puck, cmath.phase(heading), 0.0)
        else:
            speed *= next(softer, 0.0)
    return None


def _heading(velocity: complex, way: complex, speed: float, gain: float) -> complex:
    """The direction of a stroke that sends the puck along `way`, if there is no friction."""
    leaving = gain * speed + (gain - 1) * abs(velocity)  # exact for a head-on contact
    for _ in range(2):
        heading = (change := way * leaving - velocity) / (abs(change) or 1.0)
        leaving = abs(velocity + heading * gain * (speed - dot(velocity, heading)))
    return heading


def solve(world: WorldModel, rough: Strike) -> Stroke | None:
    """The stroke for a rough strike, aimed by the learned strategy, if a rollout confirms it."""
    moves = [move := _aimed(world, rough)]
    if move and (heading := _taut_heading(world, move.plan)) is not None:
        moves.insert(0, _aimed(world, replace(rough, aim=replace(rough.aim, heading=heading))))
    return next((Stroke(m, _redo, _works) for m in moves if m and _works(world, m)), None)


def _taut_heading(world: WorldModel, stroke: Plan) -> float | None:
    """The nearest direction in which each belt takes up its play, if `stroke`'s is not one.

    A belt that hardly moves leaves the paddle wherever its last small moves put it. One that pulls
    steadily leaves it in the same place every time, and the phantoms can cancel that.
    """
    if not (play_m := world.situation.orders.play_m):
        return None
    run_up_m = math.dist(world.limits.run_up(stroke)[0], stroke.position)
    least = min(TAKE_UP * play_m / max(run_up_m, play_m), MOST_TURN_RAD)
    heading = cmath.phase(complex(*stroke.velocity))
    # A belt rests while the paddle moves along an axis or, on a coupled drive, along a diagonal.
    from_rest = math.remainder(heading - world.theory.is_coupled * math.pi / 4, math.pi / 2)
    return heading - from_rest + math.copysign(least, from_rest) if abs(from_rest) < least else None


def under_way_at(world: WorldModel, stroke: Plan) -> float:
    """When it will be too late to do anything to a stroke but correct it."""
    return world.limits.run_up(stroke)[1] - COARSE_STEP_S


def _aimed(world: WorldModel, like: Strike, keep_depth: bool = False) -> Move | None:
    table = world.theory.table
    puck = fly(table, world.estimate.state, like.puck.time)
    if keep_depth and puck.vx < -SLOW_M_S:
        # The first speeds were rough. To keep the moment would send the paddle after the error.
        puck = fly(table, world.estimate.state, puck.time + (like.puck.x - puck.x) / puck.vx)
    if strike := world.situation.strategy.decide(like.aim, puck, near=like.angle - like.correction):
        plan = world.theory.plan(strike)
        return Move(
            "strike", Plan(plan.position, plan.velocity, plan.time, world.limits.speed), strike
        )
    return None


def _redo(world: WorldModel, move: Move) -> Move | None:
    is_waiting = world.now < under_way_at(world, move.plan)
    return _aimed(world, move.strike, keep_depth=is_waiting) if move.strike else None


def _works(world: WorldModel, move: Move) -> bool:
    assert move.strike
    result, line = rollout(world, move.plan), cmath.rect(1.0, move.strike.angle)
    on_line = result.contact and abs(cmath.phase(result.contact.normal / line)) < ON_LINE_RAD
    return bool(on_line) and result.touches_at(move.plan.time, COARSE_STEP_S)
