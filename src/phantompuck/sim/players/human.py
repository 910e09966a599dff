"""A simulated person: slow to react, quick to swing, and with habits of their own."""

import cmath
import math
import random
from collections import deque
from typing import NamedTuple

from phantompuck.core.geometry import capped, dot, vec
from phantompuck.core.motion import CRUISE_S, FOLLOW_THROUGH_S, Plan
from phantompuck.core.observation import Observation
from phantompuck.core.spec import RigSpec
from phantompuck.sim.hidden import Hidden
from phantompuck.sim.opponent import Person
from phantompuck.sim.players.aiming import Rollouts, State, mirrored
from phantompuck.sim.players.pointer import hand
from phantompuck.sim.players.predictor import LinearPredictor
from phantompuck.sim.players.traits import MIDDLING, Route, Traits

PLAYABLE_M_S = 1.4
"""They only block a faster puck."""
THREAT_M_S = 0.4
"""They do not move to block a puck that comes more slowly."""
CHOICES = 5
"""How many shots they think of, for each that they play."""
EFFORT = (0.75, 1.0)
"""The range of their shots' speeds, as a share of their hardest."""
DRIFT_M_S = (0.2, 0.5)
DRIFT_RAD = 0.4
NUDGE_M_S = 0.6
NUDGE_RAD = math.radians(70)
"""A puck with no room behind it is knocked into the side rail, this fast and at this angle."""


class Swing(NamedTuple):
    time: float
    velocity: complex
    """What the puck is meant to leave with."""
    is_drift: bool = False


