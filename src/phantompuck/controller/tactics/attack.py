"""Chooses the shot that is likeliest to score: it must be on target, and get past the opponent.

Geometry gives a first chance, from the aim's own uncertainty and from the opponent model. The
record of that kind of shot against this opponent then scales it. The geometry is on the table
unfolded in its side rails, where every shot is a straight line.
"""

import cmath
import math
from collections.abc import Iterable, Iterator
from statistics import NormalDist
from typing import NamedTuple

from phantompuck.controller.aiming import Aim, Lane, Strike
from phantompuck.controller.aiming.aim import OWN_LANES
from phantompuck.controller.aiming.theory import Theory, stroke
from phantompuck.controller.estimation import PuckState
from phantompuck.controller.goals import goal_centre, last_slope, opening, within
from phantompuck.controller.imitation import route_name
from phantompuck.controller.orders import Standing
from phantompuck.controller.planning import strike
from phantompuck.controller.planning.world import WorldModel
from phantompuck.controller.tactics.difficulty import Style
from phantompuck.controller.tactics.habits import LastBounce
from phantompuck.controller.tactics.opponent import Attempt, Kind, OpponentModel, Pace
from phantompuck.core.geometry import dot

TARGETS = (0.0, -0.45, 0.45, -0.8, 0.8)  # shares of the way from the goal's middle to a post
TOP_SHARE = 0.92  # of the speed limit; the rest is for late corrections
SPARE_S = 0.01  # the solved angle differs a little from the rough one, and so does the run-up
DISCOUNT_PER_S = 0.5  # a rally lasts about two seconds, so waiting costs shots
SHORTLIST = 2  # solving and rolling out a shot takes far longer than guessing at it
SCATTER_RAD = 0.012  # of the contact angle, however well it is known: a millimetre at the contact
MISREAD = (0.0, 0.02, 0.4)  # by rails, up to two: the prior chance that a defender goes wrong
UNSETTLED = 0.15  # the same after a feint, when they are moving in ways that the model misses
SOFT_TARGET = 0.5  # as far towards the post as a soft shot's scatter allows
SOFT_TOLERANCE = 0.12  # of its speed: about half of what a rail takes
MISTIMED = 0.25  # the prior chance that a defender who sets out at the last bounce misses the puck
LATE_BOUNCE = (0.6, 0.75)  # of the table's length: from too early to surprise them, to late enough
_NORMAL = NormalDist()


class Option(NamedTuple):
    standing: Standing  # what diagnosis says of a shot counts before its chance
    chance: float
    strike: Strike
    attempt: Attempt


class Unfolded(NamedTuple):
    """A rough strike on the unfolded table. Offsets are along the goal line, from the target."""

    line: complex  # from the puck to the target
    speed: float
    sd: float  # of its offset
    half_mouth: float  # the largest offset that goes in


class SoftBank(NamedTuple):
    m_s: float  # the puck's speed as it leaves the paddle
    lateness: float  # of the last bounce, from 0 to 1
    bounce: LastBounce


class Shadow(NamedTuple):
    """The stretch of the goal line that the defender covers."""

    offset: float
    half_width: float
    sd: float


def best(options: Iterable[Option]) -> list[Option]:
    """The few that are worth solving and rolling out, best first."""
    ranked = sorted(options, key=lambda each: (each.standing, -each.chance))
    # A copied shot often turns out to be beyond the drive, so one of its own is kept in reserve.
    own = next((n for n, each in enumerate(ranked) if not each.strike.aim.copied), 0)
    return ranked[: SHORTLIST - 1] + ranked[max(own, SHORTLIST - 1) :][:1]


def options(
    world: WorldModel, style: Style, opponent: OpponentModel, time: float, feint: bool
) -> Iterator[Option]:
    """The shots for which the paddle has time and room, if it meets the puck at `time`."""
    roughs = list(_rough_strikes(world, style, opponent, time))
    if not roughs:
        return
    first, _ = roughs[0]
    theory, orders, puck = world.theory, world.situation.orders, first.puck
    _, learner_sd = world.situation.strategy.correction_rad(first.aim, puck, first.angle)
    cues, stance = opponent.cues(puck), opponent.stances[feint]
    defender = opponent.home + stance.predict(cues)
    for rough, soft in roughs:
        shot = _unfolded(world, rough, math.hypot(learner_sd, SCATTER_RAD))
        lane, beyond = rough.aim.lane, max(theory.field.high[0] - defender.real, 0.0)
        share = max(1 - beyond / abs(shot.line.real), 0.1)  # of the way, when it passes them
        # On average, the rails have taken half of their toll.
        mean_speed = shot.speed * theory.table.rails[0].restitution ** (len(lane.rails) / 2)
        flight_s = share * abs(shot.line) / mean_speed
        if soft:
            # To the post beside the last rail, behind a defender who has come out.
            offset = -math.copysign(SOFT_TARGET * shot.half_mouth, shot.line.imag)
            chance = MISTIMED * soft.lateness * within(offset, shot.half_mouth, shot.sd)
        else:
            # The defender casts a shadow on the goal line, directly or by way of a rail.
            mirrors = (lane.sides[:n] for n in range(len(lane.sides) + 1))
            images = ((theory.unfold(defender.imag, rails) - puck.y) / share for rails in mirrors)
            cover = opponent.cover_m(flight_s)
            shadow = Shadow(
                min((image - shot.line.imag for image in images), key=abs),
                (world.reach + cover) * abs(shot.line / shot.line.real) / share,
                math.hypot(stance.sd, cover / 2) / share,
            )
            misread = max(MISREAD[min(len(lane.rails), len(MISREAD) - 1)], UNSETTLED * feint)
            offsets = [target * shot.half_mouth for target in TARGETS] if style.all_shots else [0.0]
            chance, offset = max((_chance(shot, at, shadow, misread), at) for at in offsets)
        flip = (-1) ** len(lane.sides)
        aim = Aim(lane, rough.aim.target_y + flip * offset, rough.aim.speed, rough.aim.copied)
        passes_y = aim.target_y - flip * shot.line.imag * (1 - share)
        kind = Kind(route_name(lane), Pace.SOFT if soft else Pace.HARD, feint and not soft)
        yield Option(
            orders.standing(theory, aim, puck),
            chance * opponent.form(kind) * math.exp(-DISCOUNT_PER_S * (time - world.now)),
            Strike(aim, puck, rough.angle, 0.0),
            Attempt(kind, puck.time, flight_s, chance, cues, passes_y, soft and soft.bounce),
        )


