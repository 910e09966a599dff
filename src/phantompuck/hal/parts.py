"""A rig's parts, opened one at a time: a rig that does not work yet cannot be opened whole."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from phantompuck.core.clock import Clock
from phantompuck.core.spec import RigSpec
from phantompuck.hal.backend import Sensor
from phantompuck.hal.rig import Rig
from phantompuck.hal.simulated import Simulation

if TYPE_CHECKING:
    from phantompuck.core.frame import Camera
    from phantompuck.firmware_bridge.link import Link
    from phantompuck.hal.camera import CameraSensor
    from phantompuck.hal.response.memory import DriveModel


@dataclass(frozen=True, slots=True)
class Connection:
    """An open rig, as `connect` returns it."""

    rig: Rig
    """Connected, and not armed."""
    simulation: Simulation | None
    """Controls a simulated table. `None` on a real table."""
    camera: "CameraSensor | None" = None
    """The real or rendered camera, for its pictures."""
    drive_model: "DriveModel | None" = None
    """How other firmware, or a back end's motors, respond."""


@dataclass(frozen=True, slots=True)
class Parts:
    """Whoever opens a part closes it. A part that the rig lacks is `None`."""

    spec: RigSpec
    folder: Path
    """The state folder, which holds the camera's calibration."""
    clock: Clock
    connect: Callable[[RigSpec], Connection]
    """Opens the whole rig, with the limits of the spec that it is given."""
    motors: Literal["board", "firmware", "backend"] | None = None
    """What drives the paddle: a board with our firmware, one with the owner's, or their module."""
    open_link: "Callable[[], Link] | None" = None
    """To a board with our firmware."""
    open_camera: "Callable[[], Camera] | None" = None
    """A camera that its owner calibrates."""
    open_sensor: Callable[[], Sensor] | None = None
    """What sees the paddle: that camera through its calibration, or the owner's sensor."""

    def open_rig(self, spec: RigSpec) -> Rig:
        return self.connect(spec).rig
