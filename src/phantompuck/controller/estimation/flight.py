"""Predicts a puck's flight over a `TableModel`.

A flight is a chain of legs. Over a leg, damping and slope are held at their mid-leg values, which
gives the path in closed form. A leg ends at a rail, or early enough for that to be accurate.

Aiming calls this tens of times a frame, so everything is plain floats, and comparisons stand in
for `min` and `max`.
"""

import math

from phantompuck.controller.estimation.model import Rail, RailModel, TableModel, Wall
from phantompuck.core.geometry import circle_entry, dot, vec
from phantompuck.core.records import record

_LONGEST_LEG_S = 0.5  # these three keep a flight within a millimetre of numerical integration
_SHORTEST_LEG_S = 0.04
_MOST_SLOWING_PER_LEG = 0.25
_LEG_MARGIN = 1.2  # slowing by that much makes a leg take up to 1.15 times as long
_MOST_LEGS = 400  # ends the flight of a puck that chatters in a corner
_LEAST_DAMPING = 1e-4  # the closed form divides by it
_LEAST_REBOUND_M_S = 0.005  # or a puck that rests against a rail would bounce endlessly
_LEAST_CORNER_ANGLE = 0.1  # likewise, for one that follows a rounded corner
_INTO_GOAL_M = 0.001  # a leg into a goal ends just past the end rail, so the next starts inside
_END_ZONE_M = 0.01  # a line this near an end rail is its goal line, wherever the fit puts the rail
_TOUCHING_M = 1e-9  # rounding error
_NEAR, _FAR = Rail.NEAR, Rail.FAR  # a look-up on the enum takes as long as a call


@record
class PuckState:
    """The puck's centre and velocity at a time, in seconds, metres and m/s."""

    time: float
    x: float
    y: float
    vx: float
    vy: float
    spin: float = 0.0
    """In rad/s, anticlockwise."""

    @property
    def place(self) -> complex:
        return complex(self.x, self.y)

    @property
    def velocity(self) -> complex:
        return complex(self.vx, self.vy)


@record
class Arrival:
    state: PuckState
    rails: tuple[Rail, ...]
    """The rails met on the way, in order."""


@record
class Impact:
    """A bounce in a flight. Speeds along the rail count anticlockwise round the table."""

    rail: RailModel
    time: float
    nx: float
    ny: float
    normal_in: float
    tangent_in: float
    spin_in: float
    after: PuckState


def fly(model: TableModel, state: PuckState, time: float) -> PuckState:
    """The puck at `time`, through any bounces. Backwards in time, rails are ignored."""
    return glide(model, state, time) or travel(model, state, time)[0]


def reach(model: TableModel, state: PuckState, x: float, within_s: float = 3.0) -> Arrival | None:
    """When and where the puck's centre next crosses the line at `x`, and the rails met on the way.

    The result has `state` and `rails`. It is `None` if the puck is not there in `within_s`.
    A line at an end rail, such as a goal line, can always be reached: that end counts as open.
    """
    zone = model.puck_radius_m + _END_ZONE_M
    end = _NEAR if x <= zone else _FAR if x >= model.length_m - zone else None
    state, impacts, crossed = travel(model, state, state.time + within_s, x, end)
    if not crossed:
        return None
    return Arrival(state, tuple([hit.rail.rail for hit in impacts]) if impacts else ())


def glide(model: TableModel, state: PuckState, time: float) -> PuckState | None:
    """A quicker `fly` for a frame or two ahead. `None` if it is longer, or ends near a rail."""
    if time - state.time > _SHORTEST_LEG_S:
        return None
    end = coast(model, state, time)
    low_x, high_x, low_y, high_y = model.free_area
    is_clear = low_x < end.x < high_x and low_y < end.y < high_y
    return end if is_clear or not 0.0 < state.x < model.length_m else None  # or it is in a goal


def coast(model: TableModel, state: PuckState, time: float) -> PuckState:
    """The puck a short while later or earlier, had there been no rails."""
    span, x, y, vx, vy, spin = time - state.time, state.x, state.y, state.vx, state.vy, state.spin
    half = 0.5 * span
    ax, ay = model.slope(x + vx * half, y + vy * half)
    damping = model.air.damping(math.hypot(vx, vy)) + _LEAST_DAMPING
    if span > 0.0 and spin:
        spin *= math.exp(-model.spin_decay_per_s * span)
    elif damping * span < -1.0:
        damping = -1.0 / span  # run backwards, damping grows without bound
    x, y, vx, vy = _advance((x, y, vx, vy, ax, ay, damping), span)
    return PuckState(time, x, y, vx, vy, spin)


