"""What makes one simulated person play unlike another. Plausible values, not fitted to people."""

import random
from dataclasses import dataclass, field, replace

from phantompuck.sim.hidden import signed
from phantompuck.sim.scene import Rail

Route = tuple[Rail, ...]
"""The side rails that a shot meets on its way, as the player sees them."""

DIRECT: Route = ()
LEFT_BANK: Route = ("left",)
RIGHT_BANK: Route = ("right",)
DOUBLE_BANKS: tuple[Route, Route] = (("left", "right"), ("right", "left"))


@dataclass(frozen=True, slots=True)
class Traits:
    """A simulated person's abilities and habits. The defaults are a middling player's."""

    reaction_s: float = 0.19
    hand_m_s: float = 3.6
    hand_m_s2: float = 55.0
    reach: float = 0.95
    """The share of their half that they can lean over."""
    stance_forward: float = 0.4
    """Where they guard, in paddle radii forward of the end rail."""
    stance_aside: float = 0.0
    """The same across the table, as a share of half the goal's width. Positive is to their left."""
    shadowing: float = 0.1
    """The share of the puck's sideways offset that they follow while the other side has it."""
    reads_double_banks: bool = True
    """One who does not takes a double bank for a single one, and covers the wrong side."""
    routes: dict[Route, float] = field(
        default_factory=lambda: {DIRECT: 1.0, LEFT_BANK: 1.0, RIGHT_BANK: 1.0}
    )
    """How often they play each shot, relative to the others."""
    shot_m_s: float = 4.5
    """The puck's speed in their hardest shot."""
    aim_sd_rad: float = 0.035
    aim_bias_rad: float = 0.0
    drift_share: float = 0.4
    """How often they tap the puck towards the centre line, or let it drift there, to shoot."""
    reading: float = 0.5
    """How often they look where the other paddle is, and shoot past it."""


def skill(person: int) -> float:
    """From 0 to 1. Even numbers are the better half of the family, and odd ones the weaker."""
    return (random.Random(f"skill {person}").random() + (person % 2 == 0)) / 2


def draw_traits(person: int) -> Traits:
    """The person with this number. Abilities rise with `skill`; stance and habits are their own."""
    rng, level = random.Random(f"person {person}"), skill(person)

    def ability(worst: float, best: float) -> float:
        return worst + (best - worst) * min(max(rng.gauss(level, 0.12), 0.0), 1.0)

    return Traits(
        reaction_s=ability(0.3, 0.1),
        hand_m_s=ability(2.5, 5.0),
        hand_m_s2=ability(35.0, 90.0),
        reach=ability(0.85, 1.0),
        stance_forward=ability(1.2, 0.2) * rng.random(),
        stance_aside=ability(0.35, 0.08) * rng.uniform(-1, 1),
        shadowing=ability(0.45, 0.12) * rng.random(),
        reads_double_banks=rng.random() < level,
        routes={route: rng.gammavariate(2, 1) for route in (DIRECT, LEFT_BANK, RIGHT_BANK)},
        shot_m_s=ability(2.5, 7.0),
        aim_sd_rad=ability(0.07, 0.012),
        aim_bias_rad=ability(1.0, 0.1) * signed(rng, 0.0, 0.03),
        drift_share=ability(0.0, 0.9),
        reading=ability(0.0, 1.0),
    )


MIDDLING = Traits()
UNWARY = Traits(
    reaction_s=0.13, hand_m_s2=80.0, stance_forward=0.1, shadowing=0.0, reads_double_banks=False
)
"""A sound defender against direct shots and single banks, who is open to a double bank."""
DEMONSTRATOR = replace(
    UNWARY, routes=dict.fromkeys(DOUBLE_BANKS, 1.0), aim_sd_rad=0.005, drift_share=0.0, reading=0.0
)
"""Plays nothing but double banks, with care."""
