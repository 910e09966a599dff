"""From a decoded 640x480 frame to the plan's bytes written, beside the hobby detector alone.

    python -m benchmarks.latency [--quick] [--seconds N]

A game against `hobby` runs in real time through the code that drives hardware: rendered frames,
the tracker, the tactics, the safety gate, pyserial, and the firmware in simavr. The table, the
renderer and the emulator do their work between two timed spans. Run it on a quiet machine.
"""

import argparse
import contextlib
import gc
import os
import sys
import tempfile
import time
import tty
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import serial

from benchmarks.clips import toured
from benchmarks.hobby_detector import HobbyDetector
from benchmarks.markdown import table
from phantompuck.app.store import Basis, Store
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller
from phantompuck.controller.tactics import Tactician
from phantompuck.controller.worker import LearnerWorker
from phantompuck.core.clock import WallClock
from phantompuck.core.errors import RigFault
from phantompuck.core.frame import Camera, Frame
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.core.spec.board import BoardSpec
from phantompuck.firmware_bridge.kinematics import Mechanism
from phantompuck.firmware_bridge.link import Link
from phantompuck.hal import Rig, RigKind, RigState
from phantompuck.hal.board import BoardMotors
from phantompuck.hal.camera import CameraSensor
from phantompuck.hal.physical import emulated_board
from phantompuck.hal.rendered import RenderedCamera
from phantompuck.hal.simulated import Simulation
from phantompuck.sim import Scene, World
from phantompuck.sim.players import Hobby
from phantompuck.sim.render import Optics, Renderer, Style
from phantompuck.vision import Hint

SIZE_PX = (640, 480)
WARM_UP_S = 2.0
LESSON_EVERY_S = 0.25
"""The last shot is learned and stored again this often, so the learner is far busier than usual."""


class Moment(NamedTuple):
    wall: float
    cpu: float
    """Of this thread. It leaves out any wait for a core or for the interpreter's lock."""

    @classmethod
    def now(cls) -> "Moment":
        return cls(time.perf_counter(), time.thread_time())


class Cable(WallClock):
    """A pseudo-terminal to the emulated board. Bytes cross it only while the host is asleep."""

    def __init__(self, spec: RigSpec, seed: int) -> None:
        super().__init__()
        self.board = emulated_board(spec, self, seed)
        self._far_end, near_end = os.openpty()
        tty.setraw(near_end)
        os.set_blocking(self._far_end, False)
        self.port = StampedPort(os.ttyname(near_end), timeout=0)

    def sleep_until(self, moment: float) -> None:
        with contextlib.suppress(BlockingIOError):
            self.board.write(os.read(self._far_end, 4096))
        super().sleep_until(moment)
        os.write(self._far_end, self.board.read())


class StampedPort(serial.Serial):
    written = Moment(0.0, 0.0)

    def write(self, data: Any) -> int | None:
        count = super().write(data)
        self.written = Moment.now()
        return count


class StampedCamera:
    def __init__(self, camera: Camera) -> None:
        self.close, self._read = camera.close, camera.read

    def read(self) -> Frame:
        self.frame = self._read()
        self.decoded = Moment.now()
        return self.frame


class Sample(NamedTuple):
    ours: float
    ours_cpu: float
    hobby: float
    hobby_cpu: float
    tracking: bool


def hobby_detector(spec: RigSpec) -> HobbyDetector:
    optics, puck = Optics.over(spec.table, SIZE_PX), complex(*spec.table.surface.centre)
    scene = Scene((puck.real, puck.imag), (0.0, 0.0), (0.1, 0.1), (0.0, 0.0))
    centre, edge = optics.pixel(puck, 0.0), optics.pixel(puck + spec.puck.radius_m, 0.0)
    image = Renderer(spec, optics, Style()).draw(scene, 0.0)
    return HobbyDetector(Hint(image, (centre.real, centre.imag), abs(edge - centre)))


