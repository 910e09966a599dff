"""Chooses the next target, so that the modelled motors move as our own drive would.

This is sampling model-predictive control. Our drive's motion law, started from the model's state,
gives the reference path. A first guess at the commands comes from inverting the model's law. Many
variations on it are rounded as the firmware's messages would round them and simulated, and the
first command of the best is sent. Near the end of a stroke, what counts is the moment of contact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phantompuck.core.geometry import Box, vec
from phantompuck.core.motion import FOLLOW_THROUGH_S, Limits, Plan
from phantompuck.core.motion_law import Follower
from phantompuck.hal.response.estimator import Response
from phantompuck.hal.response.model import (
    Array,
    Model,
    Points,
    State,
    reach_along,
    resting_points,
    simulate,
    steps_in,
)

SAMPLES, BRAKING_SAMPLES = 96, 12
STROKE_COMMANDS = 3
"""How many commands are planned together as contact nears. One cannot set both place and speed."""
STROKE_SPREADS = (1.0, 0.5, 0.25)
"""The search narrows by these shares, about the best so far."""
SPREAD_M, SPREAD_S, SPEED_SPREAD = 0.001, 0.003, 0.04
"""Targets vary by a millimetre and by 3 ms of travel, and speeds by 4%."""
VELOCITY_WEIGHT_S = 0.015
"""An error of speed spoils a bank shot as much as the distance that it makes in this time."""
ALONG_WEIGHT, SIDEWAYS_SPEED_WEIGHT = 0.2, 0.1
"""At contact, these two errors change the puck's direction less than the other two."""
CONTACT_SD_S = 0.0015
"""How well the moment of contact is known."""
CONTACT_WEIGHT = 100.0
OUTSIDE_WEIGHT = 1000.0
"""A command after which the paddle cannot stop inside its travel outweighs any miss."""
SPEED_MARGIN = 1.1
"""Near a side, the paddle is taken to be this much faster than the model has it."""
TRAVEL_SHARE = 0.92
"""Of the motors' braking, on the way to a point. Commands that are held need the rest."""
EARLY_PERIODS = 1.5
"""A stroke joins its line this much sooner than our drive's, since it is corrected more slowly."""
MARGIN_M = 0.004
"""The reference keeps this far inside the travel, for the model's error."""
NO_LAG_S = 1e-9
CRUISING_S = 0.05
"""A stroke is up to speed this long before contact."""
OBEYED_GAIN = 2.0
"""Above this speed gain, the motors ignore the speed that they are sent."""


@dataclass(frozen=True, slots=True)
class Commands:
    """What the motors can be told."""

    period_s: float
    """The usual time from one command to the next."""
    box: Box
    """Where a target may be."""
    rounded: Callable[[Points], Points]
    """The targets as the motors would understand them."""
    speeds: tuple[float, float] | None
    """The least and the greatest speed limit that a command can carry, if it carries one."""


class _Reference(NamedTuple):
    times: Array
    path: Points
    velocity: Points


