"""The simulated back end, and the handle by which a run works its table.

The sensor and the handle need only a `World`, so they also go with a real or an emulated board.
"""

import math
from collections.abc import Callable

from phantompuck.core.clock import Clock
from phantompuck.core.drive import Drive
from phantompuck.core.errors import RigFault
from phantompuck.core.geometry import Vec
from phantompuck.core.locks import CopyableLock
from phantompuck.core.motion import WATCHDOG_S, Plan
from phantompuck.core.observation import MotorReport, Sighting
from phantompuck.core.spec import RigSpec
from phantompuck.core.spec.board import DriveSpec
from phantompuck.hal.kind import rig_kind
from phantompuck.hal.rig import Rig
from phantompuck.sim import Event, Hidden, Policy, Scene, World
from phantompuck.sim.opponent import Opponent, ScriptedPaddle, home_position
from phantompuck.sim.referee import Referee, Score
from phantompuck.sim.sensing import CameraNoise, Tracker

HOMING_M_S = 0.5
SHORT_OF_HOME_M = 0.03
"""Homing ends this far short of the end of travel, which lost steps may have put in the rail."""
TOUCH_OFF_S = 0.3
"""How long homing takes once the paddle has arrived."""
TIMED_OUT = (
    f"The motors had no word from the host for {WATCHDOG_S * 1e3:.0f} ms, and braked. "
    "Close whatever keeps this computer busy, then arm again."
)


def simulated(
    spec: RigSpec,
    clock: Clock,
    seed: int,
    run: int = 0,
    hidden: Hidden | None = None,
    *,
    homed: bool = False,
) -> tuple[Rig, "Simulation"]:
    """Build a simulated rig, and the `Simulation` that controls its table.

    `seed` picks the table's hidden values, unless `hidden` gives them. `run` picks the noise. With
    `homed`, the rig starts homed, and so arms at once.
    """
    drive = WatchedDrive(spec.need_drive())
    world = World(spec, drive, seed, run, hidden)
    sensor, motors = SimulatedSensor(world, clock), SimulatedMotors(drive, world, clock, homed)
    return Rig(spec, clock, sensor, motors, rig_kind(spec)), Simulation(world, clock)


class SimulatedSensor:
    """A `Sensor` for a simulated world, with the camera's rate, noise and delay.

    Each frame is stamped with its arrival time less the rig file's delay.
    """

    def __init__(self, world: World, clock: Clock) -> None:
        self._world, self._clock = world, clock
        self._tracker, self._noise = Tracker(world), CameraNoise(world, "camera")
        self._fps, self._delay_s = world.spec.camera.fps, world.spec.camera.delay_s
        self._frame = 0

    def read(self) -> Sighting:
        newest = math.floor((self._clock.now() - self._delay_s) * self._fps)
        self._frame = newest if newest > self._frame else self._frame + 1
        noise, on_time = self._noise.draw(), self._frame / self._fps
        stamp = on_time + noise.jitter_s
        self._clock.sleep_until(stamp + self._delay_s)
        now = self._clock.now()
        self._world.advance_to(now)
        exposed = min(on_time - self._world.hidden.camera.lag_s, now)
        return self._tracker.sight(exposed, stamp, noise)

    def close(self) -> None:
        """There is nothing to release."""


class WatchedDrive:
    """A drive that brakes by itself at a deadline, however late anyone comes to look."""

    def __init__(self, spec: DriveSpec) -> None:
        self.home = home_position(spec)
        self.timed_out = False
        self._drive = Drive(spec, self.home)
        self._deadline = math.inf
        self._lock = CopyableLock()

    def position(self, time: float) -> Vec:
        with self._lock:
            if time > self._deadline:
                self._time_out()
            return self._drive.position(time)

    def follow(self, plan: Plan | None, now: float, deadline: float = math.inf) -> None:
        """Follow `plan` until `deadline`, unless an earlier deadline has been missed."""
        with self._lock:
            if now > self._deadline:
                self._time_out()
            if not self.timed_out:
                self._drive.follow(plan, now)
                self._deadline = deadline

    def _time_out(self) -> None:
        self._drive.follow(None, self._deadline)
        self._deadline, self.timed_out = math.inf, True


