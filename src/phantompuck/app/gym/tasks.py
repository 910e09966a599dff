"""The Robot Air Hockey Challenge's three tasks, and the full game. They are judged on the truth."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from phantompuck.core.geometry import Vec, vec
from phantompuck.core.spec import RigSpec
from phantompuck.sim import Policy, Scene
from phantompuck.sim.opponent import ScriptedPaddle, home_position
from phantompuck.sim.players import Hobby

HIT_M_S = (0.0, 0.5)
DEFEND_M_S = (1.0, 3.0)
DEFEND_RAD = 0.5
CONTROLLED_M_S = 0.1
FREED_M_S = 0.5
SWEEP_S = 2.0


class Sweeper(ScriptedPaddle):
    """An opponent that goes from post to post, whatever the puck does."""

    def __init__(self, spec: RigSpec, rng: Generator) -> None:
        table, (x, y) = spec.table, home_position(spec.need_drive())
        self._x, self._y = table.length_m - x, table.width_m - y
        self._phase, self._swing = rng.uniform(0, math.tau), table.goal_width_m / 2
        self.top_speed = self._swing * math.tau / SWEEP_S

    def position(self, time: float) -> Vec:
        return self._x, self._y - self._swing * math.sin(self._phase + math.tau * time / SWEEP_S)


@dataclass(frozen=True, slots=True)
class Task:
    """A goal ends any episode but a game's."""

    seconds: float
    start: Callable[[RigSpec, Generator], tuple[Vec, Vec]]
    """Draws the puck's place and velocity."""
    judge: Callable[[RigSpec, Scene, bool], bool | None]
    """Success, failure, or `None` to go on. The flag says whether the robot has touched it."""
    wants_goal: bool
    opponent: Callable[[RigSpec, Generator], Policy | ScriptedPaddle | None]
    """Who plays the far side, unless the user chooses another."""


def _start_hit(spec: RigSpec, rng: Generator) -> tuple[Vec, Vec]:
    table = spec.table
    place = table.length_m * rng.uniform(0.25, 0.4), table.width_m * rng.uniform(0.15, 0.85)
    return place, vec(cmath.rect(rng.uniform(*HIT_M_S), rng.uniform(0, math.tau)))


def _judge_hit(spec: RigSpec, scene: Scene, touched: bool) -> bool | None:
    returning = _is_away(spec, scene) and scene.puck_velocity[0] <= 0
    return False if returning else None


def _start_defend(spec: RigSpec, rng: Generator) -> tuple[Vec, Vec]:
    table = spec.table
    place = table.length_m * rng.uniform(0.65, 0.85), table.width_m * rng.uniform(0.15, 0.85)
    heading = math.pi + rng.uniform(-DEFEND_RAD, DEFEND_RAD)
    return place, vec(cmath.rect(rng.uniform(*DEFEND_M_S), heading))


def _judge_defend(spec: RigSpec, scene: Scene, touched: bool) -> bool | None:
    if _is_away(spec, scene):
        return False if scene.puck_velocity[0] >= 0 else None
    return True if touched and math.hypot(*scene.puck_velocity) < CONTROLLED_M_S else None


def _start_prepare(spec: RigSpec, rng: Generator) -> tuple[Vec, Vec]:
    """On a side rail or, one time in three, on the end rail between a post and a corner."""
    table = spec.table
    x, y = table.length_m * rng.uniform(0.1, 0.35), 0.0
    if rng.random() < 1 / 3:
        post = (table.width_m - table.goal_width_m) / 2
        x, y = 0.0, rng.uniform(table.corner_radius_m, post) * 0.8
    return (x, y if rng.random() < 0.5 else table.width_m - y), (0.0, 0.0)


def _judge_prepare(spec: RigSpec, scene: Scene, touched: bool) -> bool | None:
    """Freed means slow, in the robot's half, and with room for the paddle on every side."""
    if _is_away(spec, scene):
        return False
    free = spec.table.surface.inset(spec.puck.radius_m + 2 * spec.need_paddle().radius_m)
    slow = math.hypot(*scene.puck_velocity) < FREED_M_S
    return True if touched and slow and scene.puck and scene.puck in free else None


def _start_game(spec: RigSpec, rng: Generator) -> tuple[Vec, Vec]:
    """The referee serves, unless the user gives a place or a velocity. This is the other."""
    return (spec.table.length_m / 4, spec.table.width_m / 2), (0.0, 0.0)


def _never_over(spec: RigSpec, scene: Scene, touched: bool) -> None:
    return None


def _nobody(spec: RigSpec, rng: Generator) -> None:
    return None


def _hobby(spec: RigSpec, rng: Generator) -> Policy:
    return Hobby(spec)


def _is_away(spec: RigSpec, scene: Scene) -> bool:
    return scene.puck is not None and scene.puck[0] > spec.table.length_m / 2


TASKS = {
    "hit": Task(5.0, _start_hit, _judge_hit, wants_goal=True, opponent=Sweeper),
    "defend": Task(5.0, _start_defend, _judge_defend, wants_goal=False, opponent=_nobody),
    "prepare": Task(5.0, _start_prepare, _judge_prepare, wants_goal=False, opponent=_nobody),
    "game": Task(180.0, _start_game, _never_over, wants_goal=True, opponent=_hobby),
}
