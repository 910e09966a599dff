"""The controller as a run drives it: in a mode, and with a log of what is done to it.

Its decisions depend on its observations and on these actions alone, so a recording of both can be
played to it again.
"""

from collections import deque
from dataclasses import dataclass

from phantompuck.app.telemetry.convert import StepRecord
from phantompuck.app.telemetry.messages import Action, ActionName
from phantompuck.controller.drill import Drill
from phantompuck.controller.learner import FrozenLearner, Learner
from phantompuck.controller.loop import Controller
from phantompuck.controller.player import Player
from phantompuck.controller.practice import Practice
from phantompuck.controller.recovery import Task
from phantompuck.controller.shot import Shot
from phantompuck.controller.tactics import Difficulty, Tactician
from phantompuck.controller.updates import Memory, Undo, Update
from phantompuck.controller.worker import Learns
from phantompuck.core.spec import RigSpec
from phantompuck.hal import Rig


@dataclass(frozen=True, slots=True)
class Mode:
    """What the robot plays. Called with a rig's spec, it returns the player."""

    name: str = "drill"
    """`drill`, `solo`, `watch` or `game`."""
    difficulty: str = "hard"
    opponent: str = "hobby"
    """Who plays the far side of a simulated game. `you` follows the dashboard's pointer."""

    def __call__(self, spec: RigSpec) -> Player:
        if self.name == "game":
            return Tactician(spec, Difficulty.named(self.difficulty))
        return Practice(spec) if self.name == "watch" else Drill(spec, solo=self.name == "solo")

    def __str__(self) -> str:
        return f"{self.name} {self.difficulty} {self.opponent}"


def learner_for(spec: RigSpec, memory: Memory, *, frozen: bool) -> Learner | FrozenLearner:
    return FrozenLearner(spec) if frozen else Learner(spec, memory)


class InlineWorker:
    """A learner's worker with no thread and no journal. Each step takes at most `due` updates."""

    def __init__(self, learner: Learns) -> None:
        self.due = 1
        self._learner, self._ready = learner, deque[Update]()

    def submit(self, request: Shot | Undo) -> None:
        self._ready.append(self._learner.learn(request))

    def collect(self) -> list[Update]:
        return [self._ready.popleft() for _ in range(min(self.due, len(self._ready)))]


class LoggedController:
    def __init__(self, controller: Controller, rig: Rig) -> None:
        self._controller, self._rig = controller, rig
        self._steps = self._homings = 0
        self._actions: tuple[Action, ...] = ()

    def step(self) -> StepRecord:
        """Make one control step, and return it with the actions that came before it."""
        if self._rig.homings != self._homings:
            self._homings = self._rig.homings
            self.perform("homed", str(self._homings))
        self._steps += 1  # first, so that a step that fails leaves a gap
        step = self._controller.step()
        actions, self._actions = self._actions, ()
        # Homing follows the plan, and is no part of its delay.
        ended = step.situation.now if step.task is Task.HOME else self._rig.clock.now()
        return StepRecord(self._steps, actions, step, ended - step.situation.observation.time)

    def forfeit(self) -> None:
        self.perform("forfeit")

    def perform(self, name: ActionName, value: str = "") -> None:
        """Log an action, in the form in which a recording stores it, and carry it out."""
        self._actions += (Action(self._rig.clock.now(), self._steps + 1, name, value),)
        match name:
            case "forfeit":
                self._controller.forfeit()
            case "undo":
                self._controller.undo(int(value))
            case "mode":
                self._controller.player = Mode(*value.split())(self._rig.spec)