class SimulatedMotors:
    """Behaves as a board does: it boots unhomed and disarmed, and stops when its host is silent."""

    def __init__(
        self, drive: WatchedDrive, world: World, clock: Clock, homed: bool = False
    ) -> None:
        self._drive, self._world, self._clock = drive, world, clock
        self._armed = False
        self._homed_at = -math.inf if homed else math.inf
        self._homing = False

    def report(self, time: float) -> MotorReport:
        now = self._clock.now()
        self._world.advance_to(now)
        position = self._drive.position(min(time, now))
        if self._drive.timed_out:
            raise RigFault(TIMED_OUT)
        if self._homing and now >= self._homed_at:
            self._homing = False
            self._world.mend("lost-steps")
        homed = now >= self._homed_at
        return MotorReport(position if homed else None, homed)

    def home(self, seen: Vec | None) -> None:
        """This rig has switches. They undo lost steps, but not the error in their own places."""
        self.halt()
        now, home = self._clock.now(), self._drive.home
        self._world.advance_to(now)
        here = self._drive.position(now)
        home = min(here[0], home[0] + SHORT_OF_HOME_M), home[1]
        distance = math.dist(here, home)
        self._homing, self._homed_at = True, now + distance / HOMING_M_S + TOUCH_OFF_S
        self._drive.follow(Plan(home, speed_limit=HOMING_M_S), now)

    def arm(self) -> None:
        if self._homing or self._homed_at == math.inf:
            raise RigFault("The paddle's position is not known. Home the rig first.")
        self.halt()
        self._armed = True
        self.follow(None)

    def follow(self, plan: Plan | None) -> None:
        if self._armed:
            now = self._clock.now()
            self._drive.follow(plan, now, now + WATCHDOG_S)
            if self._drive.timed_out:
                raise RigFault(TIMED_OUT)

    def halt(self) -> None:
        self._armed = False
        self._drive.follow(None, self._clock.now())
        self._drive.timed_out = False
        if self._homing:
            self._homing, self._homed_at = False, math.inf

    def close(self) -> None:
        self.halt()


class Simulation:
    """Controls a simulated table, and reads its true state. Any thread may call it.

    The controller never has access to it.
    """

    def __init__(self, world: World, clock: Clock) -> None:
        self.spec, self._world, self._clock = world.spec, world, clock
        self._opponent: Opponent | None = None
        self._referee: Referee | None = None

    @property
    def hidden(self) -> Hidden:
        """The table's true values, with any faults in them."""
        return self._world.hidden

    @property
    def faults(self) -> tuple[str, ...]:
        """The names of the faults that are in the rig now."""
        return tuple(self._world.faults)

    @property
    def fault_sizes(self) -> dict[str, float]:
        """The size of each of those faults, in the fault's own unit."""
        return self._world.faults

    def truth(self) -> Scene:
        """The true positions and velocities now."""
        return self._world.scene(self._clock.now())

    def events(self) -> list[Event]:
        """The events since the last call, oldest first. The newest 4,096 are kept.

        Each is a `Serve`, `Touch`, `Bounce`, `EndLine` or `Goal`.
        """
        return self._present().events()

    def serve(self, position: Vec, velocity: Vec = (0.0, 0.0), spin: float = 0.0) -> None:
        """Put the puck on the table, clear of the rails, at up to 50 m/s. `spin` is in rad/s."""
        self._present().serve(position, velocity, spin)

    def remove_puck(self) -> None:
        """Take the puck off the table. A goal does the same."""
        self._present().remove_puck()

    def inject(
        self, name: str, size: float | None = None, *, deviations: float | None = None
    ) -> None:
        """Add one of `sim.FAULTS`. It stays until mended; homing mends `lost-steps`.

        `size` is in the fault's own unit, and `deviations` in standard deviations of what one shot
        can measure. With neither, the size is drawn from the table's seed.
        """
        self._present().inject(name, size, deviations)

    def mend(self, name: str) -> None:
        """Remove an injected fault."""
        self._present().mend(name)

    def intrude(self, point: Vec | None) -> None:
        """Put a hand over `point`, or take it away."""
        self._present().intrude(point)

    def set_opponent(self, policy: Policy | ScriptedPaddle | None) -> None:
        """Let `policy` play the far side, or clear that side."""
        with self._world.lock:
            world, old, self._opponent = self._present(), self._opponent, None
            if isinstance(policy, ScriptedPaddle):
                world.seat_opponent(policy, policy.top_speed)
            elif policy:
                self._opponent = Opponent(world, policy)
                world.seat_opponent(self._opponent, policy.drive.max_speed_m_s)
            else:
                world.seat_opponent(None)
            world.replace_actor(old, self._opponent)

    def start_game(self, in_play: Callable[[], bool] | None = None) -> None:
        """Bring in a referee, who serves from now on and counts from 0:0.

        While `in_play` returns false the puck is off the table, and nothing counts.
        """
        with self._world.lock:
            old, self._referee = self._referee, Referee(self._present(), in_play)
            self._world.replace_actor(old, self._referee)

    def end_game(self) -> None:
        """Send the referee away. The score stays as it is."""
        self._present().replace_actor(self._referee, None)

    def score(self) -> Score:
        """The true score of the latest game."""
        with self._world.lock:
            self._present()
            return self._referee.score if self._referee else Score()

    def _present(self) -> World:
        self._world.advance_to(self._clock.now())
        return self._world
