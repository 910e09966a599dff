"""Plays a recording's observations to today's controller, and compares its decisions."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from phantompuck.app.recording.reader import Recording
from phantompuck.app.run.controller import InlineWorker, LoggedController, Mode, learner_for
from phantompuck.app.telemetry.convert import to_decision, to_observation
from phantompuck.app.telemetry.messages import Action, Decision, Fault, Seen
from phantompuck.controller.loop import Controller
from phantompuck.core.clock import SteppedClock
from phantompuck.core.errors import BadInput
from phantompuck.core.motion import Plan
from phantompuck.core.observation import Observation
from phantompuck.core.spec import RigSpec
from phantompuck.hal import Motors, Rig, RigState, Sensor, rig_kind

TOLERANCE = 1e-6
"""In metres, seconds and radians. Another machine may round differently."""
COMPARED = ("move", "lane", "angle_rad", "x", "y", "vx", "vy", "pass_t", "speed_limit")


@dataclass(slots=True)
class Rerun:
    """The result of `rerun`: how many steps were compared, and how many differed."""

    steps: int = 0
    differing: int = 0
    ended_by_fault: bool = False
    """A rig fault can leave a step half done, so nothing after the first is compared."""
    first_difference: dict[str, object] = field(default_factory=dict)
    """Its step and time, and each field that differs, as it was and as it is now."""

    def compare(self, then: Decision, now: Decision) -> None:
        self.steps += 1
        pairs = {name: (getattr(then, name), getattr(now, name)) for name in COMPARED}
        changes = {name: pair for name, pair in pairs.items() if not _alike(*pair)}
        if changes and not self.differing:
            self.first_difference = {"step": then.step, "t": then.t, **changes}
        self.differing += bool(changes)


def rerun(path: Path | str) -> Rerun:
    """Give a recording's observations to a new controller, and compare the plans.

    Nothing moves, and no stored state is read or changed.
    """
    recording = Recording(Path(path))
    run = recording.run
    if run.mode is None:
        raise BadInput(f"{path} was played by a policy of your own, which it does not hold.")
    try:
        learner = learner_for(run.spec, run.memory, frozen=run.frozen)
    except ValidationError:
        raise BadInput(f"{path} is damaged. Use another copy of it.") from None
    rig, worker, result = _RecordedRig(run.spec), InlineWorker(learner), Rerun()
    rig.limits = run.limits or rig.limits
    player, orders = Mode(*run.mode.split())(run.spec), learner.orders
    inner = Controller(rig, player, learner.strategy, worker, orders)
    controller = LoggedController(inner, rig)
    seen = None
    for message in recording.read(Action, Seen, Decision, Fault):
        match message:
            case Action(name="homed"):
                rig.homings = int(message.value)
            case Action():
                controller.perform(message.name, message.value)
            case Fault(kind="rig"):
                result.ended_by_fault = True
                break
            case Fault():
                pass
            case Seen():
                seen = message
            case Decision() if seen and seen.step == message.step == result.steps + 1:
                rig.cue(to_observation(seen), message)
                worker.due = message.lessons
                result.compare(message, to_decision(controller.step()))
            case _:
                raise BadInput(
                    f"{path} lacks step {result.steps + 1}, so the controller cannot be brought "
                    "to the same state. Use a whole recording, made with --record."
                )
    if not result.steps:
        raise BadInput(f"{path} holds no steps. Record a longer run.")
    return result


class _RecordedRig(Rig):
    """Shows and answers what the real one did, whatever it is told."""

    def __init__(self, spec: RigSpec) -> None:
        super().__init__(
            spec, SteppedClock(), cast(Sensor, None), cast(Motors, None), rig_kind(spec)
        )

    def cue(self, observation: Observation, answer: Decision) -> None:
        self.clock.sleep_until(answer.t)
        self._observation, self._answer = observation, answer
        before, self._state = self._state, RigState(answer.state)
        if RigState.PAUSED in (before, self._state):
            self._paused_at = answer.t

    def observe(self) -> Observation:
        return self._observation

    def send(self, plan: Plan) -> Plan | None:
        if (then := self._answer).restrained:
            limit = math.inf if then.speed_limit is None else then.speed_limit
            return Plan((then.x, then.y), (then.vx, then.vy), then.pass_t, limit)
        return self.present_limits.clip(plan) if then.applied else None

    def home(self) -> None:
        """What came of it is in the observations that follow."""

    arm = disarm = home


def _alike(then: object, now: object) -> bool:
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now, abs_tol=TOLERANCE)
    return then == now
