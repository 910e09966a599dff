"""Guard, block and dodge: where to be when there is no stroke to make."""

import math
from collections.abc import Iterator

from phantompuck.controller.estimation import Rail
from phantompuck.controller.goals import best_offset, opening
from phantompuck.controller.planning.rollout import SAFE, Rollout, rollout
from phantompuck.controller.planning.world import WorldModel
from phantompuck.controller.player import Move
from phantompuck.controller.tactics.opponent import OpponentModel
from phantompuck.core.geometry import dot

THREAT = 0.1  # a chance of conceding from which the move is called a block
RANK_COST = 0.02  # what each step down the list of places must gain; stops dithering
PINCH_COST = 0.5  # as a chance of conceding: a pinched puck goes anywhere
SHOVE_COST = 0.15  # likewise: a puck that is knocked backwards is poorly predicted
BERTH = 1.3  # how widely the paddle passes the puck, in distances at which they touch
ESCAPE_M_S = 1.2  # nobody catches up with a puck that leaves this fast
HABIT_SHARE = 0.2  # of reach: the most that the guard favours one shot, short of opening a post
STEEPEST = 1.5  # a steeper shot meets the post before the guard line matters
HARD_M_S, YOUNG_S = 2.5, 0.08  # a shot that is faster and younger leaves no time to reconsider


def is_theirs(world: WorldModel) -> bool:
    """Whether the opponent may yet hit the puck, or it is on its way to them."""
    puck = world.estimate.state
    contested = puck.x > world.theory.table.length_m / 2 and puck.vx > -ESCAPE_M_S
    return contested or (puck.vx > ESCAPE_M_S and puck.x > world.situation.paddle[0])


def defend(world: WorldModel, guard_y: float, lapse: int) -> Move:
    """Go where the goal is best covered, unless a rollout shows that doing so would harm.

    `guard_y` is from `guard_offset`. With a `lapse` of 1 or -1, stand to that side of the goal.
    """
    puck, theirs = world.estimate.state, is_theirs(world)
    if (
        lapse
        and (theirs or world.threat > THREAT)
        and (world.puck - world.paddle).real > world.reach / 2
    ):
        aside = world.go_to(world.home + 1j * lapse * (world.half_mouth + world.reach / 2))
        if not rollout(world, aside).pinches:
            return Move("guard", aside)
    if theirs and puck.x > world.situation.paddle[0] + 3 * world.reach:  # needs no forecast
        return Move("guard", world.go_to(world.home + 1j * guard_y * (puck.vx < ESCAPE_M_S)))
    name = "block" if world.threat > THREAT else "guard"
    post = world.home if theirs else _seal(world) or _post(world)
    best, least = Move(name, world.go_to(post)), math.inf
    for rank, place in enumerate(() if _is_far(world) or _is_hard(world) else _places(world, post)):
        if least <= SAFE + rank * RANK_COST:
            break
        plan = world.go_to(place)
        if (cost := _cost(rollout(world, plan)) + rank * RANK_COST) < least:
            best, least = Move("dodge" if rank and name == "guard" else name, plan), cost
    return best


def guard_offset(world: WorldModel, opponent: OpponentModel, delay_s: float) -> float:
    """The offset on the guard line that leaves the most to spare against their worst shot.

    The worst are a direct shot at either post, and a bank at the post beside either rail.
    `delay_s` is from their hit until the paddle responds to it.
    """
    theory, puck, need = world.theory, world.estimate.state, {}
    table, middle = theory.table, theory.field.centre[1]
    for side, rail in ((1, Rail.LEFT), (-1, Rail.RIGHT)):
        needs = []
        for rails in ((), (rail,)):
            across = theory.unfold(puck.y, rails) - middle - side * world.half_mouth
            slope = across / max(puck.x, world.reach)
            stretch = math.hypot(1, slope)
            crossing = opening(table, slope) + side * best_offset(table, world.home.real, -slope)
            moving_s = max(puck.x * stretch / opponent.shot_m_s - delay_s, 0.0)
            cover = world.reach + world.limits.acceleration * moving_s**2 / 2
            favour = HABIT_SHARE * world.reach * opponent.habit(bool(rails), side > 0)
            needs.append(crossing - cover * stretch + favour)
        need[side] = max(needs)
    most = world.reach / 4  # further from the middle, a glancing block turns a slower shot in
    return min(max((need[1] - need[-1]) / 2, -most), most)


