"""One hypothesis about the puck: a Kalman filter on each axis, with an estimate of spin.

The rails lie along the axes, so little is lost by keeping the two apart. A `Hypothesis` is a value,
which lets `PuckFilter` try a reading against several and keep the best.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from phantompuck.controller.estimation import spin
from phantompuck.controller.estimation.flight import Impact, PuckState, coast, glide, travel
from phantompuck.controller.estimation.model import TableModel
from phantompuck.core.records import record

_RAIL_SDS = 3.0  # how far from its modelled place a rail is looked for
_BOW_M = 0.005  # and this much further, for a rail that is not straight
_SOON_S = 0.1  # a bounce that is further ahead than this cannot have happened yet
_EARLY_COST = 4.0  # of supposing that it has: as for a residual of two standard deviations
_SPIN_READINGS = (2, 5, 12, 24)  # after a bounce, spin is inferred each time the readings double
_HEAVY_TAILS = 1.5  # real bounces have heavier tails than the fitted scatter
_CURVE_SD_RAD = 0.3  # off a corner or a post, a small error of place turns the puck a long way

Covariance = tuple[float, float, float]
"""On one axis: the variance of position, its covariance with velocity, and velocity's variance."""
POSITION, VELOCITY = 0, 2


@record
class Reading:
    time: float
    x: float
    y: float
    x_variance: float
    y_variance: float


class Rebound(NamedTuple):
    """The latest bounce, and the spin on arrival."""

    impact: Impact
    rim: spin.RimSpeed


@record
class Hypothesis:
    state: PuckState
    x: Covariance
    y: Covariance
    born: float
    seen: float
    rim_sd: float  # as it was at the latest bounce or hit
    rebound: Rebound | None = None
    readings: int = 0  # since the rebound


def inflated(covariance: Covariance, position: float, velocity: float, ago: float) -> Covariance:
    """With these variances added by an event `ago` seconds back."""
    pp, pv, vv = covariance
    return pp + position + velocity * ago**2, pv + velocity * ago, vv + velocity


def start(model: TableModel, first: Reading, second: Reading) -> Hypothesis:
    """The hypothesis through two readings."""
    dt = second.time - first.time
    vx, vy = (second.x - first.x) / dt, (second.y - first.y) / dt
    x, y = ((r, r / dt, 2 * r / dt**2) for r in (second.x_variance, second.y_variance))
    hit = spin.Collision(first.time, None, spin.Impulse.of_hit(0j, complex(vx, vy)))
    state = PuckState(second.time, second.x, second.y, vx, vy)
    return Hypothesis(state, x, y, first.time, second.time, spin.after(model, hit, hit.time).sd)


def closest_approach(old: Hypothesis, new: Hypothesis) -> float:
    """How near the two paths came since just before `old` was last seen. Both are at one time."""
    gap, parting = new.state.place - old.state.place, new.state.velocity - old.state.velocity
    ago = (gap / parting).real if parting else 0.0
    return abs(gap - parting * min(max(ago, 0.0), 1.5 * (old.state.time - old.seen)))


def after_hit(model: TableModel, old: Hypothesis, new: Hypothesis) -> Hypothesis:
    """`new`, with the spin that it has if a mallet turned `old` into it."""
    hit = spin.Impulse.of_hit(old.state.velocity, new.state.velocity)
    rim = spin.RimSpeed(old.state.spin * model.puck_radius_m, _rim_sd(model, old, old.state.time))
    rim = spin.after_hit(model.mallet_friction, model.struck_spin, hit, rim)
    state = replace(new.state, spin=rim.speed / model.puck_radius_m)
    return replace(new, state=state, rim_sd=rim.sd)


def predict(model: TableModel, track: Hypothesis, time: float) -> Hypothesis:
    if state := glide(model, track.state, time):
        return _glided(model, track, state)
    state, impacts, _ = travel(model, track.state, time)
    return _bounced(model, track, state, impacts)


def alternative(
    model: TableModel, last: Hypothesis, ahead: Hypothesis
) -> tuple[Hypothesis, float] | None:
    """`ahead` if its bounce has not happened yet, or if its next one already has.

    Also gives the cost of supposing so, in the terms of `cost`.
    """
    state = ahead.state
    if ahead.rebound and ahead.rebound is not last.rebound:
        hit = ahead.rebound.impact
        z = (state.time - hit.time) * hit.normal_in / hit.rail.inset_sd_m
        if z > _RAIL_SDS:
            return None
        return _glided(model, last, coast(model, last.state, state.time)), z * (z + 1)
    for nx, ny, level, rail in model.walls.values():
        gap, closing = nx * state.x + ny * state.y - level, -nx * state.vx - ny * state.vy
        if gap < _RAIL_SDS * rail.inset_sd_m + _BOW_M and closing > 0 and gap < _SOON_S * closing:
            just_after = state.time + 1.1 * abs(gap) / closing + 1e-4
            beyond, impacts, _ = travel(model, state, just_after)
            if impacts:
                return _bounced(model, last, coast(model, beyond, state.time), impacts), _EARLY_COST
    return None


