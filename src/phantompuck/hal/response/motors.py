"""`Motors` that follow plans by streaming targets, chosen through the identified model."""

import cmath
import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple, Protocol

from phantompuck.core.clock import Clock
from phantompuck.core.errors import RigFault, SafetyFault
from phantompuck.core.geometry import Vec, median_point, vec
from phantompuck.core.motion import Limits, Plan
from phantompuck.core.observation import MotorReport
from phantompuck.core.rails import PaddleTrail
from phantompuck.core.spec.board import DriveSpec
from phantompuck.hal.response.estimator import SCORE_FRAMES, Estimator
from phantompuck.hal.response.model import reach_along
from phantompuck.hal.response.steering import MARGIN_M, Commands, Steering

USUAL_DIRECTION = cmath.rect(1, 0.2)
"""Strokes run nearly along the table, and the moves between them nearly across it."""
RESERVE = 0.9
"""Plans use this share of the motors' acceleration. Steering needs the rest for corrections."""
SETTLE_S = 0.3
"""After it starts, the model needs this long to fall into step with the paddle."""
GATE_M, GATE_SDS = 0.012, 4.0
GATE_S, UNKNOWN_GATE_S = 0.02, 0.08
"""A moving paddle may be off by its travel in this time: once the model is known, and before."""
GATE_FRAMES = 5
"""A few wild readings must not stop play; this many in a row do."""
STALLED_M = 0.004
RESTING_M_S = 0.002


class _Choice(NamedTuple):
    plan: Plan | None
    resting: bool
    """Whether the paddle had already followed this plan to rest."""
    command: tuple[complex, float]


class PointMotors(Protocol):
    """As `Motors`, but they take a point where those take a plan."""

    @property
    def commands(self) -> Commands: ...

    def guide_by(self, trail: PaddleTrail) -> None: ...

    def report(self, time: float) -> MotorReport: ...

    def home(self, seen: Vec | None) -> None: ...

    def arm(self) -> None: ...

    def move_to(self, target: Vec, speed: float) -> bool:
        """Send a target and a speed limit. Says whether they went: the link may be busy."""

    def halt(self, rest: tuple[Vec, float] | None = None) -> None:
        """`rest` is a target and a speed that stop the paddle, for motors with no other way."""

    def close(self) -> None: ...


