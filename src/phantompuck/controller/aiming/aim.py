"""What a shot is meant to do."""

import enum
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.estimation import PuckState, Rail
from phantompuck.core.geometry import Vec


class Lane(enum.StrEnum):
    """The way to the far goal line: the sequence of rails that the puck meets.

    The members are the robot's own lanes. Any other sequence is made on demand, as in
    `Lane("left-right")`. A bank off the robot's end rail starts with `near`, even if the puck will
    meet a side rail before it: both orders are the same straight line on the unfolded table.
    """

    DIRECT = "direct"
    LEFT = "left"
    RIGHT = "right"

    @classmethod
    def of(cls, rails: Iterable[Rail]) -> "Lane":
        """Raises `ValueError` if no shot can meet these rails on its way to the far end."""
        return cls("-".join(sorted(rails, key=lambda rail: not rail.is_end)) or "direct")

    @classmethod
    def _missing_(cls, value: object) -> "Lane | None":
        if not (isinstance(value, str) and _POSSIBLE.fullmatch(f"{value}-")):
            return None
        lane = str.__new__(cls, value)
        lane._name_, lane._value_ = value.upper().replace("-", "_"), value
        return cast(Lane, cls._value2member_map_.setdefault(value, lane))

    @cached_property
    def rails(self) -> tuple[Rail, ...]:
        return () if self is Lane.DIRECT else tuple(map(Rail, self.value.split("-")))

    @cached_property
    def sides(self) -> tuple[Rail, ...]:
        """The side rails alone."""
        return tuple(rail for rail in self.rails if not rail.is_end)

    @cached_property
    def is_backward(self) -> bool:
        """Whether the puck is struck towards the robot's own end rail."""
        return Rail.NEAR in self.rails


_POSSIBLE = re.compile("(near-)?(right-)?(left-right-)*(left-)?")  # side rails alternate
OWN_LANES = tuple(Lane)
"""The robot plays these from the start. It learns the others by imitation."""


@dataclass(frozen=True, slots=True)
class Aim:
    lane: Lane
    target_y: float
    """Where the puck's centre should cross the far goal line."""
    speed: float
    """The paddle's speed at contact. Zero makes a plain deflection."""
    copied: bool = False
    """It imitates a person's shot."""
    heading: float | None = None
    """The direction of the stroke, if it is not to be along the line of centres."""

    def heading_at(self, angle: float) -> float:
        return angle if self.heading is None else self.heading


@dataclass(frozen=True, slots=True)
class Strike:
    """One decision, with its context."""

    aim: Aim
    puck: PuckState
    """The puck as expected at contact, dated by the camera's stamps."""
    angle: float
    """The decision: the direction from the paddle's centre to the puck's.

    It is the contact offset, measured round the puck. Zero is straight down the table.
    """
    miss_sd: float
    """How far the strategy expects to be off at the goal line, for want of knowledge alone."""
    placement: Placement | None = None
    """The one that the stroke was planned with."""
    correction: float = 0.0
    """The part of `angle` that the phantoms added to the theory's advice."""
    slip_m: Vec = (0.0, 0.0)
    """What has been added to the step count of its track."""

    @property
    def heading(self) -> float:
        """The direction of the stroke. The correction shifts a stroke, and does not turn it."""
        return self.aim.heading_at(self.angle - self.correction)

    def slipped(self, metres: Vec) -> "Strike":
        """The same strike, for a track whose step count has had `metres` added to it."""
        placement = self.placement and self.placement.shifted(-complex(*metres))
        return replace(self, placement=placement, slip_m=metres)
