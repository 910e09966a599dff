"""The rig, and the safety gate that every plan for every back end passes.

    DISARMED --arm--> ARMED <--a hand or a hidden marker, then a clear second--> PAUSED
     |    ^             |
    home  +---disarm----+          any state --stop or fault--> STOPPED --reset--> DISARMED
     v    |
     HOMING

The paddle follows plans only in ARMED, and after a pause slowly at first. STOPPED keeps its first
cause until `reset`. In ARMED and in HOMING, `RailGuard` keeps the paddle off the rails.
"""

import enum
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from phantompuck.core.clock import Clock
from phantompuck.core.closeable import Closeable
from phantompuck.core.errors import BadInput, RigFault, SafetyFault
from phantompuck.core.geometry import Vec, median_point
from phantompuck.core.locks import CopyableLock
from phantompuck.core.motion import Limits, Plan
from phantompuck.core.observation import Observation
from phantompuck.core.spec import RigSpec
from phantompuck.hal import announcing
from phantompuck.hal.backend import CameraGuided, Motors, Sensor
from phantompuck.hal.clearance import MARKER_UNSEEN, RailGuard
from phantompuck.hal.correction import Correction
from phantompuck.hal.kind import RigKind

GENTLE_SPEED_M_S = 0.8
"""The speed limit of a real rig, until its file gives another."""
CLEAR_S = 1.0
GONE_S = 0.15
"""The restart is announced once a hand has been gone for this long, and not at each flicker."""
SETTLE_S = 0.4
HOMING_TIMEOUT_S = 90.0


class RigState(enum.StrEnum):
    """The state of a `Rig`. Only `ARMED` follows plans. `PAUSED` ends by itself."""

    DISARMED = "disarmed"
    HOMING = "homing"
    ARMED = "armed"
    PAUSED = "paused"
    STOPPED = "stopped"


LIVE = (RigState.ARMED, RigState.PAUSED)


class RigStopped(RigFault):
    """A `RigFault` raised by arming or homing a stopped rig. Call `Rig.reset` first."""