def travel(
    model: TableModel,
    state: PuckState,
    until: float,
    line: float | None = None,
    open_end: Rail | None = None,
    most_bounces: int = _MOST_LEGS,
) -> tuple[PuckState, list[Impact], bool]:
    """Fly to `until`, or to the `line` across the table. Also says whether it was crossed.

    The flight ends early, just after a bounce, when it has made `most_bounces`.
    """
    time, x, y, vx, vy, spin = state.time, state.x, state.y, state.vx, state.vy, state.spin
    impacts: list[Impact] = []
    if until < time:
        return coast(model, state, until), impacts, False
    air = model.air
    low_x, high_x, low_y, high_y = model.free_area
    if open_end is _FAR:
        high_x = math.inf
    for _ in range(_MOST_LEGS):
        speed = math.hypot(vx, vy)
        damping = air.damping(speed) + _LEAST_DAMPING
        span = expected = left = until - time
        if left > _SHORTEST_LEG_S:
            span, expected = _leg_length(model, x, y, vx, vy, damping, left, line)
        half = 0.5 * expected
        damping = air.damping(speed / (1.0 + damping * half)) + _LEAST_DAMPING
        ax, ay = model.slope(x + vx * half, y + vy * half)
        leg, hit, crossed = (x, y, vx, vy, ax, ay, damping), None, False

        end = _advance(leg, span)
        if line is not None and (end[0] - line) * (x - line) <= 0.0:
            side, crossed = 1.0 if (line - x or vx) >= 0.0 else -1.0, True
            span = _closing_time((line - x) * side, vx * side, ax * side, damping, span)
            end = _advance(leg, span)
        if not (low_x < end[0] < high_x and low_y < end[1] < high_y):
            uncut = span
            span, end, hit = _until_rail(model, leg, span, end, open_end)
            crossed = crossed and span == uncut
        x, y, vx, vy = end
        spin *= math.exp(-model.spin_decay_per_s * span)
        time += span
        if hit:
            impact = _impact(model, hit, time, end, spin)
            impacts.append(impact)
            after = impact.after
            if len(impacts) >= most_bounces:
                return after, impacts, False
            vx, vy, spin = after.vx, after.vy, after.spin
        elif crossed and line is not None:
            return PuckState(time, line, y, vx, vy, spin), impacts, True
        elif span == left:
            break
    return PuckState(until, x, y, vx, vy, spin), impacts, False


_Motion = tuple[float, float, float, float]
"""x, y, vx and vy."""
_Leg = tuple[float, float, float, float, float, float, float]
"""The motion at its start, the slope's ax and ay, and damping."""


def _impact(model: TableModel, wall: Wall, time: float, arriving: _Motion, spin: float) -> Impact:
    x, y, vx, vy = arriving
    nx, ny, _, rail = wall
    radius, normal, tangent = model.puck_radius_m, -vx * nx - vy * ny, vx * ny - vy * nx
    if normal < 0.0:
        normal = 0.0
    kick = rail.kick(normal, tangent + spin * radius)
    out, along = normal * rail.restitution_at(normal), tangent + kick
    if out < _LEAST_REBOUND_M_S:
        out = _LEAST_REBOUND_M_S
    if out < _LEAST_CORNER_ANGLE * abs(along) and wall is not model.walls[rail.rail]:
        out = _LEAST_CORNER_ANGLE * abs(along)
        along *= math.sqrt(1 - _LEAST_CORNER_ANGLE**2)
    spun = spin + model.spin_per_kick * kick / radius
    after = PuckState(time, x, y, out * nx + along * ny, out * ny - along * nx, spun)
    return Impact(rail, time, nx, ny, normal, tangent, spin, after)


def _advance(leg: _Leg, span: float) -> _Motion:
    """The motion `span` seconds into the leg."""
    x, y, vx, vy, ax, ay, damping = leg
    # How far a unit of velocity, and a unit of acceleration, carry the puck.
    run = -math.expm1(-damping * span) / damping
    push, kept = (span - run) / damping, 1.0 - damping * run
    return (
        x + vx * run + ax * push,
        y + vy * run + ay * push,
        vx * kept + ax * run,
        vy * kept + ay * run,
    )


def _leg_length(
    model: TableModel,
    x: float,
    y: float,
    vx: float,
    vy: float,
    damping: float,
    left: float,
    line: float | None,
) -> tuple[float, float]:
    """The longest that the next leg may last, and how long it would in a straight line."""
    radius, straight = model.puck_radius_m, math.inf
    if vx:
        straight = ((model.length_m - radius if vx > 0.0 else radius) - x) / vx
        if line is not None and 0.0 <= (to_line := (line - x) / vx) < straight:
            straight = to_line
    if vy and (to_side := ((model.width_m - radius if vy > 0.0 else radius) - y) / vy) < straight:
        straight = to_side
    longest = _MOST_SLOWING_PER_LEG / damping
    if straight <= 0.0:
        straight = 0.0
    elif _LEG_MARGIN * straight < longest:
        longest = _LEG_MARGIN * straight  # so that few legs end beyond more than one rail or line
    if longest > _LONGEST_LEG_S:
        longest = _LONGEST_LEG_S
    elif longest < _SHORTEST_LEG_S:
        longest = _SHORTEST_LEG_S
    span = longest if longest < left else left
    return span, straight if straight < span else span


