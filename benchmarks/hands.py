"""The hand check on gantries drawn at random, by our renderer and by a second one.

    python -m benchmarks.hands [--gantries N] [--first-seed N] [--jobs N] [--quick]

Each gantry is calibrated as `calibrate --move` does it, on simulated motors, and then plays with a
spare puck on every second table. A bystander's shadow passes all the time, in the tour too.
"""

import argparse
import math
import sys
from collections import Counter, defaultdict
from dataclasses import replace

import cv2
import numpy as np
from joblib import Parallel, delayed

from benchmarks import sketch
from benchmarks.markdown import table
from phantompuck.core.clock import SteppedClock
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.core.frame import Frame
from phantompuck.core.motion import Plan
from phantompuck.core.spec import load_spec
from phantompuck.hal import Rig, RigKind, RigState
from phantompuck.hal.aligning import measure_alignment
from phantompuck.hal.camera import CameraSensor
from phantompuck.hal.rendered import calibrate_rendered
from phantompuck.hal.rig import GENTLE_SPEED_M_S
from phantompuck.hal.simulated import SimulatedMotors, Simulation, WatchedDrive
from phantompuck.hal.sweeping import sweep_workspace
from phantompuck.sim import Hidden, Scene, World
from phantompuck.sim.players import Hobby, opponent_named
from phantompuck.sim.render import Arm, Optics, Renderer, Style
from phantompuck.vision import Calibration, Hint
from phantompuck.vision.pipeline import Pipeline

SPEC = load_spec("sim")
RENDERERS = "ours", "second"
STILL = (0.0, 0.0)
HAND_RADIUS_M = 0.045
HOME = 0.08, 0.3
BY_THE_RAILS = (0.07, 0.07), (0.12, 0.08), (0.065, 0.18), (0.08, 0.52)
"""Where a person reaches for a stuck puck."""
ROOM_M = 0.06
"""A hand appears this far ahead of a paddle that is coming straight at it."""


class Bench:
    """Simulated motors under a camera that one of the two renderers draws for.

    With "slight", ours draws the two thin rods of the `emulated` rig.
    """

    def __init__(self, renderer: str, seed: int) -> None:
        self.rng, self.clock = np.random.default_rng(seed), SteppedClock()
        drive = WatchedDrive(SPEC.drive)
        self.world = World(SPEC, drive, seed, hidden=Hidden(SPEC.physics))
        self.simulation = Simulation(self.world, self.clock)
        self.motors = SimulatedMotors(drive, self.world, self.clock)
        self.arm, self.spares, self._index = Arm(), [], 0
        if renderer != "second":
            size = SPEC.camera.width_px, SPEC.camera.height_px
            style = Style() if renderer == "slight" else Style.from_seed(seed)
            optics = Optics.over(SPEC.table, size)
            self.painter = Renderer(SPEC, optics, style, seed)
            alone = Renderer(SPEC, optics, replace(style, passing_shadow=None), seed)
            self.clicked = calibrate_rendered(SPEC, alone)
        else:
            self.painter = sketch.Sketch(SPEC, seed)
            self.clicked = _click_through(self.painter)

    def read(self) -> Frame:
        self._index = max(self._index + 1, math.floor(self.clock.now() * SPEC.camera.fps) - 2)
        exposed = self._index / SPEC.camera.fps
        self.clock.sleep_until(exposed + SPEC.camera.delay_s)
        self.world.advance_to(self.clock.now())
        image = self.painter.draw(
            self.world.scene(exposed), exposed, arm=self.arm, spares=self.spares
        )
        return Frame(image, exposed + SPEC.camera.delay_s, self._index)

    def close(self) -> None:
        """There is nothing to release."""

    def rig(self, calibration: Calibration) -> tuple[Rig, CameraSensor]:
        sensor = CameraSensor(SPEC, self, calibration)
        return Rig(SPEC, self.clock, sensor, self.motors, RigKind.SIMULATED), sensor

    def anywhere(self) -> tuple[float, float]:
        workspace = SPEC.drive.limits.workspace
        return tuple(self.rng.uniform(workspace.low, workspace.high).tolist())


