"""The sensor of a physical rig: a camera, seen through its calibration."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from phantompuck.core.clock import Clock
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.core.frame import Camera, Frame
from phantompuck.core.observation import Sighting
from phantompuck.core.spec import RigSpec
from phantompuck.vision.calibration import BUMPED, NO_TOUR, Calibration, bump_message
from phantompuck.vision.calibration_file import load_calibration
from phantompuck.vision.live import CameraStatus, LiveCamera
from phantompuck.vision.robot_views import RobotViews
from phantompuck.vision.sources import open_camera

log = logging.getLogger(__name__)


class CameraSensor:
    def __init__(self, spec: RigSpec, camera: Camera, calibration: Calibration) -> None:
        self.camera = camera
        self.calibration = calibration
        self.frame: Frame | None = None
        """The frame behind the newest sighting. Any thread may read it; none may draw on it."""
        self.warning: str | None = None
        """What its owner should know before play."""
        self._spec = spec
        self._start(calibration)

    def _start(self, calibration: Calibration) -> None:
        from phantompuck.vision.pipeline import Pipeline  # loading its compiled code takes a second

        self._pipeline = Pipeline(self._spec, calibration)

    def read(self) -> Sighting:
        self._pipeline.upkeep()
        self.frame = self.camera.read()
        return self._pipeline.process(self.frame)

    def forget_robot(self) -> None:
        """Set aside how the robot looked in the calibration's tour, since it may have changed."""
        if self.calibration.robot:
            self._start(replace(self.calibration, robot=None))

    @property
    def suspected_at(self) -> float:
        """The time of the last frame that may have shown a hand."""
        return self._pipeline.suspected_at

    def robot_views(self) -> RobotViews:
        """How the robot has looked so far, for `Calibration.with_robot`."""
        return self._pipeline.robot_views()

    def close(self) -> None:
        self.camera.close()


class _RealSensor(CameraSensor):
    """A camera that has gone is one fault, which stops the rig. The next read opens it again."""

    def __init__(
        self, spec: RigSpec, opener: Callable[[], Camera], calibration: Calibration
    ) -> None:
        self._opener, self._faulted = opener, False
        camera, frame = _open_checked(spec, opener, calibration)
        super().__init__(spec, camera, calibration)
        self.frame, self.warning = frame, None if calibration.robot else NO_TOUR

    def read(self) -> Sighting:
        if self._faulted and isinstance(self.camera, LiveCamera) and self.camera.has_ended:
            try:
                self.camera, _ = _open_checked(self._spec, self._opener, self.calibration)
            except BadInput as refusal:
                raise RigFault(str(refusal)) from None
        self._faulted = True
        sighting = super().read()
        self._faulted = False
        return sighting


def open_camera_sensor(
    spec: RigSpec, clock: Clock, state_dir: Path, opener: Callable[[], Camera] | None = None
) -> CameraSensor:
    """The rig file's camera, or the one from `opener`, with the calibration in `state_dir`."""
    calibration = load_calibration(state_dir)
    if calibration.next_step not in (None, "motion"):
        raise BadInput(
            f"The camera is not calibrated: {state_dir} has nothing on the "
            f"{calibration.next_step}. Run phantompuck calibrate with the same --rig and --state."
        )
    return _RealSensor(spec, opener or partial(open_camera, spec.camera, clock), calibration)


def complaints_of(camera: Camera) -> tuple[str, ...]:
    """How a camera falls short of the rig file. Only one that we configure can tell."""
    status: CameraStatus | None = getattr(camera, "status", None)
    return status.complaints if status else ()


def _open_checked(
    spec: RigSpec, opener: Callable[[], Camera], calibration: Calibration
) -> tuple[Camera, Frame]:
    """Refuses another camera, another size, or a camera that has moved: a rig may home by it."""
    with ExitStack() as on_failure:
        camera = opener()
        on_failure.callback(camera.close)
        for complaint in complaints_of(camera):
            log.warning(complaint)
        frame = camera.read()
        bump = calibration.bump_m(frame.image)
        if bump is None:
            raise BadInput(
                "The camera does not show the table as it was calibrated. Check that it is the "
                "right camera and that the lights are on, or run phantompuck calibrate."
            )
        if bump > BUMPED * spec.table.width_m:
            raise BadInput(bump_message(bump))
        on_failure.pop_all()
    return camera, frame
