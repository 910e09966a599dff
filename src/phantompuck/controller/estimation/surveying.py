"""Splits a recorded stretch of track into glides, bounces and hits, each with its residuals."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from phantompuck.controller.estimation import segments, spin
from phantompuck.controller.estimation.glides import Glide, Residual
from phantompuck.controller.estimation.model import Rail, TableModel
from phantompuck.controller.estimation.timing import SAME_FRAME_S, smoothed
from phantompuck.core.geometry import Vec
from phantompuck.core.records import record

_RAIL_REACH_M = 0.025  # a turn further from the rail than this was off a mallet
_MOST_RESTITUTION = 1.1  # spin can add a little; more means that a mallet helped
_GENTLEST_BOUNCE_M_S = 0.05  # a slower one cannot be told from sliding along the rail
_BOUNCE_SLACK_M = 0.008  # rails give, and their ends and corners are not exactly as drawn
_AS_COMPLEX = np.array([1, 1j])


@record
class Bounce:
    """A bounce off the straight part of a rail. Tangential speeds count anticlockwise."""

    rail: Rail
    time: float
    place: Vec
    """Of the puck's centre."""
    normal_in: float
    normal_out: float
    tangent_in: float
    tangent_out: float
    restitution: Residual
    tangential: Residual
    """Of `tangent_out`, in m/s. Its `sd` includes the effect of unknown spin."""
    position: Residual
    """Positive if the rail seems further in than the model has it."""
    rim: spin.RimSpeed
    """What earlier bounces said about the spin on arrival."""
    before: Glide
    after: Glide
    previous: spin.Collision
    """What last changed the spin."""

    @property
    def impulse(self) -> spin.Impulse:
        sd = math.hypot(self.before.sd_at(self.time)[1], self.after.sd_at(self.time)[1])
        return spin.Impulse(self.normal_in, self.tangent_in, self.tangent_out - self.tangent_in, sd)

    @property
    def along_m(self) -> float:
        """x on a side rail, y on an end rail."""
        return self.place[self.rail.is_end]


@record
class Hit:
    """A change that no rail explains."""

    time: float
    before: Glide
    after: Glide


@record
class Survey:
    """What happened to the puck in a stretch of track."""

    glides: tuple[Glide, ...]
    """The stretches with no contact."""
    bounces: tuple[Bounce, ...]
    """Off the straight parts of the rails."""
    strikes: tuple[Hit, ...]
    """The changes of course that no rail explains."""
    rejected: int
    """Readings that were far from every glide."""
    longest_gap_s: float
    """The longest time between two readings."""
    collisions: tuple[spin.Collision, ...] = ()
    """Every bounce and strike, those off corners and posts too, as it bears on the spin."""


def survey(
    model: TableModel,
    noise_m: float,
    times: ArrayLike,
    positions: ArrayLike,
    previous: spin.Collision | None = None,
    jitter_s: float = 0.0,
    smooth: bool = True,
) -> Survey:
    """Split a recorded track into glides, bounces and hits, and measure each against `model`.

    Args:
        model: The table.
        noise_m: The standard deviation of a reading.
        times: The stamps, in seconds.
        positions: A row of x and y for each stamp, with NaN where the puck is unseen.
        previous: The collision from which the track starts, if it does.
        jitter_s: The standard deviation of any error of timing that the stamps do not show.
        smooth: Whether to move the stamps onto a steady frame rate, if the track is then smoother.
    """
    t = np.asarray(times, dtype=float)
    p = np.asarray(positions, dtype=float).reshape(-1, 2).dot(_AS_COMPLEX)
    seen = np.isfinite(p + t)
    seen[1:] &= t[1:] > np.fmax.accumulate(t)[:-1] + SAME_FRAME_S
    longest_gap_s = float(np.diff(t[seen]).max(initial=0.0))
    # A tracker that has lost the puck may go on reporting its last place.
    seen[1:] &= p[1:] != p[:-1]
    t, p = t[seen], p[seen]
    t, left_s = smoothed(t, p) if smooth else (t, 0.0)
    glides, rejected = segments.cut(model, noise_m, math.hypot(jitter_s, left_s), t, p)

    bounces: list[Bounce] = []
    strikes: list[Hit] = []
    collisions: list[spin.Collision] = []
    for before, after in pairwise(glides):
        if not segments.differ(before, after):
            continue
        time = segments.meeting(before, after)
        first_hit = spin.Impulse.of_hit(0j, complex(*before.velocity))
        previous = previous or spin.Collision(before.start, None, first_hit)
        is_curved = _at_corner_or_post(model, before, time)
        if bounce := None if is_curved else _bounce(model, before, after, time, previous):
            bounces.append(bounce)
            previous = spin.Collision(time, bounce.rail, bounce.impulse, bounce.rim)
        else:
            hit = spin.Impulse.of_hit(*(g.state_at(time).velocity for g in (before, after)))
            previous = spin.Collision(time, None, hit, spin.after(model, previous, time))
            if not is_curved:
                strikes.append(Hit(time, before, after))
        collisions.append(previous)
    return Survey(
        tuple(glides), tuple(bounces), tuple(strikes), rejected, longest_gap_s, tuple(collisions)
    )