def _rough_strikes(
    world: WorldModel, style: Style, opponent: OpponentModel, time: float
) -> Iterator[tuple[Strike, SoftBank | None]]:
    """Each lane at each pace that suits it, aimed between the posts."""
    theory, puck = world.theory, world.forecast.state_at(time)
    lanes = (*OWN_LANES, *world.situation.orders.copied(theory, puck))
    for lane in lanes if style.all_shots else [Lane.DIRECT]:
        target_y, speed = goal_centre(theory, lane, puck), TOP_SHARE * world.limits.speed
        aim = Aim(lane, target_y, speed, copied=lane not in OWN_LANES)
        if rough := strike.hardest(world, aim, puck, SPARE_S, style.shot_m_s):
            yield rough, None
        soft = _soft_bank(theory, aim, puck, opponent.come_out.m_s)
        if soft and soft.m_s <= style.shot_m_s:
            rough = strike.hardest(world, aim, puck, SPARE_S, soft.m_s)
            if rough and abs(_leaving_m_s(theory, rough) / soft.m_s - 1) < SOFT_TOLERANCE:
                yield rough, soft


def _soft_bank(theory: Theory, aim: Aim, puck: PuckState, come_out_m_s: float) -> SoftBank | None:
    """The shot that is too fast to come out for until its last bounce, and slow enough after it.

    A defender then sets out late, to where the puck is no longer going.
    """
    if aim.lane.is_backward or not aim.lane.rails:
        return None
    table, (rail, place) = theory.table, theory.path(aim.lane, puck.place, aim.target_y)[-1]
    early, late = LATE_BOUNCE
    if (lateness := min((place.real / table.length_m - early) / (late - early), 1.0)) <= 0:
        return None
    slope, run = abs(last_slope(theory, aim.lane, puck)), place.real - puck.x
    kept = 1 + table.rail(rail).kick(slope * come_out_m_s, come_out_m_s) / come_out_m_s
    arriving, stretch = come_out_m_s / math.sqrt(kept), math.hypot(1, slope)
    start = arriving / kept ** (len(aim.lane.rails) - 1)
    start += table.air.damping(arriving * stretch) * run
    bounce = LastBounce(2 * run / (start + arriving), arriving, arriving * kept)
    return SoftBank(start * stretch, lateness, bounce)


def _leaving_m_s(theory: Theory, rough: Strike) -> float:
    paddle = stroke(rough.aim.speed, rough.angle)
    return abs(theory.contact.deflect(rough.puck, rough.angle, paddle).velocity)


def _unfolded(world: WorldModel, rough: Strike, sd_rad: float) -> Unfolded:
    theory, puck, aim, normal = world.theory, rough.puck, rough.aim, cmath.rect(1.0, rough.angle)
    line = theory.image(aim.lane, aim.target_y) - puck.place
    closing, gain = -dot(puck.velocity, normal), 1 + theory.contact.restitution
    speed = max(_leaving_m_s(theory, rough), strike.SOFTEST_M_S)
    # An error in the contact angle turns the stroke's impulse once, and the puck's own twice.
    turn = max(gain * (aim.speed + 2 * closing) / speed, 1.0)
    stretch = abs(line / line.real)  # from across the shot to along the goal line
    half_mouth = opening(theory.table, line.imag / line.real)
    return Unfolded(line, speed, sd_rad * turn * abs(line) * stretch, half_mouth)


def _chance(shot: Unfolded, offset: float, shadow: Shadow, misread: float) -> float:
    """Of a goal, for a shot aimed `offset` from the middle at a defender with this shadow."""
    # The shots that miss the nearer post are no use, so the rest are a truncated normal.
    z = (shot.half_mouth - abs(offset)) / shot.sd
    mills = _NORMAL.pdf(z) / _NORMAL.cdf(z)
    mean = offset - math.copysign(shot.sd * mills, offset) if offset else 0.0
    sd = math.hypot(shot.sd * math.sqrt(1 - mills * (mills + z)), shadow.sd)
    covered = within(mean - shadow.offset, shadow.half_width, sd)
    return within(offset, shot.half_mouth, shot.sd) * (1 - covered * (1 - misread))
