"""The tracker beside the hobby detector: what each finds, how exactly, and how fast.

python -m benchmarks.vision [--data ../shared/data] [--quick]
"""

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed

from benchmarks.clips import SETTINGS, Clip, game, painted_out, recorded, rendered, toured
from benchmarks.hobby_detector import HobbyDetector
from benchmarks.markdown import table
from phantompuck.core.frame import Frame
from phantompuck.core.spec import load_spec
from phantompuck.hal.rendered import calibrate_rendered
from phantompuck.sim import Scene
from phantompuck.sim.render import Optics, Renderer, Style
from phantompuck.vision import Follower, read_frames, through_corners
from phantompuck.vision.arrays import Pixel
from phantompuck.vision.lens_fit import Chessboard, fit_lens
from phantompuck.vision.pipeline import Pipeline
from tests.vision.look_alikes import CLIPS, look_alike

FIRST_SEED = 2000
SIZES = (640, 480), (1280, 720)
RIGS = ("sim", (320, 192)), ("sim", SIZES[0]), ("sim", SIZES[1]), ("sim-large", SIZES[0])
Detector = Callable[[Frame], Pixel | None]


def detectors(clip: Clip) -> list[Detector]:
    follower = Follower(clip.hint, through_corners(clip.corners))
    plain, gated = HobbyDetector(clip.hint), HobbyDetector(clip.hint, clip.corners)
    return [
        lambda frame: (found := follower.find(frame)) and found.pixel,
        lambda frame: plain.find(frame.image),
        lambda frame: gated.find(frame.image),
    ]


def tally(clip: Clip) -> np.ndarray:
    """For each detector: pucks found, pucks visible, false reports, frames with no puck."""
    counts = np.zeros((3, 4), int)
    for row, find in zip(counts, detectors(clip), strict=True):
        for frame in clip.frames:
            found, label = find(frame), clip.labels.get(frame.index)
            if label:
                row[:2] += bool(found and math.dist(found, label) <= clip.hint.radius), 1
            elif frame.index in clip.labels:
                row[2:] += bool(found), 1
    return counts


def tally_rendered(name: str, seed: int, count: int) -> np.ndarray:
    return tally(rendered(SETTINGS[name], seed, count))


def print_tallies(title: str, tallies: dict[str, np.ndarray]) -> None:
    rows = []
    for name, counts in {**tallies, "all": sum(tallies.values())}.items():
        rows.append(cells := [name])
        for part, whole in counts.T[:2], counts.T[2:]:
            cells += [str(whole[0]), *(f"{n / whole[0]:.1%}" if whole[0] else "" for n in part)]
    peers = "hobby", "gated"
    table((title, "pucks", "found: ours", *peers, "empty", "false: ours", *peers), rows)


def accuracy(rig: str, size: tuple[int, int], seed: int, shots: int) -> list[str]:
    """Straight shots at up to 8 m/s, all over the table: on lines, in glare, under the gantry.

    The peer would mostly report the red paddle, so it gets the same scenes with a blue one.
    """
    spec, rng = load_spec(rig), np.random.default_rng(seed)
    renderer = Renderer(spec, Optics.over(spec.table, size), Style(), seed)
    easier = Renderer(spec, renderer.optics, SETTINGS["blue mallets"].style, seed)
    calibration = calibrate_rendered(spec, renderer)
    pipeline, view = Pipeline(spec, calibration), calibration.view
    hobby = HobbyDetector(calibration.puck, calibration.table.corners)
    ice, paddle = spec.table.surface.inset(spec.puck.radius_m), (0.1, spec.table.width_m / 2)
    reach = spec.puck.radius_m + spec.paddle.radius_m
    ours, theirs, count = [], [], 0
    for _ in range(shots):
        place, heading = rng.uniform(ice.low, ice.high), rng.uniform(0, math.tau)
        velocity = rng.uniform(0, 8) * np.array([math.cos(heading), math.sin(heading)])
        for _ in range(12):
            place, now = place + velocity / spec.camera.fps, count / spec.camera.fps
            if tuple(place) not in ice or math.dist(place, paddle) < reach:
                break
            scene = Scene(tuple(place), tuple(velocity), paddle, (0, 0))
            count += 1
            if seen := pipeline.process(Frame(renderer.draw(scene, now), now, count)).puck:
                ours.append(math.dist(seen, place))
            if pixel := hobby.find(easier.draw(scene, now)):
                seen = view.to_table(np.array(pixel), spec.camera.puck_height_m)[0]
                theirs += [error] if (error := math.dist(seen, place)) < spec.puck.radius_m else []
    cells = [rig, f"{size[0]}x{size[1]}", str(count)]
    for errors in ours, theirs:
        cells += f"{len(errors) / count:.1%}", f"{math.sqrt(np.square(errors).mean()) * 1e3:.2f}"
    return cells