class ModelledMotors:
    """Stops the rig if the camera shows that the paddle no longer does what the model does."""

    def __init__(
        self,
        motors: PointMotors,
        estimator: Estimator,
        drive: DriveSpec,
        limits: Limits,
        clock: Clock,
    ) -> None:
        self._motors, self.estimator, self._clock = motors, estimator, clock
        self.limits = self._within_reach(limits, drive.coupled)
        """What the motors can follow, by what was known of them when they were opened."""
        self._steering = Steering(self.limits, motors.commands)
        self._armed = self._lost = False
        self._last: _Choice | None = None
        self._waiting: deque[tuple[float, Vec]] = deque()
        """Sightings that are newer than the simulation."""
        self._taken = -math.inf
        self._streak, self._pace, self._choosing_s = 0, 0.0, 0.0

    def guide_by(self, trail: PaddleTrail) -> None:
        self._trail = trail
        self._motors.guide_by(trail)

    def report(self, time: float) -> MotorReport:
        report = self._motors.report(time)
        return replace(report, homed=False) if self._lost else report

    def home(self, seen: Vec | None) -> None:
        self.halt()
        self._lost = False
        self._motors.home(seen)

    def arm(self) -> None:
        self._motors.arm()
        self.take_over()

    def take_over(self) -> None:
        """Start to steer motors that are armed already."""
        if not (recent := self._trail.last(0.0)):
            raise RigFault("These motors count no steps, so the camera must see the paddle.")
        now = self._clock.now()
        self.estimator.start(now, complex(*median_point([place for _, place in recent])))
        self._armed, self._last, self._taken, self._streak = True, None, now + SETTLE_S, 0
        self._waiting.clear()

    def follow(self, plan: Plan | None) -> None:
        if not self._armed:
            return
        # Choosing takes milliseconds, so it plans from when the target is likely to leave.
        began = self._clock.now()
        self.estimator.advance(due := began + self._choosing_s)
        target, speed = self._choose(plan, due)
        if self._motors.move_to(vec(target), speed):
            self.estimator.command(self._clock.now(), target, speed)
        self._choosing_s = min(self._clock.now() - began, self._motors.commands.period_s / 2)
        # The target is on its way, so learning cannot delay it.
        self._learn()

    def halt(self) -> None:
        rest, was_armed, self._armed = None, self._armed, False
        if was_armed:
            self.estimator.advance(self._clock.now())
            target, speed = self._steering.stop(self.estimator.response, self.estimator.state)
            rest = vec(target), speed
        self._motors.halt(rest)

    def close(self) -> None:
        self.halt()
        self._motors.close()

    def _choose(self, plan: Plan | None, now: float) -> tuple[complex, float]:
        """A stop is chosen once. So is the target of a paddle that has come to rest at its plan."""
        state, last = self.estimator.state, self._last
        resting = bool(abs(state.velocity.item()) < RESTING_M_S) and not (plan and plan.is_stroke)
        if last and last.plan == plan and (plan is None or (resting and last.resting)):
            return last.command
        if plan is None:
            command = self._steering.stop(self.estimator.response, state)
        else:
            command = self._steering.choose(self.estimator.response, state, plan, now)
        self._last = _Choice(plan, resting and bool(last and last.plan == plan), command)
        return command

    def _within_reach(self, limits: Limits, coupled: bool) -> Limits:
        response = self.estimator.response
        d = response.model.dynamics
        # A limit on each motor of a coupled drive allows only 0.71 of it along a diagonal.
        derating = math.sqrt(0.5) if coupled and not self.estimator.frames else 1.0
        share = derating * reach_along(response.model, USUAL_DIRECTION)
        most = self._motors.commands.speeds
        top_speed = min(d.top_speed.item(), d.speed_gain.item() * most[1] if most else math.inf)
        least = min(d.acceleration.item(), d.deceleration.item(), d.braking.item())
        return replace(
            limits,
            workspace=self._motors.commands.box.inset(MARGIN_M),
            # Planning on more speed than every direction has would make strokes late.
            speed=min(limits.speed, derating * top_speed),
            acceleration=RESERVE * min(limits.acceleration, share * least),
            latency=max(response.delay + d.lag.item(), 0.0),
        )

    def _learn(self) -> None:
        estimator = self.estimator
        if fresh := [each for each in self._trail.last(0.0) if each[0] > self._taken]:
            self._waiting += fresh
            self._taken = fresh[-1][0]
        while self._waiting and estimator.covers(self._waiting[0][0]):
            time, seen = self._waiting.popleft()
            allowance_s = GATE_S if estimator.frames >= SCORE_FRAMES else UNKNOWN_GATE_S
            gate = GATE_M + min(GATE_SDS * estimator.error_m, GATE_M) + self._pace * allowance_s
            expected, speed = estimator.update(time, complex(*seen), gate)
            # A paddle that lags is still on its way when the model has arrived.
            self._pace = max(
                speed, self._pace * math.exp(-self._motors.commands.period_s / allowance_s)
            )
            self._streak = self._streak + 1 if abs(complex(*seen) - expected) > gate else 0
            if self._streak >= GATE_FRAMES:
                self._lost = True
                raise SafetyFault(self._why_lost(math.dist(seen, vec(expected))))

    def _why_lost(self, gap_m: float) -> str:
        recent = [place for _, place in self._trail.last(0.0, at_least=2 * GATE_FRAMES)]
        found = f"The camera sees the paddle {gap_m * 1e3:.0f} mm from where it was sent"
        if math.dist(median_point(recent[:3]), median_point(recent[-3:])) < STALLED_M:
            return (
                f"{found}, and not moving: the motors ignore us, or have lost steps. Check their "
                "power, the link and the belts, then home again."
            )
        return (
            f"{found}. Check the belts, then home again. If the firmware was changed, run "
            "phantompuck calibrate --move."
        )