def _closing_time(gap: float, speed: float, accel: float, damping: float, span: float) -> float:
    """When a `gap`, known to close within `span`, does so. `speed` and `accel` close it.

    The time for a constant deceleration, and one Newton step, are good to about 10 micrometres.
    """
    gain = accel - damping * speed
    square = speed * speed + 2.0 * gain * gap
    rate = speed + math.sqrt(square) if square > 0.0 else speed
    time = 2.0 * gap / rate if rate * span > 2.0 * gap >= 0.0 else span
    run = -math.expm1(-damping * time) / damping
    rate = speed + gain * run
    if rate > 0.0:
        time += (gap - speed * run - accel * (time - run) / damping) / rate
    return 0.0 if time < 0.0 else span if time > span else time


def _until_rail(
    model: TableModel, leg: _Leg, span: float, end: _Motion, open_end: Rail | None
) -> tuple[float, _Motion, Wall | None]:
    """Cuts a leg short at the first rail, corner or goal post: its length, its end, what it met."""
    x, y, vx, vy, ax, ay, damping = leg
    if not 0.0 < x < model.length_m:  # in a goal
        return span, end, None
    end_x, end_y, _, _ = end
    hit: Wall | None = None
    for wall in model.walls.values():
        nx, ny, level, rail = wall
        if nx * end_x + ny * end_y >= level or rail.rail is open_end:
            continue
        gap, speed = nx * x + ny * y - level, -nx * vx - ny * vy
        accel = -nx * ax - ny * ay
        if gap > _TOUCHING_M:
            time = _closing_time(gap, speed, accel, damping, span)
        elif speed >= 0:
            time = 0.0
        else:  # it is leaving the rail, and only tilt can bring it back
            time = -2 * speed / (accel - damping * speed) if accel > 0 else math.inf
        met: Wall | None = wall
        if time <= span and (rail.rail is _NEAR or rail.rail is _FAR):
            time, met = _at_end(model, leg, time, wall)
        if time <= span:
            span, end, hit = time, _advance(leg, time), met
            end_x, end_y, _, _ = end
    corner = model.corner_radius_m
    in_corner = not (
        corner <= end_y <= model.width_m - corner or corner <= end_x <= model.length_m - corner
    )
    if in_corner and (found := _until_corner(model, leg, span, open_end)):
        span, hit = found
        end = _advance(leg, span)
    return span, end, hit


def _at_end(model: TableModel, leg: _Leg, time: float, wall: Wall) -> tuple[float, Wall | None]:
    """For a puck that comes to an end at `time`: the rail, a post, or nothing until the goal."""
    _, _, vx, vy, _, _, _ = leg
    x, y, _, _ = _advance(leg, time)
    if abs(y - model.width_m / 2) >= model.goal_width_m / 2:
        return time, wall
    rail, velocity = wall.rail, complex(vx, vy)
    near = rail.rail is _NEAR
    post_x = rail.inset_m if near else model.length_m - rail.inset_m
    depth, speed = (x, -vx) if near else (model.length_m - x, vx)
    first = (max(depth, 0.0) + _INTO_GOAL_M) / speed if speed > 0 else math.inf
    post = None
    for side in (-1, 1):
        offset = complex(x - post_x, y - (model.width_m + side * model.goal_width_m) / 2)
        if (wait := circle_entry(offset, velocity, model.puck_radius_m)) < first:
            normal = offset + velocity * wait
            first, post = wait, Wall(*vec(normal / abs(normal)), 0.0, rail)
    return time + first, post


def _until_corner(
    model: TableModel, leg: _Leg, span: float, open_end: Rail | None
) -> tuple[float, Wall] | None:
    """For a leg that ends in a corner's square: where its chord leaves the rounded corner."""
    end_x, end_y, _, _ = _advance(leg, span)
    near, right = end_x < model.length_m / 2, end_y < model.width_m / 2
    end = model.rail(_NEAR if near else _FAR)
    side = model.rail(Rail.RIGHT if right else Rail.LEFT)
    corner = model.corner_radius_m
    arc = corner - model.puck_radius_m
    if arc <= 0 or end.rail is open_end:
        return None
    centre_x = corner + end.inset_m if near else model.length_m - corner - end.inset_m
    centre_y = corner + side.inset_m if right else model.width_m - corner - side.inset_m
    x, y, vx, vy, _, _, damping = leg
    start, chord = complex(x - centre_x, y - centre_y), complex(end_x - x, end_y - y)
    square, outward = dot(chord, chord), dot(start, chord)
    if abs(start + chord) <= arc or outward + square <= 0:
        return None
    discriminant = max(outward * outward - square * (dot(start, start) - arc * arc), 0.0)
    share = min(max((math.sqrt(discriminant) - outward) / square, 0.0), 1.0)
    touch = start + chord * share
    time = -math.log1p(share * max(math.expm1(-damping * span), -0.999)) / damping
    if time < _SHORTEST_LEG_S and dot(touch, complex(vx, vy)) <= 0:
        if span <= _SHORTEST_LEG_S:
            return None
        time = _SHORTEST_LEG_S  # it is leaving, and only tilt will bring it back
    rail = end if abs(touch.real) > abs(touch.imag) else side
    return time, Wall(*vec(-touch / abs(touch)), 0.0, rail)