def _at_corner_or_post(model: TableModel, glide: Glide, time: float) -> bool:
    """Whether the puck was in a corner or at a goal post, where a bounce teaches nothing."""
    at = glide.state_at(time)
    radius = model.puck_radius_m
    x, y = min(at.x, model.length_m - at.x), min(at.y, model.width_m - at.y)
    corner = max(model.corner_radius_m, radius) + _BOUNCE_SLACK_M
    mouth = model.goal_width_m and model.width_m / 2 - y < model.goal_width_m / 2 + _BOUNCE_SLACK_M
    return max(x, y) < corner or (bool(mouth) and x < radius + _BOUNCE_SLACK_M)


def _bounce(
    model: TableModel, before: Glide, after: Glide, time: float, previous: spin.Collision
) -> Bounce | None:
    """The bounce between two glides, if a rail explains the change."""
    if not segments.meet(before, after, time, _BOUNCE_SLACK_M):
        return None
    a, b = before.state_at(time), after.state_at(time)
    walls = model.walls.values()
    nx, ny, level, rail = min(walls, key=lambda w: w.nx * a.x + w.ny * a.y - w.level)
    normal_in, normal_out = -nx * a.vx - ny * a.vy, nx * b.vx + ny * b.vy
    tangent_in, tangent_out = ny * a.vx - nx * a.vy, ny * b.vx - nx * b.vy
    place_in_sd, in_sd = before.sd_at(time, (nx, ny))
    place_out_sd, out_sd = after.sd_at(time, (nx, ny))
    if normal_in < max(_GENTLEST_BOUNCE_M_S, 3 * in_sd) or normal_out <= 0:
        return None
    restitution = normal_out / normal_in
    restitution_sd = math.hypot(out_sd, restitution * in_sd) / normal_in
    # The two paths cross, across the rail, at a weighted mean of where they are now.
    share = normal_out / (normal_in + normal_out)
    x, y = b.x + share * (a.x - b.x), b.y + share * (a.y - b.y)
    inset = nx * x + ny * y - level
    inset_sd = math.hypot(share * place_in_sd, (1 - share) * place_out_sd)
    reach = min(_RAIL_REACH_M, _BOUNCE_SLACK_M + 4 * rail.inset_sd_m) + 3 * inset_sd
    if abs(inset) > reach or restitution > _MOST_RESTITUTION + 3 * restitution_sd:
        return None
    rim = spin.after(model, previous, time)
    kick_sd = math.hypot(before.sd_at(time, (ny, -nx))[1], after.sd_at(time, (ny, -nx))[1])
    kick_sd = math.hypot(kick_sd, spin.kick_sd(rail, normal_in, tangent_in, rim))
    kick_error = tangent_out - tangent_in - rail.kick(normal_in, tangent_in + rim.speed)
    return Bounce(
        rail.rail,
        time,
        (x, y),
        normal_in,
        normal_out,
        tangent_in,
        tangent_out,
        Residual(restitution - rail.restitution_at(normal_in), restitution_sd, rail.restitution_sd),
        Residual(kick_error, kick_sd, rail.kick_scatter(normal_in, rail.friction_sd)),
        Residual(inset, inset_sd, rail.inset_sd_m),
        rim,
        before,
        after,
        previous,
    )
