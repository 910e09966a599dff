"""Labelled clips for the vision benchmark: recorded ones, and games drawn by the renderer."""

import csv
import json
import math
import random
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from phantompuck.core.clock import SteppedClock
from phantompuck.core.frame import Frame
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.hal.rendered import calibrate_rendered
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Scene
from phantompuck.sim.players import Hobby, opponent_named
from phantompuck.sim.render import Optics, Renderer, Style
from phantompuck.sim.render.renderer import shoulder
from phantompuck.vision import Calibration, Hint, read_frames
from phantompuck.vision.arrays import Pixel
from phantompuck.vision.pipeline import Pipeline


@dataclass(frozen=True)
class Clip:
    frames: list[Frame]
    hint: Hint
    corners: list[Pixel]
    labels: dict[int, Pixel | None]
    """`None` where no puck is on the table. A frame that is not listed is not scored."""


@dataclass(frozen=True)
class Setting:
    style: Style
    rig: str = "sim"
    tilt_rad: float = 0.08
    distortion: float = -0.15
    shake_px: float = 0.0
    mallet_radii: float | None = None
    """Draws the mallets smaller than they play, in puck radii."""
    dimming: float = 0.0
    """How far the light falls, at a stroke, half way through."""


_BLACK, _WHITE, _YELLOW = (35, 32, 32), (215, 215, 215), (60, 215, 200)
SETTINGS = {
    "blue mallets": Setting(Style(mallet=(170, 80, 30))),
    "all red": Setting(Style()),
    "small mallets": Setting(Style(), mallet_radii=1.15),
    "free-standing mallet": Setting(Style(skin=None), mallet_radii=1.3),
    "sticker on the puck": Setting(Style(label=_WHITE)),
    "drifting camera": Setting(Style(), shake_px=30),
    "oblique view": Setting(Style(), tilt_rad=0.75, shake_px=8),
    "long exposure": Setting(Style(exposure_s=1 / 40)),
    "wide lens": Setting(Style(), distortion=-0.3),
    "glare, flicker, lights cut": Setting(Style(glare=1.0, flicker=0.2), dimming=0.55),
    "puck-sized dots": Setting(Style(dot_radii=1.0), shake_px=8),
    "black puck and mallets": Setting(Style(puck=_BLACK, mallet=_BLACK)),
    "yellow on blue": Setting(
        Style(surface=(140, 80, 25), markings=_WHITE, puck=_YELLOW, mallet=_YELLOW)
    ),
    "orange on black, 5 px": Setting(
        Style(surface=_BLACK, markings=_WHITE, puck=(40, 120, 235), mallet=(40, 120, 235)),
        rig="sim-large",
    ),
}


def recorded(folder: Path) -> Clip:
    hint = json.loads((folder / "hint.json").read_text())
    frames = list(read_frames(next(folder.glob("clip.*"), folder / "frames")))
    with (folder / "labels.csv").open() as file:
        labels = {
            int(row["frame"]): (float(row["x"]), float(row["y"])) if row["visible"] == "1" else None
            for row in csv.DictReader(file)
        }
    shown = Hint(frames[hint["frame"]].image, (hint["x"], hint["y"]), hint["radius"])
    return Clip(frames, shown, hint["corners"], labels)


def painted_out(clip: Clip) -> Clip:
    """Labelled stills with the puck replaced by the table, which leaves real hands and mallets."""
    table = np.median([frame.image for frame in clip.frames[::5]], axis=0)
    frames = []
    for frame in clip.frames:
        image, (x, y) = frame.image.copy(), clip.labels[frame.index]
        rows, columns = np.indices(image.shape[:2])
        away = np.hypot(columns - x, rows - y) / clip.hint.radius
        hole, around = away < 1.5, (away > 1.5) & (away < 3)
        light = np.median(image[around] / (table[around] + 1), axis=0)
        image[hole] = (light * table[hole]).clip(0, 255)
        frames.append(replace(frame, image=image))
    return replace(clip, frames=frames, labels=dict.fromkeys(clip.labels))


def game(spec: RigSpec, seed: int, fps: float, count: int) -> Iterator[Scene]:
    """A game between the hobby robot and a person. For one second in five there is no puck."""
    spec = spec.model_copy(update={"camera": spec.camera.model_copy(update={"fps": fps})})
    clock = SteppedClock()
    rig, simulation = simulated(spec, clock, seed)
    simulation.set_opponent(opponent_named("human", spec, seed))
    robot, rng, table = Hobby(spec), random.Random(seed), spec.table
    rig.arm()
    for index in range(count):
        if index / fps % 5 >= 4:
            simulation.remove_puck()
        elif index % round(2 * fps) == 0 or simulation.truth().puck is None:
            heading, speed = rng.uniform(0, math.tau), rng.uniform(0.5, 3)
            place = 0.55 * table.length_m, rng.uniform(0.2, 0.8) * table.width_m
            simulation.serve(place, (speed * math.cos(heading), speed * math.sin(heading)))
        rig.send(robot.plan(rig.observe(), clock.now()))
        yield simulation.truth()


