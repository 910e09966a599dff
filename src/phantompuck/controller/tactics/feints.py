"""The feints, and the record of how each has worked against the present opponent.

A feint is a soft touch that leaves the puck drifting up and across the table, as if it were loose.
A defender who comes for it leaves the goal open, and the shot then cuts back against the drift.
People differ in which drift they come for, so the robot has several.
"""

from dataclasses import dataclass
from typing import NamedTuple

PRIOR_TRIES = 5  # a feint's prior chance counts as this many tries
PRIOR_OPENINGS = 2  # likewise for the hope that it draws them out
MEMORY = 0.97  # the weight that evidence keeps at each feint, so that it lasts a few minutes


class Feint(NamedTuple):
    name: str
    drift_m_s: float
    """Up the table. The puck goes more slowly if the paddle needs the time to get behind it."""
    past_middle: float
    """How far the puck crosses the table's middle before the shot. At 1, the paddle can just
    get between it and the side rail."""
    braking: float
    """The room left for the paddle to stop after the shot, in distances at which it touches the
    puck. With less, the shot is softer, but it is later, so the defender has come further."""
    prior_chance: float
    """Of a goal, if it draws them out. The slow feint has worked on the most opponents."""


FEINTS = (
    Feint("slow feint", 0.4, 0.4, 1.0, 0.5),
    Feint("quick feint", 1.0, 0.4, 1.5, 0.4),
    Feint("quick, wide feint", 1.0, 1.0, 1.5, 0.2),
    Feint("slow, wide feint", 0.25, 0.75, 1.4, 0.2),
)


@dataclass(slots=True)
class FeintRecord:
    """Faded counts. Goals are rare, so their prior is set by the openings that the feint makes."""

    prior_chance: float
    tries: float = 0.0
    goals: float = 0.0
    watched: float = 0.0
    openings: float = 0.0

    @property
    def chance(self) -> float:
        """The posterior mean of the chance that this feint leads to a goal."""
        prior = (
            self.prior_chance * (self.openings + PRIOR_OPENINGS) / (self.watched + PRIOR_OPENINGS)
        )
        return (self.goals + PRIOR_TRIES * prior) / (self.tries + PRIOR_TRIES)

    def note(self, opening: float) -> None:
        """Count one try's opening, from 0 (they stayed at home) to 1 (they left the goal)."""
        self.watched, self.openings = self.watched + 1, self.openings + min(opening, 1.0)

    def fade(self) -> None:
        self.tries, self.goals = MEMORY * self.tries, MEMORY * self.goals
        self.watched, self.openings = MEMORY * self.watched, MEMORY * self.openings
