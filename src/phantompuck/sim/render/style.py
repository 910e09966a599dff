"""How a rendered table, and the light on it, look."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from phantompuck.sim.render.gantry import Colour, Gantry
from phantompuck.sim.render.people import Arm, PassingShadow


@dataclass(frozen=True, slots=True)
class Style:
    """The colours, the gantry and the light of a drawn table.

    By default the puck, both mallets and most markings are the same red, as on most tables.
    """

    surface: Colour = (205, 208, 210)
    rails: Colour = (60, 55, 55)
    floor: Colour = (85, 110, 135)
    markings: Colour = (50, 45, 190)
    puck: Colour = (45, 35, 195)
    mallet: Colour = (45, 35, 195)
    marker: Colour = (70, 200, 60)
    label: Colour | None = None
    """A sticker in the middle of the puck."""
    skin: Colour | None = (115, 140, 195)
    """Of the hand on the opponent's mallet. With `None`, the mallet stands free."""
    dot_radii: float = 0.35
    """The size of the face-off dots, in puck radii."""
    gantry: Gantry = field(default_factory=Gantry)
    intruder: Arm = field(default_factory=Arm)
    """How the scene's intruder looks."""
    passing_shadow: PassingShadow | None = None
    exposure_s: float = 0.003
    glare: float = 0.6
    """How far a lamp's reflection takes the surface towards white."""
    flicker: float = 0.05
    """The depth of the bands that 100 Hz lighting makes under a rolling shutter."""
    noise_levels: float = 2.0

    @classmethod
    def from_seed(cls, seed: int) -> Self:
        """A gantry and its shadow, rails, a floor, an arm and a bystander, all drawn at random."""
        rng = np.random.default_rng(seed)
        rails, floor = (rng.uniform(30, 210) * rng.uniform(0.85, 1.15, 3) for _ in range(2))
        return cls(
            rails=tuple(rails.tolist()),
            floor=tuple(floor.tolist()),
            gantry=Gantry.random(rng),
            intruder=Arm.random(rng),
            passing_shadow=PassingShadow.random(rng),
        )