def _seal(world: WorldModel) -> complex | None:
    """The place for a puck that slides along the end rail, or may once it is round the corner.

    If the paddle met it across the mouth it would be turned in, so the paddle waits at the post.
    """
    forecast = world.forecast
    cornered = forecast.arrival is not None and world.is_cornered(forecast.at(forecast.arrival))
    aside = (
        forecast.at(forecast.arrival if forecast.arrival and cornered else world.now) - world.home
    ).imag
    sliding_in = world.is_behind and forecast.velocity_at(world.now).imag * aside < 0
    if _is_hard(world) or abs(aside) < world.half_mouth or not (cornered or sliding_in):
        return None
    if sliding_in and (world.paddle - world.puck).imag / aside > 0:
        return world.home + BERTH * world.reach  # it is already past the paddle: let it go by
    return world.home + 1j * math.copysign(world.half_mouth - world.reach / 4, aside)


def _post(world: WorldModel) -> complex:
    """The place on the guard line for the shot, supposing that it is on target."""
    time, radius = world.forecast.arrival, world.theory.contact.puck_radius
    if time is None or (velocity := world.forecast.velocity_at(time)).real >= 0:
        return world.home
    half, sd, off = world.half_mouth, world.puck_sd(time), world.forecast.at(time) - world.home
    # A shot that is surely wide, or a mere guess, is no reason to leave the middle.
    wide = max(abs(off.imag) - half, 0.0) / (2 * sd + radius)
    trust = 1.0 if _is_hard(world) else math.exp(-wide * wide / 2)
    across = min(max(off.imag * half**2 / (half**2 + sd**2), radius - half), half - radius)
    slope = min(max(velocity.imag / velocity.real, -STEEPEST), STEEPEST)
    return world.home + 1j * trust * (across - slope * off.real)


def _is_far(world: WorldModel) -> bool:
    """Whether the puck stays well in front of the paddle for now, so that no move can harm."""
    line = world.paddle.real + 2 * world.reach
    crossing = world.forecast.crossing(line, world.now) or math.inf
    return world.puck.real > line and crossing - world.now > 2 * world.limits.travel_time(line)


def _is_hard(world: WorldModel) -> bool:
    return world.estimate.state.vx < -HARD_M_S and world.estimate.age_s < YOUNG_S


def _places(world: WorldModel, post: complex) -> Iterator[complex]:
    """Places to try, best first."""
    (paddle, velocity), puck, reach = world.paddle_state, world.puck, world.reach
    yield post
    if world.threat > THREAT and (time := world.forecast.arrival):
        arrival, heading = world.forecast.at(time), world.forecast.velocity_at(time)
        heading /= abs(heading)
        yield arrival + heading * dot(paddle - arrival, heading)  # the nearest point of its line
        if puck.real > paddle.real + reach and heading.real < -0.5:
            return  # against a puck from the front, nothing is better than to get in its way
    if abs(puck - paddle) < 4 * reach or puck.real < paddle.real:  # round it, on either side
        away = (paddle - puck) / (abs(paddle - puck) or 1.0)
        near = math.copysign(1.0, dot(post - puck, away * 1j))
        for side in (near, -near):
            yield puck + away * side * 1j * BERTH * reach + away * reach / 4
    yield world.home
    yield world.home + 1j * math.copysign(world.half_mouth, puck.imag - world.goal.imag)
    yield paddle + velocity * abs(velocity) / (2 * world.limits.acceleration)  # brake
    yield paddle + 1j * math.copysign(reach, paddle.imag - puck.imag)
    yield paddle + reach


def _cost(result: Rollout) -> float:
    touch = result.contact
    shoves = touch is not None and touch.normal.real < 0 < dot(touch.velocity, touch.normal)
    return result.danger + PINCH_COST * result.pinches + SHOVE_COST * shoves
