import math
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from phantompuck.core.clock import SteppedClock, WallClock
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.core.motion import Plan
from phantompuck.hal import Rig, RigKind, RigState, announcing, touring
from phantompuck.hal.aligning import measure_alignment
from phantompuck.hal.camera import CameraSensor, open_camera_sensor
from phantompuck.hal.rendered import calibrate_rendered, rendered_sensor
from phantompuck.hal.simulated import SimulatedMotors, Simulation, WatchedDrive
from phantompuck.hal.sweeping import sweep_workspace
from phantompuck.sim import CameraError, Hidden, World
from phantompuck.sim.render import Renderer, Style
from phantompuck.vision import save_calibration
from phantompuck.vision.live import WARM_UP_FRAMES
from tests.vision.studio import SPEC, Studio

IDEAL = Hidden(SPEC.physics)


def with_camera(**keys):
    return SPEC.model_copy(update={"camera": SPEC.camera.model_copy(update=keys)})


class Filmed:
    """Simulated motors under a rendered camera. The rig believes `spec`; the truth is SPEC."""

    def __init__(self, hidden=IDEAL, spec=SPEC):
        self.clock, self.spec = SteppedClock(), spec
        drive = WatchedDrive(SPEC.drive)
        self.world = World(SPEC, drive, hidden=hidden)
        self.simulation = Simulation(self.world, self.clock)
        self.motors = SimulatedMotors(drive, self.world, self.clock)
        self.sensor = rendered_sensor(SPEC, self.world, self.clock, 0)
        self.use(self.sensor.calibration)

    def use(self, calibration):
        self.sensor = CameraSensor(self.spec, self.sensor.camera, calibration)
        self.rig = Rig(self.spec, self.clock, self.sensor, self.motors, RigKind.SIMULATED)


def test_a_rig_sees_the_truth_through_rendered_frames():
    filmed = Filmed()
    filmed.rig.arm()
    filmed.simulation.serve((0.9, 0.1), (-0.8, 0.5))
    filmed.rig.send(Plan((0.2, 0.1), speed_limit=0.5))
    seen = [filmed.rig.observe() for _ in range(20)][3:]
    for observation in seen:
        truth = filmed.world.scene(observation.time)
        assert math.dist(observation.puck, truth.puck) < 0.003
        assert math.dist(observation.paddle_seen, observation.paddle_stepped) < 0.002
    assert filmed.sensor.frame.time == filmed.clock.now()


def test_a_hand_pauses_the_rig_within_three_frames_of_its_picture():
    filmed = Filmed()
    filmed.rig.arm()
    filmed.simulation.intrude((0.3, 0.2))
    entered = filmed.clock.now()
    while filmed.rig.observe().time < entered + 1 / SPEC.camera.fps:
        pass
    assert filmed.rig.state is RigState.PAUSED


def test_a_moved_camera_moves_the_landmarks():
    filmed = Filmed()
    filmed.simulation.inject("camera-moved", 0.008)
    while not (landmarks := filmed.rig.observe().landmarks):
        pass
    for seen, corner in zip(landmarks, SPEC.table.corners, strict=True):
        assert math.dist(seen, corner) > 0.003
        assert math.dist(seen, filmed.world.hidden.camera.apparent(corner)) < 0.0015


def test_moving_the_paddle_finds_the_delay_the_markers_height_and_the_offset():
    hidden = replace(IDEAL, camera=CameraError(lag_s=0.027), paddle_offset_m=(0.004, -0.009))
    filmed = Filmed(hidden, with_camera(marker_height_m=0.03))
    alignment = measure_alignment(filmed.rig, filmed.sensor.calibration)
    assert filmed.rig.state is RigState.DISARMED
    assert alignment.delay_s == pytest.approx(SPEC.camera.delay_s + 0.027, abs=0.001)
    assert alignment.marker_height_m == pytest.approx(0.06, abs=0.003)
    assert alignment.shift_m == pytest.approx((-0.004, 0.009), abs=0.001)
    assert alignment.error_m < 0.001

    filmed.use(filmed.sensor.calibration.with_alignment(alignment))
    filmed.rig.arm()
    filmed.rig.send(Plan((0.4, 0.1), speed_limit=1.0))
    seen = [filmed.rig.observe() for _ in range(30)]
    assert max(math.dist(one.paddle_seen, one.paddle_stepped) for one in seen) < 0.003


def test_wrong_steps_per_metre_are_not_taken_for_a_high_marker():
    filmed = Filmed(replace(IDEAL, scale_error=0.12))
    with pytest.raises(BadInput, match="steps_per_m"):
        measure_alignment(filmed.rig, filmed.sensor.calibration)


