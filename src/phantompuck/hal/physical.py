"""Real parts: a camera and a board, a board alone, or whatever the owner's back end supplies."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from phantompuck.core.clock import Clock, WallClock
from phantompuck.core.errors import BadInput
from phantompuck.core.frame import Camera
from phantompuck.core.geometry import Vec
from phantompuck.core.rails import PaddleTrail
from phantompuck.core.spec import RigSpec
from phantompuck.core.spec.board import BoardSpec
from phantompuck.firmware_bridge.build import build
from phantompuck.firmware_bridge.channels import address_of
from phantompuck.firmware_bridge.kinematics import Mechanism
from phantompuck.firmware_bridge.link import Link
from phantompuck.firmware_bridge.ports import Port
from phantompuck.hal.backend import Backend, Motors, Sensor
from phantompuck.hal.board import BoardMotors
from phantompuck.hal.camera import CameraSensor, open_camera_sensor
from phantompuck.hal.frame_rate import RateChecked
from phantompuck.hal.kind import RigKind, rig_kind
from phantompuck.hal.lines import LineMotors
from phantompuck.hal.outside import open_backend
from phantompuck.hal.parts import Connection, Parts
from phantompuck.hal.response.backend import BackendMotors
from phantompuck.hal.response.memory import DriveModel
from phantompuck.hal.rig import Rig
from phantompuck.hal.simulated import SimulatedSensor, Simulation
from phantompuck.sim import World
from phantompuck.sim.board import EmulatedBoard, Gantry
from phantompuck.sim.opponent import home_position
from phantompuck.vision.sources import is_footage, open_camera

SWITCH_GAP_M = 0.005
RESONATOR_ERROR = 0.003


@contextmanager
def real_parts(spec: RigSpec, folder: Path, seed: int, run: int) -> Iterator[Parts]:
    """What the back end leaves out comes from `[board]`, `[camera]` and the wall clock.

    `seed` and `run` are for a bench's simulated table.
    """
    with open_backend(spec, spec.backend) if spec.backend else nullcontext(Backend()) as backend:
        real = _RealParts(spec, folder, backend, seed, run)
        parts = Parts(spec, folder, real.clock, real.connect)
        if backend.motors:
            parts = replace(parts, motors="backend")
        elif spec.board and spec.board.line:
            parts = replace(parts, motors="firmware")
        elif spec.board:
            parts = replace(parts, motors="board", open_link=real.open_link)
        if backend.sensor:
            parts = replace(parts, open_sensor=real.open_sensor)
        elif backend.frames or spec.camera.device:
            parts = replace(parts, open_sensor=real.open_sensor, open_camera=real.open_camera)
        yield parts


def check_not_blind(spec: RigSpec) -> None:
    """Raise `BadInput` unless `camera.device` is a live camera, or the file asks for a bench."""
    device, board = spec.camera.device, spec.board
    if device and not is_footage(device):
        return
    if board and board.bench and (device or not spec.backend):
        return
    cause = "camera.device is a recording" if device else "camera.device is missing"
    if spec.backend:
        other = "have the back end give a sensor or frames"
    elif board and board.line:
        other = "rehearse with --emulate"
    else:
        other = "to run the motors with no camera on purpose, add bench = true under [board]"
    raise BadInput(
        f"{cause}, so nothing would see the paddle or a hand. Set it to a camera that phantompuck "
        f"doctor lists; or {other}."
    )


class _RealParts:
    def __init__(self, spec: RigSpec, folder: Path, backend: Backend, seed: int, run: int) -> None:
        self._spec, self._folder, self._backend = spec, folder, backend
        self._seed, self._run = seed, run
        self.clock = WallClock() if backend.clock is None else backend.clock
        self._port = spec.board and Port(spec.board.port)

    def open_camera(self) -> Camera:
        return self._backend.frames or open_camera(self._spec.camera, self.clock)

    def open_sensor(self) -> Sensor:
        return self._backend.sensor or open_camera_sensor(
            self._spec, self.clock, self._folder, self.open_camera
        )

    def open_link(self) -> Link:
        assert self._port
        self._check_not_blind()
        return Link(self._port.open, self.clock)

    def connect(self, spec: RigSpec) -> Connection:
        if not (self._backend.motors or spec.board):
            raise BadInput(
                "This rig has no motors. Add [board] to its file, or have a back end give motors."
            )
        self._check_not_blind()
        if rig_kind(spec) is RigKind.BENCH:
            bench = _BenchMotors(self.open_link, spec, self._seed, self._run)
            world, clock = bench.world, self.clock
            rig = Rig(spec, clock, SimulatedSensor(world, clock), bench, RigKind.BENCH)
            return Connection(rig, Simulation(world, clock))
        with ExitStack() as on_failure:
            # The camera may take many seconds to open, and may refuse: the board waits for it.
            sensor = self.open_sensor()
            on_failure.callback(sensor.close)
            (motors, model), filmed = self._open_motors(spec), isinstance(sensor, CameraSensor)
            rig = Rig(spec, self.clock, RateChecked(sensor), motors, expects_marker=filmed)
            on_failure.pop_all()
        if model:
            rig.limits = model.motors.limits if model.motors else rig.limits
            rig.resources.callback(model.save)
        return Connection(rig, None, sensor if isinstance(sensor, CameraSensor) else None, model)

    def _open_motors(self, spec: RigSpec) -> tuple[Motors, DriveModel | None]:
        clock = self.clock
        if own := self._backend.motors:
            model = DriveModel(spec, clock, self._folder, obeys_speed=(True, False))
            return BackendMotors(own, spec, clock, model.steer, steered=bool(model.stored)), model
        if (board := spec.need_board()).line:
            lines = LineMotors(address_of(board), spec, clock)
            model = DriveModel(spec, clock, self._folder, (lines.commands.speeds is not None,))
            return model.steer(lines), model
        return BoardMotors(self.open_link, Mechanism.of(spec.need_drive(), board)), None

    def _check_not_blind(self) -> None:
        if not (self._backend.sensor or self._backend.frames):
            check_not_blind(self._spec)


class _BenchMotors(BoardMotors):
    """A real board, whose reported steps move the paddle on a simulated table."""

    def __init__(self, open_link: Callable[[], Link], spec: RigSpec, seed: int, run: int) -> None:
        self._last = home_position(spec.need_drive())
        self.world = World(spec, self, seed, run)
        super().__init__(open_link, Mechanism.of(spec.need_drive(), spec.need_board()))

    def guide_by(self, trail: PaddleTrail) -> None:
        """The simulated camera does not see the real paddle, so homing goes without it."""

    def position(self, time: float) -> Vec:
        """The simulated paddle waits where it is while the board's position is unknown."""
        self._last = self.stepped(time) or self._last
        return self._last

    def home(self, seen: Vec | None) -> None:
        """No camera sees the real paddle. With no switches, it is where it was last counted."""
        self.world.mend("lost-steps")
        super().home(self._last)


def emulated_board(spec: RigSpec, clock: Clock, seed: int = 0) -> EmulatedBoard:
    """An emulated board that runs our firmware, with the gantry that `spec` describes."""
    drive, wiring = spec.need_drive(), spec.board or usual_wiring(spec)
    model = wiring.model or "uno"
    error = random.Random(f"resonator {seed}").uniform(-RESONATOR_ERROR, RESONATOR_ERROR)
    gantry = Gantry(drive, wiring, home_position(drive))
    return EmulatedBoard(build(model), model, gantry, clock, error)


def usual_wiring(spec: RigSpec) -> BoardSpec:
    """An Uno, with a switch just outside the low end of each axis."""
    x, y = spec.need_drive().limits.workspace.inset(-SWITCH_GAP_M).low
    return BoardSpec(port="emulated", switches="normally-closed", switch_x_m=x, switch_y_m=y)