class Human(Person):
    """Guards the goal, waits for a slow puck, and shoots it directly or off the rails.

    `seed` picks their choices and errors. `hidden` is the table on which they have practised; by
    default it has the rig file's nominal physics.
    """

    def __init__(
        self, spec: RigSpec, seed: int = 0, traits: Traits = MIDDLING, hidden: Hidden | None = None
    ) -> None:
        self.traits = traits
        self.drive = hand(spec, traits.hand_m_s, traits.hand_m_s2, traits.reach)
        table, radius, limits = spec.table, spec.need_paddle().radius_m, self.drive.limits
        self._spec, self._workspace = spec, limits.workspace
        self._reach, self._half_mouth = radius + spec.puck.radius_m, table.goal_width_m / 2
        self._home = complex(
            self._workspace.low[0] + traits.stance_forward * radius,
            table.width_m / 2 + traits.stance_aside * self._half_mouth,
        )
        self._furthest_x = self._workspace.high[0] + self._reach / 2
        """Of a puck that they can still hit forwards."""
        self._shooting_x = self._workspace.high[0]
        self._wind_up_s = (
            limits.travel_time(table.length_m / 4) + limits.speed / limits.acceleration
        )
        self._hidden = hidden or Hidden(spec.physics)
        self._rng, self._rollouts = random.Random(f"human {seed}"), Rollouts(spec, self._hidden)
        self._puck = LinearPredictor(spec, average_s=0.0)
        self._unnoticed: deque[Observation] = deque()
        self._noticed = Observation(-math.inf)
        self._swing, self._stroke = Swing(-math.inf, 0j), Plan(vec(self._home))
        self._is_patient = False
        """Whether they mean to take their next shot from the centre line."""
        self._wrong_side: float | None = None
        """The y of the rail from which they expect a double bank that they have misread."""

    def plan(self, seen: Observation, now: float) -> Plan:
        """The hand's plan at rig time `now`. They notice `seen` only after their reaction time."""
        puck, swing = self._puck, self._swing
        self._unnoticed.append(seen)
        while self._unnoticed and self._unnoticed[0].time <= now - self.traits.reaction_s:
            self._noticed = self._unnoticed.popleft()
            puck.watch(self._noticed)
        if now < swing.time + FOLLOW_THROUGH_S and self._keep_swinging(now):
            return self._stroke
        if self._noticed.time < self._swing.time + FOLLOW_THROUGH_S:
            # They have not yet seen what came of their own stroke.
            return Plan(vec(self._home))
        if self._noticed.puck is None:
            self._wrong_side = None
            return Plan(vec(self._home))
        paddle = complex(*(seen.paddle_stepped or vec(self._home)))
        time = now + self._wind_up_s
        if (state := self._playable_at(time)) and not self._will_wait(state):
            place = state[0]
            target = complex(*self._workspace.clip(vec(place - 2 * self._reach)))
            is_behind = paddle.real < max(place.real - self._reach, target.real + self._reach / 4)
            if is_behind and self._begin_swing(state, time):
                return self._stroke
        else:
            target = self._guard()
        return Plan(vec(puck.detour(paddle, target, now)))

    def _playable_at(self, time: float) -> State | None:
        """The puck at `time`, if it is then slow and within their reach."""
        noticed, velocity = self._noticed, self._puck.velocity
        if noticed.puck is None or self._wrong_side or abs(velocity) > PLAYABLE_M_S:
            return None
        place = complex(*noticed.puck)
        if place.real - abs(velocity.real) * (time - noticed.time) > self._furthest_x + self._reach:
            return None  # plainly out of reach, whatever the table's slope
        state = self._rollouts.predict((place, velocity), noticed.time, time)
        return state if state and state[0].real < self._furthest_x else None

    def _guard(self) -> complex:
        puck, home, noticed = self._puck, self._home, self._noticed.time
        place = puck.position_at(noticed)
        y = home.imag + self.traits.shadowing * (place.imag - home.imag)
        if puck.velocity.real > -THREAT_M_S:
            self._wrong_side = None
        else:
            bounces = puck.bounce_times(puck.time_at(home.real + self._reach / 2))
            if len(bounces) > 1 and not self.traits.reads_double_banks:
                self._wrong_side = puck.position_at(bounces[0]).imag
            y = self._wrong_side or self._crossing(place) or y
        middle = self._spec.table.width_m / 2
        return complex(home.real, min(max(y, middle - self._half_mouth), middle + self._half_mouth))

    def _crossing(self, place: complex) -> float | None:
        """Where to meet the puck at `place`, or `None` if it will pass wide of the goal."""
        line = self._home.real + self._reach / 4
        seen = place, self._puck.velocity
        state = self._rollouts.predict(seen, self._noticed.time, self._puck.time_at(line))
        if state is None or state[1].real >= 0:
            return None
        place, velocity = state
        slope = velocity.imag / velocity.real
        at_goal = place.imag + slope * (self._spec.puck.radius_m - place.real)
        if (
            abs(at_goal - self._spec.table.width_m / 2)
            > self._half_mouth + self._spec.puck.radius_m
        ):
            return None
        return place.imag + slope * (line - place.real)

    def _keep_swinging(self, now: float) -> bool:
        """Correct the stroke by what they have noticed since, or give it up."""
        if now < self._swing.time - CRUISE_S:
            state = self._playable_at(self._swing.time)
            stroke = state and self._stroke_for(state, self._swing)
            if not stroke or math.dist(stroke.position, self._stroke.position) > self._reach / 2:
                self._swing = Swing(-math.inf, 0j)
                return False
            self._stroke = stroke
        return True

    def _begin_swing(self, state: State, time: float) -> bool:
        """Choose a drift, a shot or a nudge: the first for which the paddle has room."""
        outward = state[0].imag - self._workspace.centre[1]
        nudge = cmath.rect(NUDGE_M_S, math.copysign(NUDGE_RAD, outward))
        for swing in (self._drift(state, time), self._shot(state, time), Swing(time, nudge)):
            if swing and (stroke := self._stroke_for(state, swing)).position in self._workspace:
                self._swing, self._stroke = swing, stroke
                self._is_patient = swing.is_drift or self._rng.random() < self.traits.drift_share
                return True
        return False

    def _drift(self, state: State, time: float) -> Swing | None:
        """A touch that sends the puck slowly towards the centre line, if there is room for one."""
        (place, velocity), rng = state, self._rng
        duration = self.traits.reaction_s + 2 * FOLLOW_THROUGH_S + self._wind_up_s
        speed = min((self._shooting_x - place.real) / duration, rng.uniform(*DRIFT_M_S))
        heading = math.copysign(rng.uniform(0, DRIFT_RAD), self._workspace.centre[1] - place.imag)
        drift = cmath.rect(speed, heading)
        from_behind = abs(cmath.phase(drift - velocity)) < math.pi / 3
        wanted = self._is_patient and from_behind and speed > DRIFT_M_S[0]
        return Swing(time, drift, is_drift=True) if wanted else None

    def _will_wait(self, state: State) -> bool:
        """Whether the puck is on its way to a better place: deep enough to drift, or forward."""
        place, velocity = state
        coming = velocity.real < -DRIFT_M_S[0] and place.real > self._workspace.centre[0]
        drifting = velocity.real > DRIFT_M_S[0] / 2 and place.real < self._shooting_x
        return self._is_patient and (coming or drifting)

    def _shot(self, state: State, time: float) -> Swing | None:
        """A shot at the goal, with their error in it."""
        rng, traits, table, place = self._rng, self.traits, self._spec.table, state[0]
        opening = max(self._half_mouth - self._spec.puck.radius_m, 0.0)
        options = []
        for route in rng.choices(list(traits.routes), list(traits.routes.values()), k=CHOICES):
            target = complex(table.length_m, table.width_m / 2 + rng.uniform(-1, 1) * opening)
            way = mirrored(self._spec, target, route) - place
            if speed := self._hardest(place, way / abs(way)):
                options.append((route, target, speed))
        if not options:
            return None
        if rng.random() < traits.reading:
            options.sort(key=lambda option: -self._clearance(place, *option[:2]))
        route, target, speed = options[0]
        speed *= rng.uniform(*EFFORT)
        heading = self._rollouts.heading(place, speed, route, target)
        return Swing(
            time, cmath.rect(speed, heading + rng.gauss(traits.aim_bias_rad, traits.aim_sd_rad))
        )

    def _hardest(self, place: complex, heading: complex) -> float | None:
        """The puck's speed in the hardest shot for which there is room to run up."""
        traits, contact = self.traits, place - heading * self._reach
        gain = 1 + self._hidden.paddle_restitution(traits.hand_m_s)
        for share in (1.0, 0.8, 0.6, 0.4):
            speed = min(traits.shot_m_s / gain, 0.9 * traits.hand_m_s) * share
            run_up = speed * (speed / (2 * traits.hand_m_s2) + CRUISE_S)
            if all(vec(contact - heading * back) in self._workspace for back in (0, run_up)):
                return speed * gain
        return None

    def _clearance(self, place: complex, route: Route, target: complex) -> float:
        """How far from the other paddle the last leg of this shot passes."""
        leg = target - mirrored(self._spec, place, reversed(route))
        other = complex(*(self._noticed.opponent or vec(target)))
        return abs(((other - target) / leg).imag) * abs(leg)

    def _stroke_for(self, state: State, swing: Swing) -> Plan:
        """The stroke that gives the puck the swing's velocity, if the paddle has no friction."""
        place, velocity = state
        change = swing.velocity - velocity
        normal = change / abs(change)
        gain = 1 + self._hidden.paddle_restitution(abs(change) / 2)
        speed = abs(change) / gain + dot(velocity, normal)  # Negative, to cushion the puck.
        push = capped(vec(normal * speed), self.traits.hand_m_s)
        return Plan(vec(place - normal * self._reach), push, swing.time)
