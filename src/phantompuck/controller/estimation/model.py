"""The controller's model of the table.

Each `*_sd` is the standard deviation of the next glide or bounce about the model: the table's own
scatter, with the fit's uncertainty. The defaults are for a table that has not been fitted.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

from phantompuck.core.geometry import Vec
from phantompuck.core.laws import friction_speed, warp_terms
from phantompuck.core.spec import RigSpec
from phantompuck.core.spec.physics import Physics, RailPhysics

COMMON_RAIL_KEYS = "restitution", "restitution_fade_s_m", "friction", "friction_fade", "grip"
CREEP_M_S = 0.02  # sliding friction fades out below this, so the puck comes to rest smoothly
RESTITUTION_RANGE = (0.05, 1.0)  # a bounce always leaves the rail, and gains no energy
_CORRELATION_S = 0.1  # how long an acceleration that the model lacks is taken to last
_LEAST_KICK_SD_M_S = 0.002  # keeps the likelihood of the gentlest bounce finite


class Rail(StrEnum):
    RIGHT = "right"  # at y = 0
    LEFT = "left"
    NEAR = "near"  # at x = 0, behind the robot
    FAR = "far"

    @property
    def is_end(self) -> bool:
        return _INWARD[self][0] != 0

    @property
    def inward(self) -> Vec:
        return _INWARD[self]


_INWARD = {Rail.RIGHT: (0, 1), Rail.LEFT: (0, -1), Rail.NEAR: (1, 0), Rail.FAR: (-1, 0)}


@dataclass(frozen=True, slots=True)
class Air:
    """The free glide."""

    drag_per_s: float
    friction_m_s2: float
    tilt_m_s2: Vec
    square_drag_per_m: float
    warp_m_s2: tuple[float, ...]
    """The weights of `warp_terms`."""
    sd_m_s2: float = 0.08

    def by_key(self) -> dict[str, float]:
        """Its drag, friction and tilt, by the keys of `[physics]`."""
        return {
            "drag_per_s": self.drag_per_s,
            "square_drag_per_m": self.square_drag_per_m,
            "friction_m_s2": self.friction_m_s2,
            "tilt_x_m_s2": self.tilt_m_s2[0],
            "tilt_y_m_s2": self.tilt_m_s2[1],
        }

    def damping(self, speed: float) -> float:
        """All that slows the puck, as a share of its velocity per second."""
        sliding = self.friction_m_s2 / math.hypot(speed, CREEP_M_S)
        return self.drag_per_s + self.square_drag_per_m * speed + sliding

    def process_noise(self, squared_speed: float) -> float:
        """How fast the variance of a gliding puck's velocity grows, per second."""
        return _CORRELATION_S * self.sd_m_s2**2 * (squared_speed if squared_speed > 1.0 else 1.0)


@dataclass(frozen=True, slots=True)
class RailModel:
    rail: Rail
    restitution: float
    """Of a bounce that meets the rail at 1 m/s."""
    restitution_fade_s_m: float
    friction: float
    friction_fade: float
    grip: float
    """The share of the rim's slip that a rail takes from the puck's speed, if friction allows."""
    inset_m: float
    skew: float
    """How the inset grows for each metre anticlockwise along the rail."""
    inset_sd_m: float = 0.006
    restitution_sd: float = 0.12
    friction_sd: float = 0.06
    roughness: float = 0.015
    """The part of `friction_sd` that is chance, and so is there even when the rail grips."""

    @classmethod
    def nominal(cls, rail: Rail, physics: Physics) -> Self:
        own: RailPhysics = getattr(physics, rail)
        common = {key: getattr(physics, "rail_" + key) for key in COMMON_RAIL_KEYS}
        given = {key: value for key, value in vars(own).items() if value is not None}
        return cls(rail, **common | given)

    def restitution_at(self, speed: float) -> float:
        low, high = RESTITUTION_RANGE
        value = self.restitution - self.restitution_fade_s_m * (speed - 1.0)
        return low if value < low else high if value > high else value

    def normal_impulse(self, normal_in: float) -> float:
        """The change of speed across the rail."""
        return (1.0 + self.restitution_at(normal_in)) * normal_in

    def friction_limit(self, normal_in: float) -> float:
        """Coulomb's limit on the change of speed along the rail."""
        friction: float = self.friction * friction_speed(normal_in) ** -self.friction_fade
        return friction * self.normal_impulse(normal_in)

    def kick(self, normal_in: float, slip: float) -> float:
        """The change of speed along the rail, when the puck's rim slips along it at `slip`."""
        gripped, limit = -self.grip * slip, self.friction_limit(normal_in)
        return limit if gripped > limit else -limit if gripped < -limit else gripped

    def kick_scatter(self, normal_in: float, friction_sd: float) -> float:
        return _LEAST_KICK_SD_M_S + friction_sd * self.normal_impulse(normal_in)


