"""The parts of a back end. Any sensor goes with any motors.

`Rig` does the clipping, arming and latching, so a back end needs none of that logic.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from phantompuck.core.clock import Clock
from phantompuck.core.geometry import Vec
from phantompuck.core.motion import Plan
from phantompuck.core.observation import MotorReport, Sighting
from phantompuck.core.rails import PaddleTrail

if TYPE_CHECKING:
    from phantompuck.core.frame import Camera


class Sensor(Protocol):
    """A source of positions on the table. A back end may implement it."""

    def read(self) -> Sighting:
        """Wait on the rig's clock for a new frame, and return the newest.

        What is not seen is `None` or NaN. Raise `RigFault` if no frame comes.
        """

    def close(self) -> None:
        """Release the sensor. It is called once."""


class Motors(Protocol):
    """What moves the paddle. A back end may implement it.

    Calls never overlap, and none may wait for motion to end. `halt` may come from any thread.
    """

    def report(self, time: float) -> MotorReport:
        """Return the state at rig time `time`, which is within the last second.

        Raise `RigFault` if the motors have stopped by themselves or cannot be reached.
        """

    def home(self, seen: Vec | None) -> None:
        """Start homing, and return at once. `report` says when homing is done.

        `seen` is where the camera sees the resting paddle, for rigs with no switches.
        """

    def arm(self) -> None:
        """Accept plans from now on. Raise `RigFault` if the cause of a stop is still there."""

    def follow(self, plan: Plan | None) -> None:
        """Replace the current plan. With `None`, brake but stay armed.

        The motors must brake by themselves after 100 ms with no call. `Limits.run_up` gives a
        stroke's waiting point and start time.
        """

    def halt(self) -> None:
        """Brake, end any homing, and take no plan until `arm`. It must never raise."""

    def close(self) -> None:
        """Release the motors. It is called once."""


@runtime_checkable
class CameraGuided(Protocol):
    """Motors that can use the camera while they home. `Rig` checks everyone's homing as well."""

    def guide_by(self, trail: PaddleTrail) -> None:
        """Called once, with sightings of the paddle that `Rig` keeps up to date."""


@dataclass(frozen=True, slots=True)
class Backend:
    """What the function named by a rig file's `backend.open` returns.

    What is left out comes from `[board]`, `[camera]` and the wall clock. One object may serve as
    several parts; it is closed once.
    """

    motors: Motors | None = None
    """Moves the paddle."""
    sensor: Sensor | None = None
    """Gives positions in metres. With a sensor, no camera is opened or calibrated."""
    frames: "Camera | None" = None
    """Gives pictures, which go through phantompuck's own vision and calibration."""
    clock: Clock | None = None
    """The clock of the parts' time stamps. With none, readings are stamped as they arrive."""
