"""The decision for every shot: what the theory advises, plus what the phantoms add to it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from phantompuck.controller.aiming.aim import Aim, Strike
from phantompuck.controller.aiming.contact import OFFSET_SD_M
from phantompuck.controller.aiming.errors import BASIS, context, functions
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.estimation import PuckState
from phantompuck.controller.phantom.basis import Weights
from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec


@dataclass(frozen=True, slots=True)
class Strategy:
    """Immutable, so that the control loop takes a new one whole, between two steps."""

    theory: Theory
    offset_sd_m: float = OFFSET_SD_M
    """How well the theory knows where the paddle is."""
    correction: Weights = BASIS.untrained()  # noqa: RUF009
    drift_m: complex = 0j
    """Where the camera has lately seen the paddle, less where the theory has it."""

    @classmethod
    def nominal(cls, spec: RigSpec) -> "Strategy":
        return cls(Theory.nominal(spec))

    def decide(self, aim: Aim, puck: PuckState, near: float | None = None) -> Strike | None:
        """The strike that should hit, if any can. An angle `near` the theory's saves time."""
        theory = self.theory
        solved = theory.solve(aim, puck, theory.guess(aim, puck) if near is None else near)
        if solved is None:
            return None
        angle, slope = solved
        extra, sd = self.correction_rad(aim, puck, angle)
        return Strike(aim, puck, angle + extra, sd * slope, theory.placement, extra)

    def correction_rad(
        self, aim: Aim, puck: PuckState, angle: float | None = None
    ) -> tuple[float, float]:
        """What the phantoms add to the theory's `angle`, and the standard deviation of the sum."""
        theory = self.theory
        angle = theory.guess(aim, puck) if angle is None else angle
        at = np.fromiter(context(theory, aim, puck, angle, self.drift_m), float)
        mean, sd = self.correction.predict(functions(at))
        return mean, math.hypot(sd, self.offset_sd_m / theory.contact.reach)

    def shifted(self, offset: Vec) -> "Strategy":
        """For a paddle that is placed so much further off."""
        placement = self.theory.placement.shifted(complex(*offset))
        return replace(self, theory=replace(self.theory, placement=placement))
