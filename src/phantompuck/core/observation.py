"""What a rig reports about the table."""

from phantompuck.core.geometry import Vec
from phantompuck.core.records import record


@record
class Sighting:
    """What one camera frame shows, in table coordinates. `None` means not seen."""

    time: float
    """Rig time of mid-exposure, by the rig's best knowledge of its own delay."""
    puck: Vec | None = None
    paddle: Vec | None = None
    opponent: Vec | None = None
    landmarks: tuple[Vec, ...] = ()
    """Where the table's corners seem to be, in the order of `Table.corners`; or empty.

    They are not measured in every frame. If they leave their places, the camera has moved.
    """
    intrusion: bool = False
    """Something large, such as an arm, is over the robot's half."""


@record
class MotorReport:
    """The state of the motors at one moment."""

    position: Vec | None
    """The paddle by step count. `None` until homed, and on boards that report nothing."""
    homed: bool
    switches: frozenset[str] = frozenset()
    """The names of the limit and stop switches that are pressed."""
    goals: tuple[int, int] | None = None
    """On a rig with goal sensors, the goals for and against the robot since it was opened."""


@record
class Observation:
    """What the camera and the motors report for one moment. `None` means not seen or not known.

    `paddle_seen` is the paddle by camera, and `paddle_stepped` the paddle by step count. The other
    fields are those of `Sighting` and `MotorReport`.
    """

    time: float
    puck: Vec | None = None
    paddle_seen: Vec | None = None
    paddle_stepped: Vec | None = None
    opponent: Vec | None = None
    landmarks: tuple[Vec, ...] = ()
    intrusion: bool = False
    switches: frozenset[str] = frozenset()
