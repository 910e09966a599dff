"""Trap and clear: strokes that are not shots, and that win a better puck to shoot.

A trap stops the puck dead, or leaves it drifting as one of the `feints`.
"""

import cmath
import math
from collections.abc import Callable, Iterator
from functools import partial

from phantompuck.controller.planning.rollout import SAFE, rollout
from phantompuck.controller.planning.strike import Stroke
from phantompuck.controller.planning.world import WorldModel
from phantompuck.controller.player import Move
from phantompuck.controller.tactics.difficulty import Style
from phantompuck.controller.tactics.feints import Feint
from phantompuck.core.geometry import dot, vec
from phantompuck.core.motion import Plan
from phantompuck.core.motion_law import COARSE_STEP_S

LARGEST_SD = 0.35  # of the puck's forecast, in units of reach: with more, a stroke may miss it
TRAP_DEPTHS = (0.95, 0.75)  # where to take the puck, of the depth that leaves it room to drift
DRIFTING_M_S = (0.12, 1.15)  # up the table: a slower puck is not worth waiting for
SETTLE_S = 0.12  # after a touch: to follow through, to brake, and to see where the puck has gone
TRAPPED_M_S = 0.3  # the error in the puck's velocity that still leaves it playable
NEEDLESS_M_S = 0.15  # a smaller change of the puck's velocity is within a stroke's own error
CLEAR_M_S = (0.7, 0.3)  # firm, or else slow enough to ease the puck along a rail
CLEAR_SPARE_S = 0.15  # to get round the puck
TRIES = 3  # rollouts in one frame, which bounds its time

Wanted = Callable[[WorldModel, float], complex | None]
"""The velocity that a trap at this time should give the puck, or `None` if there should be none."""


def drift_line(world: WorldModel, feint: Feint) -> float:
    """The furthest forward that the puck can still be struck hard, at the usual angle."""
    return world.limits.workspace.high[0] - _braking_m(world, feint) + 0.8 * world.reach


def drift_ends(world: WorldModel, feint: Feint) -> float | None:
    """When a puck that is drifting up the table gets to the drift line, if one is."""
    (slowest, fastest), line = DRIFTING_M_S, drift_line(world, feint)
    speed = world.forecast.velocity_at(world.now).real
    if not (slowest < speed < fastest and world.puck.real < line):
        return None
    time = world.now + (line - world.puck.real) / speed
    time += (line - world.forecast.at(time).real) / speed
    return time if time < world.forecast.end else None


def trap(world: WorldModel, feint: Feint | None) -> Stroke | None:
    """Set up `feint` or, with none, stop the puck dead."""
    if feint is None:
        return cushion(world, lambda *_: 0j, world.limits.workspace.centre[0])
    depth = drift_line(world, feint) - feint.drift_m_s * _wind_up_s(world, feint, 2 * world.reach)
    return cushion(world, partial(_drift, feint), depth)


def cushion(world: WorldModel, wanted: Wanted, depth: float) -> Stroke | None:
    """Take the puck short of x = `depth` with a soft stroke, giving way if need be."""
    lines = {max(share * depth, world.home.real + world.reach) for share in TRAP_DEPTHS}
    for time in world.intercepts(sorted(lines, reverse=True), LARGEST_SD * world.reach):
        move = _cushion(wanted, world, time)
        if move and _holds(wanted, world, move):
            return Stroke(move, partial(_cushion_again, wanted), partial(_holds, wanted))
    return None


def clear(world: WorldModel, style: Style, attempt: int) -> Stroke | None:
    """Knock a puck off its rail, or out of its corner. Each `attempt` tries a few other strokes."""
    moves = [Move("clear", plan) for plan in _sweeps(world, style)]
    start = attempt % (math.ceil(len(moves) / TRIES) or 1) * TRIES
    move = next((move for move in moves[start : start + TRIES] if _frees(world, move)), None)
    return Stroke(move, _unchanged, _is_safe) if move else None


def _cushion(want: Wanted, world: WorldModel, time: float) -> Move | None:
    """The stroke at `time` that gives the puck the wanted velocity."""
    puck, contact = world.forecast.state_at(time), world.theory.contact
    if (wanted := want(world, time)) is None:
        return None
    change = wanted - puck.velocity
    if abs(change) < NEEDLESS_M_S or change.real < 0:
        return None
    for _ in range(2):  # friction and spin turn the puck a little, so aim off by as much
        normal = change / abs(change)
        push = normal * (dot(puck.velocity, normal) + abs(change) / (1 + contact.restitution))
        change += wanted - contact.deflect(puck, cmath.phase(normal), vec(push)).velocity
    place = world.forecast.at(time) - normal * world.reach
    return Move("trap", Plan(vec(place), vec(push), time, world.limits.speed))


