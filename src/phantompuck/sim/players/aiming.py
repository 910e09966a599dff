"""A practised player's knowledge of the table: where a puck will go, and how to bank it."""

import cmath
import math
import random
from collections.abc import Iterable
from dataclasses import replace

from phantompuck.core.spec import RigSpec
from phantompuck.sim.hidden import Hidden
from phantompuck.sim.players.traits import Route
from phantompuck.sim.puck import Puck
from phantompuck.sim.scene import Bounce, Event, Rail

ROLLOUTS = 3
STEP_S = 0.01
LONGEST_S = 2.0
SAME_PLACE_M, SAME_VELOCITY_M_S = 0.0005, 0.005  # a prediction is then off by 2 mm or so
OPPOSITE: dict[Rail, Rail] = {
    "left": "right",
    "right": "left",
}
State = tuple[complex, complex]


def mirrored(spec: RigSpec, point: complex, route: Iterable[Rail]) -> complex:
    """Where `point` appears to a shot that meets the side rails of `route`, were they mirrors."""
    radius, width = spec.puck.radius_m, spec.table.width_m
    for rail in reversed(tuple(route)):
        line = radius if rail == "right" else width - radius
        point = complex(point.real, 2 * line - point.imag)
    return point


class Rollouts:
    """Runs a puck alone on the table `hidden`, in the axes of the player at its far end."""

    def __init__(self, spec: RigSpec, hidden: Hidden) -> None:
        self._spec, self._events = spec, list[Event]()
        self._far_corner = complex(spec.table.length_m, spec.table.width_m)
        self._puck = Puck(spec, replace(hidden, bounce_scatter=0.0), random.Random(0), self._note)
        self._began, self._epoch = math.inf, 0.0
        # Rollouts stop short of the corners, and go on from there in a straight line.
        self._last_x = spec.table.length_m - spec.table.corner_radius_m - 2 * spec.puck.radius_m

    def predict(self, seen: State, seen_at: float, time: float) -> State | None:
        """The puck's place and velocity at `time`, or `None` if it is in a goal by then.

        While the puck keeps to the last rollout, that one is carried on.
        """
        is_covered = self._began <= seen_at <= self._epoch + self._puck.time
        expected = self._state_at(seen_at - self._epoch) if is_covered else None
        if not (
            expected
            and abs(expected[0] - seen[0]) < SAME_PLACE_M
            and abs(expected[1] - seen[1]) < SAME_VELOCITY_M_S
        ):
            self._serve(*seen)
            self._began, self._epoch = seen_at, seen_at - self._puck.time
        return self._state_at(max(time - seen_at, 1e-9) + seen_at - self._epoch)

    def heading(self, place: complex, speed: float, route: Route, target: complex) -> float:
        """The direction, in radians, in which a puck at `place` reaches `target` by `route`."""
        wanted = heading = cmath.phase(mirrored(self._spec, target, route) - place)
        for _ in range(ROLLOUTS if route else 1):
            arrival = self._arrival(place, cmath.rect(speed, heading), target.real)
            if arrival is None:
                break
            heading -= cmath.phase((arrival - place) / cmath.rect(1.0, wanted))
        return heading

    def _arrival(self, place: complex, velocity: complex, x: float) -> complex | None:
        """The mirror image of where this shot reaches `x`, or `None` if it does not get there."""
        self._serve(place, velocity)
        for _ in range(round(LONGEST_S / STEP_S)):
            if (state := self._state_at(self._puck.time + STEP_S)) is None:
                break
            place, velocity = state
            if place.real > self._last_x and velocity.real > 0:
                rails = (e.rail for e in self._events if isinstance(e, Bounce))
                arrival = place + velocity * (x - place.real) / velocity.real
                return mirrored(self._spec, arrival, (OPPOSITE[r] for r in rails if r in OPPOSITE))
        return None

    def _serve(self, place: complex, velocity: complex) -> None:
        self._events.clear()
        self._began = math.inf
        self._puck.serve(self._far_corner - place, -velocity, 0.0)

    def _state_at(self, time: float) -> State | None:
        """`time` is on the rollout's own clock, which is behind the rig's by `_epoch`."""
        self._puck.run(max(time, self._puck.time), ())
        if (leg := self._puck.leg_at(time)) is None:
            return None
        return self._far_corner - leg.position_at(time), -leg.velocity_at(time)

    def _note(self, event: Event) -> None:
        self._events.append(event)