def test_a_hand_that_stays_ends_the_measuring(monkeypatch):
    monkeypatch.setattr(touring, "LONGEST_PAUSE_S", 0.3)
    filmed = Filmed()

    def reach_in(stop, _):
        filmed.simulation.intrude((0.35, 0.2) if stop == 2 else None)

    with pytest.raises(RigFault, match="over the robot's half"):
        measure_alignment(filmed.rig, filmed.sensor.calibration, reach_in)
    assert filmed.rig.state is RigState.DISARMED


def test_a_physical_rig_needs_a_calibration_that_still_holds(tmp_path):
    studio, still = Studio(), tmp_path / "table.png"
    spec = with_camera(device=str(still))
    with pytest.raises(BadInput, match="phantompuck calibrate"):
        open_camera_sensor(spec, SteppedClock(), tmp_path)

    save_calibration(studio.calibration(), tmp_path)
    cv2.imwrite(str(still), studio.frame((0.7, 0.2)).image)
    puck = open_camera_sensor(spec, SteppedClock(), tmp_path).read().puck
    assert puck == pytest.approx((0.7, 0.2), abs=0.001)

    studio.renderer = Renderer(SPEC, studio.optics.bumped(0.0, 0.015), Style())
    cv2.imwrite(str(still), studio.frame().image)
    with pytest.raises(BadInput, match="camera has moved"):
        open_camera_sensor(spec, SteppedClock(), tmp_path)


class Socket:
    """A USB socket, whose camera shows `picture`. With none, it is unplugged."""

    def __init__(self, picture):
        self.picture, self.frames = picture, 0

    def grab(self):
        time.sleep(0.1 if self.frames > WARM_UP_FRAMES else 0.05)
        self.frames, self.latest = self.frames + 1, self.picture
        return self.isOpened()

    def retrieve(self):
        noisy = self.latest.copy()
        noisy[0, 0] = self.frames % 256
        return True, noisy

    def isOpened(self):  # noqa: N802
        return self.picture is not None

    def get(self, *_):
        return 0

    set = release = get


def test_a_camera_that_is_plugged_in_again_is_checked_and_then_used(tmp_path, monkeypatch):
    studio = Studio()
    table = studio.frame((0.7, 0.2)).image
    save_calibration(studio.calibration(), tmp_path)
    socket, clock, spec = Socket(table), WallClock(), with_camera(device="0")
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: socket)
    drive = WatchedDrive(SPEC.drive)
    motors = SimulatedMotors(drive, World(SPEC, drive), clock)
    with Rig(spec, clock, open_camera_sensor(spec, clock, tmp_path), motors) as rig:
        socket.picture = None
        with pytest.raises(RigFault, match="Camera 0"):
            [rig.observe() for _ in range(5)]
        time.sleep(0.2)
        for socket.picture, refusal in [
            (None, "cannot be opened"),
            (table[::2, ::2], "calibrated at"),
            (table * 0, "right camera"),
        ]:
            socket.frames = 0
            with pytest.raises(RigFault, match=refusal):
                rig.observe()
        socket.picture, socket.frames = table, 0
        assert rig.observe().puck == pytest.approx((0.7, 0.2), abs=0.001)
        assert rig.state is RigState.STOPPED


def test_the_sweep_learns_a_heavy_gantry_to_its_limits_but_not_a_hand_that_pauses_it():
    drive = SPEC.drive.model_copy(update={"travel_x_m": (0.065, 0.16), "travel_y_m": (0.25, 0.35)})
    filmed = Filmed(spec=SPEC.model_copy(update={"drive": drive}))
    camera = filmed.sensor.camera
    camera.renderer = Renderer(
        SPEC, camera.renderer.optics, Style(gantry=Style.from_seed(5).gantry)
    )
    filmed.use(calibrate_rendered(SPEC, camera.renderer))
    said, hand = [], (0.25, 0.2)

    def withdraw(text):
        said.append(text)
        filmed.simulation.intrude(None)

    def reach_in(row, _):
        filmed.simulation.intrude(hand if row == 3 and not said else None)

    filmed.rig.arm()
    filmed.rig.listen(withdraw)
    views = sweep_workspace(filmed.rig, filmed.sensor, reach_in)
    x, y = np.transpose(views.positions)
    assert said == [announcing.PAUSED, announcing.RESUMING, announcing.STARTING]
    assert filmed.rig.state is RigState.DISARMED
    assert np.ptp(x) > 0.095
    assert np.ptp(y) > 0.1
    assert len(x) > 40
    assert np.histogram2d(x, y, (4, 3))[0].all()  # the rows before the pause were swept again

    filmed.use(filmed.sensor.calibration.with_robot(views))
    filmed.simulation.intrude(hand)
    assert [filmed.rig.observe() for _ in range(6)][-1].intrusion
