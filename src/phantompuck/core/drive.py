"""A model of the stepper drive: `core.motion_law` at the firmware's tick, with its step grid.

If the paddle could no longer stop inside the workspace, it veers by just enough. Giving way by
degrees keeps the firmware's rounding from sending it another way.
"""

import math
from collections import deque

from phantompuck.core.geometry import Vec, vec
from phantompuck.core.motion import TICK_S, Plan
from phantompuck.core.motion_law import BRAKING, Phase, next_velocity, phases_of
from phantompuck.core.spec.board import DriveSpec

HISTORY_TICKS = 1000
BRAKING_SHARE = (511 / 512) ** 2
"""Braking is planned with a little in hand, which wins back what the firmware's rounding loses."""
VEER_INSET_STEPS = 0.25
"""Veering aims this far inside the box, to leave the firmware's rounding some room."""
NO_REST = (0, 0, (0.0, 0.0))


class Drive:
    """Follows plans, and remembers for a second where it was."""

    def __init__(self, spec: DriveSpec, start: Vec, velocity: complex = 0j) -> None:
        self._limits = spec.limits
        self._box, self._targets = spec.stopping_box, spec.target_box
        self._twice_accel = 2 * self._limits.acceleration * BRAKING_SHARE
        self._kick = self._limits.acceleration * TICK_S
        self._lane = self._box.inset(VEER_INSET_STEPS / spec.steps_per_m)
        self._steps_per_m = spec.steps_per_m
        self._coupled = spec.coupled
        self._position, self._velocity = complex(*start), velocity
        self._tick = 0
        self._history = deque([self._position] * HISTORY_TICKS, HISTORY_TICKS)
        self._phases = [BRAKING]
        self._inbox: deque[tuple[float, Plan | None]] = deque()
        self._newest: Plan | None = None
        self._rest = NO_REST
        """The ticks between which the present plan leaves the paddle at rest, and where."""

    def follow(self, plan: Plan | None, now: float) -> None:
        """From `now` on, follow `plan`, or brake if it is `None`."""
        if plan is not self._newest and plan != self._newest:
            self._newest = plan
            self._inbox.append((now, plan))

    def position(self, time: float) -> Vec:
        """Where the paddle is at `time`, to the nearest whole step of each motor."""
        ticks = time / TICK_S
        since, until, place = self._rest
        if since < ticks < until and not self._inbox:
            return place
        if ticks > self._tick:
            self._run_to(math.ceil(ticks))
        back = self._tick - ticks
        if back > HISTORY_TICKS - 2:
            back = HISTORY_TICKS - 2
        whole = int(back)
        later = self._history[-1 - whole]
        return self._on_step(later + (self._history[-2 - whole] - later) * (back - whole))

    def resting_point(self, time: float) -> Vec:
        """Where the paddle would stop, if it braked from `time` or the latest time asked about."""
        self._run_to(math.ceil(time / TICK_S))
        velocity = self._velocity
        rest = self._position + velocity * abs(velocity) / (2 * self._limits.acceleration)
        return self._box.clip((rest.real, rest.imag))

    def _on_step(self, position: complex) -> Vec:
        per_m = self._steps_per_m
        x, y = position.real * per_m, position.imag * per_m
        # Floor division rounds in a third of the time that `round` takes.
        if self._coupled:
            a, b = (x + y + 0.5) // 1.0, (x - y + 0.5) // 1.0
            return (a + b) / 2.0 / per_m, (a - b) / 2.0 / per_m
        return (x + 0.5) // 1.0 / per_m, (y + 0.5) // 1.0 / per_m

    def _run_to(self, last: int) -> None:
        while self._tick < last:
            until = last
            while self._inbox:
                due = math.ceil(self._inbox[0][0] / TICK_S)
                if due > self._tick:
                    until = min(last, due)
                    break
                self._phases = phases_of(self._inbox.popleft()[1], self._limits, self._targets)
                self._rest = NO_REST
            while self._phases[0].end <= self._tick:
                del self._phases[0]
            self._chase(self._phases[0], min(until, self._phases[0].end))

    def _chase(self, phase: Phase, until: int) -> None:
        end, target, drift, speed, _ = phase
        target += drift * (self._tick * TICK_S)
        position, velocity, remember = self._position, self._velocity, self._history.append
        may_veer = speed and not self._keeps_clear(until - self._tick)
        (x0, y0), (x1, y1) = self._lane.low, self._lane.high
        drive = self._targets, self._twice_accel, self._kick, TICK_S
        for left in range(until - self._tick, 0, -1):
            gap = target - position
            if drift:
                target += drift * TICK_S
            elif abs(velocity) < 1e-9 and (abs(gap) < 1e-9 or not speed):
                self._history.extend([position] * min(left, HISTORY_TICKS))
                self._rest = until - left, end, self._on_step(position)
                break
            wanted = next_velocity(phase, gap, position, velocity, drive)
            if may_veer:
                rest = position + self._run_out(wanted)
                if not (x0 <= rest.real <= x1 and y0 <= rest.imag <= y1):
                    wanted = self._with_room(position, velocity, wanted, rest)
                    # As in the firmware, any fraction of a step beyond a side is cut off.
                    position = complex(*self._box.clip(vec(position)))
            velocity = wanted
            position += velocity * TICK_S
            remember(position)
        self._position, self._velocity, self._tick = position, velocity, until

    def _keeps_clear(self, ticks: int) -> bool:
        """Whether the paddle could still stop in time, whatever it does in the next `ticks`."""
        velocity, gain = self._velocity, self._kick * ticks
        span_s = (ticks + 1.5) * TICK_S + (abs(velocity) + gain) / self._twice_accel
        # It would come to rest within `wide` of the line from here to `ahead`.
        here, ahead, wide = self._position, self._position + velocity * span_s, gain * span_s
        (x0, y0), (x1, y1) = self._lane.low, self._lane.high
        x0, y0, x1, y1 = x0 + wide, y0 + wide, x1 - wide, y1 - wide
        return (
            x0 < here.real < x1
            and y0 < here.imag < y1
            and x0 < ahead.real < x1
            and y0 < ahead.imag < y1
        )

    def _run_out(self, velocity: complex) -> complex:
        """The way to rest after a tick at `velocity`, with another tick or one step to spare."""
        speed, per_m = abs(velocity), self._steps_per_m
        spare_s = TICK_S if speed * TICK_S * per_m < 1 else 1 / (speed * per_m)
        return velocity * (TICK_S / 2 + speed / self._twice_accel + spare_s)

    def _with_room(
        self, position: complex, velocity: complex, wanted: complex, rest: complex
    ) -> complex:
        """`wanted`, changed by just enough that it no longer leads to rest beyond a side."""
        excess = rest - complex(*self._lane.clip(vec(rest)))
        turn = excess / abs(excess)
        if not (turn.real and turn.imag) and abs(wanted) > self._kick:
            # The kick that makes the most room is away from the side, turned against the motion.
            way = wanted / turn / abs(wanted)
            slant = abs(way.real) * way.imag / 2
            turn *= complex(1 - slant * slant / 2, slant)
        safe = velocity - turn * self._kick
        gain = rest - position - self._run_out(safe)
        share = min(_share_within(gain.real, excess.real), _share_within(gain.imag, excess.imag))
        if vec(rest - gain * (1 - share)) in self._box:
            return safe + (wanted - safe) * share
        # In a corner, veering from one side can lead into the other. Braking cannot.
        return velocity * (1 - self._kick / max(abs(velocity), self._kick))


def _share_within(way: float, excess: float) -> float:
    """How much of a `way` lies within a bound, if it ends `excess` beyond that."""
    return max(1 - excess / way, 0.0) if way * excess > 0 else 1.0
