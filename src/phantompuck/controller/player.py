"""What a player is told each frame, and what it answers."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from phantompuck.controller.aiming import Strategy, Strike
from phantompuck.controller.estimation import Estimate
from phantompuck.controller.orders import Orders
from phantompuck.core.geometry import Vec
from phantompuck.core.motion import Limits, Plan
from phantompuck.core.observation import Observation
from phantompuck.core.records import record


@record
class Situation:
    """All that a `Player` knows at one frame."""

    now: float
    """Rig time. The observation, the puck and the paddle are older, by the camera's delay."""
    observation: Observation
    puck: Estimate | None
    paddle: Vec
    """In the coordinates that plans use."""
    paddle_velocity: Vec
    limits: Limits
    strategy: Strategy
    shots: int
    """How many shots this run has finished."""
    shot_in_flight: bool
    orders: Orders = field(default_factory=Orders)
    consent: bool = True
    """Whether the paddle may make a move that no moving puck has prompted."""


@record
class Move:
    """A player's answer to one frame."""

    name: str
    """One word for people to read, such as "guard" or "strike". Nothing acts on it."""
    plan: Plan
    strike: Strike | None = None
    """The aimed shot, if any. If it is kept until the plan's time, it is stored as a shot."""
    request: str | None = None
    """Something that the robot needs a person to do. The paddle parks before it is shown."""
    notice: str | None = None
    """Something that a person should know."""


class ShotTally(NamedTuple):
    kind: str
    """In words, such as "hard bank shot after a feint"."""
    tries: int
    goals: int


@dataclass(frozen=True, slots=True)
class OpponentReport:
    """What the robot has concluded about its opponent. `None` has not been measured yet."""

    reaction_s: float | None
    """From the robot's strike until their paddle moves."""
    speed_m_s: float | None
    """Their paddle's, when they hurry."""
    stance: Vec | None
    """Their usual place when a shot comes."""
    stance_after_feint: Vec | None
    direct_shots: int
    bank_shots: int
    """These two count their recent shots that were on target."""
    shots: tuple[ShotTally, ...]
    """The robot's own, by kind."""
    comes_out_m_s: float | None = None
    """They leave their goal to meet a puck that moves along the table more slowly than this."""
    best_feint: str | None = None

    def in_words(self) -> list[str]:
        lines = []
        if self.reaction_s is not None and self.speed_m_s is not None:
            lines.append(
                f"Reacts in {self.reaction_s:.2f} s, and moves at {self.speed_m_s:.1f} m/s."
            )
        if self.stance:
            lines.append(
                "Stands at x = {:.2f} m, y = {:.2f} m when a shot comes.".format(*self.stance)
            )
        if self.stance and self.stance_after_feint:
            drawn = math.dist(self.stance, self.stance_after_feint)
            lines.append(f"A feint moves them by {drawn * 100:.0f} cm.")
        if self.best_feint:
            lines.append(f"The {self.best_feint} works best.")
        if self.comes_out_m_s:
            lines.append(f"Comes out for a puck that is slower than {self.comes_out_m_s:.1f} m/s.")
        if on_target := self.direct_shots + self.bank_shots:
            lines.append(f"Banks {self.bank_shots} of their last {on_target} shots on target.")
        for kind, tries, goals in sorted(self.shots, key=lambda tally: -tally.goals)[:3]:
            lines.append(f"The robot's {kind} has scored {goals} of {tries}.")
        return lines


class Player(Protocol):
    """Chooses the paddle's move at each frame.

    A player may also have a method `prepare()`, which is called between frames, and an attribute
    `opponent_report`, which is passed on in each `Step`.
    """

    def act(self, situation: Situation) -> Move:
        """Return the move for this frame."""
