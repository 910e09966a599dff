"""The puck's predicted path, in a form that is cheap to query many times a frame.

The camera's learned offset and lag are taken out here, so the path compares directly with plans.
"""

import bisect
import cmath
import math
from functools import cached_property

from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.estimation import PuckState
from phantompuck.controller.estimation.flight import travel
from phantompuck.core.geometry import vec
from phantompuck.core.records import record

MOST_BOUNCES = 6  # after more, the prediction means nothing
FAR_SHARE = 0.7  # of the table's length: beyond it, the opponent decides what happens
END_ZONE = 1.3  # a puck within this many radii of the robot's end has arrived there


@record
class Leg:
    """A parabola from one bounce to the next."""

    start: float
    end: float
    position: complex
    velocity: complex
    half_acceleration: complex

    def at(self, time: float) -> complex:
        span = time - self.start
        return self.position + span * (self.velocity + span * self.half_acceleration)

    def velocity_at(self, time: float) -> complex:
        return self.velocity + 2 * (time - self.start) * self.half_acceleration


class Forecast:
    """Where an untouched puck goes, from its `state` until rig time `until`."""

    def __init__(self, theory: Theory, state: PuckState, until: float) -> None:
        self._theory = theory
        self._offset, self._lag_s = complex(*theory.placement.offset), theory.placement.lag_s
        far = FAR_SHARE * theory.table.length_m
        line = far if state.x < far and (state.vx > 0 or state.x < far / 2) else None
        if state.velocity:
            last, hits, _ = travel(
                theory.table, state, until + self._lag_s, line, None, MOST_BOUNCES
            )
        else:
            last, hits = PuckState(until + self._lag_s, state.x, state.y, 0.0, 0.0, state.spin), []
        self.states = [state, *(hit.after for hit in hits), last]
        self.legs = list(map(self._leg, self.states, self.states[1:]))
        self._starts, self.end = [leg.start for leg in self.legs], self.legs[-1].end

    def bounces_by(self, time: float) -> int:
        return bisect.bisect(self._starts, time, 1) - 1

    def at(self, time: float) -> complex:
        return self.legs[self.bounces_by(time)].at(min(time, self.end))

    def velocity_at(self, time: float) -> complex:
        return self.legs[self.bounces_by(time)].velocity_at(min(time, self.end))

    def state_at(self, time: float) -> PuckState:
        """The puck in the camera's coordinates and time, which is the form that aiming takes."""
        place, velocity = self.at(time) + self._offset, self.velocity_at(time)
        spin = self.states[self.bounces_by(time)].spin
        return PuckState(time + self._lag_s, *vec(place), *vec(velocity), spin)

    def crossing(self, x: float, after: float) -> float | None:
        """When the puck next comes in over the line at `x`."""
        for leg in self.legs:
            start = max(leg.start, after)
            if start < leg.end and (gap := leg.at(start).real - x) > 0 >= leg.at(leg.end).real - x:
                speed = -leg.velocity_at(start).real
                rate = speed + math.sqrt(max(speed**2 - 4 * leg.half_acceleration.real * gap, 0.0))
                return min(start + 2 * gap / rate, leg.end) if rate > 0 else leg.end
        return None

    @cached_property
    def arrival(self) -> float | None:
        """When the puck gets to the robot's end, be it the rail or the goal."""
        line, first = END_ZONE * self._theory.contact.puck_radius - self._offset.real, self.legs[0]
        if first.position.real <= line and first.velocity.real < 0:
            # It is there already, perhaps sliding along the rail: what counts is where it touches.
            line = min(first.position.real - 1e-6, line / END_ZONE)
        return self.crossing(line, first.start)

    def deflected(self, time: float, normal: complex, paddle: complex, until: float) -> "Forecast":
        """After a paddle with velocity `paddle` meets the puck; `normal` points at the puck."""
        theory, puck = self._theory, self.state_at(time)
        x, y = theory.field.clip((puck.x, puck.y))
        inside = PuckState(puck.time, x, y, puck.vx, puck.vy, puck.spin)
        leaving = theory.contact.deflect(inside, cmath.phase(normal), vec(paddle))
        return Forecast(theory, leaving, until)

    def _leg(self, first: PuckState, last: PuckState) -> Leg:
        place, velocity, start = first.place, first.velocity, first.time - self._lag_s
        span = max(last.time - first.time, 1e-5)  # two bounces in a corner can coincide
        bend = (last.place - place - velocity * span) / (span * span)
        return Leg(start, start + span, place - self._offset, velocity, bend)
