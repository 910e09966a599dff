"""The simulated rig as a Gymnasium environment. One step is one camera frame."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import gymnasium
import numpy as np

from phantompuck.app.gym.options import Options
from phantompuck.app.gym.policy import (
    FeatureReader,
    Floats,
    Policy,
    PolicyOpponent,
    feature_bounds,
    plan_for,
    true_features,
)
from phantompuck.app.gym.tasks import TASKS
from phantompuck.app.run.opponents import check_opponent, opponent_named
from phantompuck.core.clock import SteppedClock
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.core.geometry import Vec
from phantompuck.core.motion import Plan
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Goal, Scene, Touch
from phantompuck.sim import Policy as TablePolicy

PICTURE_PX = (640, 400)
SEEDS = 2**31


class AirHockey(gymnasium.Env[Floats, Floats]):
    """The policy sees what the robot would: late, noisy frames. Its plans pass the safety gate.

    `table`, `opponent` and `faults` are the defaults for the options of `reset`. A rig file lends
    its dimensions and physics to the simulator: no hardware is opened. After a reset, `simulation`
    works the table, `table` is its seed, and `observation` is the latest camera frame.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (Gymnasium's own convention)

    def __init__(
        self,
        task: str,
        rig: str = "sim",
        table: int | None = None,
        opponent: str | Policy | TablePolicy | None = None,
        render_mode: str | None = None,
        faults: Sequence[str] | Mapping[str, float | None] = (),
    ) -> None:
        if task not in TASKS:
            raise BadInput(f"There is no task '{task}'. Use one of {', '.join(TASKS)}.")
        self.rig_spec = _without_hardware(load_spec(rig))
        self._task, self._is_game = TASKS[task], task == "game"
        self._defaults = {"table": table, "opponent": opponent, "faults": faults}
        Options.parse(self._defaults)
        if isinstance(opponent, str):
            check_opponent(opponent)
        self.observation_space = gymnasium.spaces.Box(*feature_bounds(self.rig_spec))
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.metadata = AirHockey.metadata | {"render_fps": self.rig_spec.camera.fps}
        self.render_mode, self._renderer = render_mode, None
        if render_mode:
            from phantompuck.sim.render import Optics, Renderer, Style  # OpenCV is slow to import

            optics = Optics.over(self.rig_spec.table, PICTURE_PX, tilt_rad=0.0, distortion=0.0)
            self._renderer = Renderer(self.rig_spec, optics, Style())

    @property
    def time(self) -> float:
        """The rig's time now, in seconds. It starts afresh at each reset, but not from 0."""
        return self._rig.clock.now()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        chosen = Options.parse(self._defaults | (options or {}))
        super().reset(seed=seed)
        spec, run = self.rig_spec, int(self.np_random.integers(SEEDS))
        self.table = run if chosen.table is None else chosen.table
        self._rig, self.simulation = simulated(spec, SteppedClock(), self.table, run, homed=True)
        self._rig.arm()
        if chosen.paddle_position:
            self._move_paddle(chosen.paddle_position)
        for name, size in chosen.fault_sizes.items():
            self.simulation.inject(name, size)
        usual = self._task.opponent(spec, self.np_random)
        opponent = usual if chosen.opponent is None else self._seated(chosen.opponent, run)
        self.simulation.set_opponent(opponent)
        self._serve(chosen)
        self._reader, self._touched = FeatureReader(spec), False
        self.observation = self._rig.observe()
        self._ends_at = self.time + (chosen.seconds or self._task.seconds)
        self._features = self._reader.read(self.observation)
        return self._features, self._info(self.simulation.truth(), success=False)

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        try:
            self._rig.send(plan_for(action, self._rig.limits))
            self.observation = self._rig.observe()
        except RigFault as fault:  # The safety gate has stopped the rig, as it would a real one.
            info = self._info(self.simulation.truth(), success=False) | {"stopped": str(fault)}
            return self._features.copy(), 0.0, False, True, info
        self._features = features = self._reader.read(self.observation)
        goals = 0
        for event in self.simulation.events():
            self._touched |= isinstance(event, Touch) and event.by == "robot"
            if isinstance(event, Goal):
                goals += 1 if event.end == "far" else -1
        late, scene = self.time >= self._ends_at, self.simulation.truth()
        if self._is_game:
            return features, float(goals), False, late, self._info(scene, success=False)
        success = self._task.judge(self.rig_spec, scene, self._touched)
        if goals:
            success = goals > 0 and self._task.wants_goal
        over = success is not None
        reward = -1.0 if goals < 0 else float(bool(success))
        return features, reward, over, late and not over, self._info(scene, bool(success))

    def render(self) -> Any:
        if self._renderer is None:
            return None
        picture = self._renderer.draw(self.simulation.truth(), self.time)
        return np.ascontiguousarray(picture[..., ::-1])

    def _info(self, scene: Scene, success: bool) -> dict[str, Any]:
        info: dict[str, Any] = {"state": true_features(scene), "touched": self._touched}
        if not self._is_game:
            info["is_success"] = success
        else:
            score = self.simulation.score()
            info["goals_for"], info["goals_against"] = score.robot.goals, score.opponent.goals
        return info

    def _move_paddle(self, place: Vec) -> None:
        limits = self._rig.limits
        if place not in (box := limits.workspace):
            raise BadInput(f"paddle_position must lie between {box.low} and {box.high}.")
        self._rig.send(Plan(place))
        # The drive brakes with a little in hand, so it is given half as long again.
        arrived = self.time + 1.5 * limits.travel_time(math.dist(box.low, box.high))
        while self._rig.observe().time < arrived:
            pass

    def _seated(self, opponent: Any, seed: int) -> TablePolicy:
        if isinstance(opponent, str):
            return opponent_named(opponent, self.rig_spec, seed, self.simulation.hidden)
        if hasattr(opponent, "plan") and hasattr(opponent, "drive"):
            return cast(TablePolicy, copy.deepcopy(opponent))  # Each episode starts afresh.
        if callable(opponent):
            return PolicyOpponent(self.rig_spec, opponent)
        raise BadInput(
            f"The opponent cannot be {opponent!r}. Give a name, or a function from features to an "
            "action."
        )

    def _serve(self, chosen: Options) -> None:
        position, velocity = self._task.start(self.rig_spec, self.np_random)
        if self._is_game:
            self.simulation.start_game()
        if chosen.puck_position or chosen.puck_velocity or not self._is_game:
            self.simulation.serve(
                chosen.puck_position or position, chosen.puck_velocity or velocity
            )


def _without_hardware(spec: RigSpec) -> RigSpec:
    camera = spec.camera.model_copy(update={"device": None})
    parts = {"board": None, "backend": None, "camera": camera, "emulate": False}
    return spec.model_copy(update=parts)
