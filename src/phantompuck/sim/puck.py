"""The puck's path across the table, from one contact to the next."""

import math
import random
from collections import deque
from collections.abc import Callable, Sequence

from phantompuck.core.geometry import dot, vec
from phantompuck.core.spec import RigSpec
from phantompuck.sim.flight import LEG_S, Leg, Surface
from phantompuck.sim.hidden import Hidden
from phantompuck.sim.paddle import Contact, Paddle
from phantompuck.sim.scene import Bounce, End, EndLine, Event, Goal, Serve, Touch
from phantompuck.sim.table import Impact, Motion, Table

HISTORY_LEGS = 512
REBOUND_M_S = 0.005
"""The least speed at which the puck leaves a rail, so that it cannot chatter there for ever."""
MIN_IMPACT_M_S = 0.03
"""A softer meeting with a rail or a paddle is a resting contact, not an impact."""
SAME_TOUCH_S = 0.05
PINCH_S = 0.1
"""A puck that a rail returns this soon to a paddle that is still pressing is being pinched."""
SLIDE_OUT_M_S = 0.1
"""How much faster than the paddle a puck slides out from under its rim."""
PINNED_M = 0.002


class Puck:
    def __init__(
        self, spec: RigSpec, hidden: Hidden, rng: random.Random, emit: Callable[[Event], None]
    ) -> None:
        self.time = 0.0
        self._table = Table(spec, hidden)
        self._centre = complex(*spec.table.surface.centre)
        self.change_table(hidden)
        self._rng, self._emit = rng, emit
        self._leg: Leg | None = None
        self._legs: deque[tuple[float, Leg | None]] = deque(maxlen=HISTORY_LEGS)
        self._arrival: tuple[complex, Impact | EndLine | Goal | None] = (0j, None)
        self._bounced_at = -math.inf

    def change_table(self, hidden: Hidden) -> None:
        """From the next leg on, glide and bounce as `hidden` says. The rails stay in place."""
        self.hidden, self._surface = hidden, Surface(hidden, self._centre)

    def leg_at(self, time: float) -> Leg | None:
        """The leg that the puck was on at `time`, or `None` if it was off the table."""
        if (leg := self._leg) and leg.start <= time:
            return leg
        for start, leg in reversed(self._legs):
            if start <= time:
                return leg
        return None

    def serve(self, position: complex, velocity: complex, spin: float) -> None:
        position = self._table.clear_of_rails(position)
        self._launch(position, velocity, spin)
        self._emit(Serve(self.time, vec(position), vec(velocity)))

    def remove(self) -> None:
        self._leg = None
        self._legs.append((self.time, None))

    def run(self, until: float, paddles: Sequence[Paddle]) -> float:
        """Returns a time before which nothing more can happen to the puck."""
        while self.time < until and (leg := self._leg):
            end, first = until if until < leg.end else leg.end, None
            for paddle in paddles:
                if paddle.clear_until >= end:
                    continue
                if contact := paddle.first_contact(leg, self.time, end):
                    end, first = contact.time, (paddle, contact)
            self.time = end
            if first:
                self._touch(leg, *first)
            elif end < leg.end or not self._arrive(leg):
                continue
            for paddle in paddles:
                paddle.recheck()
        self.time = until
        idle = self._leg.end if self._leg else math.inf
        for paddle in paddles if self._leg else ():
            if paddle.clear_until < idle:
                idle = paddle.clear_until
        return idle

    def _launch(self, position: complex, velocity: complex, spin: float) -> None:
        """Start a leg, and cut it at the first rail or line in its way."""
        leg = self._leg = self._surface.leg(self.time, position, velocity, spin)
        self._legs.append((self.time, leg))
        target = leg.position_at(leg.end)
        self._arrival = target, None
        if target == position or self._table.is_open(position, target):
            return
        chord = target - position
        if impact := self._table.sweep(position, target):
            target = impact.position
        if not self._cut_at_line(leg, target, chord) and impact:
            self._arrival = target, impact
            leg.cut_at(target, chord)

    def _cut_at_line(self, leg: Leg, target: complex, chord: complex) -> bool:
        end: End = "far" if target.real > leg.position.real else "near"
        end_line, goal_line = self._table.lines[end]
        for x in end_line, goal_line:
            if leg.position.real < x <= target.real or target.real <= x < leg.position.real:
                way = target - leg.position
                y = leg.position.imag + way.imag * (x - leg.position.real) / way.real
                leg.cut_at(complex(x, y), chord)
                event = EndLine(leg.end, end, y) if x == end_line else Goal(leg.end, end)
                self._arrival = complex(x, y), event
                return True
        return False

    def _arrive(self, leg: Leg) -> bool:
        """Go on from the end of `leg`. Returns whether the puck changed course there."""
        position, met = self._arrival
        if met is None:
            self._launch(position, leg.velocity_at(self.time), self._spin(leg))
            return False
        if isinstance(met, Goal):
            self.remove()
        else:
            motion = self._motion(leg)
            self._launch(
                position, *(self._bounce(met, motion) if isinstance(met, Impact) else motion)
            )
        if isinstance(met, EndLine | Goal):
            self._emit(met)
        return isinstance(met, Impact)

    def _motion(self, leg: Leg) -> Motion:
        return Motion(leg.velocity_at(self.time), self._spin(leg))

    def _spin(self, leg: Leg) -> float:
        return leg.spin * math.exp(self.hidden.physics.spin_decay_per_s * (leg.start - self.time))

    def _bounce(self, impact: Impact, before: Motion) -> Motion:
        position, normal, rail = impact
        closing = -dot(before.velocity, normal)
        scatter = self._rng.gauss() if closing > MIN_IMPACT_M_S else 0.0
        restitution = self.hidden.rail_restitution(rail, position.real, closing, scatter)
        friction = self.hidden.rail_friction(rail, closing)
        if wear := self.hidden.wear:
            approach = -before.velocity / normal
            restitution, friction = wear.on_rail(restitution, friction, approach, position)
        velocity, spin = self._table.bounce(impact, before, restitution, friction)
        # However the table slopes, the puck stays off this rail for the whole of its next leg.
        least = REBOUND_M_S + abs(self._surface.push(position)) * LEG_S
        velocity += normal * max(least - dot(velocity, normal), 0.0)
        self._bounced_at = self.time
        if closing > MIN_IMPACT_M_S:
            self._emit(Bounce(self.time, rail, vec(position), vec(before.velocity), vec(velocity)))
        return Motion(velocity, spin)

    def _touch(self, leg: Leg, paddle: Paddle, contact: Contact) -> None:
        now, normal = self.time, contact.normal
        position, before, centre = leg.position_at(now), self._motion(leg), paddle.position_at(now)
        push = paddle.velocity_at(now, centre)
        closing = dot(push - before.velocity, normal)
        returned = now - PINCH_S < paddle.touched_at <= self._bounced_at
        if returned and dot(push, normal) > MIN_IMPACT_M_S:
            # A paddle that gave nothing would pump the puck up to five times its own speed. A real
            # one flexes and rides up, and the puck is squeezed out.
            after = Motion(self._pushed(position, 0j, normal, push), 0.0)
        elif contact.overlapping or closing < MIN_IMPACT_M_S:
            after = Motion(self._pushed(position, before.velocity, normal, push), before.spin)
        else:
            restitution = self.hidden.paddle_restitution(closing)
            friction = self.hidden.physics.paddle_friction
            if wear := self.hidden.wear:
                approach = (push - before.velocity) / normal
                restitution, friction = wear.paddle.coefficients(restitution, friction, approach)
                normal = wear.paddle_normal(normal, closing)
            after = self._table.strike(normal, push, before, restitution, friction)
        fresh, paddle.touched_at = now - paddle.touched_at > SAME_TOUCH_S, now
        self._launch(position, *after)
        if fresh:
            places = vec(position), vec(centre)
            self._emit(Touch(now, paddle.side, *places, vec(before.velocity), vec(after.velocity)))

    def _pushed(
        self, position: complex, velocity: complex, normal: complex, push: complex
    ) -> complex:
        """The puck's velocity when it is pushed along, with no bounce, and slides on any rail."""
        velocity += normal * max(dot(push - velocity, normal) + SLIDE_OUT_M_S, 0.0)
        for rail in self._table.rails_near(position, PINNED_M):
            if (into := dot(velocity, rail.normal)) < 0:
                velocity -= rail.normal * into
                velocity /= max(abs(velocity) / (abs(push) + SLIDE_OUT_M_S), 1.0)
        return velocity
