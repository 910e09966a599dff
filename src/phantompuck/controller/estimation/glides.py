"""Fits one free stretch of track."""

import math

import numpy as np
from numpy.typing import NDArray

from phantompuck.controller.estimation.flight import PuckState
from phantompuck.controller.estimation.model import TableModel
from phantompuck.core.geometry import Vec, vec
from phantompuck.core.records import record

Floats = NDArray[np.float64]
Places = NDArray[np.complex128]
"""x + iy"""

FEWEST_READINGS = 3  # for a parabola
_ROUNDING = 1e-10  # keeps the fit finite when two of three readings nearly coincide in time
_NOISE_PRIOR_READINGS = 12  # the stated noise counts as this many against a glide's own scatter


@record
class Residual:
    """What was measured less what the model expected."""

    value: float
    sd: float
    """Of the measurement alone."""
    model_sd: float
    """How far the model itself may be off, the table's own scatter included."""

    @property
    def z(self) -> float:
        return self.value / math.hypot(self.sd, self.model_sd)


@record
class Glide:
    """A stretch with no contact. `place` and `velocity` are at `time`, the mean of its readings."""

    start: float
    end: float
    time: float
    place: Vec
    velocity: Vec
    acceleration: Vec
    """The posterior, with the model's acceleration as the prior."""
    damping: float
    measured_acceleration: Vec
    """From the readings alone."""
    along: Residual
    """Of the acceleration along the path: negative if the puck slowed more than expected."""
    across: Residual
    """Of the acceleration to the puck's left."""
    noise_m: Vec
    """Of a reading, along the path and across it."""
    covariance: tuple[float, float, float, float, float, float]
    """Of place, velocity and acceleration for unit noise: its upper triangle."""

    @property
    def speed(self) -> float:
        return math.hypot(*self.velocity)

    @property
    def heading(self) -> Vec:
        return vec(_heading(complex(*self.velocity)))

    @property
    def ends(self) -> tuple[Vec, Vec]:
        first, last = self.state_at(self.start), self.state_at(self.end)
        return (first.x, first.y), (last.x, last.y)

    def state_at(self, time: float) -> PuckState:
        """The smoothed puck, also a little beyond the ends. Rails are ignored, and spin is 0."""
        t = time - self.time
        fade = self.damping * t
        run, push = t * (1 - fade / 2), t * t / 2 * (1 - fade / 3)
        (x, y), (vx, vy), (ax, ay) = self.place, self.velocity, self.acceleration
        x, y = x + vx * t + ax * push, y + vy * t + ay * push
        return PuckState(time, x, y, vx + ax * run, vy + ay * run)

    def sd_at(self, time: float, direction: Vec | None = None) -> tuple[float, float]:
        """The standard deviations of position and velocity along a unit `direction`.

        With no direction, their root mean square over both axes.
        """
        t = time - self.time
        h = t * t / 2
        pp, pv, pa, vv, va, aa = self.covariance
        position = pp + t * t * vv + h * h * aa + 2 * (t * pv + h * pa + t * h * va)
        velocity = vv + 2 * t * va + t * t * aa
        along_sd, across_sd = self.noise_m
        share = 0.5
        if direction:
            ux, uy = self.heading
            share = (ux * direction[0] + uy * direction[1]) ** 2
        noise = share * along_sd * along_sd + (1.0 - share) * across_sd * across_sd
        return math.sqrt(noise * position), math.sqrt(noise * velocity)


def fit_glide(
    model: TableModel, noise_m: float, jitter_s: float, times: Floats, places: Places
) -> Glide:
    """Least squares on at least `FEWEST_READINGS` readings, at distinct times."""
    count, start, end = len(times), float(times[0]), float(times[-1])
    ones = np.ones(count)  # on so few values, `dot` is twice as quick as `sum` and as `@`
    time, place = float(times.dot(ones)) / count, complex(places.dot(ones)) / count
    speed = abs(complex(places[-1] - places[0])) / (end - start)
    damping = min(model.air.drag_per_s + 2 * model.air.square_drag_per_m * speed, 1 / (end - start))

    # The basis is 1, t and a damped parabola, which is made orthogonal to the other two.
    t = times - time
    parabola, tt = t * t * (0.5 - damping / 6 * t), float(t.dot(t))
    mean, slope = float(parabola.dot(ones)) / count, float(parabola.dot(t)) / tt
    curve = parabola - mean - slope * t
    aa = max(float(curve.dot(curve)), _ROUNDING * count * mean * mean)
    points = places - place
    velocity, measured = complex(points.dot(t)) / tt, complex(points.dot(curve)) / aa

    heading = _heading(velocity)
    errors = (points - velocity * t - measured * curve) / heading  # along + i across
    prior, dof = _NOISE_PRIOR_READINGS, _NOISE_PRIOR_READINGS + count - FEWEST_READINGS
    along, across = float(errors.real.dot(errors.real)), float(errors.imag.dot(errors.imag))
    along_sd = math.sqrt((prior * (noise_m**2 + (speed * jitter_s) ** 2) + along) / dof)
    across_sd = math.sqrt((prior * noise_m**2 + across) / dof)
    expected, model_sd = complex(*model.acceleration(vec(place), vec(velocity))), model.air.sd_m_s2
    variance = 1 / (aa + along_sd * across_sd / model_sd**2)
    posterior = expected + (measured - expected) * aa * variance
    residual = (measured - expected) / heading
    of_place = 1 / count + mean * mean * variance, mean * slope * variance, -mean * variance
    return Glide(
        start,
        end,
        time,
        vec(place - mean * posterior),
        vec(velocity - slope * posterior),
        vec(posterior),
        damping,
        vec(measured),
        Residual(residual.real, along_sd / math.sqrt(aa), model_sd),
        Residual(residual.imag, across_sd / math.sqrt(aa), model_sd),
        (along_sd, across_sd),
        (*of_place, 1 / tt + slope * slope * variance, -slope * variance, variance),
    )


def _heading(velocity: complex) -> complex:
    return velocity / abs(velocity) if velocity else 1 + 0j