def cost(track: Hypothesis, reading: Reading) -> float:
    """The reading's -2 log likelihood."""
    sx, sy = track.x[POSITION] + reading.x_variance, track.y[POSITION] + reading.y_variance
    dx, dy = reading.x - track.state.x, reading.y - track.state.y
    return dx * dx / sx + dy * dy / sy + math.log(sx * sy)


def correct(model: TableModel, track: Hypothesis, reading: Reading) -> tuple[Hypothesis, complex]:
    """The Kalman update, and the reading's z-score on each axis as x + iy."""
    was, rebound, readings = track.state, track.rebound, track.readings + 1
    xp, xc, xv = track.x
    yp, yc, yv = track.y
    time, x, y, rx, ry = reading.time, reading.x, reading.y, reading.x_variance, reading.y_variance
    sx, sy = xp + rx, yp + ry
    ex, ey = (x - was.x) / sx, (y - was.y) / sy
    state = PuckState(time, x - rx * ex, y - ry * ey, was.vx + xc * ex, was.vy + yc * ey, was.spin)
    along = xp * rx / sx, xc * rx / sx, xv - xc * xc / sx
    across = yp * ry / sy, yc * ry / sy, yv - yc * yc / sy
    track = Hypothesis(state, along, across, track.born, time, track.rim_sd, rebound, readings)
    if rebound and readings in _SPIN_READINGS:
        track = _with_spin(model, track, rebound)
    return track, complex(ex * math.sqrt(sx), ey * math.sqrt(sy))


def _with_spin(model: TableModel, track: Hypothesis, rebound: Rebound) -> Hypothesis:
    """`track`, with the spin that its path since the bounce implies."""
    hit, now = rebound.impact, track.state
    then = coast(model, now, hit.time)
    kick = then.vx * hit.ny - then.vy * hit.nx - hit.tangent_in
    sd = math.sqrt(_HEAVY_TAILS * (track.x[VELOCITY] * hit.ny**2 + track.y[VELOCITY] * hit.nx**2))
    impulse = spin.Impulse(hit.normal_in, hit.tangent_in, kick, sd)
    rim = spin.update(hit.rail, model.spin_per_kick, impulse, rebound.rim)[1]
    speed = spin.decayed(rim, model.spin_decay_per_s, now.time - hit.time).speed
    state = PuckState(now.time, now.x, now.y, now.vx, now.vy, speed / model.puck_radius_m)
    return Hypothesis(
        state, track.x, track.y, track.born, track.seen, rim.sd, rebound, track.readings
    )


def _glided(model: TableModel, track: Hypothesis, state: PuckState) -> Hypothesis:
    """`track` at `state`, with the variance that the time has added."""
    before = track.state
    dt = state.time - before.time
    vv = model.air.process_noise(before.vx * before.vx + before.vy * before.vy) * abs(dt)
    pv, pp = 0.5 * dt * vv, dt * dt * vv / 3.0
    xp, xc, xv = track.x
    yp, yc, yv = track.y
    x = xp + dt * (2.0 * xc + dt * xv) + pp, xc + dt * xv + pv, xv + vv
    y = yp + dt * (2.0 * yc + dt * yv) + pp, yc + dt * yv + pv, yv + vv
    return Hypothesis(
        state, x, y, track.born, track.seen, track.rim_sd, track.rebound, track.readings
    )


def _bounced(
    model: TableModel, track: Hypothesis, state: PuckState, impacts: list[Impact]
) -> Hypothesis:
    """The same, with the variance that each bounce has added too."""
    moved = _glided(model, track, state)
    if not impacts:
        return moved
    x, y = moved.x, moved.y
    for hit in impacts:
        rail, ago, rim_sd = hit.rail, state.time - hit.time, _rim_sd(model, track, hit.time)
        rim = spin.RimSpeed(hit.spin_in * model.puck_radius_m, rim_sd)
        shift = (2 * rail.inset_sd_m) ** 2
        across = (_HEAVY_TAILS * rail.restitution_sd * hit.normal_in) ** 2
        along = spin.kick_sd(rail, hit.normal_in, hit.tangent_in, rim) ** 2
        along += (_HEAVY_TAILS * rail.kick_scatter(hit.normal_in, rail.friction_sd)) ** 2
        xx, yy = hit.nx**2, hit.ny**2
        curved = 4 * xx * yy * (_CURVE_SD_RAD * hit.normal_in) ** 2
        x = inflated(x, xx * shift, xx * across + yy * along + curved, ago)
        y = inflated(y, yy * shift, yy * across + xx * along + curved, ago)
    return Hypothesis(state, x, y, track.born, track.seen, rim_sd, Rebound(hit, rim))


def _rim_sd(model: TableModel, track: Hypothesis, time: float) -> float:
    age = time - (track.rebound.impact.time if track.rebound else track.born)
    return float(spin.decayed(spin.RimSpeed(0.0, track.rim_sd), model.spin_decay_per_s, age).sd)
