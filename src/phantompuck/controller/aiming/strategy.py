"""The decision for every shot: what the theory advises, plus what the phantoms add to it."""

from dataclasses import dataclass, replace

import numpy as np

from phantompuck.controller.aiming.aim import Aim, Strike
from phantompuck.controller.aiming.contact import OFFSET_SD_M
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.estimation import PuckState, Rail
from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.phantom.likelihood import Prior
from phantompuck.controller.phantom.posterior import Posterior
from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec

UNIT_RAD = 0.3
"""The learner's decision of 1: about the largest correction that leaves a clean stroke."""
PRIOR = Prior(size=0.008 / UNIT_RAD, slope_sd=0.03, drift=(0.0003 / UNIT_RAD, 1.2))
"""On a sound rig, a fitted theory's angle is right to half a degree and its slope to 3%. Motors
that warm up move the paddle by a few hundredths of a millimetre a shot."""
DIMENSIONS = 7
_FAST_M_S = 4.0  # a hard shot


@dataclass(frozen=True, slots=True)
class Strategy:
    """Immutable, so that the control loop takes a new one whole, between two steps."""

    theory: Theory
    offset_sd_m: float = OFFSET_SD_M
    """How well the theory knows where the paddle is."""
    correction: Posterior = Posterior.untrained(DIMENSIONS, 1, PRIOR)  # noqa: RUF009

    @classmethod
    def nominal(cls, spec: RigSpec) -> "Strategy":
        return cls(Theory.nominal(spec))

    def decide(self, aim: Aim, puck: PuckState, near: float | None = None) -> Strike | None:
        """The strike that should hit, if any can. An angle `near` the answer saves time."""
        theory, (extra, sd) = self.theory, self.correction_rad(aim, puck)
        solved = theory.solve(aim, puck, theory.guess(aim, puck) if near is None else near - extra)
        return solved and Strike(aim, puck, solved[0] + extra, sd * solved[1], theory.placement)

    def correction_rad(self, aim: Aim, puck: PuckState) -> tuple[float, float]:
        """What the phantoms add to the theory's angle, and its standard deviation."""
        mean, sd = self.correction.predict(context(self.theory, aim, puck), self.sensitivity)
        return UNIT_RAD * mean, UNIT_RAD * sd

    @property
    def sensitivity(self) -> Array:
        """How far the theory's angle moves for one standard deviation of the paddle's offset."""
        return np.array([self.offset_sd_m / self.theory.contact.reach / UNIT_RAD])

    def shifted(self, offset: Vec) -> "Strategy":
        """For a paddle that is placed so much further off."""
        placement = self.theory.placement.shifted(complex(*offset))
        return replace(self, theory=replace(self.theory, placement=placement))


def context(theory: Theory, aim: Aim, puck: PuckState) -> Array:
    """A shot's circumstances. All lanes and targets share them.

    The prior expects an input to matter in proportion to its spread. A mechanism's errors depend
    most on the place, then on the direction of the stroke, so those are spread widest.
    """
    rails, field = aim.lane.sides, theory.field
    side = (0.3 if rails[0] is Rail.LEFT else -0.3) if rails else 0.0
    quarter_width = (field.high[1] - field.low[1]) / 4
    x, y = (puck.x - field.high[0] / 4) / quarter_width, (puck.y - field.centre[1]) / quarter_width
    speeds = puck.vx / _FAST_M_S, puck.vy / _FAST_M_S, aim.speed / _FAST_M_S
    return np.array([side, 2 * theory.guess(aim, puck), x, y, *speeds])
