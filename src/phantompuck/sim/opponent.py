"""The far side of the table: a policy, with a camera and a drive of its own.

A policy always plays from the near end, as the robot does. The table is turned half round for it,
so the same policy can play either side.
"""

from abc import ABC, abstractmethod
from typing import Protocol

from phantompuck.core.drive import Drive
from phantompuck.core.geometry import Vec, vec
from phantompuck.core.motion import Plan
from phantompuck.core.observation import Observation
from phantompuck.core.spec.board import DriveSpec
from phantompuck.sim.scene import Event
from phantompuck.sim.sensing import CameraNoise, FrameNoise
from phantompuck.sim.world import World

NO_NOISE = FrameNoise(0.0, 0j, 0j, 0j, puck_lost=False, paddle_lost=False)


class Policy(Protocol):
    """A simulated opponent. It always plays from the near end: the table is turned for it."""

    @property
    def drive(self) -> DriveSpec:
        """What moves its paddle: the rig's own drive, for an even match."""

    def plan(self, seen: Observation, now: float) -> Plan:
        """Answer one camera frame, which arrives at rig time `now`."""


class ScriptedPaddle(ABC):
    """Moves the far paddle by the clock alone, so it needs no camera and no drive."""

    top_speed: float

    @abstractmethod
    def position(self, time: float) -> Vec:
        """In the table's own coordinates."""


class Person:
    """Marks a policy that sees with its own eyes: at the camera's rate, with none of its errors."""


class Opponent:
    """Runs a policy inside a world, with the noise and delay of the robot's camera."""

    def __init__(self, world: World, policy: Policy) -> None:
        spec = world.spec
        self.due = world.time
        self._world, self._policy = world, policy
        self._limits = policy.drive.limits
        self._drive = Drive(policy.drive, home_position(policy.drive))
        self._far_corner = complex(spec.table.length_m, spec.table.width_m)
        self._frame_s = 1 / spec.camera.fps
        self._noise: CameraNoise | None = None
        self._delay_s = self._lag_s = 0.0
        if not isinstance(policy, Person):
            self._noise = CameraNoise(world, "opponent's camera")
            self._delay_s, self._lag_s = spec.camera.delay_s, world.hidden.camera.lag_s

    def position(self, time: float) -> Vec:
        x, y = self._drive.position(time)
        return self._far_corner.real - x, self._far_corner.imag - y

    def act(self) -> None:
        now, corner = self.due, self._far_corner
        noise = self._noise.draw() if self._noise else NO_NOISE
        self.due += self._frame_s
        stamp = now - self._delay_s
        puck, robot, own = self._world.places(min(stamp - self._lag_s - noise.jitter_s, now))
        seen = Observation(
            stamp,
            None if puck is None or noise.puck_lost else vec(corner - puck + noise.puck),
            None if own is None or noise.paddle_lost else vec(corner - own + noise.paddle),
            self._drive.position(stamp),
            vec(corner - robot + noise.opponent),
        )
        self._drive.follow(self._limits.clip(self._policy.plan(seen, now)), now)

    def notice(self, event: Event) -> None:
        """A player knows only what it sees."""


def home_position(drive: DriveSpec) -> Vec:
    """Where a paddle starts: in front of the middle of its goal."""
    workspace = drive.limits.workspace
    return workspace.low[0], workspace.centre[1]