def rendered(setting: Setting, seed: int, count: int, size: tuple[int, int] = (480, 320)) -> Clip:
    """30 frames a second, compressed. The hint and the corners are clicked a pixel or so off."""
    spec, rng = load_spec(setting.rig), np.random.default_rng(seed)
    optics = Optics.over(spec.table, size, setting.tilt_rad, setting.distortion)
    optics = replace(optics, focal_px=optics.focal_px * (1 - 2.5 * setting.shake_px / size[0]))
    drawn = spec.paddle
    if setting.mallet_radii:
        drawn = drawn.model_copy(update={"radius_m": setting.mallet_radii * spec.puck.radius_m})
    renderer = Renderer(spec.model_copy(update={"paddle": drawn}), optics, setting.style, seed)
    phases = rng.uniform(0, math.tau, 3)

    def shake(time: float) -> np.ndarray:
        x, y, turn = setting.shake_px * np.sin(np.array([0.9, 0.6, 0.4]) * time + phases)
        motion = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn / 10, 1.0)
        return motion + np.array([[0, 0, x], [0, 0, y / 2]])

    def picture(scene: Scene, time: float, gain: float = 1.0) -> np.ndarray:
        image = cv2.warpAffine(renderer.draw(scene, time), shake(time), size)
        packed = cv2.imencode(".jpg", cv2.convertScaleAbs(image, alpha=gain), [1, 70])[1]
        return cv2.imdecode(packed, cv2.IMREAD_COLOR)

    def pixel(point: tuple[float, float], time: float, doubt: float = 0.0) -> Pixel:
        still = optics.pixel(complex(*point), spec.camera.puck_height_m)
        x, y = shake(time) @ (still.real, still.imag, 1) + rng.normal(0, doubt, 2)
        return float(x), float(y)

    frames, labels = [], {}
    for index, scene in enumerate(game(spec, seed, 30, count)):
        time, gain = index / 30, 1 - setting.dimming * (index > count / 2)
        frames.append(Frame(picture(scene, time, gain), time, index))
        if scene.puck is None:
            labels[index] = None
        elif _in_view(spec, optics, scene):
            labels[index] = pixel(scene.puck, time)

    length, width = spec.table.length_m, spec.table.width_m
    puck, still, time = (0.42 * length, 0.75 * width), (0.0, 0.0), count / 90
    posed = Scene(puck, still, (0.08 * length, width / 2), still, (0.9 * length, width / 2))
    edge = puck[0] + spec.puck.radius_m, puck[1]
    radius = math.dist(pixel(puck, time), pixel(edge, time)) * rng.uniform(0.85, 1.15)
    hint = Hint(picture(posed, time), pixel(puck, time, 0.7), radius)
    return Clip(frames, hint, [pixel(corner, time, 2) for corner in spec.table.corners], labels)


def _in_view(spec: RigSpec, optics: Optics, scene: Scene) -> bool:
    """Whether the puck is on the surface, with its centre under neither an arm nor the carriage."""
    puck, radius = complex(*scene.puck), spec.puck.radius_m
    if not radius / 2 < puck.real < spec.table.length_m - radius / 2:
        return False
    if abs(optics.behind(complex(*scene.paddle), spec.camera.marker_height_m)[0] - puck) < 0.05:
        return False
    ends = complex(*scene.opponent), shoulder(spec.table)
    hand, body = (optics.behind(end, 0.06)[0] for end in ends)
    along = min(max(((puck - hand) / (body - hand)).real, 0), 1)
    return abs(hand + along * (body - hand) - puck) > 0.055


def toured(spec: RigSpec, renderer: Renderer) -> Calibration:
    """A rendered camera's calibration, with views of the robot as its tour would take them."""
    calibration, (low, high) = (
        calibrate_rendered(spec, renderer),
        astuple(spec.drive.limits.workspace),
    )
    pipeline, along = Pipeline(spec, calibration), np.arange(low[0], high[0], 0.006)
    rows = enumerate(np.linspace(low[1], high[1], 11).tolist())
    path = [(x, y) for row, y in rows for x in along[:: -1 if row % 2 else 1].tolist()]
    for index, paddle in enumerate(path + path[-1:] * 60):
        image = renderer.draw(Scene(None, (0.0, 0.0), paddle, (0.0, 0.0)), index / 50)
        pipeline.process(Frame(image, index / 50, index))
    return calibration.with_robot(pipeline.robot_views())
