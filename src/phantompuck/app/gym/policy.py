"""What a policy sees and how its actions move the paddle: the same in training and on a rig."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phantompuck.app.jobs.match import Game, play_match
from phantompuck.app.options import Settings
from phantompuck.controller.estimation import PuckFilter, TableModel
from phantompuck.controller.player import Move, Situation
from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.motion import Limits, Plan
from phantompuck.core.observation import Observation
from phantompuck.core.spec import RigSpec
from phantompuck.sim import Scene

Floats = NDArray[np.float32]
Policy = Callable[[Floats], ArrayLike]

FEATURES = (
    *("puck_x", "puck_y", "puck_vx", "puck_vy", "puck_seen"),
    *("paddle_x", "paddle_y", "paddle_vx", "paddle_vy"),
    *("opponent_x", "opponent_y", "opponent_seen"),
)
"""The names of the 12 numbers in an environment's observation, in order."""
FASTEST_M_S = 20.0
NO_PUCK, NO_OPPONENT = (0.0, 0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0)


def feature_bounds(spec: RigSpec) -> tuple[Floats, Floats]:
    length, width, fast = spec.table.length_m, spec.table.width_m, FASTEST_M_S
    low = [0, 0, -fast, -fast, 0, 0, 0, -fast, -fast, 0, 0, 0]
    high = [length, width, fast, fast, 1, length, width, fast, fast, length, width, 1]
    return np.array(low, np.float32), np.array(high, np.float32)


class FeatureReader:
    """Turns each observation into `FEATURES`. What is not seen is all zeros."""

    def __init__(self, spec: RigSpec) -> None:
        self._low, self._high = feature_bounds(spec)
        self._filter = PuckFilter(TableModel.nominal(spec), spec.camera.noise_m)
        self._paddle = (*spec.need_drive().limits.workspace.centre, 0.0, 0.0)
        self._paddle_time = -math.inf

    def read(self, seen: Observation) -> Floats:
        puck = NO_PUCK
        if estimate := self._filter.update(seen.time, seen.puck):
            state = estimate.state
            puck = state.x, state.y, state.vx, state.vy, 1.0
        elapsed = seen.time - self._paddle_time
        if (place := seen.paddle_stepped or seen.paddle_seen) and elapsed > 0:
            (x, y), (last_x, last_y, _, _) = place, self._paddle
            self._paddle = x, y, (x - last_x) / elapsed, (y - last_y) / elapsed
            self._paddle_time = seen.time
        opponent = (*seen.opponent, 1.0) if seen.opponent else NO_OPPONENT
        features = np.array(puck + self._paddle + opponent, np.float32)
        return np.minimum(np.maximum(features, self._low), self._high)


def true_features(scene: Scene) -> Floats:
    """`FEATURES` as they really are now. The two flags say what is on the table."""
    puck = (*scene.puck, *scene.puck_velocity, 1.0) if scene.puck else NO_PUCK
    opponent = (*scene.opponent, 1.0) if scene.opponent else NO_OPPONENT
    return np.array(puck + scene.paddle + scene.paddle_velocity + opponent, np.float32)


def action_for(target: Vec, workspace: Box) -> Floats:
    """The action that sends the paddle to `target`."""
    low, high = np.array(workspace.low), np.array(workspace.high)
    return np.asarray((2 * (target - low) / (high - low) - 1).clip(-1, 1), np.float32)


def plan_for(action: ArrayLike, limits: Limits) -> Plan:
    """An action is the paddle's target: -1 to 1 spans the workspace, in x and in y."""
    shares = np.asarray(action, float)
    x, y = shares.tolist() if shares.shape == (2,) else (math.nan, math.nan)
    if not (math.isfinite(x) and math.isfinite(y)):
        raise BadInput(f"The action {action!r} is impossible. Give two numbers from -1 to 1.")
    (x0, y0), (x1, y1) = limits.workspace.low, limits.workspace.high
    target = x0 + (x + 1.0) * 0.5 * (x1 - x0), y0 + (y + 1.0) * 0.5 * (y1 - y0)
    return Plan(target, speed_limit=limits.speed)


class PolicyPlayer:
    """A `Player` that asks `policy` for an action each frame."""

    def __init__(self, spec: RigSpec, policy: Policy) -> None:
        self._reader, self._policy = FeatureReader(spec), policy

    def act(self, situation: Situation) -> Move:
        action = self._policy(self._reader.read(situation.observation))
        return Move("policy", plan_for(action, situation.limits))


class PolicyOpponent:
    """Lets `policy` play the far side. It sees the table turned round, as if it were the robot."""

    def __init__(self, spec: RigSpec, policy: Policy) -> None:
        self.drive, self._reader, self._policy = spec.need_drive(), FeatureReader(spec), policy
        self._limits = self.drive.limits

    def plan(self, seen: Observation, now: float) -> Plan:
        return plan_for(self._policy(self._reader.read(seen)), self._limits)


def run_policy(
    policy: Policy, settings: Settings, seconds: float | None = None, opponent: str | None = None
) -> Game:
    """Play a game with `policy` on any rig, with the safety checks of `phantompuck play`.

    `policy` is a function from `FEATURES` to an action. `seconds` and `opponent` are as on the
    command line. The result's `score` has `goals_for` and `goals_against`.
    """
    return play_match(settings, opponent, seconds, player=partial(PolicyPlayer, policy=policy))
