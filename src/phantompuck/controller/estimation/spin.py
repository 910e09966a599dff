"""Infers the puck's spin, which no camera sees, from how rails change its speed along them.

Spin is a Gaussian over the speed of the puck's rim. A rail that grips reveals the spin; one that
slides only bounds it. These functions also take arrays, so the fit can try many rails at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from phantompuck.controller.estimation.model import Rail, RailModel, TableModel

Values = Any  # a float, or an array with one float for each sample of the parameters

_GENTLEST_HIT_M_S = 0.5  # a mallet can brush the rim this fast and hardly move the puck
_MALLET_GRIP = 0.6  # of the slip at most; a disc rolls once it has lost two thirds
_DECAY_SD = 0.3  # relative: the decay rate is known only roughly
_LEAST_SD_M_S = 0.002  # keeps every likelihood finite
_OUTLIER_SHARE = 0.03  # bounces that follow no law, such as those off a screw head
_OUTLIER_KICK = 0.25  # the spread of their kick, over the normal impulse
_SQRT_TAU = math.sqrt(math.tau)


class RimSpeed(NamedTuple):
    """The rim's speed round the puck's centre, anticlockwise, in m/s."""

    speed: Values
    sd: Values


class Impulse(NamedTuple):
    """A collision as measured, in m/s. `kick` is the change of speed along the surface."""

    normal_in: float
    tangent_in: float
    kick: float = 0.0
    kick_sd: float = 0.0

    @classmethod
    def of_hit(cls, before: complex, after: complex) -> "Impulse":
        """A change of velocity, taken as a collision whose normal is along that change."""
        size = abs(change := after - before)
        return cls(size, (before.conjugate() * change).imag / size if size else 0.0)


class Collision(NamedTuple):
    """What last changed the spin. With no `rail` it was a mallet, a corner or a post."""

    time: float
    rail: Rail | None
    impulse: Impulse
    rim: RimSpeed = RimSpeed(0.0, 0.2)  # on arrival; the default is for a puck just found


def after_hit(friction: Values, struck_spin: Values, hit: Impulse, rim: RimSpeed) -> RimSpeed:
    """The spin after a mallet's hit. How the mallet moved along the rim is not known."""
    slip, limit = hit.tangent_in + rim.speed, 2 * friction * hit.normal_in + 1e-9
    share = _MALLET_GRIP * limit / (limit**2 + _MALLET_GRIP**2 * (slip**2 + rim.sd**2)) ** 0.5
    added_sd = struck_spin * (_GENTLEST_HIT_M_S + hit.normal_in)
    return RimSpeed(rim.speed - share * slip, (((1 - share) * rim.sd) ** 2 + added_sd**2) ** 0.5)


def after(model: TableModel, collision: Collision, time: float) -> RimSpeed:
    """The spin at `time`, if nothing has touched the puck since `collision`."""
    then, rail, impulse, rim = collision
    if rail:
        rim = update(model.rail(rail), model.spin_per_kick, impulse, rim)[1]
    else:
        rim = after_hit(model.mallet_friction, model.struck_spin, impulse, rim)
    return decayed(rim, model.spin_decay_per_s, time - then)


def decayed(rim: RimSpeed, rate_per_s: Values, seconds: float) -> RimSpeed:
    left = _exp(-rate_per_s * max(seconds, 0.0))
    added_sd = _DECAY_SD * rim.speed * (1 - left)
    return RimSpeed(rim.speed * left, left * (rim.sd**2 + added_sd**2) ** 0.5 + _LEAST_SD_M_S)


def kick_sd(rail: RailModel, normal_in: float, tangent_in: float, rim: RimSpeed) -> float:
    """The standard deviation that unknown spin adds to a kick, by the unscented transform."""
    slip, reach = tangent_in + rim.speed, math.sqrt(3) * rim.sd
    low, mid, high = (rail.kick(normal_in, slip + step) for step in (-reach, 0.0, reach))
    return math.sqrt(((low - mid) ** 2 + (high - mid) ** 2) / 6)


def update(
    rail: RailModel, spin_per_kick: Values, bounce: Impulse, rim: RimSpeed
) -> tuple[Values, RimSpeed]:
    """The likelihood of a bounce's kick, and the spin after it, given the spin before."""
    normal_in, tangent_in, kick, measured_sd = bounce
    limit, grip = rail.friction_limit(normal_in), rail.grip
    gripping_sd = (measured_sd**2 + rail.kick_scatter(normal_in, rail.roughness) ** 2) ** 0.5
    sliding_sd = (measured_sd**2 + rail.kick_scatter(normal_in, rail.friction_sd) ** 2) ** 0.5
    slip, slides_from, variance = tangent_in + rim.speed, limit / grip, rim.sd**2

    # A mixture of an outlier, a grip and a slide each way: weight, and the slip's two moments.
    outlier_sd = _OUTLIER_KICK * rail.normal_impulse(normal_in) + abs(kick) + gripping_sd
    cases = [(_OUTLIER_SHARE * _pdf(kick, outlier_sd), slip, 2 * variance)]
    spread, residual = (grip**2 * variance + gripping_sd**2) ** 0.5, kick + grip * slip
    mean, sd = slip - grip * variance / spread**2 * residual, rim.sd * gripping_sd / spread
    share = _cdf((slides_from - mean) / sd) - _cdf((-slides_from - mean) / sd)
    cases.append((share * _pdf(residual, spread), mean, sd**2))
    for sign in (-1, 1):
        edge = (sign * slip - slides_from) / rim.sd
        share = _cdf(edge)
        # Fitted approximations to a truncated normal's mean (the Mills ratio) and variance.
        mills = ((edge**2 + 2.55) ** 0.5 - edge) / 2 * (1 - (share * share) ** 2)
        weight = share * _pdf(kick + sign * limit, sliding_sd)
        cases.append((weight, slip + sign * rim.sd * mills, variance / (1 + 2.2 * mills)))

    total = first_moment = second_moment = 0.0
    for weight, mean, variance in cases:
        total = total + weight
        first_moment = first_moment + weight * mean
        second_moment = second_moment + weight * (variance + mean * mean)
    slip = first_moment / total
    variance = second_moment / total - slip * slip
    sd = (variance + (spin_per_kick * measured_sd) ** 2) ** 0.5
    return total, RimSpeed(slip - tangent_in + spin_per_kick * kick, sd)


def _cdf(z: Values) -> Values:
    """The normal distribution function, to 0.0002. Importing scipy's would slow start-up."""
    tanh = math.tanh if isinstance(z, float) else np.tanh
    return 0.5 + 0.5 * tanh(z * (0.7979 + 0.03568 * z * z))


def _pdf(offset: Values, sd: Values) -> Values:
    z = offset / sd
    return _exp(-0.5 * z * z) / (sd * _SQRT_TAU)


def _exp(value: Values) -> Values:
    return math.exp(value) if isinstance(value, float) else np.exp(value)
