"""A change to a sensor's calibration, made while the rig runs."""

import math
from dataclasses import dataclass

from phantompuck.core.geometry import Vec
from phantompuck.core.observation import Sighting


@dataclass(frozen=True, slots=True)
class Correction:
    """A correction to what the camera reports.

    Each position is rotated about the origin by `turn_rad`, then shifted by `shift_m`. Each time
    stamp is made earlier by `delay_s`.
    """

    turn_rad: float = 0.0
    shift_m: Vec = (0.0, 0.0)
    delay_s: float = 0.0

    def apply(self, sighting: Sighting) -> Sighting:
        if not (self.turn_rad or self.delay_s or self.shift_m != (0.0, 0.0)):
            return sighting
        return Sighting(
            sighting.time - self.delay_s,
            sighting.puck and self.move(sighting.puck),
            sighting.paddle and self.move(sighting.paddle),
            sighting.opponent and self.move(sighting.opponent),
            tuple(map(self.move, sighting.landmarks)),
            sighting.intrusion,
        )

    def move(self, point: Vec) -> Vec:
        cos, sin = math.cos(self.turn_rad), math.sin(self.turn_rad)
        x, y = point
        return cos * x - sin * y + self.shift_m[0], sin * x + cos * y + self.shift_m[1]