class Steering:
    def __init__(self, limits: Limits, commands: Commands) -> None:
        self._commands = commands
        self._limits = limits
        self._later: tuple[Points, Array] | None = None
        """The later commands of the last choice, with targets relative to its plan's point."""
        self._random = np.random.default_rng(0)

    def choose(
        self, response: Response, state: State, plan: Plan, now: float
    ) -> tuple[complex, float]:
        """The target and the speed limit to send at `now`, in the firmware's own coordinates."""
        period, dynamics = self._commands.period_s, response.model.dynamics
        # The lag is treated as more delay: the firmware's own position runs that much ahead.
        plan = _for_firmware(plan, response, now + response.delay + dynamics.lag.item())
        model = response.model._replace(dynamics=dynamics._replace(lag=np.array(NO_LAG_S)))
        contact = plan.time if plan.is_stroke else math.inf
        is_near = -CONTACT_SD_S < contact < STROKE_COMMANDS * period
        count = math.ceil((contact + 2 * CONTACT_SD_S) / period) if is_near else 1
        box = self._box(response)
        reference = self._reference(model, box, state, plan, count)
        targets, speeds = self._starts(model, state, plan, reference, is_near)
        for spread in STROKE_SPREADS if is_near else STROKE_SPREADS[:1]:
            reach = spread * (SPREAD_M + SPREAD_S * np.abs(reference.velocity).max())
            tries = self._commands.rounded(_clipped(targets + reach * self._noise(count), box))
            limits = self._speeds(speeds * (1 + spread * SPEED_SPREAD * self._noise(count).real))
            ends, paths = [state], [np.repeat([state.position], SAMPLES, axis=1)]
            for target, speed in zip(tries, limits, strict=True):
                end, moved = simulate(model, ends[-1], target, speed, period)
                ends, paths = [*ends, end], [*paths, moved]
            rests = resting_points(
                model, ends[1]._replace(velocity=ends[1].velocity * SPEED_MARGIN)
            )
            costs = _costs(np.concatenate(paths), reference, plan)
            costs += OUTSIDE_WEIGHT * (
                np.abs(rests - _clipped(rests, box.inset(MARGIN_M * 0.75))) ** 2
            ).max(axis=0)
            best = int(costs.argmin())
            targets, speeds = tries[:, best, None], limits[:, best, None]
        self._later = (targets[1:] - complex(*plan.position), speeds[1:]) if is_near else None
        return complex(targets[0, 0]), float(speeds[0, 0])

    def stop(self, response: Response, state: State) -> tuple[complex, float]:
        """One command that brings the paddle to rest soon, even if no other follows it."""
        rest = _clipped(resting_points(response.model, state)[1], self._box(response))
        return self._commands.rounded(rest).item(), self._speeds(
            np.array(self._limits.speed)
        ).item()

    def _box(self, response: Response) -> Box:
        """The targets that are inside the travel both as the firmware counts and as it is seen."""
        box = self._commands.box
        low, high = (
            box.clip(vec((complex(*corner) - response.offset) / response.scale))
            for corner in (box.low, box.high)
        )
        return Box(low, high)

    def _reference(
        self, model: Model, box: Box, state: State, plan: Plan, commands: int
    ) -> _Reference:
        """A stroke is timed by the rig's limits. Catching up and travel use all the motors have."""
        period, position = self._commands.period_s, state.position.item()
        times = np.linspace(0.0, commands * period, commands * steps_in(period) + 1)
        limits, d = replace(self._limits, workspace=box.inset(MARGIN_M)), model.dynamics
        # The same line, through an earlier point. Near contact that would end the stroke too soon.
        early = min(EARLY_PERIODS * period, max(plan.time - times[-1] + FOLLOW_THROUGH_S, 0.0))
        earlier = complex(*plan.position) - complex(*plan.velocity) * early
        plan = replace(plan, position=vec(earlier), time=plan.time - early)
        wait, go, _ = limits.eased(plan)
        direction = complex(*plan.velocity)
        if not plan.is_stroke or go > period:
            plan, direction = Plan(wait, speed_limit=plan.speed_limit), complex(*wait) - position
            braking = min(d.deceleration.item(), d.braking.item())
            limits = replace(
                limits, acceleration=TRAVEL_SHARE * reach_along(model, direction) * braking
            )
        acceleration = reach_along(model, direction) * max(
            d.acceleration.item(), d.deceleration.item()
        )
        follower, states = Follower(limits, plan, acceleration), [(position, state.velocity.item())]
        for start, end in pairwise(times.tolist()):
            states.append(follower.step(*states[-1], start, end))
        return _Reference(times, *np.array(states).T)

    def _starts(
        self, model: Model, state: State, plan: Plan, reference: _Reference, is_near: bool
    ) -> tuple[Points, Array]:
        """The commands about which each sample varies, indexed by command and by sample."""
        targets, speeds = self._first_guess(model, plan, reference)
        targets, speeds = np.tile(targets[:, None], SAMPLES), np.tile(speeds[:, None], SAMPLES)
        if is_near and self._later:
            # Every other sample starts from what was planned last time, moved as the plan has.
            later, later_speeds = (each[: len(targets)] for each in self._later)
            targets[: len(later), 1::2] = later + complex(*plan.position)
            speeds[: len(later), 1::2] = later_speeds
        # A few lie between the guess and braking at once, in case a side of the travel is near.
        shares = np.linspace(0.0, 1.0, BRAKING_SAMPLES)
        targets[0, -BRAKING_SAMPLES:] += (state.position - targets[0, -BRAKING_SAMPLES:]) * shares
        return targets, speeds

    def _first_guess(self, model: Model, plan: Plan, reference: _Reference) -> tuple[Points, Array]:
        """Each target is as far past the reference as makes the firmware want the right speed."""
        period = self._commands.period_s
        d, ends = model.dynamics, slice(steps := steps_in(period), None, steps)
        place, velocity = reference.path[ends], reference.velocity[ends] / model.turn
        parts = np.array([velocity.real, velocity.imag])
        size = np.sqrt(parts**2 + model.coupling * parts[::-1] ** 2)
        lead_s = np.maximum(1 / d.gain - period / 2, size / (2 * d.braking) - period / 4).clip(0.0)
        speeds = np.full(len(place), plan.speed_limit)
        if self._commands.speeds and d.speed_gain.item() < OBEYED_GAIN:
            # Cruising at a commanded speed is smoother than chasing a near target.
            to_go = plan.time - reference.times[ends]
            cruising = plan.is_stroke & (-period < to_go) & (to_go < CRUISING_S)
            lead_s = lead_s + period * cruising
            heading = complex(reference.velocity[-1])
            speeds = np.where(cruising, size.max(axis=0), speeds / reach_along(model, heading))
            speeds /= d.speed_gain
        x, y = parts * lead_s
        return place + (x + 1j * y) * model.turn, speeds

    def _noise(self, count: int) -> Points:
        """Of many sizes, and none in the first two samples, which try the guesses."""
        x, y = self._random.standard_normal((2, count, SAMPLES))
        return np.asarray((x + 1j * y) * (np.arange(SAMPLES) // 2 * (3 / SAMPLES)))

    def _speeds(self, speeds: Array) -> Array:
        top = self._limits.speed
        return speeds.clip(*(self._commands.speeds or (top, top)))


def _clipped(points: Points, box: Box) -> Points:
    (x0, y0), (x1, y1) = box.low, box.high
    return np.asarray(points.real.clip(x0, x1) + 1j * points.imag.clip(y0, y1))


def _for_firmware(plan: Plan, response: Response, start: float) -> Plan:
    """`plan` in the firmware's coordinates, with its time counted from `start`."""
    position = (complex(*plan.position) - response.offset) / response.scale
    velocity = complex(*plan.velocity) / response.scale
    return Plan(vec(position), vec(velocity), plan.time - start, plan.speed_limit)


def _costs(paths: Points, reference: _Reference, plan: Plan) -> Array:
    """For each sample, the weighted sum of its squared errors of position and velocity."""
    times = reference.times[1:] - reference.times[1] / 2
    dt = reference.times[1]
    places, velocities = (paths[1:] + paths[:-1]) / 2, np.diff(paths, axis=0) / dt
    wanted = (reference.path[1:] + reference.path[:-1]) / 2, np.diff(reference.path) / dt
    off = places - wanted[0][:, None]
    fast = (velocities - wanted[1][:, None]) * VELOCITY_WEIGHT_S
    costs: Array = (np.abs(off) ** 2 + np.abs(fast) ** 2).sum(axis=0)
    if plan.is_stroke:
        stroke, since = complex(*plan.velocity), times - plan.time
        way, line = stroke / abs(stroke), complex(*plan.position) + stroke * since
        off, fast = (places - line[:, None]) / way, (velocities - stroke) * VELOCITY_WEIGHT_S / way
        at_contact = off.imag**2 + fast.real**2
        at_contact += ALONG_WEIGHT * off.real**2 + SIDEWAYS_SPEED_WEIGHT * fast.imag**2
        costs += CONTACT_WEIGHT * np.exp(-((since / CONTACT_SD_S) ** 2) / 2) @ at_contact
    return costs
