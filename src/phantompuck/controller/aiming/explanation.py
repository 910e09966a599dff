"""Explains a shot by the theory, which turns its miss into a phantom."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pydantic import Base64Bytes

from phantompuck.controller.aiming.aim import Aim
from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.aiming.errors import Context, context
from phantompuck.controller.aiming.reading import Outcome, PlacementReading, TouchReading
from phantompuck.controller.aiming.theory import Theory
from phantompuck.core.geometry import Vec, vec

_TREND_SHOTS = 20  # enough to measure a slow drift, and few enough to follow one that turns
_TREND_SCATTER_M = 0.0005  # of one track's offset, beyond the camera's noise
_DRIFT_SD_M = 0.0002  # a shot. A rig that drifts much faster is soon past playing.


@dataclass(frozen=True, slots=True)
class Example:
    """What is kept of a shot, so that it can be explained again."""

    aim: Aim
    touch: TouchReading
    outcome: Outcome
    seen_offset: Vec | None = None
    """The paddle's offset that the camera's earlier readings foretold for this shot."""
    retired: bool = False
    """The rig has changed since, so today's theory cannot explain its flight."""
    last_explained: tuple[float, Vec] | None = None
    """If it is retired: its `departure` and `drift_m` by the theory of its own day."""
    pinned_to: Placement | None = None
    """The placement that its touch was pinned to, if that is known."""
    slip_m: Vec = (0.0, 0.0)
    """What was added to its step count."""
    gaps: Base64Bytes = b""
    """From `distortion.gaps`."""


class Phantom(NamedTuple):
    """The stroke that would have hit, in radians of contact angle."""

    advice: float
    """The theory's angle, for the puck as it really came."""
    departure: float
    """The angle that would have hit, less the `advice`."""
    sd: float
    error: float
    """The angle that was commanded, less the one that would have hit."""
    drift_m: complex
    context: Context


def explain(theory: Theory, example: Example) -> Phantom | None:
    """Carries the miss at the goal line back through the theory, to an error in the angle."""
    aim, touch, outcome = example.aim, example.touch, example.outcome
    puck, angle = touch.as_commanded(theory)
    heading = cmath.phase(complex(*touch.paddle_velocity))
    if (solved := theory.solve(replace(aim, heading=heading), puck, angle)) is None:
        return None
    advice, slope = solved
    error = theory.error(aim, outcome.y, outcome.rails) / slope
    departure, drift = angle - error - advice, drift_m(theory, example.seen_offset)
    if example.last_explained:
        departure, drift = example.last_explained[0], complex(*example.last_explained[1])
    elif example.retired:
        return None
    at = context(theory, aim, puck, advice, drift)
    # A stroke that was late, or cut short, turns a slipping puck by less than was planned.
    shortfall = (aim.speed - math.hypot(*touch.paddle_velocity)) / touch.closing
    sd = math.hypot(touch.turn_sd(theory.contact), outcome.sd / slope, shortfall * at.slip)
    return Phantom(advice, departure, sd, error, drift, at)


def drift_m(theory: Theory, seen_offset: Vec | None) -> complex:
    """Where the camera has the paddle, less where the theory has it."""
    return complex(*seen_offset) - complex(*theory.placement.offset) if seen_offset else 0j


def next_offset(placements: Sequence[PlacementReading]) -> Vec | None:
    """The paddle's offset at the next shot, from a straight line through the latest readings."""
    recent = [each for each in placements[-_TREND_SHOTS:] if each.is_offset_known]
    if not recent:
        return None
    offsets = np.array([complex(*each.placement.offset) for each in recent])
    weights = np.array([1 / (each.offset_sd**2 + _TREND_SCATTER_M**2) for each in recent])
    shots = np.arange(-len(recent), 0.0)
    middle, level = weights @ shots / weights.sum(), weights @ offsets / weights.sum()
    shots -= middle
    slope = (weights * shots) @ offsets / (weights @ shots**2 + _DRIFT_SD_M**-2)
    return vec(complex(level - slope * middle))