class Rig(Closeable):
    """The interface to any rig. It takes plans, gives observations, and enforces safety.

    Use it from one thread. Only `stop` may be called from another. In a `with` block, it stops and
    closes when the block ends.
    """

    def __init__(
        self,
        spec: RigSpec,
        clock: Clock,
        sensor: Sensor,
        motors: Motors,
        kind: RigKind = RigKind.PHYSICAL,
        expects_marker: bool = False,
    ) -> None:
        """Unless `kind` says otherwise, the parts count as real and get the safe defaults.

        Once the sensor has seen the paddle, the paddle may move only while it is seen. With
        `expects_marker`, this holds from the start.
        """
        self.spec = spec
        """The rig file's values."""
        self.clock = clock
        """The clock of all time stamps and plans."""
        self.kind = kind
        self.limits = permitted_limits(spec, kind)
        """The `Limits` to which `send` clips each plan."""
        self.correction = Correction()
        self.goals: tuple[int, int] | None = None
        """On a rig with goal sensors, the goals for and against the robot since it was opened."""
        self.homings = 0
        """How often it has been homed. Each time, the step count starts afresh."""
        allowed = spec.safety.unprompted_moves
        self.consent = not kind.safe_defaults if allowed is None else allowed
        """Whether the owner lets the paddle move with no puck to prompt it."""
        self.resources = ExitStack()
        """What `close` releases after the motors and the sensor."""
        self._sensor = sensor
        self._motors = motors
        self._lock = CopyableLock()
        self._state = RigState.DISARMED
        self._stop_cause: str | None = None
        self._homed = False
        self._plan: Plan | None = None
        self._fed = False
        self._intruded_at = self._hidden_at = self._paused_at = -math.inf
        self._announcer = announcing.Announcer()
        self._rail_guard = RailGuard(spec, expects_marker)
        self._homing_from: Vec | None = None
        if isinstance(motors, CameraGuided):
            motors.guide_by(self._rail_guard.trail)

    @property
    def state(self) -> RigState:
        return self._state

    @property
    def present_limits(self) -> Limits:
        """`limits`, with the lower speed to which the paddle is held for a while after a pause."""
        return announcing.starting_limits(self.limits, self.clock.now() - self._paused_at)

    @property
    def stop_cause(self) -> str | None:
        """The first cause of the stop, or `None` if the rig is not stopped."""
        return self._stop_cause

    @property
    def announcement(self) -> str | None:
        """What the people at the table must know now, as a sentence. Any thread may read it."""
        return self._announcer.text

    def listen(self, listener: Callable[[str], None]) -> None:
        """Have each new announcement passed to `listener`, which must return at once."""
        self._announcer.listeners.append(listener)

    def observe(self) -> Observation:
        """Wait for the next observation. A fault stops the rig, then raises `RigFault`.

        The motors brake by themselves unless this or `send` is called every 100 ms.
        """
        try:
            with self._lock:
                if not self._fed and self._state in LIVE:
                    self._feed()
                self._fed = False
            seen = self.correction.apply(self._sensor.read())
            with self._lock:
                report = self._motors.report(seen.time)
                self._homed, self.goals = report.homed, report.goals
                observation = Observation(
                    seen.time,
                    seen.puck,
                    seen.paddle,
                    report.position,
                    seen.opponent,
                    seen.landmarks,
                    seen.intrusion,
                    report.switches,
                )
                self._guard(observation)
        except Exception as error:
            self._stop_for(error)
            raise
        return observation

    def send(self, plan: Plan) -> Plan | None:
        """Replace the paddle's plan. Returns it as limited, or `None` if the rig is not armed.

        While a rail or a hidden marker keeps the paddle from following it, the paddle brakes, and
        the plan is tried again at each frame.
        """
        numbers = (*plan.position, *plan.velocity, plan.time)
        if not (all(map(math.isfinite, numbers)) and plan.speed_limit > 0):
            self.stop("the controller sent an impossible plan")
            raise BadInput(f"{plan} is impossible. Use finite numbers and a speed limit above 0.")
        with self._lock:
            if self._state is not RigState.ARMED:
                return None
            self._plan, self._fed = self.limits.clip(plan), True
            try:
                return self._feed()
            except Exception as error:
                self._stop_for(error)
                raise

    def home(self) -> None:
        """Find where the paddle really is, which may move it. The rig ends disarmed."""
        self.disarm()
        self._refuse_if_stopped()
        self._announcer.say(announcing.HOMING)
        self._homing_from = seen = self._resting_paddle()
        with self._stopping_on_fault():
            with self._lock:
                self._refuse_if_stopped()
                self._refuse_if_intruded()
                if seen is None and self._rail_guard.expects_marker:
                    raise RigFault(MARKER_UNSEEN)
                self._state, self._homed = RigState.HOMING, False
                self._motors.home(seen)
            deadline = self.clock.now() + HOMING_TIMEOUT_S
            while self._state is RigState.HOMING and not self._homed:
                self.observe()
                if self.clock.now() > deadline:
                    raise SafetyFault("Homing did not end. Check the switches and the motors.")
            with self._lock:
                self._refuse_if_stopped()
                self._state = RigState.DISARMED
                self._rail_guard.start_afresh()
                self._announcer.say(None)
                self.homings += 1

    def arm(self) -> None:
        """Let plans move the paddle, homing first if its position is not known."""
        self._refuse_if_stopped()
        self.observe()
        if not self._homed or self._rail_guard.slipped:
            self.home()
        with self._stopping_on_fault(), self._lock:
            self._refuse_if_stopped()
            self._motors.arm()
            self._state = RigState.PAUSED if self._intruded() else RigState.ARMED

    def disarm(self) -> None:
        """Brake, and take no plans until armed again."""
        with self._lock:
            if self._state is not RigState.STOPPED:
                self._state = RigState.DISARMED
            self._plan = None
            self._announcer.say(None)
            self._motors.halt()

    def stop(self, cause: str = "stop was asked for") -> None:
        """Brake, and refuse to arm or home until `reset`."""
        with self._lock:
            # Latched first, so that it holds even if a back end fails to halt.
            self._state, self._stop_cause = RigState.STOPPED, self._stop_cause or cause
            self.disarm()

    def reset(self) -> None:
        """Release a stop. The rig is then disarmed."""
        with self._lock:
            if self._state is RigState.STOPPED:
                self._state, self._stop_cause = RigState.DISARMED, None

    def recalibrate(self, correction: Correction) -> None:
        """Apply `correction`, in place of any earlier one, to all later observations."""
        self.correction = correction

    def close(self) -> None:
        """Stop the paddle, and release the motors and the sensor."""
        with self.resources, closing(self._sensor), closing(self._motors):
            self.stop("the rig was closed")

    def _feed(self) -> Plan | None:
        """Give the motors the standing plan, as far as it is safe. Returns it as limited."""
        plan, limits = self._plan, self.present_limits
        if plan and limits is not self.limits:
            plan = limits.clip(plan)
        permitted = self._rail_guard.permit(plan, self.clock.now())
        self._motors.follow(permitted)
        return permitted or plan

    def _guard(self, observation: Observation) -> None:
        now, state = self.clock.now(), self._state
        if observation.intrusion and self.spec.safety.stop_for_intrusion:
            self._intruded_at = now
        is_live = state in LIVE
        # A hand may hide the marker, or push the paddle, for as long as it likes.
        self._rail_guard.observe(observation, playing=is_live and not self._intruded())
        if is_live:
            self._pause_or_resume(now)
        elif state is RigState.HOMING:
            self._refuse_if_intruded()
            if not self._homed:
                self._rail_guard.check_homing(now, self._homing_from)

    def _pause_or_resume(self, now: float) -> None:
        """For a rig that is armed or paused. It also tells the people at the table."""
        if self._rail_guard.long_blind:
            self._hidden_at = now
        clear_s = now - max(self._intruded_at, self._hidden_at)
        was_paused = self._state is RigState.PAUSED
        if was_paused or clear_s < CLEAR_S:
            self._paused_at = now
        if clear_s >= CLEAR_S:
            self._state = RigState.ARMED
            news = None if self.present_limits is self.limits else announcing.STARTING
        else:
            self._state, self._plan = RigState.PAUSED, None
            if not was_paused:
                self._feed()
            news = announcing.PAUSED if self._intruded() else announcing.MARKER_HIDDEN
            news = announcing.RESUMING if clear_s > GONE_S else news
        self._announcer.say(news)

    def _intruded(self) -> bool:
        return self.clock.now() < self._intruded_at + CLEAR_S

    def _resting_paddle(self) -> Vec | None:
        """Where the camera sees the paddle once it has had time to brake."""
        braked = self.clock.now() + self.limits.speed / self.limits.acceleration
        seen = []
        while (observation := self.observe()).time < braked + SETTLE_S:
            if observation.time > braked and observation.paddle_seen:
                seen.append(observation.paddle_seen)
        return median_point(seen) if seen else None

    def _refuse_if_stopped(self) -> None:
        if self._state is RigState.STOPPED:
            raise RigStopped(f"The rig is stopped: {self._stop_cause}. Reset it to go on.")

    def _refuse_if_intruded(self) -> None:
        if self._intruded():
            raise RigFault("Something is over the robot's half. Clear it, then home again.")

    @contextmanager
    def _stopping_on_fault(self) -> Iterator[None]:
        """`observe` and `send` spell this out, since it would cost each frame microseconds."""
        try:
            yield
        except Exception as error:
            self._stop_for(error)
            raise

    def _stop_for(self, error: Exception) -> None:
        known = isinstance(error, RigFault)
        self.stop(str(error) if known else f"the back end raised {type(error).__name__}")


def permitted_limits(spec: RigSpec, kind: RigKind) -> Limits:
    """The drive's limits, with the speed that `[safety]` or its default allows."""
    limits = spec.need_drive().limits
    cap = spec.safety.speed_limit_m_s or (GENTLE_SPEED_M_S if kind.safe_defaults else math.inf)
    return replace(limits, speed=min(limits.speed, cap))
