"""A paddle that something else moves, and the search for the moment at which it meets the puck."""

import math
from typing import NamedTuple, Protocol

from phantompuck.core.geometry import Vec, circle_entry, dot
from phantompuck.sim.flight import Leg
from phantompuck.sim.scene import Side

PROBE_S = 0.002
"""Close to the puck, the paddle's path is taken as straight for this long."""
VELOCITY_WINDOW_S = 0.004
"""Positions come in whole steps, so a velocity over less than this would be mostly rounding."""
SPEED_MARGIN_M_S = 0.5
LONGEST_SKIP_S = 0.1


class PaddleSource(Protocol):
    def position(self, time: float) -> Vec:
        """Where the paddle is by its steps. `time` is at most 0.3 s old, and never to come."""


class Contact(NamedTuple):
    time: float
    normal: complex
    """From the paddle's centre towards the puck's."""
    overlapping: bool


class Paddle:
    """A source's positions, scaled and shifted to where the paddle really is."""

    def __init__(self, side: Side, source: PaddleSource, reach: float, top_speed: float) -> None:
        """`reach` is the distance between the centres of puck and paddle when they touch."""
        self.side: Side = side
        self.scale, self.shift = 1.0, 0j
        self.touched_at = -math.inf
        self.clear_until = -math.inf
        """The puck is out of reach until then, unless it changes course."""
        self.source, self._reach, self._top_speed = source, reach, top_speed

    def position_at(self, time: float) -> complex:
        x, y = self.source.position(time)
        return complex(x * self.scale, y * self.scale) + self.shift

    def velocity_at(self, time: float, position: complex) -> complex:
        """`position` is `position_at(time)`, which every caller already has."""
        return (position - self.position_at(time - VELOCITY_WINDOW_S)) / VELOCITY_WINDOW_S

    def recheck(self) -> None:
        """The puck has changed course, so forget for how long it was out of reach."""
        self.clear_until = self.touched_at + PROBE_S

    def first_contact(self, leg: Leg, start: float, end: float) -> Contact | None:
        time = start if start > self.clear_until else self.clear_until
        while time < end:
            gap = leg.position_at(time) - self.position_at(time)
            distance = abs(gap)
            if (room := distance - self._reach) <= 0:
                return Contact(time, gap / distance if gap else 1 + 0j, overlapping=True)
            # The fastest that the gap could close, were the paddle to rush straight at the puck.
            closing = self._top_speed + SPEED_MARGIN_M_S - dot(leg.velocity, gap) / distance
            closing += abs(leg.acceleration) * (time - leg.start + LONGEST_SKIP_S)
            if room > closing * LONGEST_SKIP_S:
                time += LONGEST_SKIP_S
            elif room > closing * PROBE_S:
                time += room / closing
            else:
                later = min(time + PROBE_S, end)
                change = leg.position_at(later) - self.position_at(later) - gap
                if (share := circle_entry(gap, change, self._reach)) <= 1:
                    normal = (gap + change * share) / self._reach
                    return Contact(time + (later - time) * share, normal, overlapping=False)
                time = later
            self.clear_until = time
        return None