def _cushion_again(wanted: Wanted, world: WorldModel, move: Move) -> Move | None:
    return _cushion(wanted, world, move.plan.time)


def _drift(feint: Feint, world: WorldModel, time: float) -> complex | None:
    """The velocity that takes the puck across and up to the drift line, if there is room."""
    table, place = world.theory.table, world.forecast.at(time)
    off = place.imag - world.goal.imag
    wing = world.limits.workspace.high[1] - world.goal.imag - world.reach
    across = -off - math.copysign(wing, off) * feint.past_middle
    way = complex(drift_line(world, feint) - place.real, across)
    seconds = max(way.real / feint.drift_m_s, _wind_up_s(world, feint, abs(across)))
    if way.real / seconds < DRIFTING_M_S[0]:
        return None
    return way / seconds - seconds * complex(*table.acceleration(vec(place), vec(way / seconds)))


def _braking_m(world: WorldModel, feint: Feint) -> float:
    """The distance in which the paddle stops after the shot at a drifting puck."""
    limits = world.limits
    return min(limits.speed**2 / (2 * limits.acceleration), feint.braking * world.reach)


def _wind_up_s(world: WorldModel, feint: Feint, distance: float) -> float:
    """The least time from a trap to the shot, if the paddle must move this far between them."""
    ramp_s = math.sqrt(2 * _braking_m(world, feint) / world.limits.acceleration)
    return SETTLE_S + world.limits.travel_time(distance) + ramp_s


def _holds(wanted: Wanted, world: WorldModel, move: Move) -> bool:
    plan = move.plan
    if world.limits.clip(plan) is not plan or world.spare_time(plan) < -COARSE_STEP_S:
        return False
    result = rollout(world, plan)
    error = result.forecast.legs[0].velocity - (wanted(world, plan.time) or 0j)
    return result.contact is not None and abs(error) < TRAPPED_M_S and not result.pinches


def _sweeps(world: WorldModel, style: Style) -> Iterator[Plan]:
    """Firm ones first, and the most forward of those. None goes towards the robot's goal."""
    time = world.now + world.travel_time(world.puck) + CLEAR_SPARE_S
    puck = world.forecast.at(time)
    outward = 1j * math.copysign(1.0, puck.imag - world.goal.imag)
    for top_speed in CLEAR_M_S:
        speed = min(top_speed, world.limits.speed, style.shot_m_s / 2)
        for contact in sorted(_contacts(world, puck), key=lambda contact: contact.real):
            # Beside a rail there is no room to drive through the puck, so slide along the rail.
            normal = (puck - contact) / world.reach
            headings = [1 + 0j, outward, *[normal] * (normal.real > 0)]
            pushes = [way * min(speed, world.room_for(contact, way)) for way in headings]
            push = max(pushes, key=lambda push: dot(push, normal))
            if dot(push, normal) > NEEDLESS_M_S:
                yield Plan(vec(contact), vec(push), time, world.limits.speed)


def _contacts(world: WorldModel, puck: complex) -> Iterator[complex]:
    """Where the paddle might touch the puck: all round it, and at the workspace's edges."""
    box, reach = world.limits.workspace, world.reach
    (x, low_y), (_, high_y) = (edges := box.inset(0.002)).low, edges.high
    ways = [cmath.rect(reach, math.tau * n / 8) for n in range(8)]
    for gap, axis in ((x - puck.real, 1), (low_y - puck.imag, 1j), (high_y - puck.imag, 1j)):
        if abs(gap) < reach:
            ways += [axis * complex(gap, side * math.sqrt(reach**2 - gap**2)) for side in (1, -1)]
    return (puck + way for way in ways if vec(puck + way) in box)


def _frees(world: WorldModel, move: Move) -> bool:
    """Whether the puck would be safely on its way up the table, half a second later."""
    result, time = rollout(world, move.plan), move.plan.time
    leaving = result.forecast.velocity_at(time + 0.5).real > NEEDLESS_M_S
    if not (leaving and result.touches_at(time, 2 * COARSE_STEP_S)):
        return False
    # Or noise would soon have the stroke called off.
    return not rollout(world, move.plan, margin_m=2 * world.estimate.position_sd).pinches


def _is_safe(world: WorldModel, move: Move) -> bool:
    """A clear that has begun need only do no harm: any touch may loosen the puck."""
    result = rollout(world, move.plan)
    return result.danger < SAFE and not result.pinches


def _unchanged(_: WorldModel, move: Move) -> Move:
    return move
