"""What is on the simulated table at one moment, and what happens there. All of it is the truth."""

from dataclasses import dataclass
from typing import Literal

from phantompuck.core.geometry import Vec
from phantompuck.core.records import record

Side = Literal["robot", "opponent"]
End = Literal["near", "far"]
"""The near end, at x = 0, is the robot's."""
Rail = Literal["right", "left", "near", "far", "corner"]
"""The right rail is y = 0."""


@record
class Scene:
    """The true positions and velocities on the table at one moment."""

    puck: Vec | None
    puck_velocity: Vec
    paddle: Vec
    paddle_velocity: Vec
    opponent: Vec | None = None
    intruder: Vec | None = None
    """Where a hand is, if one is over the table."""


@dataclass(frozen=True, slots=True)
class Serve:
    """The puck was put on the table."""

    time: float
    puck: Vec
    velocity: Vec


@dataclass(frozen=True, slots=True)
class Touch:
    """A paddle hit the puck. `by` is "robot" or "opponent". A long push counts once."""

    time: float
    by: Side
    puck: Vec
    paddle: Vec
    incoming: Vec
    outgoing: Vec


@dataclass(frozen=True, slots=True)
class Bounce:
    """The puck hit a rail: "right", "left", "near", "far" or "corner".

    `incoming` and `outgoing` are its velocities before and after.
    """

    time: float
    rail: Rail
    puck: Vec
    incoming: Vec
    outgoing: Vec


@dataclass(frozen=True, slots=True)
class EndLine:
    """The puck's centre came within one radius of the "near" or "far" end of the table.

    `y` gives a shot's true miss. There is no event if a round corner turns the puck away.
    """

    time: float
    end: End
    y: float


@dataclass(frozen=True, slots=True)
class Goal:
    """The puck went into the goal at `end`, and is off the table until it is served."""

    time: float
    end: End


Event = Serve | Touch | Bounce | EndLine | Goal