def speed(size: tuple[int, int], seed: int, count: int) -> list[list[str]]:
    """CPU time on each frame of a game at 60 frames a second, taking turns with the peer."""
    spec = load_spec("sim")
    style = Style(gantry=Style.from_seed(seed).gantry)
    renderer = Renderer(spec, Optics.over(spec.table, size), style, seed)
    calibration = toured(spec, renderer)
    follower = Follower(calibration.puck, through_corners(calibration.table.corners))
    pipeline, hobby = Pipeline(spec, calibration), HobbyDetector(calibration.puck)
    jobs = follower.find, pipeline.process, lambda frame: hobby.find(frame.image)
    times, upkeep, seen, batch = [[], [], []], [], [], []
    for index, scene in enumerate(game(spec, seed, 60, count)):
        batch.append(Frame(renderer.draw(scene, index / 60), index / 60, index))
        if len(batch) < 20:
            continue
        for job, spent in zip(jobs, times, strict=True):
            for frame in batch:
                start = time.thread_time()
                result = job(frame)
                spent.append(time.thread_time() - start)
                start = time.thread_time()
                pipeline.upkeep()
                upkeep += [time.thread_time() - start] if job is jobs[1] else []
                seen += [result is not None] if job is jobs[0] else []
        batch = []
    ours, whole, theirs = np.array(times) * 1e6
    tracking = np.array(seen) & np.roll(seen, 1)
    rows = {
        "tracking the puck": (ours, tracking),
        "searching for a lost puck": (ours, ~tracking),
        "puck, paddle and intrusion": (whole, tracking),
        "upkeep, between frames": (np.array(upkeep) * 1e6, tracking),
    }
    lines = []
    for name, (spent, when) in rows.items():
        median, mean, hobby_mean = np.median(spent[when]), spent[when].mean(), theirs[when].mean()
        micros = (f"{each:.0f}" for each in (median, mean, hobby_mean))
        ratios = f"{median / np.median(theirs[when]):.3f}", f"{mean / hobby_mean:.3f}"
        lines.append([f"{size[0]}x{size[1]}", name, *micros, *ratios])
    return lines


def on_recordings(footage: Path) -> None:
    if not footage.is_dir():
        print(f"There is no {footage}, so nothing is measured on real recordings.\n")
        return
    folders = sorted(labels.parent for labels in footage.glob("*/labels.csv"))
    tallies = {}
    for folder in folders:
        tallies[folder.name] = tally(clip := recorded(folder))
        if all(clip.labels.get(frame.index) for frame in clip.frames):
            tallies[f"{folder.name}, puck painted out"] = tally(painted_out(clip))
    print_tallies("recording", tallies)
    for folder in footage.glob("*/chessboard"):
        lens = fit_lens((frame.image for frame in read_frames(folder)), Chessboard(9, 6))
        print(f"{folder.parent.name}: the lens misses held-out views by {lens.error_px:.2f} px.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    on_recordings(options.data / "footage")
    print_tallies("look-alike", {name: tally(Clip(*look_alike(name))) for name in CLIPS})

    seeds = range(FIRST_SEED, FIRST_SEED + (1 if options.quick else 2))
    runs = [(name, seed, 150 if options.quick else 300) for name in SETTINGS for seed in seeds]
    counts = Parallel(n_jobs=-1)(delayed(tally_rendered)(*run) for run in runs)
    pooled = np.reshape(counts, (len(SETTINGS), len(seeds), 3, 4)).sum(axis=1)
    print_tallies("rendered game", dict(zip(SETTINGS, pooled, strict=True)))

    shots = 15 if options.quick else 100
    table(
        ("table", "picture", "frames", "ours: found", "RMS, mm", "gated hobby: found", "RMS, mm"),
        Parallel(n_jobs=-1)(delayed(accuracy)(*rig, FIRST_SEED, shots) for rig in RIGS),
    )
    table(
        ("picture", "job", "median, us", "mean, us", "hobby, us", "ratio of medians", "of means"),
        speed(SIZES[0], FIRST_SEED, 600 if options.quick else 1200),
    )


if __name__ == "__main__":
    main()
