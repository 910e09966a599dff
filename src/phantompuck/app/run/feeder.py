"""Serves the drill on a simulated table, and measures each shot's true miss."""

import math
import random

from phantompuck.app.run.controller import LoggedController
from phantompuck.controller.loop import Controller, Step
from phantompuck.controller.shot import Shot
from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec
from phantompuck.hal import RigState
from phantompuck.hal.simulated import Simulation
from phantompuck.sim import EndLine, Touch

SPEEDS_M_S = (0.5, 2.0)
MAX_ANGLE_RAD = 0.5
MIN_APPROACH_S = 0.25
MAX_APPROACH_S = 0.6
PAUSE_S = 0.35
"""Between shots, for the paddle to go back."""
LINGER_S = 0.06
"""The puck stays this long after the goal line, so that its bounce is seen."""
LONGEST_FEED_S = 6.0


def draw_feed(spec: RigSpec, rng: random.Random) -> tuple[Vec, Vec]:
    """A place and a velocity from which the puck comes to the robot with no bounce."""
    field = spec.table.surface.inset(spec.puck.radius_m + spec.table.corner_radius_m / 2)
    width, line = spec.table.width_m, spec.table.length_m / 4
    # On a short table, a fast feed cannot have its time.
    fastest = min(SPEEDS_M_S[1], (field.high[0] - line) / MIN_APPROACH_S)
    while True:
        speed = rng.uniform(min(SPEEDS_M_S[0], fastest / 2), fastest)
        angle, y = rng.uniform(-MAX_ANGLE_RAD, MAX_ANGLE_RAD), width * rng.uniform(0.3, 0.7)
        vx, vy = -speed * math.cos(angle), speed * math.sin(angle)
        side = field.low[1] if vy > 0 else field.high[1]
        approach = min((line - field.high[0]) / vx, (y - side) / vy, MAX_APPROACH_S)
        if approach >= MIN_APPROACH_S:
            return (line - vx * approach, y - vy * approach), (vx, vy)


class Feeder:
    """A session's watcher. With `on_request`, it serves only when the robot asks for the puck."""

    def __init__(
        self,
        simulation: Simulation,
        controller: Controller | LoggedController,
        spec: RigSpec,
        rng: random.Random,
        *,
        on_request: bool = False,
    ) -> None:
        self.true_errors: list[float | None] = []
        self._simulation, self._controller, self._spec = simulation, controller, spec
        self._rng, self._on_request = rng, on_request
        self._serve_at = 0.0
        self._over_at = math.inf
        self._touched = self._answered = False
        self._banks_off_own_end = False
        self._arrivals: list[EndLine] = []
        self._unjudged: list[Shot] = []

    def __call__(self, step: Step) -> None:
        now = step.situation.now
        self._unjudged += step.shots
        self._answered |= step.situation.shot_in_flight or bool(step.shots)
        if strike := step.move.strike:
            self._banks_off_own_end = strike.aim.lane.is_backward
        self._read_events()
        if self._on_request:
            self._judge()
            if step.move.request and now >= self._serve_at and step.state is RigState.ARMED:
                self._serve(now)
                self._serve_at = now + LONGEST_FEED_S
        elif now >= self._serve_at:
            self._judge()
            if step.state is RigState.ARMED and step.is_idle:
                self._serve(now)
        elif now >= self._over_at:
            self._simulation.remove_puck()
            if not self._answered and step.state is RigState.ARMED:
                self._controller.forfeit()
            elif not step.situation.shot_in_flight:
                self._judge()
                self._serve_at, self._over_at = now + PAUSE_S, math.inf

    def _serve(self, now: float) -> None:
        self._simulation.serve(*draw_feed(self._spec, self._rng))
        self._serve_at, self._over_at = math.inf, now + LONGEST_FEED_S
        self._touched = self._answered = False

    def _read_events(self) -> None:
        for event in self._simulation.events():
            match event:
                case Touch(by="robot"):
                    self._touched = True
                case EndLine(end="near") if self._touched and self._banks_off_own_end:
                    self._banks_off_own_end = False
                case EndLine():
                    if event.end == "far" and self._touched:
                        self._arrivals.append(event)
                    self._touched = False
                    self._over_at = min(self._over_at, event.time + LINGER_S)

    def _judge(self) -> None:
        for shot in self._unjudged:
            strike, error = shot.strike, None
            if strike:
                arrival = next((a for a in self._arrivals if a.time > strike.puck.time), None)
                error = arrival.y - strike.aim.target_y if arrival else None
            self.true_errors.append(error)
        if self._unjudged:
            self._arrivals.clear()
            self._unjudged.clear()
