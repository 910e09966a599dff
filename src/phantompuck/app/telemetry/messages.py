"""What a run tells the outside world.

Messages are flat, so that each field is a curve in a plotter or a column in a spreadsheet.
Recordings store them: add fields, with defaults, but never change one. `t` is rig time.
They have no `__slots__`, because without them they pickle several times faster.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from phantompuck.core.motion import Limits
from phantompuck.core.spec import RigSpec

ActionName = Literal["forfeit", "homed", "mode", "undo"]


class RunInfo(BaseModel, frozen=True, defer_build=True):
    """All that the controller started from."""

    spec: RigSpec
    unix_time: float
    """When rig time was zero."""
    seed: int | None
    frozen: bool
    mode: str | None
    """`None` if the player was the user's own."""
    memory: dict[str, str]
    realtime: bool = False
    limits: Limits | None = None
    """The rig's. With other firmware they come from its identified model, and not from `spec`."""


@dataclass(frozen=True)
class Seen:
    """An observation. `t` is when the camera saw it."""

    t: float
    step: int
    puck_x: float | None = None
    puck_y: float | None = None
    paddle_seen_x: float | None = None
    paddle_seen_y: float | None = None
    paddle_stepped_x: float | None = None
    paddle_stepped_y: float | None = None
    opponent_x: float | None = None
    opponent_y: float | None = None
    landmarks: tuple[float, ...] = ()
    intrusion: bool = False
    switches: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decision:
    """The plan that answered an observation, and the estimate that it used."""

    t: float
    step: int
    state: str
    move: str
    applied: bool
    """If so, the plan is as the safety gate clipped it. If not, the rig was not armed."""
    x: float
    y: float
    vx: float
    vy: float
    pass_t: float
    lessons: int
    """How many of the learner's updates took effect at the end of this step."""
    delay_s: float
    """From the camera's exposure to the end of this step."""
    speed_limit: float | None = None
    lane: str | None = None
    angle_rad: float | None = None
    puck_x: float | None = None
    puck_y: float | None = None
    puck_vx: float | None = None
    puck_vy: float | None = None
    restrained: bool = False
    """Whether the gate did more than clip the plan: it slowed a start, or kept off a rail."""


@dataclass(frozen=True)
class Action:
    """Something done to the controller from outside, just before `step`."""

    t: float
    step: int
    name: ActionName
    value: str = ""


@dataclass(frozen=True)
class ShotResult:
    """One shot in a recording. Its fields are those of the MQTT topic `shot`."""

    t: float
    shot: int
    """Counts from 1 within the run."""
    total_shots: int
    lane: str | None = None
    target_y: float | None = None
    puck_x: float | None = None
    puck_y: float | None = None
    angle_rad: float | None = None
    miss_m: float | None = None
    phantom_rad: float | None = None
    held: str | None = None
    """Why the fault log holds this shot, if it does."""


@dataclass(frozen=True)
class Fault:
    t: float
    kind: Literal["failure", "revision", "rig"]
    cause: str
    shot: int | None = None
    action: str | None = None


@dataclass(frozen=True)
class Standing:
    """The score, each time that it changes. Goals are for and against the robot."""

    t: float
    goals_for: int
    goals_against: int
    opponent: str
    winner: Literal["robot", "opponent"] | None = None


@dataclass(frozen=True)
class Suspicions:
    """The open suspicions as sentences, each time that they change."""

    t: float
    findings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Picture:
    t: float
    jpeg: bytes


Event = ShotResult | Fault | Standing | Suspicions
Recorded = Seen | Decision | Action | Picture | Event
