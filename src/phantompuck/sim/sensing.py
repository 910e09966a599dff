"""What a camera and its tracker would report, without drawing any pictures."""

import cmath
import math
from typing import Any, Literal, NamedTuple

import numpy as np

from phantompuck.core.geometry import Vec, vec
from phantompuck.core.observation import Sighting
from phantompuck.core.records import record
from phantompuck.sim.hidden import JITTER_S
from phantompuck.sim.world import World

DROPOUT_SHARE = 0.02
LANDMARKS_PER_S = 4.0
BLOCK_FRAMES = 256
GLITCH_START_S = (0.0, 0.8)
"""How long after a shot begins its glitch may come."""
# Glitches are log-normal, so they have no typical bound. Each pair is a mean and a deviation.
LOG_DROPOUT_S = (math.log(0.15), 0.8)
LOG_WILD_FRAMES = (math.log(1.5), 1.1)
LOG_WILD_M = (math.log(0.08), 1.0)
LONGEST_GLITCH_S = 2.0


@record
class FrameNoise:
    """The random errors of one frame."""

    jitter_s: float
    puck: complex
    paddle: complex
    opponent: complex
    puck_lost: bool
    paddle_lost: bool


class Glitch(NamedTuple):
    start: float
    end: float
    kind: Literal["dropout", "offset", "look-alike"]
    """The puck is unseen, or is seen beside its path, or a thing at rest is taken for it."""
    error: complex = 0j
    """How far off the first reading is."""


class CameraNoise:
    """Gives one frame's errors after another, from the world's random stream for `purpose`."""

    def __init__(self, world: World, purpose: str) -> None:
        self._rng = np.random.default_rng(world.random(purpose).getrandbits(64))
        self._camera = world.spec.camera
        self._waiting: list[tuple[Any, ...]] = []

    def draw(self) -> FrameNoise:
        if not self._waiting:  # Drawing a block at a time is many times faster.
            rng, widest = self._rng, 0.4 / self._camera.fps  # Frames never overtake one another.
            jitter = rng.normal(0.0, JITTER_S, BLOCK_FRAMES).clip(-widest, widest)
            noise = rng.normal(0.0, self._camera.noise_m, (3, 2 * BLOCK_FRAMES)).view(np.complex128)
            lost = rng.random((2, BLOCK_FRAMES)) < DROPOUT_SHARE
            self._waiting = [*zip(jitter.tolist(), *noise.tolist(), *lost.tolist(), strict=True)]
            self._waiting.reverse()
        return FrameNoise(*self._waiting.pop())


class Tracker:
    """Turns the true scene into sightings, with the camera's noise, errors and glitches."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._centre = complex(*world.spec.table.surface.centre)
        self._landmark_rng, self._glitch_rng = world.random("landmarks"), world.random("glitches")
        self._landmarks_due = 0.0
        self._shot_began = world.shot_began
        self._glitch = Glitch(0.0, 0.0, "dropout")
        self._held = self._centre
        """Where the puck was before the present glitch."""

    def sight(self, exposed: float, stamp: float, errors: FrameNoise) -> Sighting:
        """The frame that was exposed at `exposed`, and is believed to be from `stamp`."""
        world = self._world
        puck, paddle, opponent = world.places(exposed)
        hidden = world.hidden
        turn, shift = cmath.rect(1.0, hidden.camera.turn_rad), complex(*hidden.camera.shift_m)
        if hidden.glitch_share and puck is not None:
            puck = self._glitched(puck, exposed)
        marker = paddle + (paddle - self._centre) * hidden.marker_parallax
        intruder = world.intruder(exposed)
        return Sighting(
            stamp,
            None if puck is None or errors.puck_lost else vec(puck * turn + shift + errors.puck),
            None if errors.paddle_lost else vec(marker * turn + shift + errors.paddle),
            None if opponent is None else vec(opponent * turn + shift + errors.opponent),
            self._landmarks(stamp) if stamp >= self._landmarks_due else (),
            intruder is not None and intruder[0] < self._centre.real,
        )

    def _landmarks(self, stamp: float) -> tuple[Vec, ...]:
        self._landmarks_due = stamp + 1 / LANDMARKS_PER_S
        world, gauss = self._world, self._landmark_rng.gauss
        noise = world.spec.camera.noise_m
        corners = map(world.hidden.camera.apparent, world.spec.table.corners)
        return tuple((gauss(x, noise), gauss(y, noise)) for x, y in corners)

    def _glitched(self, puck: complex, exposed: float) -> complex | None:
        world = self._world
        if self._shot_began != world.shot_began:
            self._shot_began = world.shot_began
            if self._glitch_rng.random() < world.hidden.glitch_share:
                self._glitch = self._draw_glitch()
        start, end, kind, error = self._glitch
        if not start <= exposed < end:
            self._held = puck
            return puck
        if kind == "dropout":
            return None
        wild = (self._held if kind == "look-alike" else puck) + error
        return complex(*world.spec.table.surface.clip(vec(wild)))

    def _draw_glitch(self) -> Glitch:
        rng, frame_s = self._glitch_rng, 1 / self._world.spec.camera.fps
        start = self._shot_began + rng.uniform(*GLITCH_START_S)
        if rng.random() < 0.5:
            duration = min(rng.lognormvariate(*LOG_DROPOUT_S), LONGEST_GLITCH_S)
            return Glitch(start, start + duration, "dropout")
        duration = min(math.ceil(rng.lognormvariate(*LOG_WILD_FRAMES)) * frame_s, LONGEST_GLITCH_S)
        error = cmath.rect(rng.lognormvariate(*LOG_WILD_M), rng.uniform(0, math.tau))
        return Glitch(start, start + duration, rng.choice(("offset", "look-alike")), error)
