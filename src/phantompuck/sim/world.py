"""The simulated table with everything on it.

The world is lazy. Nothing moves until a part asks for a time, so the same code serves a stepped
clock and a wall clock. Every method may be called from any thread.
"""

import math
import random
from collections import deque
from typing import Protocol

from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import Vec, capped, vec
from phantompuck.core.locks import CopyableLock
from phantompuck.core.spec import RigSpec
from phantompuck.sim.carriage import Carriage
from phantompuck.sim.faults import check_name, fault_size, with_fault
from phantompuck.sim.hidden import Hidden, draw
from phantompuck.sim.paddle import Paddle, PaddleSource
from phantompuck.sim.puck import Puck
from phantompuck.sim.scene import Event, Scene, Serve, Touch

MAX_EVENTS = 4096
MAX_SERVE_M_S = 50.0


class Actor(Protocol):
    """Something that takes part on a schedule of its own, such as an opponent or a referee."""

    @property
    def due(self) -> float:
        """The rig time of its next turn."""

    def act(self) -> None:
        """Take that turn, and move `due` on. The world's time is `due`."""

    def notice(self, event: Event) -> None: ...


class World:
    """The simulated table and puck.

    `paddle` is any object whose `position(time)` answers for the last 0.3 s, so it can be a real or
    an emulated board. `Simulation` and `SimulatedSensor` need only a world and a clock.
    """

    def __init__(
        self,
        spec: RigSpec,
        paddle: PaddleSource,
        seed: int = 0,
        run: int = 0,
        hidden: Hidden | None = None,
    ) -> None:
        """`seed` picks the faults, and the table unless `hidden` is given. `run` picks noise."""
        self.spec = spec
        self.lock = CopyableLock()
        """Held while the world moves. Hold it to make several calls at one moment."""
        self._actors: list[Actor] = []
        self.shot_began = -math.inf
        """The time of the last serve, or of the robot's last touch if that did not answer one."""
        self._seed, self._run = seed, run
        self._healthy = hidden or draw(spec, seed)
        self._faults: dict[str, float] = {}
        self._motors, self._crept = paddle, 0j
        self._carriage = Carriage(paddle, spec.need_drive().coupled, self.random("rattle"))
        self._reach = spec.puck.radius_m + spec.need_paddle().radius_m
        self._puck = Puck(spec, self._healthy, self.random("bounces"), self._emit)
        self._robot = Paddle("robot", paddle, self._reach, spec.need_drive().max_speed_m_s)
        self._paddles = [self._robot]
        self._intruders: deque[tuple[float, Vec | None]] = deque(maxlen=MAX_EVENTS)
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._serve_answered = True
        self._idle_until = -math.inf
        self._apply_faults()

    @property
    def time(self) -> float:
        """The latest time that anyone has asked for."""
        return self._puck.time

    @property
    def hidden(self) -> Hidden:
        """The truth, with the faults that are now in it."""
        return self._puck.hidden

    @property
    def faults(self) -> dict[str, float]:
        """The size of each fault that is in the rig now, by name."""
        with self.lock:
            return dict(self._faults)

    def random(self, purpose: str) -> random.Random:
        """One stream for each purpose, so that drawing from one leaves the others alone."""
        return random.Random(f"{purpose} {self._seed} {self._run}")

    def advance_to(self, time: float) -> None:
        if time <= self._puck.time:  # Most calls repeat a time, and need no lock.
            return
        with self.lock:
            if time >= self._idle_until:
                self._run_to(time)
            elif time > self._puck.time:
                self._puck.time = time

    def scene(self, time: float) -> Scene:
        """The table at `time`, which may lie up to 0.3 s back. A later time advances the world."""
        with self.lock:
            puck, paddle, opponent = self.places(time)
            leg = self._puck.leg_at(time)
            return Scene(
                None if puck is None else vec(puck),
                vec(leg.velocity_at(time) if leg else 0j),
                vec(paddle),
                vec(self._robot.velocity_at(time, paddle)),
                None if opponent is None else vec(opponent),
                self.intruder(time),
            )

    def places(self, time: float) -> tuple[complex | None, complex, complex | None]:
        """The puck, the paddle and the opponent: the part of `scene` that every frame needs."""
        with self.lock:
            puck = self._puck
            if time > puck.time:
                if time < self._idle_until:
                    puck.time = time
                else:
                    self._run_to(time)
            leg = puck.leg_at(time)
            return (
                leg.position_at(time) if leg else None,
                self._robot.position_at(time),
                self._paddles[1].position_at(time) if len(self._paddles) > 1 else None,
            )

    def intruder(self, time: float) -> Vec | None:
        if not self._intruders:
            return None
        with self.lock:
            for since, point in reversed(self._intruders):
                if since <= time:
                    return point
            return None

    def serve(self, position: Vec, velocity: Vec = (0.0, 0.0), spin: float = 0.0) -> None:
        """Put the puck down, clear of the rails. `spin` is anticlockwise, in rad/s."""
        surface = self.spec.table.surface
        if not (position in surface and math.hypot(*velocity) <= MAX_SERVE_M_S and abs(spin) < 1e4):
            raise BadInput(
                f"Cannot serve from {position} at {velocity} m/s. Give a point between "
                f"{surface.low} and {surface.high}, and at most {MAX_SERVE_M_S:g} m/s."
            )
        with self.lock:
            self._puck.serve(complex(*position), complex(*velocity), spin)
            for paddle in self._paddles:
                paddle.touched_at = -math.inf
            self._recheck_contacts()

    def remove_puck(self) -> None:
        with self.lock:
            self._puck.remove()

    def intrude(self, point: Vec | None) -> None:
        """Put a hand over `point`, or take it away."""
        with self.lock:
            self._intruders.append((self.time, point))

    def seat_opponent(self, source: PaddleSource | None, top_speed: float = 0.0) -> None:
        """Put a second paddle on the table, in place of any other."""
        with self.lock:
            seated = [Paddle("opponent", source, self._reach, top_speed)] if source else []
            self._paddles = [self._robot, *seated]
            self._recheck_contacts()

    def replace_actor(self, old: Actor | None, new: Actor | None) -> None:
        """Send `old` away if it is there, and bring `new` in."""
        with self.lock:
            self._actors = [actor for actor in (*self._actors, new) if actor and actor is not old]
            self._recheck_contacts()

    def inject(self, name: str, size: float | None = None, deviations: float | None = None) -> None:
        """Add a fault, or resize it. It stays until it is mended. See `faults.fault_size`."""
        with self.lock:
            if not (name in self._faults and size is None and deviations is None):
                self._faults[name] = fault_size(
                    name, self.spec, self._healthy, self._seed, size, deviations
                )
                self._apply_faults()

    def mend(self, name: str) -> None:
        check_name(name)
        with self.lock:
            if self._faults.pop(name, None):
                self._crept = 0j if name == "creep" else self._crept
                self._apply_faults()

    def events(self) -> list[Event]:
        """What has happened since the last call, oldest first. Only the newest 4,096 are kept."""
        with self.lock:
            events = list(self._events)
            self._events.clear()
            return events

    def _run_to(self, time: float) -> None:
        """Move the puck and the actors on, and note the time of their next event."""
        puck = self._puck
        while puck.time < time:
            turn = math.inf
            for actor in self._actors:
                if actor.due <= puck.time:
                    actor.act()
                turn = min(turn, actor.due)
            idle = puck.run(time if time < turn else turn, self._paddles)
            self._idle_until = idle if idle < turn else turn

    def _recheck_contacts(self) -> None:
        self._idle_until = -math.inf
        for paddle in self._paddles:
            paddle.recheck()

    def _apply_faults(self) -> None:
        hidden = self._healthy
        for name, size in sorted(self._faults.items()):
            hidden = with_fault(hidden, name, size, self.spec, self._seed)
        self._puck.change_table(hidden)
        self._carriage.mechanism = hidden.mechanism
        self._robot.source = self._motors if hidden.mechanism.is_rigid else self._carriage
        middle = complex(*self.spec.need_drive().limits.workspace.centre)
        offset = complex(*hidden.paddle_offset_m) + complex(*hidden.lost_steps_m)
        self._robot.scale = 1 + hidden.scale_error
        self._robot.shift = offset - middle * hidden.scale_error + self._crept
        self._recheck_contacts()

    def _begin_shot(self, time: float) -> None:
        self.shot_began, creep = time, self.hidden.creep
        crept = complex(*capped(vec(self._crept + complex(*creep.per_shot_m)), creep.limit_m))
        self._robot.shift += crept - self._crept
        self._crept = crept

    def _emit(self, event: Event) -> None:
        if isinstance(event, Serve):
            self._begin_shot(event.time)
            self._serve_answered = False
        elif isinstance(event, Touch) and event.by == "robot":
            if self._serve_answered:
                self._begin_shot(event.time)
            self._serve_answered = True
        self._events.append(event)
        for actor in self._actors:
            actor.notice(event)