def _click_through(painter: sketch.Sketch) -> Calibration:
    def hint(centre: complex, height: float, radius: float) -> Hint:
        pixel, edge = painter.pixel(centre, height), painter.pixel(centre + radius, height)
        return Hint(image, (pixel.real, pixel.imag), abs(edge - pixel))

    image = painter.draw(Scene((0.6, 0.45), STILL, (0.1, 0.3), STILL), 0.0, bystander=False)
    corners = [painter.pixel(complex(*corner)) for corner in SPEC.table.corners]
    return (
        Calibration()
        .with_table(SPEC, image, [(corner.real, corner.imag) for corner in corners])
        .with_puck(SPEC, hint(0.6 + 0.45j, SPEC.camera.puck_height_m, SPEC.puck.radius_m))
        .with_marker(SPEC, hint(0.1 + 0.3j, SPEC.camera.marker_height_m, sketch.MARKER_RADIUS_M))
    )


def play(bench: Bench, calibration: Calibration, seconds: float, seed: int) -> Counter:
    """A game at full speed, with no hand in view."""
    (rig, _), robot, simulation = bench.rig(calibration), Hobby(SPEC), bench.simulation
    bench.spares = [bench.anywhere()] * (seed % 2)
    simulation.set_opponent(opponent_named("human", SPEC, seed))
    rig.arm()
    counts = Counter()
    for frame in range(round(seconds * SPEC.camera.fps)):
        if frame % 120 == 0:
            simulation.serve((0.7, 0.3), (-bench.rng.uniform(0.5, 3), bench.rng.uniform(-2, 2)))
        rig.send(robot.plan(rig.observe(), bench.clock.now()))
        counts.update(frames=1, paused=rig.state is RigState.PAUSED)
    rig.disarm()
    simulation.set_opponent(None)
    simulation.remove_puck()
    bench.spares = []
    return counts


def show_hands(bench: Bench, calibration: Calibration, count: int) -> Counter:
    """Hands anywhere over the robot's half, with the paddle at its goal for half of them. Then one
    at each place `BY_THE_RAILS`."""
    pipeline, counts, time = Pipeline(SPEC, calibration), Counter(), 0.0
    for number, place in enumerate([None] * count + list(BY_THE_RAILS)):
        paddle = bench.anywhere() if number % 2 and not place else HOME
        hand, arm, seen = place or paddle, Arm.random(bench.rng), []
        while math.dist(hand, paddle) < SPEC.paddle.radius_m + HAND_RADIUS_M:
            hand = tuple(bench.rng.uniform((0.02, 0.02), (0.49, 0.58)).tolist())
        time += 0.4
        for shown in None, hand, hand, hand:
            time += 1 / SPEC.camera.fps
            image = bench.painter.draw(
                Scene((0.7, 0.2), STILL, paddle, STILL, None, shown), time, arm=arm
            )
            seen.append(pipeline.process(Frame(image, time, 0)).intrusion)
            if seen[-1] and shown:
                break
        # An alarm that was already raised with no hand in view is no sighting of one.
        is_seen = not seen[0] and any(seen[1:])
        kinds = ["rails"] if place else ["all", "covered" if arm.hand == arm.sleeve else "bare"]
        for kind in kinds:
            counts.update({kind: 1, f"{kind} seen": is_seen})
    return counts


