"""The robot's own controller as a policy for the environments: a baseline, and a teacher."""

from dataclasses import replace
from typing import Any, cast

import gymnasium

from phantompuck.app.gym.environment import AirHockey
from phantompuck.app.gym.policy import Floats, action_for
from phantompuck.app.run.opponents import Robot
from phantompuck.core.drive import Drive
from phantompuck.hal.simulated import Simulation

BREAK_S = 1.0
"""The time that seems to pass between episodes, so that the last shot is over."""


class BuiltInPolicy:
    """The robot's own controller, as a policy for `env`. It always plays to score.

    Call it with the features once for each step, and it returns the action. It reads the camera
    frame behind the features, and never the truth. It keeps what it has learned for as long as the
    episodes are on one table.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self._env = cast(AirHockey, env.unwrapped)
        self._episode: Simulation | None = None
        self._table: int | None = None
        self._offset_s = self._now = 0.0
        """Each episode has its own clock. The controller's runs on, ahead by this offset."""

    def __call__(self, features: Floats) -> Floats:
        env = self._env
        if env.simulation is not self._episode:
            self._begin_episode()
        self._now = env.time + self._offset_s
        seen = replace(env.observation, time=env.observation.time + self._offset_s)
        plan = self._robot.plan(seen, self._now)
        # An action is a bare target. The point at which a model of the drive would come to rest
        # keeps the real one on the model's path, through a timed stroke too.
        self._drive.follow(replace(plan, time=plan.time - self._offset_s), env.time)
        target = self._drive.resting_point(env.time + 1 / env.rig_spec.camera.fps)
        return action_for(target, self._robot.drive.limits.workspace)

    def _begin_episode(self) -> None:
        env = self._env
        if env.table != self._table:
            self._table, self._robot = env.table, Robot(env.rig_spec)
        self._episode, self._offset_s = env.simulation, self._now + BREAK_S - env.time
        assert env.observation.paddle_stepped
        self._drive = Drive(self._robot.drive, env.observation.paddle_stepped)