def measure(seconds: float, seed: int, folder: Path) -> tuple[list[Sample], int]:
    """The frames, and how often the host stalled for long enough to stop the board."""
    spec = load_spec("emulated")
    size = dict(zip(("width_px", "height_px"), SIZE_PX, strict=True))
    spec = spec.model_copy(update={"camera": spec.camera.model_copy(update=size)})
    calibration = toured(spec, Renderer(spec, Optics.over(spec.table, SIZE_PX), Style(), seed))
    wiring = BoardSpec(port="emulated")
    cable = Cable(spec.model_copy(update={"board": wiring}), seed)
    world = World(spec, cable.board, seed)
    filming = RenderedCamera(world, cable, Optics.over(spec.table, SIZE_PX), Style(), seed)
    camera = StampedCamera(filming)
    sensor = CameraSensor(spec, camera, calibration)
    mechanism = Mechanism.of(spec.need_drive(), wiring)
    learner, detector, samples = Learner(spec, {}), hobby_detector(spec), []
    with (
        contextlib.closing(cable.board),
        Store(folder) as store,
        LearnerWorker(learner, store, cable) as worker,
        Rig(
            spec,
            cable,
            sensor,
            BoardMotors(lambda: Link(lambda: cable.port, cable), mechanism),
            RigKind.SIMULATED,
        ) as rig,
    ):
        store.adopt(Basis.of(spec, seed, folder))
        controller = Controller(rig, Tactician(spec), learner.strategy, worker, learner.orders)
        gc.freeze()  # as a session does
        rig.arm()
        simulation = Simulation(world, cable)
        simulation.set_opponent(Hobby(spec))
        simulation.start_game()
        stalls = 0
        start, shot, due, tracking = cable.now() + WARM_UP_S, None, 0.0, False
        while (now := cable.now()) < start + seconds:
            try:
                if rig.state is RigState.STOPPED:
                    rig.reset()
                if rig.state is RigState.DISARMED:
                    rig.arm()
                step = controller.step()
            except RigFault as fault:
                print(f"Arming again after a stall: {fault}", file=sys.stderr)
                stalls += 1
                continue
            began = Moment.now()
            detector.find(camera.frame.image)
            hobby = np.subtract(Moment.now(), began)
            ours = np.subtract(cable.port.written, camera.decoded)
            seen = step.situation.observation.puck is not None
            if now > start and step.applied and ours[0] > 0:
                samples.append(Sample(*ours, *hobby, tracking and seen))
            tracking, shot = seen, step.shots[-1] if step.shots else shot
            if shot and now > due:
                worker.submit(shot)
                due = now + LESSON_EVERY_S
    return samples, stalls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seconds", type=float, default=50.0)
    parser.add_argument("--seed", type=int, default=7100)
    options = parser.parse_args()
    seconds = 5.0 if options.quick else options.seconds
    with tempfile.TemporaryDirectory() as folder:
        try:
            samples, stalls = measure(seconds, options.seed, Path(folder))
        except RigFault as fault:
            sys.exit(f"The game stopped, so nothing was measured: {fault}")
    if not samples:
        sys.exit("The computer was too busy to play, so nothing was measured.")
    ours, ours_cpu, hobby, hobby_cpu, tracking = np.array(samples).T
    everything, lines = slice(None), []
    for name, times, rows, percent in (
        ("Hobby detector alone, median", (hobby, hobby_cpu), everything, 50),
        ("Frame to bytes, median", (ours, ours_cpu), everything, 50),
        ("99th percentile while tracking", (ours, ours_cpu), tracking > 0, 99),
        ("99th percentile of all frames", (ours, ours_cpu), everything, 99),
    ):
        wall, cpu = (np.percentile(each[rows], percent) for each in times)
        by_wall = f"{wall * 1e3:.2f} ms", f"{wall / np.median(hobby):.2f}"
        by_cpu = f"{cpu * 1e3:.2f} ms", f"{cpu / np.median(hobby_cpu):.2f}"
        lines.append((name, *by_wall, *by_cpu))
    table(("", "time", "over hobby's median", "CPU time", "over hobby's median"), lines)
    print(f"{len(samples):,} frames, {tracking.mean():.0%} tracking, {stalls} stalls.")


if __name__ == "__main__":
    main()