def strike_at_hands(bench: Bench, calibration: Calibration, count: int) -> Counter:
    """A hand appears in the path of a stroke at the speed that a real rig starts with."""
    counts, reach = Counter(), SPEC.paddle.radius_m + HAND_RADIUS_M
    for _ in range(count):
        rig, _ = bench.rig(calibration)
        rig.arm()
        start = bench.world.scene(bench.clock.now()).paddle
        hand, bench.arm, nearest = start, Arm.random(bench.rng), math.inf
        while math.dist(hand, start) < reach + 2 * ROOM_M:
            hand = bench.anywhere()
        until = bench.clock.now() + 4
        while bench.clock.now() < until:
            rig.send(Plan(hand, speed_limit=GENTLE_SPEED_M_S))
            rig.observe()
            distance = math.dist(bench.world.scene(bench.clock.now()).paddle, hand)
            if nearest > reach + ROOM_M >= distance:
                bench.simulation.intrude(hand)
                until = bench.clock.now() + 0.2
            nearest = min(nearest, distance)
        counts.update(strokes=1, struck=nearest < reach)
        bench.simulation.intrude(None)
        rig.disarm()
        bench.clock.sleep_until(bench.clock.now() + 0.1)
    return counts


def trial(renderer: str, seed: int, quick: bool) -> dict[tuple[str, bool], Counter]:
    """The counts of one gantry, by its renderer and by whether it has had its tour."""
    cv2.setNumThreads(1)
    bench, (seconds, hands, strokes) = Bench(renderer, seed), (2, 10, 1) if quick else (5, 80, 2)
    if renderer == "slight":
        counts = play(bench, bench.clicked, seconds, seed)
        return {(renderer, False): counts + show_hands(bench, bench.clicked, 5 * hands)}
    try:
        alignment = measure_alignment(bench.rig(bench.clicked)[0], bench.clicked)
        aligned = bench.clicked.with_alignment(alignment)
        toured = aligned.with_robot(sweep_workspace(*bench.rig(aligned)))
    except (BadInput, RigFault) as error:
        print(f"{renderer} {seed}: {error}", file=sys.stderr)
        return {(renderer, True): Counter(gantries=1)}
    rows = {(renderer, True): Counter(gantries=1, calibrated=1), (renderer, False): Counter()}
    for counts, calibration, share in zip(rows.values(), (toured, aligned), (1, 0.4), strict=True):
        counts.update(play(bench, calibration, share * seconds, seed))
        counts.update(show_hands(bench, calibration, round(share * hands)))
    rows[renderer, True].update(strike_at_hands(bench, toured, strokes))
    print(f"{renderer} {seed}: {[dict(each) for each in rows.values()]}", file=sys.stderr)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gantries", type=int, default=10, help="For each renderer.")
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    first, count = options.first_seed, 1 if options.quick else options.gantries
    jobs = [(renderer, seed) for renderer in RENDERERS for seed in range(first, first + count)]
    jobs.append(("slight", first))
    totals = defaultdict(Counter)
    for rows in Parallel(options.jobs)(delayed(trial)(*job, options.quick) for job in jobs):
        for (renderer, toured), counts in rows.items():
            totals[toured, renderer].update(counts)
    for toured in True, False:
        totals[toured, "both"] = sum((totals[toured, each] for each in RENDERERS), Counter())
    columns = {
        "calibrated": ("calibrated", "gantries"),
        "frames paused": ("paused", "frames"),
        "hands seen": ("all seen", "all"),
        "bare hands": ("bare seen", "bare"),
        "glove and sleeve": ("covered seen", "covered"),
        "by the rails": ("rails seen", "rails"),
        "struck": ("struck", "strokes"),
    }
    lines = []
    for (toured, renderer), n in sorted(totals.items(), key=lambda item: not item[0][0]):
        cells = {
            title: f"{n[part]:,} of {n[whole]:,}" if n[whole] else ""
            for title, (part, whole) in columns.items()
        }
        cells["hands seen"] += f" ({n['all seen'] / max(n['all'], 1):.1%})"
        lines.append(["yes" if toured else "no", renderer, *cells.values()])
    table(("toured", "renderer", *columns), lines)


if __name__ == "__main__":
    main()