class Wall(NamedTuple):
    """A rail as the puck's centre meets it: the centre stays where nx * x + ny * y >= level."""

    nx: float
    ny: float
    level: float
    rail: RailModel


@dataclass(frozen=True)
class TableModel:
    length_m: float
    width_m: float
    goal_width_m: float
    corner_radius_m: float
    puck_radius_m: float
    air: Air
    rails: tuple[RailModel, ...]
    """In the order of `Rail`."""
    spin_decay_per_s: float
    mallet_friction: float
    spin_per_kick: float = 2.0
    """A kick along the rim changes the rim's speed by m r^2 / I times as much."""
    struck_spin: float = 0.15
    """The standard deviation that a mallet adds to the rim's speed, per m/s added to the puck's."""

    @classmethod
    def nominal(cls, spec: RigSpec) -> Self:
        """The table as its rig file describes it."""
        table, physics = spec.table, spec.physics
        sizes = table.length_m, table.width_m, table.goal_width_m, table.corner_radius_m
        slowing = physics.drag_per_s, physics.friction_m_s2
        tilt = physics.tilt_x_m_s2, physics.tilt_y_m_s2
        air = Air(*slowing, tilt, physics.square_drag_per_m, physics.warp_m_s2)
        rails = tuple(RailModel.nominal(rail, physics) for rail in Rail)
        spin = physics.spin_decay_per_s, physics.paddle_friction
        return cls(*sizes, spec.puck.radius_m, air, rails, *spin)

    def rail(self, rail: Rail) -> RailModel:
        return self.walls[rail].rail

    @cached_property
    def walls(self) -> dict[Rail, Wall]:
        return {rail.rail: self._wall(rail) for rail in self.rails}

    @cached_property
    def free_area(self) -> tuple[float, float, float, float]:
        """The least and greatest x, then y, between which the puck's centre meets nothing."""
        bulge = max(abs(rail.inset_m) + abs(rail.skew) * self.length_m / 2 for rail in self.rails)
        corner = max(self.corner_radius_m - self.puck_radius_m, 0.0) * (1 - math.sqrt(0.5))
        edge = self.puck_radius_m + bulge + corner
        return edge, self.length_m - edge, edge, self.width_m - edge

    def _wall(self, rail: RailModel) -> Wall:
        inward_x, inward_y = rail.rail.inward
        span = self.length_m if rail.rail.is_end else self.width_m
        back = span / 2 - self.puck_radius_m - rail.inset_m
        x, y = self.length_m / 2 - back * inward_x, self.width_m / 2 - back * inward_y
        size = math.hypot(1, rail.skew)
        nx, ny = (inward_x - rail.skew * inward_y) / size, (inward_y + rail.skew * inward_x) / size
        return Wall(nx, ny, nx * x + ny * y, rail)

    def slope(self, x: float, y: float) -> Vec:
        """The acceleration of a puck at rest at this place."""
        air, half = self.air, 0.5 * self.length_m
        u, v = x / half - 1.0, (y - 0.5 * self.width_m) / half
        if not (-1.0 <= u <= 1.0 and -1.0 <= v <= 1.0):  # a polynomial runs wild beyond the table
            size = max(abs(u), abs(v))
            u, v = u / size, v / size
        ax, ay = warp_terms(u, v, air.warp_m_s2)
        tilt_x, tilt_y = air.tilt_m_s2
        return tilt_x + ax, tilt_y + ay

    def acceleration(self, place: Vec, velocity: Vec) -> Vec:
        ax, ay = self.slope(*place)
        damping = self.air.damping(math.hypot(*velocity))
        return ax - damping * velocity[0], ay - damping * velocity[1]

    def summary(self) -> dict[str, float]:
        summary = self.air.by_key() | {"spin_decay_per_s": self.spin_decay_per_s}
        for rail in self.rails:
            for key in ("restitution", "restitution_fade_s_m", "friction", "inset_m"):
                summary[f"{rail.rail}_rail_{key}"] = getattr(rail, key)
        return summary
